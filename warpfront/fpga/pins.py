"""Shells for a unit's Verilog. The plain one gives any unit few enough pins to be placed."""

from collections.abc import Mapping
from typing import Any

from amaranth.back import rtlil  # type: ignore[attr-defined]
from amaranth.hdl import Cat, ClockSignal, Instance, Module, ResetSignal, Signal, Value

from .design import TOP, Design
from .routing import INSTANCE, SHELL, Shell


def instance_of(design: Design, reset: Value, signals: Mapping[str, Any]) -> Instance:
    """Inputs that `signals` lacks are zero, and such outputs are left open."""
    clock_name, reset_name = design.clocking
    ports: list[Any] = [("i", clock_name, ClockSignal())]
    ports.append(("i", reset_name, ~reset if design.has_axi else reset))
    for name, port in design.ports.items():
        signal = signals.get(name, Signal(port.width, name=name))
        ports.append(("i" if port.is_input else "o", name, signal))
    return Instance(TOP, *ports)


def few_pins(design: Design) -> Shell:
    """The unit between two shift registers, so that each of its paths runs between registers."""
    m = Module()
    serial_in, capture, serial_out, reset = Signal(), Signal(), Signal(), Signal(reset_less=True)
    signals = {n: Signal(port.width, name=n, reset_less=True) for n, port in design.ports.items()}
    m.submodules[INSTANCE] = instance_of(design, reset, signals)
    inputs = Cat(signals[name] for name, port in design.ports.items() if port.is_input)
    outputs = Cat(signals[name] for name, port in design.ports.items() if not port.is_input)
    captured = Signal(len(outputs), reset_less=True)
    m.d.sync += [reset.eq(ResetSignal()), inputs.eq(Cat(serial_in, inputs))]
    m.d.sync += captured.eq(captured >> 1)
    with m.If(capture):
        m.d.sync += captured.eq(outputs)
    m.d.comb += serial_out.eq(captured[0])
    return Shell(rtlil.convert(m, SHELL, ports=[serial_in, capture, serial_out], emit_src=False))
