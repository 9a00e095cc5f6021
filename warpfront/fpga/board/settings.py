"""What a board's configuration and clock rate come to. It imports no RTL, so is quick to ask."""

import math
from dataclasses import replace

from warpfront_spec.config import ChipConfig, Config
from warpfront_spec.errors import ConfigError

DEVICE = "85F"
CRYSTAL_MHZ = 25
VCO_MHZ = 600  # the PLL divides it by a whole number

# Below the lowest, the line's bit would be too far from a whole number of clocks.
_LOWEST_MHZ, _HIGHEST_MHZ = 20, 200
_MOST_MEMORY_BYTES = 416 * 1024  # all of the device's block RAM


def pll_divider(mhz: float) -> int:
    """For the highest clock rate that is not above `mhz`."""
    if not _LOWEST_MHZ <= mhz <= _HIGHEST_MHZ:
        raise ConfigError(f"--mhz must be from {_LOWEST_MHZ} to {_HIGHEST_MHZ}, not {mhz:g}")
    return math.ceil(VCO_MHZ / mhz)


def chip_config(config: Config) -> Config:
    """The board's memory refuses what lies beyond it, so one chip serves for every size."""
    if config.memory_bytes > _MOST_MEMORY_BYTES:
        raise ConfigError(
            f"memory_bytes is {config.memory_bytes:,}, and an ECP5-{DEVICE} has "
            f"{_MOST_MEMORY_BYTES:,} bytes of block RAM in all"
        )
    return replace(config, memory_bytes=ChipConfig.memory_bytes)
