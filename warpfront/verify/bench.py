"""Runs cases on one chip, and judges them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warpfront_spec.config import Config
from warpfront_spec.errors import ConfigError, LaunchError
from warpfront_spec.image import KernelImage
from warpfront_spec.retirement import Retirements
from warpfront_testbenches.engines.base import RunOptions
from warpfront_testbenches.engines.factory import make_engine
from warpfront_testbenches.engines.model import ModelEngine
from warpfront_testbenches.engines.waveform import Waveform
from warpfront_testbenches.launcher import Launcher
from warpfront_testbenches.random_programs.coverage import Coverage, execute_trap

from .c_kernels import THREADS, compile_kernels, host_results
from .cases import MACHINE, Case

# These come of the request or of this computer. Any other error is a finding, even a crash.
_NO_FINDINGS = (ConfigError, LaunchError, OSError, MemoryError)
_TRAP_EVERY = 16


@dataclass(frozen=True)
class Verdict:
    counters: dict[str, int] = field(default_factory=dict)
    executed: Counter[str] = field(default_factory=Counter)  # opcodes and forms
    error: str | None = None  # the name of its class
    message: str = ""


class Bench:
    def __init__(self, config: Config, engine: str, vcd: Path | None = None) -> None:
        self.engine = engine
        self._vcd = Waveform(vcd) if vcd else None
        self._coverage: Coverage | None = None
        self._launcher = Launcher(
            config,
            ModelEngine(config, on_retire=self._on_retired)
            if engine == "model"
            else make_engine(config, engine),
        )

    def judge(self, cases: Sequence[Case]) -> list[Verdict]:
        """C kernels must be of one batch."""
        if cases[0].generator == MACHINE:
            return [_verdict(partial(self._run_program, case)) for case in cases]
        kernels = [case.kernel for case in cases]
        try:
            images = compile_kernels(kernels)
        except _NO_FINDINGS:
            raise
        except Exception as error:
            if len(cases) == 1:
                return [_failed(error)]
            return [self.judge([case])[0] for case in cases]
        runs = zip(cases, images, host_results(kernels), strict=True)
        return [_verdict(partial(self._run_kernel, *run)) for run in runs]

    def _run_program(self, case: Case) -> Verdict:
        self._coverage = None
        trap = execute_trap(self._launcher) if case.seed % _TRAP_EVERY == 0 else Counter()
        self._coverage = coverage = Coverage(case.program.kernel)
        outcome = case.program.run(self._launcher, self._options(case))
        return Verdict(dict(outcome.counters), coverage.executed() + trap)

    def _run_kernel(self, case: Case, image: KernelImage, expected: NDArray[np.uint64]) -> Verdict:
        self._coverage = coverage = Coverage(image)
        inputs, threads = case.kernel.arguments()
        options = self._options(case)
        outcome = self._launcher.launch(image, 1, THREADS, [inputs, threads], options=options)
        case.kernel.compare(threads, expected)
        return Verdict(dict(outcome.counters), coverage.executed())

    def _options(self, case: Case) -> RunOptions:
        return replace(case.options, on_retired=self._on_retired, vcd=self._vcd)

    def _on_retired(self, retired: Retirements) -> None:
        if self._coverage is not None:
            self._coverage.add(retired)


def _verdict(run: Callable[[], Verdict]) -> Verdict:
    try:
        return run()
    except _NO_FINDINGS:
        raise
    except Exception as error:
        return _failed(error)


def _failed(error: Exception) -> Verdict:
    return Verdict(error=type(error).__name__, message=str(error))
