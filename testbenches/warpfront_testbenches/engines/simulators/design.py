"""A chip to simulate, and what the harness needs of any simulation of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
from numpy.typing import NDArray

import warpfront_hdl
import warpfront_spec
from warpfront_spec.config import Config

from ...build_cache import cached, fingerprint
from ...progress import progress

if TYPE_CHECKING:
    from amaranth.lib import wiring

_TESTBENCHES = Path(__file__).parents[2]
SOURCES = (
    Path(warpfront_hdl.__file__).parent,
    Path(warpfront_spec.__file__).parent,
    Path(__file__).parent,
    _TESTBENCHES / "host_compiler.py",
)


@dataclass(frozen=True)
class Design:
    make: "Callable[[], wiring.Component]"
    config: Config | None  # None if the sources and a configuration do not determine the chip

    @contextmanager
    def built(
        self, kind: str, builder: str, build: Callable[[Path], None], *settings: object
    ) -> Iterator[Path]:
        """A folder that `build` has filled. `builder` is its source, within this package."""
        title = f"Building the {kind} simulator"
        if self.config:
            key = fingerprint((*SOURCES, _TESTBENCHES / builder), self.config, *settings)
            yield cached(kind, key, f"{title} (once for each configuration)", build)
        else:
            with TemporaryDirectory(prefix="warpfront-", ignore_cleanup_errors=True) as folder:
                with progress(title):
                    build(Path(folder))
                yield Path(folder)


class Rtl(ABC):
    """`ports` holds each port as words, by its name in Verilog. They never move."""

    ports: dict[str, NDArray[np.uint32]]

    @abstractmethod
    def reset(self) -> None: ...

    @abstractmethod
    def clock(self, library: Any, harness: Any, clocks: int) -> int:
        """Does what `harness_run` in harness.c does."""

    @abstractmethod
    def recording(
        self, file: TextIO, units: Collection[str], first: int
    ) -> AbstractContextManager[object]:
        """Writes a waveform while the context lasts. The next clock is cycle `first`."""
