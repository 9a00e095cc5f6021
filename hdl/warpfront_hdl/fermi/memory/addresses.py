"""Decodes a memory instruction, and makes each operand beat a request or a fault. Two clocks.

A 64-bit atomic needs two lanes of a request for one thread, so its beats are replayed for each of
their lanes, padded to whole groups for the shared memory's sake.

A wide access goes a dword at a time, so neighbouring lanes would use only every second bank. In a
shared load the upper half-warp therefore takes each pair of dwords the other way round. That gives
Fermi's rule: 64-bit loads conflict only within a half-warp. Stores keep their order, or lanes that
write to one place could each win a half.
"""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from warpfront_spec.fermi import fields
from warpfront_spec.fermi.fields import FIELDS
from warpfront_spec.fermi.opcodes import OPCODES
from warpfront_spec.launch import FaultKind

from ...arith.words import named
from ...bits import lowest_index
from ...chip.core_port import LAUNCH
from ...memory.ports import Access, Atomic, Size
from ...pipeline import Stage, assign, copy, datapath, stage
from ...replicate import Replicated
from ..ports import FAULT_REPORT, MEMORY_OPERANDS, Ports
from .address_lane import AddressLane
from .layouts import LOCAL_BASE, Space, access_layout, routed_layout, tag_layout


