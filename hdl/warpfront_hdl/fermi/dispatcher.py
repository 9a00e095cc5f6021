"""Sends a unit its instructions in order of issue, a beat a clock, from their collectors.

The operands move within the register lanes, as `transfer` tells them, and the rest of the beat
here. Both are on `o` a clock later.
"""

from typing import Any

from amaranth.hdl import Array, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..bits import choice_of
from ..pipeline import assign, copy
from ..queue import Queue
from .layouts import Layouts


class Dispatcher(wiring.Component):
    """`collectors` are those that may feed the unit, numbered across both partitions."""

    order: Any
    collected: Any
    taken: Signal
    transfer: Any
    o: Any

    def __init__(self, layouts: Layouts, collectors: list[int], *, depth: int) -> None:
        self._collectors = collectors
        self._depth = depth
        total = 2 * layouts.config.collectors
        super().__init__(
            {
                "order": In(stream.Signature(range(total))),  # `ready` is whether the unit is free
                "collected": In(data.ArrayLayout(layouts.collected, total)),
                "taken": Out(total),
                "transfer": Out(layouts.transfer),
                "o": Out(stream.Signature(layouts.operands(0))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.order = order = Queue(self.order.payload.shape(), self._depth)
        wiring.connect(m, wiring.flipped(self.order), order.i)
        number, transfer, out = order.o.payload, self.transfer, self.o.payload

        head: Any = Signal(self.collected.shape().elem_shape)
        choices = {n: self.collected[n].as_value() for n in self._collectors}
        m.d.comb += head.eq(choice_of(choices, number))

        advance = ~self.o.valid | self.o.ready
        ready = Array(each.ready for each in self.collected)[number]
        m.d.comb += [
            *assign(transfer, valid=order.o.valid & advance & ready, collector=number),
            *assign(transfer, constant=head.constant, reads=head.sources.reads),
            transfer.constants.eq(head.sources.constant),
        ]
        with m.If(advance):
            m.d.sync += self.o.valid.eq(transfer.valid)
        with m.If(transfer.valid):
            m.d.comb += [self.taken.eq(1 << number), order.o.ready.eq(head.last)]
            m.d.sync += copy(out, head, "instruction beat sweep")
        return m
