"""What `warpfront export` writes: Verilog, a C header, and a testbench with its memory image."""
