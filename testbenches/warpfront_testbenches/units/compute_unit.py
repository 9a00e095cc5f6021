"""The whole tiny CU in its chip: two waves of machine code, in lockstep with the model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from warpfront_spec.config import MB, configure
from warpfront_spec.errors import WarpfrontError
from warpfront_spec.gcn.formats import VCC
from warpfront_spec.image import KernelImage

from ..engines.base import RunOptions
from ..engines.rtl import RtlEngine
from ..engines.waveform import Waveform
from ..launcher import Launcher
from ..random_programs.assembler import Assembler, Constant
from ._gcn import v

_THREADS = 66


def _kernel() -> KernelImage:
    """Each thread adds its number to the value of the thread opposite, by way of the LDS."""
    asm = Assembler()
    asm.op("s_load_dwordx4", 4, 0)
    asm.op("s_movk_i32", 6, immediate=4 * _THREADS)
    asm.op("v_lshlrev_b32", v(1), Constant(2), v(0))
    asm.op("buffer_load_dword", v(2), v(1), 4, Constant(0), offen=True)
    asm.op("v_sub_i32", v(3), VCC, Constant(4 * (_THREADS - 1)), v(1))
    asm.op("ds_write_b32", v(3), v(2))
    asm.wait(lgkmcnt=0)
    asm.op("s_barrier")
    asm.op("ds_read_b32", v(2), v(1))
    asm.op("v_add_i32", v(2), VCC, v(0), v(2))
    asm.op("buffer_store_dword", v(2), v(1), 4, Constant(0), offen=True)
    asm.op("s_endpgm")
    image = KernelImage.from_code(asm.code(), vgprs=4, sgprs=16)
    return replace(image, shared_bytes=4 * _THREADS, local_ids=1)


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    config = configure("gcn", "tiny", memory_bytes=MB)
    launcher = Launcher(config, RtlEngine(config, "amaranth"))
    before = np.random.default_rng(seed).integers(2**31, size=_THREADS, dtype=np.uint32)
    values, options = before.copy(), RunOptions(max_cycles=5000, vcd=Waveform(vcd) if vcd else None)
    try:
        # A pointer and two zeros are a buffer descriptor that lacks only its size.
        outcome = launcher.launch(_kernel(), 1, _THREADS, [values, np.uint64(0)], options=options)
    except WarpfrontError as error:
        raise AssertionError(str(error)) from error
    assert values.tolist() == (before[::-1] + np.arange(_THREADS)).tolist()
    assert outcome.counters["waves"] == 2
