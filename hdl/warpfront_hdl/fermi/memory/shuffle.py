"""SHFL, in two sweeps: the first keeps every lane's value, and the second hands them out."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from warpfront_spec.fermi.constants import WARP_SIZE
from warpfront_spec.fermi.fields import FIELDS, Shuffle

from ...arith.words import named
from ...memory.ports import Size, lane_response
from ...pipeline import assign, datapath, table
from ..ports import MEMORY_OPERANDS, Ports
from .layouts import tag_layout

# Each is a copy of the RAM, and Yosys needs memory exponential in their number to map them.
_MOST_READ_PORTS = 4


class Shuffler(wiring.Component):
    i: Any
    o: Any
    flags: Signal

    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        super().__init__(
            {
                "i": In(stream.Signature(ports.operands(MEMORY_OPERANDS))),
                "o": Out(stream.Signature(lane_response(ports.config.lanes, tag_layout(ports)))),
                "flags": Out(WARP_SIZE),  # with the last beat: whose source lane was in range
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, beat = self._ports.config.lanes, self.i.payload
        core = beat.instruction.tag

        # Only one beat is under way at a time, so `i.ready` comes from registers.
        choosing, tag = Signal(), self.o.payload.tag
        taken = self.i.valid & self.i.ready
        hands_out = taken & (beat.sweep == 1)
        m.d.comb += self.i.ready.eq(~choosing & ~self.o.valid)
        m.d.sync += [
            choosing.eq(hands_out),
            self.o.valid.eq(choosing | self.o.valid & ~self.o.ready),
        ]

        in_range, sources = [], []
        for n in range(width):
            own = named(m, "own", (beat.beat * width + n)[:5])
            source, fits = self._source(m, own, beat.operands[1][n], beat.operands[2][n])
            chosen = datapath(5, f"source{n}")
            with m.If(hands_out):
                m.d.sync += chosen.eq(Mux(fits & core.exec.bit_select(source, 1), source, own))
            sources.append(chosen)
            in_range.append(fits)
        keep = self._in_ram if width <= _MOST_READ_PORTS else self._in_registers
        m.d.comb += self.o.payload.data.eq(keep(m, taken & (beat.sweep == 0), choosing, sources))
        with m.If(hands_out):
            m.d.sync += self.flags.eq(Cat(self.flags[width:], *in_range))
            m.d.sync += assign(
                tag,
                core=core,
                lanes=core.exec.word_select(beat.beat, width),
                beat=beat.beat,
                size=Size.WORD,
                last=beat.beat.all(),
            )
        return m

    def _in_ram(self, m: Module, keeps: Any, choosing: Any, sources: list[Any]) -> Any:
        """Keeps the beat's values. Returns those of the `sources`, a clock after `choosing`."""
        ports, beat = self._ports, self.i.payload
        values = table(m, "values", ports.words.size, ports.beats)
        write, lane_bits = values.write_port(), exact_log2(ports.config.lanes)
        m.d.comb += [write.en.eq(keeps), write.addr.eq(beat.beat), write.data.eq(beat.operands[0])]
        found = []
        for source in sources:
            read = values.read_port()
            m.d.comb += [read.en.eq(choosing), read.addr.eq(source[lane_bits:])]
            found.append(read.data.word_select(source[:lane_bits], 32))
        return Cat(found)

    def _in_registers(self, m: Module, keeps: Any, choosing: Any, sources: list[Any]) -> Any:
        values, found = datapath(32 * WARP_SIZE, "values"), datapath(self._ports.words, "found")
        with m.If(keeps):
            m.d.sync += values.eq(Cat(values[self._ports.words.size :], self.i.p.operands[0]))
        with m.If(choosing):
            m.d.sync += found.eq(Cat(values.word_select(source, 32) for source in sources))
        return found

    def _source(self, m: Module, own: Any, b: Any, c: Any) -> tuple[Any, Any]:
        """The lane to read, and whether it lies within the reader's segment."""
        distance, segment = b[:5], c[8:13]
        first = own & segment
        limit = first | c[:5] & ~segment
        lane, fits = Signal(6), Signal()
        m.d.comb += fits.eq(lane <= limit)
        with m.Switch(self.i.payload.instruction.word[FIELDS["shuffle"].bits]):
            with m.Case(Shuffle.IDX):
                m.d.comb += lane.eq(first | distance & ~segment)
            with m.Case(Shuffle.UP):
                m.d.comb += [lane.eq(own - distance), fits.eq(~lane[5] & (lane >= limit))]
            with m.Case(Shuffle.DOWN):
                m.d.comb += lane.eq(own + distance)
            with m.Case(Shuffle.BFLY):
                m.d.comb += lane.eq(own ^ distance)
        return lane[:5], fits