class Addresses(wiring.Component):
    launch: Any
    i: Any
    o: Any
    fault: Any
    access_valid: Signal
    access: Any
    access_pc: Signal
    access_slot: Signal

    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._replays = max(2, ports.config.shared_banks // ports.config.lanes)
        self._crosses = ports.config.shared_banks == ports.config.wave_size
        super().__init__(
            {
                "launch": In(LAUNCH),
                "i": In(stream.Signature(ports.operands(MEMORY_OPERANDS))),
                # Valid only while it is ready, so it needs a queue.
                "o": Out(stream.Signature(routed_layout(ports))),
                "fault": Out(FAULT_REPORT),
                "access_valid": Out(1),
                "access": Out(access_layout(ports)),
                "access_pc": Out(32),
                "access_slot": Out(ports.slot),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ports, launch, advance = self._ports, self.launch, self.o.ready
        width = ports.config.lanes
        m.submodules.lanes = replicated = Replicated(
            AddressLane, width, shared=("offset", "placement")
        )
        lanes: Any = replicated
        layout = data.StructLayout(
            {
                "pc": 32,
                "tag": tag_layout(ports),
                "active": width,
                "space": Space,
                "access": Access,
                "atomic": Atomic,
                "bypass": 1,
                "alignment": 4,
                **({"crossed": 1} if self._crosses else {}),
                "item": range(width),
                "replay": range(self._replays),
            }
        )
        decoded, adding, placed = (stage(layout, n) for n in ("decoded", "adding", "placed"))
        self._decode(m, lanes, decoded)

        rule, tag = lanes.placement, decoded.payload.tag
        spare = Array([0, 1, 3, 7])[tag.size]

        def limit(room: Any) -> Any:
            return Mux(room > spare, room - spare, 0)

        m.d.comb += lanes.en.eq(advance & (decoded.valid | adding.valid))
        with m.If(advance):
            m.d.sync += [adding.valid.eq(decoded.valid), placed.valid.eq(adding.valid)]
            with m.If(decoded.valid):
                m.d.sync += [
                    adding.payload.eq(decoded.payload),
                    *copy(rule, decoded.payload, "space"),
                ]
                m.d.sync += assign(
                    rule,
                    local_base=launch.user_data[LOCAL_BASE]
                    + tag.core.slot * launch.scratch_wave_bytes,
                    local_limit=limit(launch.scratch_wave_bytes[5:]),
                    heap_start=launch.heap_start,
                    heap_limit=launch.heap_end - spare,
                    shared_base=self.i.payload.instruction.shared_base,
                    shared_limit=limit(launch.shared_bytes),
                    alignment=decoded.payload.alignment,
                    atomic=decoded.payload.access == Access.ATOMIC,
                )
            with m.If(adding.valid):
                m.d.sync += placed.payload.eq(adding.payload)
        for n, number in enumerate(lanes.number):
            m.d.comb += number.eq(adding.payload.tag.beat * width + n)

        done = Stage(named(m, "done", placed.valid & advance), placed.payload)
        self._route(m, lanes, done)
        self._fault(m, lanes, done)
        if ports.trace:
            self._report(m, lanes, done)
        return m

    def _decode(self, m: Module, lanes: Any, decoded: Stage) -> None:
        width, beat, op = self._ports.config.lanes, self.i.payload, decoded.payload
        instruction = beat.instruction

        def field(name: str) -> Any:
            return instruction.word[FIELDS[name].bits]

        accesses, sweeps, is_double = Signal(), Signal(2), Signal()
        with m.Switch(field("opcode")):
            for row in OPCODES.values():
                if row.space and row.access:
                    with m.Case(row.code):
                        m.d.comb += accesses.eq(1)
                        m.d.comb += assign(
                            op,
                            space=Space[row.space.name],
                            access=Access[row.access.name],
                            bypass=field("cg") if "cg" in row.modifiers else 0,
                        )
        is_atomic = op.access == Access.ATOMIC
        with m.Switch(field("size")):
            for size in fields.Size:
                with m.Case(size):
                    element = {1: Size.BYTE, 2: Size.SHORT}.get(size.bytes, Size.WORD)
                    m.d.comb += [
                        is_double.eq(is_atomic & (size is fields.Size.B64)),
                        sweeps.eq(Mux(is_atomic, 0, size.dwords - 1)),
                        op.alignment.eq(Mux(beat.sweep == 0, size.bytes - 1, 0)),
                        *assign(op.tag, size=Mux(is_double, Size.DOUBLE, element)),
                        op.tag.signed.eq(size.signed),
                    ]

        item, replay = Signal(range(width)), Signal(range(self._replays))
        finishes = ~is_double | item.all() & replay.all()
        with m.If(self.i.valid & self.o.ready & is_double):
            m.d.sync += Cat(replay, item).eq(Cat(replay, item) + 1)
        executing = named(
            m, "executing", Mux(accesses, instruction.tag.exec.word_select(beat.beat, width), 0)
        )
        item_executes = executing.bit_select(item, 1)
        writers = Mux(is_double, (item_executes & (replay == 0)) << item, executing)
        m.d.comb += [
            decoded.valid.eq(self.i.valid),
            self.i.ready.eq(self.o.ready & finishes),
            *assign(op, pc=instruction.pc, atomic=field("atomic"), item=item, replay=replay),
            op.active.eq(Mux(is_double, item_executes, executing)),
            *assign(
                op.tag,
                core=instruction.tag,
                lanes=Mux(
                    (op.access != Access.STORE) & instruction.tag.writes_register, writers, 0
                ),
                beat=beat.beat,
                dword=beat.sweep,
                last=finishes & beat.beat.all() & (beat.sweep == sweeps),
                generic=op.space == Space.GENERIC,
                empties_l1=~accesses & field("cg") & instruction.tag.exec.any(),
            ),
        ]

        if self._crosses:
            is_wide_load = (op.space == Space.SHARED) & (op.access == Access.LOAD) & sweeps[0]
            # Unless it faults, a pair that the allocation ends in must lose the right dword.
            pairs_are_whole = self.launch.bounds | ~self.launch.shared_bytes[2]
            m.d.comb += op.crossed.eq(is_wide_load & beat.beat[-1] & pairs_are_whole)

        base, *sent = beat.operands
        swaps = is_atomic & (field("atomic") == fields.Atomic.CAS)
        m.d.comb += [
            lanes.offset.eq(field("offset").as_signed() + Cat(Const(0, 2), beat.sweep)),
            lanes.base.eq(base),
            lanes.data_in.eq(Array(each.as_value() for each in sent)[beat.sweep | swaps]),
            lanes.compare_in.eq(sent[0]),
        ]
        with m.If(is_double):
            picked = [each[item] for each in sent]
            m.d.comb += lanes.base[0].eq(base[item])
            for half in range(2):
                m.d.comb += lanes.data_in[half].eq(Mux(swaps, picked[2 + half], picked[half]))
                m.d.comb += lanes.compare_in[half].eq(picked[half])

    def _route(self, m: Module, lanes: Any, done: Stage) -> None:
        op, routed, width = done.payload, self.o.payload, self._ports.config.lanes
        request, outside = routed.request, lanes.outside.as_value()
        m.d.comb += [
            self.o.valid.eq(done.valid),
            *copy(request, op, "access atomic bypass tag"),
            *assign(request, address=lanes.address, data=lanes.data, compare=lanes.compare),
            *assign(request, size=op.tag.size, active=op.active & ~outside),
            request.tag.dropped.eq(outside),
            *assign(routed, shared_lanes=lanes.is_shared, space=op.space),
        ]
        if self._crosses:
            with m.If(op.crossed):
                m.d.comb += [
                    request.address.eq(Cat(address ^ 4 for address in lanes.address)),
                    request.tag.dword.eq(op.tag.dword ^ 1),
                ]
        with m.If(op.tag.size == Size.DOUBLE):
            m.d.comb += [
                request.active.eq(Mux(op.active[0] & ~outside[0] & (op.replay == 0), 0b11, 0)),
                request.tag.dropped.eq(outside[0].replicate(width)),
                routed.shared_lanes.eq(lanes.is_shared[0].replicate(width)),
            ]

    def _fault(self, m: Module, lanes: Any, done: Stage) -> None:
        op, width = done.payload, self._ports.config.lanes
        misaligned = lanes.misaligned.as_value()
        enforced = Mux(self.launch.bounds, 2**width - 1, lanes.is_local.as_value())
        guilty = named(m, "guilty", op.active & (misaligned | lanes.outside.as_value() & enforced))
        lane = lowest_index(m, guilty)
        m.d.sync += self.fault.valid.eq(done.valid & guilty.any())
        with m.If(done.valid & guilty.any()):
            beyond = Mux(lanes.is_local[lane], FaultKind.STACK_OVERFLOW, FaultKind.GLOBAL_ADDRESS)
            beyond = Mux(lanes.is_shared[lane], FaultKind.SHARED_ADDRESS, beyond)
            m.d.sync += assign(
                self.fault.fault,
                kind=Mux(misaligned.bit_select(lane, 1), FaultKind.MISALIGNED, beyond),
                slot=op.tag.core.slot,
                pc=op.pc,
                address=lanes.given[lane],
                lane=op.tag.beat * width + (lane | op.item),
            )

    def _report(self, m: Module, lanes: Any, done: Stage) -> None:
        op, access, width = done.payload, self.access, self._ports.config.lanes
        elsewhere = lanes.is_shared.as_value() | lanes.is_local.as_value()
        in_heap = named(m, "in_heap", ~elsewhere & ~lanes.outside.as_value())
        addresses = datapath(self._ports.words, "traced")
        for n, address in enumerate(addresses):
            m.d.comb += address.eq(Mux(lanes.is_shared[n], lanes.given[n], lanes.address[n]))
        m.d.comb += [
            self.access_valid.eq(done.valid & op.active.any() & (op.replay < 2)),
            self.access_pc.eq(op.pc),
            self.access_slot.eq(op.tag.core.slot),
            *assign(access, serial=op.tag.core.serial, first=op.tag.beat * width),
            *assign(access, dword=op.tag.dword, mask=op.active, is_global=op.active & in_heap),
            *assign(access, bytes=Array([1, 2, 4, 4])[op.tag.size], address=addresses),
            access.data.eq(lanes.data),
            access.shared.eq(lanes.is_shared),
        ]
        with m.If(op.tag.size == Size.DOUBLE):
            half = op.replay[0]
            m.d.comb += assign(
                access,
                dword=half,
                mask=1 << op.item,
                is_global=in_heap[0] << op.item,
                shared=lanes.is_shared[0] << op.item,
                address=(addresses[0] | half << 2).replicate(width),
                data=lanes.data[half].replicate(width),
            )
