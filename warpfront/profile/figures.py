"""The shares and rates that the verdict and the page are made from."""

from dataclasses import dataclass
from functools import cached_property

from warpfront_spec.launch import total_counters

from .costs import Costs
from .recorder import Recorder, Stint
from .slots import Use, slots_in


@dataclass(frozen=True)
class Figures:
    recorder: Recorder

    @cached_property
    def counters(self) -> dict[str, int]:
        return total_counters([stint.outcome.counters for stint in self.recorder.stints])

    @cached_property
    def costs(self) -> Costs:
        return Costs.total(each.costs for each in self.recorder.listing.values())

    @cached_property
    def shares(self) -> dict[Use, float]:
        total = slots_in(self.recorder.config, self.recorder.cycles)
        return {use: count / total for use, count in self.recorder.slots.items()}

    @property
    def longest(self) -> Stint:
        return max(self.recorder.stints, key=lambda stint: stint.outcome.cycles or 0)

    @property
    def residency_limit(self) -> str:
        stint = self.longest
        fills = stint.groups >= stint.room.groups * self.recorder.config.cores
        return stint.room.limit if fills else "the size of the grid"

    @property
    def peak_lanes(self) -> int:
        """ALU operations that the chip can start in a clock."""
        config = self.recorder.config
        return config.cores * self.recorder.timeline.rhythm.schedulers * config.lanes

    @property
    def alu_busy(self) -> float:
        groups = self.peak_lanes // self.recorder.config.lanes
        return self.counters["vector_busy_cycles"] / (groups * self.recorder.cycles)

    @property
    def active_lanes(self) -> float:
        return self.costs.lanes / max(self.costs.wide * self.recorder.config.wave_size, 1)

    @property
    def conflicts(self) -> float:
        """The share of each core's clocks."""
        clocks = self.recorder.cycles * self.recorder.config.cores
        return self.counters["shared_conflict_cycles"] / clocks

    @property
    def dram_bytes(self) -> int:
        return sum(stint.outcome.dram_bytes for stint in self.recorder.stints)

    @property
    def dram_busy(self) -> float:
        return self.dram_bytes / (self.recorder.config.dram_port_bytes * self.recorder.cycles)

    @property
    def alu_operations(self) -> int:
        """One for each active lane of a vector ALU instruction."""
        return sum(
            each.costs.lanes for each in self.recorder.listing.values() if not each.is_access
        )

    @property
    def float_operations(self) -> int:
        listing = self.recorder.listing.values()
        return sum(each.costs.lanes for each in listing if each.is_float_arithmetic)
