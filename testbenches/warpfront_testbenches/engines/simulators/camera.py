"""Has a simulator record a waveform during the chosen cycles of a launch."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import StringIO

from warpfront_spec.errors import LaunchError

from ..waveform import Waveform
from .design import Rtl


class Camera:
    def __init__(self, rtl: Rtl, waveform: Waveform) -> None:
        self._rtl, self._waveform = rtl, waveform
        self._recording = ExitStack()
        self._started = rtl.ports.get("trace_started")
        self._cycle = 0 if self._started is None else None
        self._is_on = False
        # A take of no clocks finds a wrong unit at once, and is the file if the cycles never come.
        with rtl.recording(declarations := StringIO(), waveform.units, waveform.cycles.start):
            pass
        with self._writing():
            waveform.path.write_text(declarations.getvalue())

    def follow(self, run: Callable[[int], int], clocks: int) -> int:
        """`run` clocks the chip that often, or less if the harness must stop."""
        done, window = run(0), self._waveform.cycles
        with self._writing():
            while done < clocks:
                if self._cycle is None and self._started is not None and self._started[0]:
                    self._cycle = 0
                step = 1
                if self._cycle is not None:
                    self._switch(self._cycle in window)
                    edges = (edge - self._cycle for edge in (window.start, window.stop))
                    step = min([clocks - done, *(edge for edge in edges if edge > 0)])
                ran = run(step)
                done += ran
                self._cycle = None if self._cycle is None else self._cycle + ran
                if ran < step:
                    break
        return done

    def stop(self) -> None:
        with self._writing():
            self._switch(False)

    def _switch(self, on: bool) -> None:
        waveform, was_on, self._is_on = self._waveform, self._is_on, on
        if not on:
            self._recording.close()
        elif not was_on:
            file = self._recording.enter_context(waveform.path.open("w"))
            recording = self._rtl.recording(file, waveform.units, waveform.cycles.start)
            self._recording.enter_context(recording)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LaunchError(f"cannot write {self._waveform.path}: {error.strerror}") from None
