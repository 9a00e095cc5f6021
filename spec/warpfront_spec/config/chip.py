"""What every architecture's configuration has."""

from dataclasses import dataclass, fields
from typing import ClassVar

from ..errors import ConfigError

KB = 1024
MB = 1024 * KB


@dataclass(frozen=True, kw_only=True)
class ChipConfig:
    """What surrounds the cores, whatever their architecture."""

    most_cores: ClassVar[int] = 32
    policies: ClassVar[tuple[str, ...]] = ("oldest", "round_robin", "greedy")  # of the scheduler

    cores: int = 1
    line_bytes: int = 64  # of the first-level caches
    l1_requests: int = 256  # line accesses that a core's L1 keeps in flight
    l2_slices: int = 6
    l2_slice_bytes: int = 128 * KB
    l2_ways: int = 16
    l2_latency: int = 153  # clocks added to the L2's own pipeline
    dram_latency: int = 240  # the fewest clocks from a read's address to its first data
    dram_port_bytes: int = 16
    dram_bytes_in_flight: int = 10 * KB
    memory_bytes: int = 1024 * MB

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if type(value) is not field.type:
                kind = {int: "a whole number", bool: "true or false", str: "a name"}
                raise ConfigError(f"{field.name} must be {kind[type(field.default)]}: {value!r}")
        self._within("cores", 1, self.most_cores)
        self._power_of_two("line_bytes", 16, 128)
        self._power_of_two("l1_requests", 4, 1024)
        self._power_of_two("dram_port_bytes", 4, 128)
        self._within("l2_slices", 1, 16)
        self._power_of_two("l2_ways", 1, 16)
        self._power_of_two("l2_slice_bytes", 2 * self.l2_ways * self.l2_line_bytes, 1 * MB)
        self._within("l2_latency", 0, 1000)
        self._within("dram_latency", 1, 10_000)
        self._within("dram_bytes_in_flight", self.l2_slices * self.l2_line_bytes, 256 * KB)
        self._within("memory_bytes", 32 * KB, 2048 * MB, step=4 * KB)

    @property
    def l2_line_bytes(self) -> int:
        """A line of the L2 is at least one beat of the DRAM port."""
        return max(self.line_bytes, self.dram_port_bytes)

    def _one_of(self, name: str, *allowed: object) -> None:
        value = getattr(self, name)
        if value not in allowed:
            raise ConfigError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")

    def _within(self, name: str, least: int, most: int, *, step: int = 1) -> None:
        value = getattr(self, name)
        if not least <= value <= most or value % step:
            multiple = f"a multiple of {step} " if step > 1 else ""
            raise ConfigError(f"{name} must be {multiple}from {least} to {most}, not {value}")

    def _power_of_two(self, name: str, least: int, most: int) -> None:
        value = getattr(self, name)
        if not least <= value <= most or value.bit_count() != 1:
            raise ConfigError(f"{name} must be a power of two from {least} to {most}, not {value}")

    def _cache(self, name: str, ways: int, most: int) -> None:
        self._power_of_two(name, 2 * ways * self.line_bytes, most)
