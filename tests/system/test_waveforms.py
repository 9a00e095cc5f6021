"""Each RTL engine writes the same waveform of a chosen unit, in the launch's own cycles."""

from io import BytesIO

import numpy as np
import pytest
from vcd.reader import TokenKind, tokenize

import warpfront as wf
from warpfront.workloads import run_workload

CODE = "s_mov_b32 s0, 1\ns_endpgm"


def read(path):
    """Each signal's changes, by its dotted name."""
    scope, names, changes, time = [], {}, {}, 0
    for token in tokenize(BytesIO(path.read_bytes())):
        if token.kind is TokenKind.SCOPE:
            scope.append(token.scope.ident)
        elif token.kind is TokenKind.UPSCOPE:
            scope.pop()
        elif token.kind is TokenKind.VAR:
            names.setdefault(token.var.id_code, []).append(".".join([*scope, token.var.reference]))
        elif token.kind is TokenKind.CHANGE_TIME:
            time = token.time_change
        elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
            for name in names[token.data.id_code]:
                changes.setdefault(name, []).append((time, int(token.data.value)))
    return changes


def at_each_clock(changes, cycles):
    return [[value for time, value in changes if time <= 10 * n + 5][-1] for n in cycles]


@pytest.mark.parametrize(
    "engine", ["native", "amaranth", pytest.param("verilator", marks=pytest.mark.slow)]
)
def test_a_unit_within_a_window(devices, tmp_path, engine):
    kernel = devices("tiny", engine).compile(CODE, "asm")["kernel"]
    units = ["control.sequence", "core.control"]
    kernel.launch(1, 1, [], vcd=tmp_path / "run.vcd", vcd_units=units, window=(20, 30))
    changes = read(tmp_path / "run.vcd")
    assert at_each_clock(changes["top.control.sequence.cycle"], range(20, 30)) == [*range(20, 30)]
    scopes = {".".join(name.split(".")[1:3]) for name in changes if name != "top.clk"}
    assert scopes == set(units)
    assert {time for time, _ in changes["top.clk"]} <= set(range(200, 310, 5))
    with pytest.raises(wf.LaunchError, match=r"no unit 'core\.sched'; .* core\.scheduler"):
        kernel.launch(1, 1, [], vcd=tmp_path / "run.vcd", vcd_units=["core.sched"])
    assert read(tmp_path / "run.vcd") == changes


def test_a_workloads_window_runs_through_its_launches(devices, tmp_path):
    device = devices("tiny")
    _, second, *_ = run_workload(device, "scan", 300, trace=True).trace._recorder.stints
    window = second.first_cycle - 5, second.first_cycle + 7
    run_workload(device, "scan", 300, vcd=tmp_path / "a.vcd", vcd_units="control", window=window)
    late = run_workload(device, "scan", 300, vcd=tmp_path / "b.vcd", window=(10**9, None))
    assert late.waveforms == ()
    clocks = {path.name: len(read(path)["top.clk"]) // 2 for path in tmp_path.iterdir()}
    assert clocks["a-2.vcd"] == 7 and set(clocks) == {"a.vcd", "a-2.vcd"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": (0, 5)}, "neither is asked for"),
        ({"vcd_units": ["core"]}, "none is asked for"),
        ({"vcd": "x.vcd", "vcd_units": [3]}, "must be names"),
        *(({"trace": True, "window": w}, "a window is") for w in (5, (5, 5), (-1, 4), (0.5, 2))),
        ({"trace": True, "window": np.arange(3)}, "a window is"),
    ],
)
def test_refusals(devices, options, message):
    with pytest.raises(wf.LaunchError, match=message):
        devices("tiny").compile(CODE, "asm")["kernel"].launch(1, 1, [], **options)
