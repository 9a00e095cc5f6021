"""Each warp's PC, masks and reconvergence stack, and how an instruction moves them.

    0 read the context   1 read the top of the stack   2 work out the next context   3 write it

A warp pops when it reaches its join or has no active lane. The pop is no instruction, but passes
through the scheduler and these stages like one, so nothing here ever stalls.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from warpfront_spec.fermi.constants import STACK_ENTRIES, WARP_SIZE
from warpfront_spec.launch import FaultKind

from ..arith.words import named
from ..pipeline import assign, copy, datapath, stage, table
from .layouts import PC_BITS, PC_SHIFT, Flow, Layouts, Step, field

_PATH_FIELDS = {"active": WARP_SIZE, "pc": PC_BITS, "join": PC_BITS, "has_join": 1}
_PATH = data.StructLayout(_PATH_FIELDS)
_CONTEXT = data.StructLayout(
    {"alive": WARP_SIZE, **_PATH_FIELDS, "depth": range(STACK_ENTRIES + 1), "popping": 1}
)
# Where an instruction may lead. A branch `nests` if its join is not the one that is already due.
_WAYS = data.StructLayout(
    {**dict.fromkeys(("following", "target", "join"), PC_BITS), "nests": 1, "target_in_buffer": 1}
)
_DEPTH_BITS = exact_log2(STACK_ENTRIES)


class FlowControl(wiring.Component):
    chosen: Any
    word: Signal
    flow: Any
    guard: Signal
    executes: Signal
    exec: Signal
    pc: Signal
    fault: Signal
    busy: Signal
    started: Any
    entry: Signal
    advanced: Any
    probe_index: Signal
    probe_pc: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        super().__init__(
            {
                "chosen": In(layouts.chosen),  # at most every second clock
                "word": In(64),  # a clock later
                # Two clocks later.
                "flow": In(Flow),
                "guard": In(WARP_SIZE),
                "busy": Out(1),
                "executes": Out(1),  # an instruction that does not fault, and not a pop
                "exec": Out(WARP_SIZE),
                "pc": Out(PC_BITS),
                "fault": Out(FaultKind),
                "started": In(layouts.started),  # only while not busy
                "entry": In(32),
                "advanced": Out(layouts.advanced),
                "probe_index": In(layouts.index),
                "probe_pc": Out(PC_BITS),  # a clock later
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts = self._layouts
        contexts = table(m, "contexts", _CONTEXT, layouts.warps)
        stacks = table(m, "stacks", _PATH, layouts.warps * STACK_ENTRIES)
        read, top, probe = contexts.read_port(), stacks.read_port(), contexts.read_port()

        reading, read_index = stage(layouts.index, "reading")
        now, index = datapath(_CONTEXT, "now"), datapath(layouts.index, "index")
        ways = datapath(_WAYS, "ways")
        m.d.comb += [
            read.en.eq(self.chosen.valid),
            read.addr.eq(self.chosen.index),
            top.en.eq(reading & read.data.popping),
            top.addr.eq(Cat((read.data.depth - 1)[:_DEPTH_BITS], read_index)),
            self.exec.eq(now.active & self.guard),
            self.pc.eq(now.pc),
            probe.addr.eq(self.probe_index),
            self.probe_pc.eq(probe.data.pc),
        ]
        m.d.sync += [reading.eq(self.chosen.valid), self.busy.eq(reading)]
        with m.If(self.chosen.valid):
            m.d.sync += read_index.eq(self.chosen.index)
        with m.If(reading):
            m.d.sync += [now.eq(read.data), index.eq(read_index)]
            self._look_ahead(m, read.data, ways)

        after, in_buffer = self._move(m, now, index, ways, top.data, stacks.write_port())

        write, advanced = contexts.write_port(), self.advanced
        popping = (after.active == 0) | after.has_join & (after.pc == after.join)
        m.d.comb += [
            write.en.eq(advanced.valid),
            write.addr.eq(advanced.index),
            write.data.eq(after),
            write.data.popping.eq(popping),
            advanced.pc.eq(after.pc),
        ]
        with m.If(advanced.valid):
            with m.If(after.alive == 0):
                m.d.comb += advanced.step.eq(Step.END)
            with m.Elif(popping):
                m.d.comb += advanced.step.eq(Step.POP)
            with m.Elif(~in_buffer):
                m.d.comb += advanced.step.eq(Step.FETCH)
        return m

    def _look_ahead(self, m: Module, context: Any, ways: Any) -> None:
        """The guard comes late in the next clock, so all sums of the PC are made in this one."""
        block, pc, offset = self._layouts.word_bits, context.pc, field(self.word, "join")
        target = named(m, "target", (pc + field(self.word, "target"))[:PC_BITS])
        join = named(m, "join", (pc + offset)[:PC_BITS])
        m.d.sync += assign(
            ways,
            following=pc + 1,
            target=target,
            join=join,
            nests=offset.any() & ~(context.has_join & (join == context.join)),
            target_in_buffer=target[block:] == pc[block:],
        )

    def _move(
        self, m: Module, now: Any, index: Any, ways: Any, top: Any, push: Any
    ) -> tuple[Any, Any]:
        """The next context, and whether its PC lies in the block that the warp has fetched."""
        after, in_buffer = datapath(_CONTEXT, "after"), datapath(1, "in_buffer")
        # A divergent branch pushes the path beyond its join, then the one not taken.
        pushes = Signal(2)
        paths = [datapath(_PATH, name) for name in ("beyond", "not_taken")]
        moved, moved_index = stage(self._layouts.index, "moved")
        second = Signal()
        m.d.sync += [pushes.eq(0), second.eq(pushes[1])]
        m.d.comb += [
            *assign(self.advanced, valid=moved, index=moved_index),
            push.en.eq(pushes[0] | second),
            push.data.eq(Mux(second, paths[1], paths[0])),
        ]
        at = datapath(range(STACK_ENTRIES), "push_depth")
        pusher = datapath(self._layouts.index, "pusher")
        m.d.comb += push.addr.eq(Cat(at, pusher))
        with m.If(pushes[0]):
            m.d.sync += at.eq(at + 1)

        flow, exec, block = self.flow, self.exec, self._layouts.word_bits
        following, target, join, nests = ways.following, ways.target, ways.join, ways.nests
        is_full = Mux(nests, now.depth >= STACK_ENTRIES - 1, now.depth >= STACK_ENTRIES)
        rest = named(m, "rest", now.active & ~self.guard)
        jumps = named(m, "jumps", (flow == Flow.BRANCH) & exec.any())

        with m.If(self.busy & ~now.popping):
            with m.If((flow == Flow.ILLEGAL) | (flow == Flow.TRAP) & exec.any()):
                m.d.comb += self.fault.eq(FaultKind.ILLEGAL_INSTRUCTION)
            with m.Elif(jumps & rest.any() & is_full):
                m.d.comb += self.fault.eq(FaultKind.STACK_OVERFLOW)
            with m.Else():
                m.d.comb += self.executes.eq(1)

        m.d.sync += moved.eq(self.started.valid | self.executes | self.busy & now.popping)
        with m.If(self.busy):
            m.d.sync += [moved_index.eq(index), after.eq(now)]
            m.d.sync += [after.pc.eq(following), in_buffer.eq(~now.pc[:block].all())]
            with m.If(now.popping):
                m.d.sync += [*copy(after, top), in_buffer.eq(0)]
                m.d.sync += assign(after, active=top.active & now.alive, depth=now.depth - 1)
            with m.Elif(flow == Flow.EXIT):
                m.d.sync += assign(after, active=rest, alive=now.alive & ~exec)
            with m.Elif(jumps):
                m.d.sync += assign(after, pc=target, active=exec)
                m.d.sync += in_buffer.eq(ways.target_in_buffer)
                with m.If(rest.any()):
                    inner = {"join": Mux(nests, join, now.join), "has_join": nests | now.has_join}
                    m.d.sync += [
                        pushes.eq(Cat(nests, 1)),
                        at.eq(now.depth),
                        pusher.eq(index),
                        *assign(after, **inner, depth=Mux(nests, now.depth + 2, now.depth + 1)),
                    ]
            with m.If(flow == Flow.BRANCH):
                m.d.sync += [*copy(paths[0], now), paths[0].pc.eq(join)]
                m.d.sync += assign(paths[1], **inner, pc=following, active=rest)
        with m.Elif(self.started.valid):
            lanes, pc = self.started.active, self.entry[PC_SHIFT:]
            m.d.sync += [moved_index.eq(self.started.slot[1:]), in_buffer.eq(0)]
            m.d.sync += assign(after, pc=pc, active=lanes, alive=lanes, has_join=0, depth=0)
        return after, in_buffer
