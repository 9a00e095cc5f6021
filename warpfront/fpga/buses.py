"""The chip's buses under the names by which FPGA tools and bus models recognise them."""

from amaranth.hdl import Const, Signal
from amaranth.lib import wiring

from warpfront_testbenches.verilog import Ports, port_signals

PREFIXES = {"control": "s_axil", "host": "s_axi", "dram": "m_axi"}

# What AXI has beyond our own signals. As a manager we ask for normal, bufferable memory, with
# unprivileged and non-secure data accesses. As a subordinate we ignore these.
_SIDEBANDS = {"lock": Const(0, 1), "cache": Const(0b0011, 4), "prot": Const(0b010, 3)}


def axi_ports(unit: wiring.Component) -> Ports | None:
    """None for a unit that has no AXI bus. Any that has one has the DRAM's."""
    if "dram" not in unit.signature.members:
        return None
    ports: Ports = {}
    for name, port in port_signals(unit).items():
        bus, _, signal = name.partition("_")
        if bus not in PREFIXES:
            ports[name] = port
            continue
        ports[f"{PREFIXES[bus]}_{signal}"] = port
        if signal in ("awaddr", "araddr"):
            _, is_input = port
            for sideband in ("prot",) if bus == "control" else _SIDEBANDS:
                value = _SIDEBANDS[sideband]
                extra = Signal(len(value)) if is_input else value
                ports[f"{PREFIXES[bus]}_{signal[:2]}{sideband}"] = extra, is_input
    return ports
