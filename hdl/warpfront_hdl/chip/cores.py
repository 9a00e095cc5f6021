"""Several cores, which look like one to the chip's control.

A core is given a work-group only when it can start it, so none waits behind a full core.
"""

from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from warpfront_spec.config import Config, GcnConfig
from warpfront_spec.launch import COUNTERS
from warpfront_spec.registers import COUNTER_BITS, SLOT_BITS

from ..arith.words import named
from ..bits import lowest_index
from ..gcn.shared_caches import SHARED_CACHES, SharedCaches
from ..memory.l2 import Fabric, join_link
from ..pipeline import Stage, copy, datapath, total
from ..replicate import Replicated
from .balancer import Balancer
from .core_port import FAULT, CorePort
from .tile import SHARED_INPUTS, Tile


def station_count(config: Config) -> int:
    """One for each core, and one for each group of CUs that share their read-only caches."""
    groups = -(-config.cores // config.cache_sharers) if isinstance(config, GcnConfig) else 0
    return config.cores + groups


class Cores(wiring.Component):
    port: Any
    cycle: Signal
    watch: Signal
    links: Any

    def __init__(self, config: Config, fabric: Fabric, *, trace: bool) -> None:
        self._config = config
        self._fabric = fabric
        self._tiles: Any = Replicated(
            lambda: Tile(config, fabric, trace=trace),
            config.cores,
            shared=SHARED_INPUTS,
            lockstep=False,
        )
        super().__init__(
            {
                "port": In(CorePort(config.cores)),
                "cycle": In(COUNTER_BITS),
                "watch": In(1),
                "links": Out(wiring.Signature(fabric.link)).array(station_count(config)),
            }
        )

    @property
    def trace_channels(self) -> dict[str, Stage]:
        """Each core's channels, named with its number at the end."""
        tiles = self._tiles
        return {
            f"{name}_{n}": Stage(
                *(tiles.copy_port(f"trace_{name}{end}", n) for end in ("_valid", ""))
            )
            for n in range(tiles.count)
            for name in tiles.unit.trace_channels
        }

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port, config = self.port, self._config
        m.submodules.tiles = tiles = self._tiles
        m.d.comb += [
            *(number.eq(n) for n, number in enumerate(tiles.number)),
            *(tiles.port(name).eq(getattr(port, name)) for name in ("launch", "start", "halt")),
            tiles.cycle.eq(self.cycle),
            tiles.watch.eq(self.watch),
            tiles.en.eq(
                self._flags("awake") | self._flags("give") | port.start.replicate(tiles.count)
            ),
        ]
        units = [tiles]
        if isinstance(config, GcnConfig):
            m.submodules.caches = caches = self._share_caches(m, config)
            units.append(caches)
        ends = [(unit, n) for unit in units for n in range(unit.count)]
        for link, (unit, n) in zip(self.links, ends, strict=True):
            ports = {name: unit.copy_port(name, n) for name in self._fabric.link}
            join_link(m, SimpleNamespace(**ports), link)
        m.submodules.dispatch = self._dispatch()
        m.submodules.reports = self._reports()
        m.submodules.events = self._events([each for unit in units for each in unit.events])
        return m

    def _flags(self, name: str) -> Value:
        return Value.cast(self._tiles.port(name))

    def _share_caches(self, m: Module, config: GcnConfig) -> Any:
        tiles, sharers = self._tiles, config.cache_sharers
        caches: Any = Replicated(
            lambda: SharedCaches(config, self._fabric),
            station_count(config) - config.cores,
            shared=("start",),
            lockstep=False,
        )
        m.d.comb += caches.start.eq(self.port.start)
        m.d.comb += caches.en.eq(
            Cat(tiles.en[first : first + sharers].any() for first in range(0, tiles.count, sharers))
        )
        for name in SHARED_CACHES:
            asks, answers = f"{name}_asks", f"{name}_answers"
            for n in range(tiles.count):
                group, seat = divmod(n, sharers)
                m.d.comb += [
                    caches.port(asks)[group][seat].eq(tiles.port(asks)[n]),
                    tiles.port(answers)[n].eq(caches.port(answers)[group][seat]),
                ]
        return caches

    def _dispatch(self) -> Module:
        m, port, has_room = Module(), self.port, self._flags("has_room")
        # Cores need unequal times to get ready, and the first would otherwise take several groups.
        is_open = Signal()
        m.d.comb += port.idle.eq(self._flags("idle").all())
        m.d.sync += is_open.eq(~port.start & (is_open | port.idle & has_room.all()))

        m.submodules.balancer = balancer = Balancer(self._config)
        m.d.comb += [
            balancer.launch.eq(port.launch),
            balancer.start.eq(port.start),
            balancer.offered.eq(port.groups.valid & is_open),
            balancer.has_room.eq(has_room),
            balancer.most_resident.eq(port.events.max_resident_waves),
            port.groups.ready.eq(balancer.ready & is_open),
            self._flags("give").eq(balancer.give),
            self._tiles.group.eq(port.groups.payload),
        ]
        for resident, events in zip(balancer.resident, self._tiles.events, strict=True):
            m.d.comb += resident.eq(events.max_resident_waves)
        return m

    def _reports(self) -> Module:
        """The host knows a slot by its number within its core, with the core's number above."""
        m, port, tiles = Module(), self.port, self._tiles
        faulted, fault = self._flags("fault_valid"), datapath(FAULT, "fault")
        guilty, probed = lowest_index(m, faulted), port.probe_slot[SLOT_BITS:]
        m.d.comb += [
            fault.eq(Array(each.as_value() for each in tiles.fault)[guilty]),
            port.fault_valid.eq(faulted.any()),
            *copy(port.fault, fault),
            port.fault.slot.eq(Cat(fault.slot, guilty)),
            tiles.probe_slot.eq(port.probe_slot),
        ]
        with m.If(probed < tiles.count):
            m.d.comb += port.probe.eq(Array(each.as_value() for each in tiles.probe)[probed])
        return m

    def _events(self, sources: list[Any]) -> Module:
        m = Module()
        for name in COUNTERS:
            events = [each[name] for each in sources if name in each.shape().members]
            most = name == "max_resident_waves"
            m.d.sync += self.port.events[name].eq(_greatest(m, events) if most else total(events))
        return m


def _greatest(m: Module, values: list[Value]) -> Value:
    if len(values) == 1:
        return values[0]
    low, high = _greatest(m, values[::2]), _greatest(m, values[1::2])
    return named(m, "greatest", Mux(low > high, low, high))
