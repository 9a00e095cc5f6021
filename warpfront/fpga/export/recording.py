"""Notes down launches as they run, for a testbench to repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from warpfront_spec.errors import LaunchError
from warpfront_spec.launch import Launch, Outcome, Region
from warpfront_testbenches.engines.base import Engine, RunOptions

PAGE_BYTES = 4096
PAGE_WORDS = PAGE_BYTES // 4
MOST_BYTES = 64 << 20  # of memory that the launches may use
MOST_CHANGES = 4 << 20  # of words, over all the launches

Words = NDArray[np.uint32]


@dataclass(frozen=True)
class Recorded:
    """Changes are rows of a byte address and its new word."""

    launch: Launch
    by_host: Words  # since the last launch, or since memory was all zeros
    by_kernel: Words
    outcome: Outcome


class Recorder:
    """An engine around another. It makes every launch cold, as the testbench's are."""

    def __init__(self, make_engine: Callable[[], Engine]) -> None:
        self._make_engine = make_engine
        self.pages: dict[int, Words] = {}  # that launches have used, as they now are
        self.launches: list[Recorded] = []
        self._changed = 0

    @cached_property
    def _engine(self) -> Engine:
        return self._make_engine()

    @property
    def memory(self) -> NDArray[np.uint8]:
        return self._engine.memory

    def chill(self) -> None:
        self._engine.chill()

    def write(self, address: int, data: NDArray[np.uint8]) -> None:
        self.memory[address : address + data.size] = data

    def read(self, address: int, size: int) -> NDArray[np.uint8]:
        return self._engine.read(address, size)

    def execute(self, launch: Launch, options: RunOptions) -> Outcome:
        regions = [*launch.regions, *filter(None, [launch.scratch])]
        pages = {page for region in regions for page in _pages_of(region)}
        if (used := len(pages | self.pages.keys()) * PAGE_BYTES) > MOST_BYTES:
            raise _too_large(f"uses {used:,} bytes of memory", MOST_BYTES)
        for page in pages - self.pages.keys():
            self.pages[page] = np.zeros(PAGE_WORDS, np.uint32)
        self.chill()
        by_host = self._changes()
        outcome = self._engine.execute(launch, options)
        self.launches.append(Recorded(launch, by_host, self._changes(), outcome))
        return outcome

    def _changes(self) -> Words:
        memory, found = self.memory.view("<u4").reshape(-1, PAGE_WORDS), []
        for page, known in sorted(self.pages.items()):
            (places,) = np.nonzero(memory[page] != known)
            known[:] = memory[page]
            found.append(np.column_stack([page * PAGE_BYTES + 4 * places, known[places]]))
        changes = np.concatenate(found).astype(np.uint32)
        self._changed += len(changes)
        if self._changed > MOST_CHANGES:
            raise _too_large(f"changes over {self._changed:,} words", MOST_CHANGES)
        return changes


def _pages_of(region: Region) -> range:
    return range(region.start // PAGE_BYTES, -(-(region.start + region.size) // PAGE_BYTES))


def _too_large(what: str, limit: int) -> LaunchError:
    return LaunchError(f"the run {what}, and a testbench's limit is {limit:,}; make it smaller")
