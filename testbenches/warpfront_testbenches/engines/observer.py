"""What may follow a launch as it runs: a profiler, or a check of the kernel's own conduct."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from warpfront_models.programs import Step
from warpfront_spec.launch import Launch
from warpfront_spec.retirement import Retirements


class Observer:
    """An error from any method fails the launch."""

    wants_turns: ClassVar[bool] = False

    def begin(self, launch: Launch, program: Mapping[int, Step]) -> None: ...

    def turns(self, core: int, turns: NDArray[np.void]) -> None:
        """Records of `TURN_CHANNEL`. Each comes before the instructions that it issued."""

    def retired(self, retired: Retirements) -> None: ...

    def stopped(self) -> None:
        """The kernel has ended, faulted or hung. Nothing has been copied back yet."""
