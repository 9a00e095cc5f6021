"""What Yosys makes for the ECP5 behaves as the RTL does."""

from pathlib import Path

import numpy as np
import pytest

from warpfront.fpga.units import make_unit
from warpfront_spec.config import configure
from warpfront_testbenches.native.circuit import Circuit

CLOCKS = 3000
EVERY_UNIT = "--grid 1 --block 64 --arg random:f32:64 --arg random:i32:64 --arg zeros:i32:1"
WIDTHS = {"function": 4, "control": 9, "a": 32, "b": 32, "c": 32, "flag_in": 1}
REPLAY = """
module replay;
  reg clk = 0;
  reg [109:0] rows[0:{last}], row = 0;
  wire [31:0] result;
  wire [48:0] product;
  warpfront_gcn_tiny_fma fma(
    .clk(clk), .rst(1'b0), .\\function (row[3:0]), .control(row[12:4]), .a(row[44:13]),
    .b(row[76:45]), .c(row[108:77]), .flag_in(row[109]), .result(result), .product(product));
  integer n;
  initial begin
    $readmemh("rows.hex", rows);
    for (n = 0; n <= {last}; n = n + 1) begin
      row = rows[n];
      #1 $display("%h %h", result, product);
      clk = 1;
      #1 clk = 0;
    end
  end
endmodule
"""


@pytest.mark.ci
def test_the_fma(command, icarus):
    rng = np.random.default_rng(0)
    inputs = {name: rng.integers(1 << bits, size=CLOCKS) for name, bits in WIDTHS.items()}
    for name in "abc":  # exponents that meet, and those of zeros, denormals, infinities and NaNs
        exponents = rng.choice([0, 1, 100, 126, 127, 127, 127, 128, 150, 254, 255], CLOCKS)
        fractions = np.where(rng.random(CLOCKS) < 0.2, 0x8000_0000, 0x807F_FFFF)
        inputs[name] = inputs[name] & fractions | exponents << 23
    rtl = Circuit.build(make_unit("fma", configure("gcn", "tiny"))).run(
        inputs, ["result", "product"]
    )
    products = rtl["product"].view(np.uint64).ravel()
    assert len(set(rtl["result"])) > CLOCKS // 5

    rows, shift = [0] * CLOCKS, 0
    for name, bits in WIDTHS.items():
        rows = [row | int(value) << shift for row, value in zip(rows, inputs[name], strict=True)]
        shift += bits
    Path("rows.hex").write_text("".join(f"{row:x}\n" for row in rows))
    Path("replay.v").write_text(REPLAY.format(last=CLOCKS - 1))
    netlist = command("export --preset tiny --unit fma --netlist")["file"]
    assert Path(netlist).read_text().count("  MULT18X18D ") == 4
    wanted = [f"{r:08x} {p:013x}" for r, p in zip(rtl["result"], products, strict=True)]
    assert icarus("replay.v", netlist)().splitlines() == wanted


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["gcn", "fermi"])
def test_a_whole_chip(command, icarus, arch):
    """The testbench holds it to the RTL's memory, cycles and counters."""
    result = command(
        f"export --arch {arch} --preset tiny --netlist --kernel",
        Path(__file__).with_name("every_unit.cl"),
        *EVERY_UNIT.split(),
    )
    design, _, testbench, *_ = result["files"]
    assert Path(design).read_text().count("  DP16KD ") > 64
    assert icarus(testbench, design, seconds=3600)().endswith("PASS: 1 launch\n")
