"""One lane of the register file: both partitions' banks and collectors, and the units' inputs.

It has no control of its own. Results are registered, then written; operands go from a bank to a
collector, and from there to the register in front of a unit.
"""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Array, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..arith.words import named
from ..bits import choice_of
from ..pipeline import datapath, table
from .layouts import OPERANDS, Layouts, Target


@dataclass(frozen=True)
class Outlet:
    """The way to one unit. Its name is also that of the unit's results in the trace."""

    name: str
    target: Target
    collectors: list[int]  # numbered across both partitions

    @property
    def operands(self) -> list[str]:
        return [f"{self.name}_operand{k}" for k in range(OPERANDS[self.target])]


def outlets(layouts: Layouts) -> list[Outlet]:
    """The two groups of cores, then the shared units."""
    count = layouts.config.collectors
    general = [n for n in range(2 * count) if n % count < layouts.general_collectors]
    cores = [Outlet(f"core{s}", Target.CORE, [*range(s * count, (s + 1) * count)]) for s in (0, 1)]
    return cores + [Outlet(each.name.lower(), each, general) for each in layouts.shared_targets]


def lane_controls(layouts: Layouts) -> dict[str, Any]:
    """The inputs that all lanes share."""
    count = layouts.config.collectors
    partition = {
        "reads": layouts.bank_reads,
        "fills": data.ArrayLayout(layouts.fills, count),
        "taps": data.ArrayLayout(layouts.taps, count),
        "beats": data.ArrayLayout(layouts.beat, count),  # that each collector gives out
        "loads": 2,  # take a result from the cores, and one from a shared unit
        "source": range(len(layouts.shared_targets)),
        "writes": layouts.bank_writes,  # a clock after `loads`
    }
    return {
        **{f"{name}{s}": shape for s in (0, 1) for name, shape in partition.items()},
        **{f"{each.name}_transfer": layouts.transfer for each in outlets(layouts) if each.operands},
    }


class RegisterLane(wiring.Component):
    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        ports = {name: In(shape) for name, shape in lane_controls(layouts).items()}
        for outlet in outlets(layouts):
            ports |= {f"{outlet.name}_result": In(32), **dict.fromkeys(outlet.operands, Out(32))}
        # The enables go with `writes`: whether this lane takes part.
        ports |= {f"{bus}_enable{s}": In(1) for bus in ("core", "shared") for s in (0, 1)}
        super().__init__(ports | ({"fp64_high": In(32)} if layouts.config.fp64 else {}))

    def _port(self, name: str) -> Any:
        return getattr(self, name)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        collected = [each for s in (0, 1) for each in self._collectors(m, s, self._banks(m, s))]
        for outlet in outlets(self._layouts):
            for k, name in enumerate(outlet.operands):
                transfer, operand = self._port(f"{outlet.name}_transfer"), datapath(32, name + "_q")
                m.d.comb += self._port(name).eq(operand)
                with m.If(transfer.valid & transfer.reads[k]):
                    choices = {n: collected[n][k] for n in outlet.collectors}
                    m.d.sync += operand.eq(choice_of(choices, transfer.collector))
                with m.Elif(transfer.valid):
                    takes_constant = k % 3 != 0 and (k < 3 or outlet.target is Target.FP64)
                    constant = transfer.constant.word_select(k // 3, 32)
                    m.d.sync += operand.eq(
                        Mux(transfer.constants[k % 3] & takes_constant, constant, 0)
                    )
        return m

    def _banks(self, m: Module, s: int) -> Any:
        layouts, port = self._layouts, self._port
        core, shared, high = (datapath(32, f"{name}{s}") for name in ("core", "shared", "high"))
        results = Array(port(f"{each.name}_result") for each in outlets(layouts)[2:])
        with m.If(port(f"loads{s}")[0]):
            m.d.sync += core.eq(port(f"core{s}_result"))
        with m.If(port(f"loads{s}")[1]):
            m.d.sync += shared.eq(results[port(f"source{s}")])
            if layouts.config.fp64:
                m.d.sync += high.eq(port("fp64_high"))

        outputs = []
        for n, (reading, writing) in enumerate(
            zip(port(f"reads{s}"), port(f"writes{s}"), strict=True)
        ):
            bank = table(m, f"bank{s}_{n}", 32, layouts.bank_depth, attrs={"no_rw_check": "1"})
            write, read = bank.write_port(), bank.read_port()
            from_cores = writing.source == 0
            theirs = Mux(writing.source[1], high, shared) if layouts.config.fp64 else shared
            enable = Mux(from_cores, port(f"core_enable{s}"), port(f"shared_enable{s}"))
            m.d.comb += [
                read.en.eq(reading.valid),
                read.addr.eq(reading.row),
                write.en.eq(writing.valid & enable),
                write.addr.eq(writing.row),
                write.data.eq(Mux(from_cores, core, theirs)),
            ]
            outputs.append(read.data)
        return Array(outputs)

    def _collectors(self, m: Module, s: int, banks: Any) -> list[list[Signal]]:
        """The operands of the beat that each collector gives out."""
        layouts = self._layouts
        collected: list[list[Signal]] = []
        for n, fills in enumerate(self._port(f"fills{s}")):
            names = [f"collector{s}_{n}_{k}" for k in range(layouts.operands_of(n))]
            given = self._port(f"beats{s}")[n]
            if layouts.beats > layouts.span:
                pairs = zip(names, fills, strict=False)
                collected.append([self._in_ram(m, *pair, banks, given) for pair in pairs])
            else:
                taps = self._port(f"taps{s}")[n]
                collected.append(self._in_registers(m, names, taps, banks, given))
        return collected

    def _in_ram(self, m: Module, name: str, fill: Any, banks: Any, given: Any) -> Any:
        buffer = table(m, name, 32, self._layouts.beats)
        write, read = buffer.write_port(), buffer.read_port(domain="comb")
        m.d.comb += [
            write.en.eq(fill.valid),
            write.addr.eq(fill.beat),
            write.data.eq(banks[fill.bank]),
            read.addr.eq(given),
        ]
        return read.data

    def _in_registers(
        self, m: Module, names: list[str], taps: Any, banks: Any, given: Any
    ) -> list[Any]:
        """A collector's reads start in different clocks, so they share a way in for each beat."""
        beats = self._layouts.beats
        buffers = [[datapath(32, f"{name}_{beat}") for beat in range(beats)] for name in names]
        for beat, tap in enumerate(taps):
            arriving = named(m, "arriving", Array(list(banks)[beat::beats])[tap.group])
            for buffer, is_filled in zip(buffers, tap.operand, strict=False):
                with m.If(is_filled):
                    m.d.sync += buffer[beat].eq(arriving)
        return [named(m, "given", Array(buffer)[given]) for buffer in buffers]
