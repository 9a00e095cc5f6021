"""Kernel image, launch shape and buffers in, results out, on any engine.

A launch either completes or changes nothing that the user can see. The host keeps the true copy
of everything that lasts, and takes the device's only after a run has ended well.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from warpfront_models.programs import program_for
from warpfront_spec.config import Config
from warpfront_spec.errors import DeviceFault, Hang, LaunchError, Mismatch
from warpfront_spec.image import KernelImage, Program, Variable
from warpfront_spec.launch import Launch, Outcome

from .abi import Shape
from .arguments import require_plain_data
from .engines.base import Engine, RunOptions
from .failures.faults import TRAP
from .heap import HEAP_START, DeviceBuffer, Heap, bytes_of
from .output import Output
from .plan import Plan, plan_launch
from .variables import ProgramState

_DEFAULT_OPTIONS = RunOptions()


class Launcher:
    """`engine` may be a function that makes one, which the first valid launch then calls.

    A launch's code and arrays lie from `heap_start` up, so a test can reach high address bits.
    `first_serial` tells this launcher's printf records from those that others left in memory.
    """

    def __init__(
        self,
        config: Config,
        engine: Engine | Callable[[], Engine],
        *,
        heap_start: int = HEAP_START,
        first_serial: int = 0,
    ) -> None:
        self.config = config
        self._engine = engine
        self._heap = Heap(config.memory_bytes, heap_start)
        self._states: WeakKeyDictionary[Program, ProgramState] = WeakKeyDictionary()
        self._serial = first_serial  # of the launch
        self._consistent = False  # whether the last launch left the engine fit for a warm one
        self._lock = Lock()

    @cached_property
    def engine(self) -> Engine:
        return self._engine() if callable(self._engine) else self._engine

    def to_device(self, array: np.ndarray) -> DeviceBuffer:
        if not isinstance(array, np.ndarray):
            raise LaunchError(f"to_device needs a numpy array, not a {type(array).__name__}")
        require_plain_data(array.dtype)
        with self._lock:
            return self._heap.allocate(array)

    def read_variable(self, program: Program, variable: Variable) -> bytes:
        with self._lock:
            return self._state(program).program.read(variable.address, variable.size)

    def write_variable(
        self,
        program: Program,
        variable: Variable,
        value: bytes,
        pointers: Mapping[int, DeviceBuffer],
    ) -> None:
        """Each buffer's address goes at its offset, and it then joins the program's launches."""
        with self._lock:
            if any(buffer not in self._heap.buffers for buffer in pointers.values()):
                raise LaunchError("the buffer is on another device")
            self._states[program] = self._state(program).assigned(variable, value, pointers)

    def launch(
        self,
        kernel: KernelImage,
        grid: object,
        block: object,
        args: Sequence[object],
        *,
        shared_bytes: int = 0,
        warm: bool = False,
        bounds: bool = True,
        large_l1: bool | None = None,
        options: RunOptions = _DEFAULT_OPTIONS,
        on_print: Callable[[str], None] = lambda text: None,
    ) -> Outcome:
        """`args` holds arrays, device buffers, numbers, `Local`s and None for a null pointer.

        `large_l1` splits the SM's RAM, and None leaves that to `check_fit`. `on_print` receives
        what the kernel printed, even if the launch then fails.
        """
        with self._lock:
            state = self._state(kernel.program)
            plan = plan_launch(
                self.config,
                self._heap,
                replace(kernel, program=state.program),
                Shape.of(grid, block),
                args,
                dynamic_shared_bytes=shared_bytes,
                bounds=bounds,
                large_l1=large_l1,
                pointees=state.pointees,
            )
            engine = self.engine
            try:
                self._serial += 1
                self._copy_in(plan, warm)
                outcome = self._execute(plan, options, on_print)
                self._copy_out(plan, kernel.program)
            except BaseException:
                self._consistent = False
                engine.chill()
                raise
            if not bounds:  # the kernel may have written to buffers that it was not given
                for buffer in self._heap.buffers:
                    buffer._on_device &= buffer in plan.buffers
            self._consistent = True
            return outcome

    def _state(self, program: Program) -> ProgramState:
        return self._states.get(program) or ProgramState.initial(program)

    def _execute(self, plan: Plan, options: RunOptions, on_print: Callable[[str], None]) -> Outcome:
        if plan.output is None:
            return self._observed(plan.launch, options)
        try:
            outcome = self._observed(plan.launch, options)
        except (DeviceFault, Hang, Mismatch) as error:
            # The L2 has not been cleaned. If it no longer answers, the first error is the cause.
            with suppress(DeviceFault):
                output = Output(plan.output, self._serial, plan.launch, self.engine.read)
                error.printed = output.printed()
                cause, *place = str(error).split("\n")
                if cause.endswith(TRAP) and (message := output.assertion(error.wave)):
                    error.args = ("\n".join([message, *place]),)
            on_print(error.printed)
            raise
        on_print(Output(plan.output, self._serial, plan.launch, self._read).printed())
        return outcome

    def _observed(self, launch: Launch, options: RunOptions) -> Outcome:
        for observer in options.observers:
            observer.begin(launch, program_for(self.config, self.engine.memory, launch.descriptor))
        try:
            outcome = self.engine.execute(launch, options)
        except (DeviceFault, Hang):
            for observer in options.observers:  # one may have seen the cause
                observer.stopped()
            raise
        for observer in options.observers:
            observer.stopped()
        return outcome

    def _copy_in(self, plan: Plan, warm: bool) -> None:
        consistent, self._consistent = self._consistent, False
        if not consistent:
            for buffer in self._heap.buffers:
                buffer._on_device = False
        if not (warm and consistent):
            self.engine.chill()
        absent = [buffer for buffer in plan.buffers if not buffer._on_device]
        copies = plan.copies + [(buffer._address, bytes_of(buffer._contents)) for buffer in absent]
        if plan.output is not None:
            copies.append((plan.output.region.start, plan.output.header(self._serial)))
        for address, data in copies:
            if not warm:
                self.engine.memory[address : address + data.size] = data
            elif data.size:
                self.engine.write(address, data)
        for buffer in absent:
            buffer._on_device = True

    def _copy_out(self, plan: Plan, program: Program) -> None:
        changes = []  # each array, its old contents and its new
        for host in plan.arrays:
            result = self._read(host.region.start, host.region.size)
            if np.array_equal(result, bytes_of(host.original)):
                continue
            if not host.array.flags.writeable:
                raise LaunchError(f"the kernel wrote to {host.region.name}, a read-only array")
            if _overlaps_itself(host.array):
                raise LaunchError(
                    f"the kernel wrote to {host.region.name}, whose elements share memory, "
                    "as after broadcasting; pass a copy"
                )
            changes.append((host.array, host.original, result))
        for buffer in plan.buffers:
            result = self._read(buffer._address, buffer.nbytes)
            changes.append((buffer._contents, buffer.numpy(), result))
        state = self._state(program).after_launch(self._read)
        try:
            for array, old, result in changes:
                np.asarray(array)[...] = result.view(old.dtype).reshape(old.shape)
            self._states[program] = state
        except BaseException:
            for array, old, _ in changes:
                np.asarray(array)[...] = old
            raise

    def _read(self, address: int, size: int) -> NDArray[np.uint8]:
        return self.engine.memory[address : address + size]


def _overlaps_itself(array: np.ndarray) -> bool:
    """Writing such an array back would silently lose values."""
    if array.flags.forc:
        return False
    steps = (np.arange(n) * stride for n, stride in zip(array.shape, array.strides, strict=True))
    offsets = np.sort(sum(np.ix_(*steps)), axis=None)
    return bool((np.diff(offsets) < array.itemsize).any())
