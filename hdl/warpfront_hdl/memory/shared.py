"""Banked shared memory: GCN's LDS.

Conflicts are judged over a group of `banks` lanes, which arrive as `banks // lanes` requests with
one access, size and atomic. A group takes one or more passes over the banks. In each, a bank serves
the word that one waiting lane wants, and with it every lane that wants that word: loads are
broadcast, and of stores the highest lane's wins. Atomics share nothing, and those on one word
happen in lane order. Stores of bytes or shorts go in rounds, one for each place in a word, which
spares each byte of a bank an arbiter of its own.

    gather -> choose a pass -> banks -> route to lanes -> respond

Without conflicts a request is taken every clock, and answered `banks // lanes + 3` clocks later.
Each further pass costs a clock, or two if `half_rate`, as on Fermi. A pass of atomics takes four:
choose, read, route, modify. A store straight after a load waits a clock.
Addresses must be aligned to their size; bits beyond the memory's size are ignored.
"""

from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Shape, ShapeLike, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..arith.words import named, one_of
from ..pipeline import dword
from ..replicate import Replicated
from .atomics import atomic_pair_result
from .banks import BankedRam, BankPort
from .crossbar import lane_addresses, lowest_claimants, size_mask, words
from .ports import Access, Atomic, Size, lane_request, lane_response

_MODIFY = 3  # the last of an atomic pass's four steps
_FEW_BANKS = 8  # then all pairs of lanes are compared, beside the arbiter and not after it


def _lane_ports(lanes: int, tag: ShapeLike) -> dict[str, wiring.Member]:
    return {
        "i": In(stream.Signature(lane_request(lanes, tag))),
        "o": Out(stream.Signature(lane_response(lanes, tag))),
        "conflict": Out(1),  # high for as many clocks as conflicts cost
    }


def _is_narrow_store(request: Any) -> Value:
    return Value.cast(request.access == Access.STORE) & one_of(request.size, Size.BYTE, Size.SHORT)


def _lanes_at(request: Any, offset: Value | int) -> Any:
    """The active lanes whose access begins at this place in a word."""
    return Cat(address[:2] == offset for address in words(request.address)) & request.active


def _filling_words(m: Module, request: Any) -> Value:
    """Each lane's byte or short, repeated to fill its word."""
    filled = Signal(len(Value.cast(request.data)))
    with m.If(request.size == Size.BYTE):
        m.d.comb += filled.eq(Cat(word[:8].replicate(4) for word in request.data))
    with m.Elif(request.size == Size.SHORT):
        m.d.comb += filled.eq(Cat(word[:16].replicate(2) for word in request.data))
    with m.Else():
        m.d.comb += filled.eq(request.data)
    return filled


