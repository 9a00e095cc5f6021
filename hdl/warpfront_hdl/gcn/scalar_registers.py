"""The scalar register file: a bank for each SIMD. Reads take one clock.

A bank holds the SGPRs as pairs, with each wave's VCC and FLAT_SCRATCH in rows above them. EXEC, M0
and MODE, which almost every instruction needs, are a table of their own: the context. The scalar
unit and the SIMD write a bank in different phases; loads and wave launch use the phases left.
"""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from warpfront_spec.gcn import formats

from ..arith.words import named
from ..pipeline import assign, copy, datapath, table
from .layouts import Layouts


class ScalarRegisters(wiring.Component):
    reads: Any
    pairs: Any
    context_reads: Any
    contexts: Any
    conditions: Any
    scalar_write: Any
    scc_write: Any
    scc: Signal
    vector_writes: Any
    background: Any
    started: Any

    def __init__(self, layouts: Layouts, *, read_ports: int, context_ports: int) -> None:
        self._layouts = layouts
        super().__init__(
            {
                "reads": In(layouts.scalar_read).array(read_ports),
                "pairs": Out(64).array(read_ports),
                # A context read sees a write in the same clock.
                "context_reads": In(layouts.event).array(context_ports),
                "contexts": Out(layouts.context).array(context_ports),
                "conditions": Out(layouts.conditions),
                "scalar_write": In(layouts.scalar_write),
                "scc_write": In(layouts.event),
                "scc": In(1),
                "vector_writes": In(layouts.scalar_write).array(layouts.config.simds),
                "background": In(stream.Signature(layouts.scalar_word)),
                "started": In(layouts.event),  # clears SCC
            }
        )

    def _row(self, m: Module, access: Any) -> Value:
        config = self._layouts.config
        ordinary = Cat(Const(0, exact_log2(config.sgpr_granule) - 1), access.base)
        special = Cat(access.register[1], self._layouts.index_of(access.slot))
        is_special = access.register >= formats.SGPRS
        row = Mux(is_special, special + config.sgprs // 2, ordinary + access.register[1:])
        return named(m, "row", row)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, config = self._layouts, self._layouts.config
        rows = [self._row(m, read) for read in self.reads]
        pairs: list[list[Value]] = [[] for _ in self.reads]
        contexts: list[list[Value]] = [[] for _ in self.context_reads]
        # Whether each half of VCC and of EXEC is zero, as a mask over each SIMD's waves.
        masks = data.ArrayLayout(config.waves_per_simd, config.simds)
        zero: dict[int, list[Any]] = {
            code: [Signal(masks, name=f"zero{code + half}") for half in range(2)]
            for code in (formats.VCC, formats.EXEC)
        }

        for simd in range(config.simds):
            write = self._choose_write(m, simd)
            index = layouts.index_of(write.slot)
            halves = named(m, "halves", Mux(write.wide, 0b11, 1 << write.register[0]))
            low = write.value[:32]
            value = named(m, "value", Cat(low, Mux(write.wide, write.value[32:], low)))

            def enables(code: int, write: Any = write, halves: Value = halves) -> Any:
                return Mux(write.valid & (write.register[1:] == code >> 1), halves, 0)

            to_exec = write.valid & write.to_exec
            exec_enables = named(m, "exec_enables", Mux(to_exec, 0b11, enables(formats.EXEC)))
            exec_value = named(m, "exec_value", Mux(write.to_exec, write.exec, value))

            bank = table(m, f"sgprs{simd}", 64, config.sgprs // 2 + 2 * config.waves_per_simd)
            port = bank.write_port(granularity=32)
            m.d.comb += [
                port.addr.eq(self._row(m, write)),
                port.data.eq(value),
                port.en.eq(Mux(write.valid & (write.register < formats.M0), halves, 0)),
            ]
            for read, row, found in zip(self.reads, rows, pairs, strict=True):
                found.append(self._read(m, bank.read_port(), simd, read, row))

            context = table(m, f"contexts{simd}", 128, config.waves_per_simd)
            port = context.write_port(granularity=32)
            m.d.comb += [
                port.addr.eq(index),
                port.data.eq(Cat(exec_value, value)),
                port.en.eq(Cat(exec_enables[:2], enables(formats.M0)[:2])),
            ]
            for n, (read, found) in enumerate(zip(self.context_reads, contexts, strict=True)):
                # Only the scalar unit reads soon enough after a write to need transparency.
                reader = context.read_port(transparent_for=[] if n else [port])
                found.append(self._read(m, reader, simd, read, layouts.index_of(read.slot)))

            written = {
                formats.VCC: (enables(formats.VCC), value),
                formats.EXEC: (exec_enables, exec_value),
            }
            for code, (enable, bits) in written.items():
                for half, flags in enumerate(zero[code]):
                    with m.If(enable[half]):
                        is_zero = bits.word_select(half, 32) == 0
                        m.d.sync += flags[simd].bit_select(index, 1).eq(is_zero)

        requests, outputs = [*self.reads, *self.context_reads], [*self.pairs, *self.contexts]
        for read, found, output in zip(requests, pairs + contexts, outputs, strict=True):
            simd_read = datapath(range(config.simds), "simd_read")
            m.d.sync += simd_read.eq(layouts.simd_of(read.slot))
            m.d.comb += Value.cast(output).eq(Array(found)[simd_read])

        conditions = self.conditions
        for name, code in (("vccz", formats.VCC), ("execz", formats.EXEC)):
            by_simd = [named(m, name, low & high) for low, high in zip(*zero[code], strict=True)]
            m.d.comb += conditions[name].eq(Cat(*zip(*by_simd, strict=True)))
        with m.If(self.started.valid):
            m.d.sync += conditions.scc.bit_select(self.started.slot, 1).eq(0)
        with m.If(self.scc_write.valid):
            m.d.sync += conditions.scc.bit_select(self.scc_write.slot, 1).eq(self.scc)
        return m

    def _read(self, m: Module, port: Any, simd: int, read: Any, row: Value) -> Any:
        here = self._layouts.simd_of(read.slot) == simd
        m.d.comb += [port.addr.eq(row), port.en.eq(read.valid & here)]
        return port.data

    def _choose_write(self, m: Module, simd: int) -> data.View:
        layouts, word = self._layouts, self.background.payload
        write: data.View = datapath(layouts.scalar_write, f"write{simd}")
        with m.If(self.scalar_write.valid & (layouts.simd_of(self.scalar_write.slot) == simd)):
            m.d.comb += write.eq(self.scalar_write)
        with m.Elif(self.vector_writes[simd].valid):
            m.d.comb += write.eq(self.vector_writes[simd])
        with m.Elif(self.background.valid & (layouts.simd_of(word.slot) == simd)):
            m.d.comb += [*copy(write, word), *assign(write, valid=1), self.background.ready.eq(1)]
        return write
