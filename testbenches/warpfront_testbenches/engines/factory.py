"""Engines by name. Each is imported only when asked for, since the RTL is slow to import."""

from warpfront_spec.config import Config
from warpfront_spec.errors import ConfigError

from .base import Engine

SIMULATORS = ("native", "verilator", "amaranth")  # of the RTL
ENGINES = (*SIMULATORS, "model")
SERIAL = "serial"  # a board, which only a `Device` with a port can use


def require_engine(name: object) -> None:
    if isinstance(name, str) and name == SERIAL:
        raise ConfigError(f"the serial engine is for `run`; here, choose from {', '.join(ENGINES)}")
    if not isinstance(name, str) or name not in ENGINES:
        raise ConfigError(f"unknown engine {name!r}; choose from {', '.join(ENGINES)}, {SERIAL}")


def make_engine(config: Config, name: str) -> Engine:
    require_engine(name)
    if name == "model":
        from .model import ModelEngine

        return ModelEngine(config)
    from .rtl import RtlEngine

    return RtlEngine(config, name)


def make_serial_engine(config: Config, port: str) -> Engine:
    from .board import SerialEngine

    return SerialEngine(config, port)
