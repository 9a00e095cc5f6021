"""Exports a component as Verilog, with one module for each replicated unit."""

from typing import Any

from amaranth.back import verilog
from amaranth.hdl import (
    ClockDomain,
    ClockSignal,
    EnableInserter,
    Instance,
    Module,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from warpfront_hdl.replicate import Placer, Replicated

Ports = dict[str, tuple[Any, bool]]  # by name in Verilog: the signal, and whether it is an input


def port_signals(component: wiring.Component) -> Ports:
    """Named by their paths: `dram_awvalid`."""
    return {
        "_".join(map(str, path)): (Value.cast(value), member.flow == In)
        for path, member, value in component.signature.flatten(component)
        if len(Value.cast(value))
    }


def to_verilog(
    component: wiring.Component, name: str = "warpfront", *, axi_ports: Ports | None = None
) -> str:
    """The top module has the component's ports, `clk`, and a synchronous active-high `rst`.

    Given `axi_ports`, it has those instead, with AXI's `aclk` and active-low `aresetn`.
    """
    modules: dict[str, str] = {}
    _Exporter(modules, name, name, None).export(component, axi_ports)
    return "\n".join(modules.values())


class _Exporter(Placer):
    def __init__(self, modules: dict[str, str], top: str, name: str, enable: Signal | None) -> None:
        self._modules = modules
        self._top = top
        self._name = name
        self._enable = enable

    def export(self, component: wiring.Component, axi_ports: Ports | None = None) -> None:
        self._modules[self._name] = ""
        m = Module()
        domain: Any = ClockDomain("sync")
        m.domains.sync = domain
        ports: Ports = {"clk": (domain.clk, True), "rst": (domain.rst, True)}
        if axi_ports:
            aresetn = Signal()
            m.d.comb += domain.rst.eq(~aresetn)
            ports = {"aclk": (domain.clk, True), "aresetn": (aresetn, True)}
        if self._enable is None:
            m.submodules.core = component
        else:
            m.submodules.core = EnableInserter(self._enable)(component)
            ports["en"] = (self._enable, True)
        signals = []
        for name, (inner, is_input) in (ports | (axi_ports or port_signals(component))).items():
            # A port's direction follows from whether it is driven, so outputs always are.
            outer = inner if is_input else Signal(len(inner))
            if not is_input:
                m.d.comb += outer.eq(inner)
            signals.append((name, outer, None))
        convert: Any = verilog.convert
        self._modules[self._name] = convert(
            m, self._name, self, ports=signals, emit_src=False, strip_internal_attrs=True
        )

    def place(self, replicated: Replicated) -> Module:
        name = base = f"{self._top}_{type(replicated.unit).__name__.strip('_')}"
        while name in self._modules:
            name = f"{base}_{len(self._modules)}"
        _Exporter(self._modules, self._top, name, Signal(name="en")).export(replicated.unit)
        m = Module()
        for index in range(replicated.count):
            # An inserter does not reach into an Instance, so the enclosing enable is passed on.
            enable = replicated.copy_port("en", index)
            enable = enable if self._enable is None else enable & self._enable
            ports: list[Any] = [("i", "clk", ClockSignal()), ("i", "rst", ResetSignal())]
            ports.append(("i", "en", enable))
            for port, (_, is_input) in port_signals(replicated.unit).items():
                ports.append(("i" if is_input else "o", port, replicated.copy_port(port, index)))
            m.submodules[f"copy{index}"] = Instance(name, *ports)
        return m
