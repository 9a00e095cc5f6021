"""Reads the clock rate and the critical path from nextpnr's report."""

from collections.abc import Callable
from typing import Any

from .names import OTHER


def read_timing(report: dict[str, Any], source_name: Callable[[str], str]) -> dict[str, Any]:
    """The path lists our signals in order, each with the time by which it has arrived."""
    clock = min(report["fmax"].values(), key=lambda each: each["achieved"])
    between_registers = (p for p in report["critical_paths"] if p["from"] == p["to"] != "<async>")
    hops = max((p["path"] for p in between_registers), key=lambda h: sum(x["delay"] for x in h))
    path: list[dict[str, Any]] = []
    arrival = 0.0
    for number, hop in enumerate(hops, 1):
        arrival += hop["delay"]
        name = hop["to"]["cell"] if number == len(hops) else hop.get("net", "")
        signal = source_name(name)
        if signal and (not path or path[-1]["signal"] != signal):
            path.append({"signal": signal})
        if path:
            path[-1]["ns"] = round(arrival, 2)
    return {
        "fmax_mhz": round(clock["achieved"], 2),
        "critical_path": path or [{"signal": OTHER, "ns": round(arrival, 2)}],
        "routing_ns": round(sum(hop["delay"] for hop in hops if hop["type"] == "routing"), 2),
    }
