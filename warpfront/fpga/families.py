"""What each family of FPGAs needs from Yosys, and what its cells cost."""

from dataclasses import dataclass

from warpfront_spec.errors import ConfigError

RESOURCES = {"luts": "LUTs", "ffs": "flip-flops", "brams": "block RAMs", "dsps": "multipliers"}


@dataclass(frozen=True)
class Family:
    script: str  # from an elaborated design, whose top module is `{top}`, to a netlist
    flat_lanes: int  # a design with more is synthesized a replicated unit at a time
    logic: str  # matches the kinds of cell that hold no state
    costs: dict[str, tuple[str, int]]  # of each kind of cell. Block RAMs count in 18 kbit
    # Ports on which each bit takes a LUT, if only to pass through it.
    fed_by_luts: dict[str, tuple[str, ...]]


def _each(resource: str, count: int, cells: str) -> dict[str, tuple[str, int]]:
    return dict.fromkeys(cells.split(), (resource, count))


_XILINX = "synth_xilinx -flatten -noiopad -noclkbuf -top {top} -run"
# ABC does not know that a block RAM answers late, and by default saves LUTs by making every path as
# deep as the deepest. `-t` keeps each within 5% of its own least depth.
_ECP5_MAPPING = "&sweep;&dc2;&b;&dch,-f,-r;&if,-W,1000,-t,-R,5"
# The fewest levels of LUTs, and then as few LUTs as those levels allow. The exact search is slow,
# so only the replicated units get it.
_XILINX_MAPPING = "strash;if,-K,6,-C,12;mfs2"
_EXACT_SEARCH = "&get,-mn;&satlut,-d;&put"

FAMILIES = {
    "ecp5": Family(
        # Without wide multiplexers the design takes a third fewer LUTs.
        script=f"scratchpad -set abc9.script +{_ECP5_MAPPING}; synth_ecp5 -nowidelut -top {{top}}",
        flat_lanes=16,
        logic="LUT4|CCU2C",
        costs={
            "LUT4": ("luts", 1),
            "CCU2C": ("luts", 2),
            "TRELLIS_DPR16X4": ("luts", 6),  # four hold the bits, and two make the write port
            "TRELLIS_FF": ("ffs", 1),
            **_each("brams", 1, "DP16KD PDPW16KD"),
            "MULT18X18D": ("dsps", 1),
        },
        fed_by_luts={},
    ),
    "xilinx": Family(
        # The step `map_luts` is spelt out. Its own ABC9 run is many times slower, for more LUTs.
        script=f"{_XILINX} :fine; techmap -map wide_selects.v; {_XILINX} fine:map_luts; "
        f"opt_expr -mux_undef -noclkinv; abc -lut 6 -script +{_XILINX_MAPPING} {{top}}; "
        f"abc -lut 6 -script +{_XILINX_MAPPING};{_EXACT_SEARCH}; clean; "
        "xilinx_srl -fixed -minlen 3; "
        "techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6; "
        "clean; check -assert; blackbox =A:whitebox",
        flat_lanes=0,
        logic=r"INV|LUT\d|CARRY4|MUXF\d",
        costs={
            **_each("luts", 1, "INV LUT1 LUT2 LUT3 LUT4 LUT5 LUT6 SRL16E SRLC32E"),
            **_each("luts", 1, "RAM32X1S RAM64X1S"),
            **_each("luts", 2, "RAM32X1D RAM64X1D RAM128X1S"),
            **_each("luts", 4, "RAM32M RAM64M RAM128X1D RAM256X1S"),
            **_each("ffs", 1, "FDRE FDSE FDCE FDPE"),
            "RAMB18E1": ("brams", 1),
            "RAMB36E1": ("brams", 2),
            "DSP48E1": ("dsps", 1),
        },
        fed_by_luts={"CARRY4": ("S",), "MUXF7": ("I0", "I1")},
    ),
}


def require_family(name: str) -> Family:
    if name not in FAMILIES:
        raise ConfigError(f"unknown family {name!r}; choose from {', '.join(FAMILIES)}")
    return FAMILIES[name]
