"""The `serial` engine: a chip on an FPGA board, behind a serial line."""

from .engine import SerialEngine

__all__ = ["SerialEngine"]
