"""What an FPGA board needs beside the chip: memory, and a serial link to the host."""