class _WriteData(wiring.Component):
    """Registers what two lanes will write. A store is a SWAP."""

    atomic: Any
    double: Signal
    old: Signal
    data: Signal
    compare: Signal
    result: Signal

    def __init__(self) -> None:
        operands = dict.fromkeys(("old", "data", "compare"), In(64))
        control = {"atomic": In(Atomic), "double": In(1)}
        super().__init__({**control, **operands, "result": Out(64)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        new = atomic_pair_result(m, self.atomic, self.old, self.data, self.compare, self.double)
        result = Signal(64, reset_less=True)
        m.d.sync += result.eq(new)
        m.d.comb += self.result.eq(result)
        return m


class SharedMemoryController(wiring.Component):
    """All of shared memory but its RAM, for a core whose L1 has a share of that."""

    i: stream.Interface
    o: stream.Interface
    conflict: Signal
    ram: Any

    def __init__(
        self, *, lanes: int, banks: int, size_bytes: int, tag: ShapeLike, half_rate: bool = False
    ) -> None:
        self._lanes, self._banks, self._beats = lanes, banks, banks // lanes
        self._half_rate = half_rate
        # For a trace: the tags of the group to which `conflict` is owed.
        self.serving = Signal(Shape.cast(tag).width * self._beats, name="tag", reset_less=True)
        self._bank_bits = slice(2, 2 + exact_log2(banks))
        self._row_bits = slice(self._bank_bits.stop, exact_log2(size_bytes))
        super().__init__(_lane_ports(lanes, tag) | {"ram": Out(BankPort(banks=banks))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        advance = Signal()  # low while a response that is not yet taken holds up the passes
        old = Signal(32 * self._banks, reset_less=True)  # what each lane read
        group = self._gather(m)
        current = self._choose(m, group, advance)
        written = self._access(m, group, current, old, advance)
        self._respond(m, current, written, old, advance)
        return m

    def _gather(self, parent: Module) -> SimpleNamespace:
        parent.submodules.gather = m = Module()
        request: Any = self.i.payload
        group = SimpleNamespace(full=Signal(name="full"), taken=Signal(name="taken"))
        for name in ("address", "data", "compare", "active", "tag"):
            width = len(Value.cast(request[name])) * self._beats
            setattr(group, name, Signal(width, name=name, reset_less=True))
        for name in ("access", "size", "atomic"):
            setattr(group, name, Signal.like(request[name], name=name, reset_less=True))

        beat = Signal(range(self._beats))
        self._count_rounds(m, group)

        def shift_in(register: Signal, value: Any) -> None:
            m.d.sync += register.eq(Cat(register[len(register) // self._beats :], value))

        with m.If(group.taken):
            m.d.sync += group.full.eq(0)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [
                beat.eq(beat + 1),
                group.full.eq(beat == self._beats - 1),
                group.access.eq(request.access),
                group.size.eq(request.size),
                group.atomic.eq(Mux(request.access == Access.ATOMIC, request.atomic, Atomic.SWAP)),
            ]
            shift_in(group.address, lane_addresses(request))
            shift_in(group.active, request.active)
            at_first = Mux(_is_narrow_store(request), _lanes_at(request, 0), request.active)
            shift_in(group.in_round, at_first)
            shift_in(group.tag, request.tag)
            with m.If(request.access != Access.LOAD):
                shift_in(group.data, _filling_words(m, request))
                shift_in(group.compare, request.compare)
        return group

    def _count_rounds(self, m: Module, group: SimpleNamespace) -> None:
        """Adds to `group` the place in a word that is being stored, and the lanes that want it."""
        group.offset, group.next_round = Signal(2, name="offset"), Signal(name="next_round")
        group.in_round = Signal.like(group.active, name="in_round")
        following = named(m, "following", group.offset + Mux(group.size == Size.SHORT, 2, 1))
        group.last_round = named(m, "last_round", ~_is_narrow_store(group) | following[2])
        with m.If(group.next_round & _is_narrow_store(group)):
            m.d.sync += group.offset.eq(following)
            with m.If(~group.last_round):
                m.d.sync += group.in_round.eq(_lanes_at(group, following[:2]))

    def _choose(self, parent: Module, group: SimpleNamespace, advance: Value) -> SimpleNamespace:
        """Loads the registers of the pass that is at the banks in the next clock.

        Later passes choose from these registers, so whether a load or store has conflicts need not
        be known before its group makes way for the next, and `i.ready` stays short.
        """
        parent.submodules.choose = m = Module()
        current = SimpleNamespace(
            valid=Signal(name="valid"),
            write=Signal(name="write"),
            last=Signal(name="last"),
            load_write_data=Signal(name="load_write_data"),
            address=Signal.like(group.address, name="lane_address"),
            chosen=Signal.like(group.address, name="bank_address"),
            winners=Signal.like(group.address, name="winners"),
            claimed=Signal.like(group.active, name="claimed"),
            served=Signal.like(group.active, name="served"),
            byte_enable=Signal(4, name="byte_enable"),
            tag=self.serving,
        )
        waiting = Signal.like(group.active)
        more = Signal()  # some lanes are waiting
        in_atomic, repeated, step = Signal(), Signal(), Signal(range(_MODIFY + 1))
        in_last_round = Signal()

        address, pending = Signal(len(group.address)), Signal(self._banks)
        is_atomic, is_store, last_round = Signal(), Signal(), Signal()
        m.d.comb += [
            address.eq(Mux(more, current.address, group.address)),
            pending.eq(Mux(more, waiting, group.in_round)),
            is_atomic.eq(Mux(more, in_atomic, group.access == Access.ATOMIC)),
            is_store.eq(Mux(more, current.write & ~in_atomic, group.access == Access.STORE)),
            last_round.eq(Mux(more, in_last_round, group.last_round)),
        ]
        plan = self._plan_pass(m, address, pending, one_lane_a_bank=is_atomic, highest=is_store)
        left = pending & ~plan.served
        # The clock after a read, its data has the crossbar.
        is_blocked = is_store & current.valid & ~current.write

        m.d.comb += self.i.ready.eq(Mux(group.full, group.taken, ~more))
        with m.If(advance):
            m.d.sync += current.valid.eq(0)
            with m.If(step != 0):
                m.d.comb += self.conflict.eq(repeated)
                m.d.sync += step.eq(step + 1)
                with m.If(step == _MODIFY):
                    m.d.comb += [current.load_write_data.eq(1), group.taken.eq(~more)]
                    m.d.sync += [current.valid.eq(1), current.write.eq(1), current.last.eq(~more)]
            if self._half_rate:
                with m.Elif(more & current.valid & ~in_atomic):  # the banks rest after a pass
                    m.d.comb += self.conflict.eq(1)
            with m.Elif(more | group.full & ~is_blocked):
                m.d.comb += self.conflict.eq(more)
                m.d.sync += [
                    current.valid.eq(1),
                    current.write.eq(is_store),
                    current.last.eq(~is_atomic & last_round & ~left.any()),
                    *(getattr(current, name).eq(value) for name, value in vars(plan).items()),
                    waiting.eq(left),
                    more.eq(left.any()),
                    repeated.eq(more),
                    in_atomic.eq(is_atomic),
                    in_last_round.eq(last_round),
                    step.eq(is_atomic),
                ]
                with m.If(~more):
                    m.d.comb += [
                        current.load_write_data.eq(is_store),
                        group.next_round.eq(1),
                        group.taken.eq(~is_atomic & last_round),
                    ]
                    m.d.sync += [
                        current.address.eq(group.address),
                        current.byte_enable.eq(size_mask(group.size) << group.offset),
                        current.tag.eq(group.tag),
                    ]
        return current

    def _plan_pass(
        self,
        parent: Module,
        address: Value,
        pending: Value,
        *,
        one_lane_a_bank: Value,
        highest: Value,
    ) -> SimpleNamespace:
        """The banks in use, the lane and address that each serves, and the lanes so satisfied."""
        parent.submodules.plan = m = Module()
        lanes = words(address)
        banks = [each[self._bank_bits] for each in lanes]
        claimed, winning = lowest_claimants(m, banks, pending, highest=highest)

        chosen, winners = Signal(len(address)), Signal(len(address))
        m.d.comb += [
            winners.eq(Cat(map(dword, winning))),
            chosen.eq(Cat(address.word_select(lane, 32) for lane in winning)),
        ]

        def rows(addresses: Value) -> Value:
            return Cat(dword(word[self._row_bits]) for word in words(addresses))

        # A lane is served if its key is that of its bank's winner: its row, or an atomic's number.
        numbers = Cat(Const(lane, 32) for lane in range(self._banks))
        bits = max(len(winning[0]), len(address[self._row_bits]))
        own_keys = named(m, "own_keys", Mux(one_lane_a_bank, numbers, rows(address)))
        own = [key[:bits] for key in words(own_keys)]
        if self._banks <= _FEW_BANKS:
            matches = [named(m, "matches", Cat(key == other for other in own)) for key in own]
            same_key = [
                among.bit_select(winners.word_select(bank, 32)[: len(bank)], 1)
                for among, bank in zip(matches, banks, strict=True)
            ]
        else:
            keys = named(m, "keys", Mux(one_lane_a_bank, winners, rows(chosen)))
            same_key = [
                keys.word_select(bank, 32)[:bits] == key
                for key, bank in zip(own, banks, strict=True)
            ]
        served = named(m, "served", pending & Cat(same_key))
        return SimpleNamespace(chosen=chosen, winners=winners, claimed=claimed, served=served)

    def _access(
        self,
        parent: Module,
        group: SimpleNamespace,
        current: SimpleNamespace,
        old: Value,
        advance: Value,
    ) -> Value:
        """Returns what each lane writes."""
        parent.submodules.access = m = Module()
        m.submodules.pairs = pairs = Replicated(_WriteData, self._banks // 2, shared=["atomic"])
        m.d.comb += [
            pairs.en.eq(current.load_write_data),
            pairs.port("atomic").eq(group.atomic),
            pairs.port("double").eq(group.size == Size.DOUBLE),  # the first pair alone
            pairs.port("old").eq(old),
            pairs.port("data").eq(group.data),
            pairs.port("compare").eq(group.compare),
        ]
        rows = (word >> self._row_bits.start for word in words(current.chosen))
        enables = (Mux(claimed, current.byte_enable, 0) for claimed in current.claimed)
        m.d.comb += [
            self.ram.valid.eq(current.valid & advance),
            self.ram.write.eq(current.write),
            self.ram.row.eq(Cat(rows)),
        ]
        with m.If(current.valid & current.write):
            m.d.comb += self.ram.byte_enable.eq(Cat(enables))
        return Value.cast(pairs.port("result"))

    def _respond(
        self, parent: Module, current: SimpleNamespace, written: Value, old: Signal, advance: Value
    ) -> None:
        parent.submodules.respond = m = Module()
        valid, read, last = Signal(), Signal(), Signal()
        addresses, served = Signal.like(current.address), Signal.like(current.served)
        tags, response_tags = Signal.like(current.tag), Signal.like(current.tag)
        with m.If(advance):
            m.d.sync += [valid.eq(current.valid), read.eq(current.valid & ~current.write)]
            with m.If(current.valid):
                m.d.sync += [last.eq(current.last), tags.eq(current.tag)]
                m.d.sync += [addresses.eq(current.address), served.eq(current.served)]

        beat = Signal(range(self._beats))
        finishing = self.o.ready & (beat == self._beats - 1)
        response: Any = self.o.payload
        m.d.comb += [
            advance.eq(~valid | ~self.o.valid | finishing),
            response.data.eq(old.word_select(beat, 32 * self._lanes)),
            response.tag.eq(response_tags.word_select(beat, len(tags) // self._beats)),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [beat.eq(beat + 1), self.o.valid.eq(~finishing)]
        with m.If(valid & advance & last):
            m.d.sync += [self.o.valid.eq(1), response_tags.eq(tags)]

        # One crossbar takes words from the banks to the lanes, or from the lanes to the banks.
        bits = len(addresses[self._bank_bits])
        banks = Cat(dword(address[self._bank_bits]) for address in words(addresses))
        sources = named(m, "sources", Mux(read, self.ram.read_data, written))
        choices = named(m, "choices", Mux(read, banks, current.winners))
        routed = named(m, "routed", Cat(sources.word_select(n[:bits], 32) for n in words(choices)))
        m.d.comb += self.ram.write_data.eq(routed)
        with m.If(read & advance):
            for result, word, address, lane in zip(
                words(old), words(routed), words(addresses), served, strict=True
            ):
                # An aligned access that is shifted at all has at most 16 bits.
                low = Cat(word.word_select(address[:2], 8), Mux(address[1], word[24:], word[8:16]))
                with m.If(lane):
                    m.d.sync += result.eq(Cat(low, word[16:]))


class SharedMemory(wiring.Component):
    """The controller with a RAM of its own."""

    i: stream.Interface
    o: stream.Interface
    conflict: Signal

    def __init__(
        self, *, lanes: int, banks: int, size_bytes: int, tag: ShapeLike, half_rate: bool = False
    ) -> None:
        self._controller = SharedMemoryController(
            lanes=lanes, banks=banks, size_bytes=size_bytes, tag=tag, half_rate=half_rate
        )
        self._ram = BankedRam(banks=banks, size_bytes=size_bytes)
        self.serving = self._controller.serving
        super().__init__(_lane_ports(lanes, tag))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.controller = controller = self._controller
        m.submodules.ram = self._ram
        wiring.connect(m, wiring.flipped(self.i), controller.i)
        wiring.connect(m, controller.o, wiring.flipped(self.o))
        wiring.connect(m, controller.ram, self._ram.port)
        m.d.comb += self.conflict.eq(controller.conflict)
        return m
