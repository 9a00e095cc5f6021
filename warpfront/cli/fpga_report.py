"""Area and timing as text, for `synth` and `board`."""

from typing import Any

from ..fpga.devices import DEVICES
from ..fpga.families import RESOURCES
from ..fpga.names import OTHER
from .output import print_table

NOT_ROUTED = {"fmax_mhz": None, "critical_path": None, "routing_ns": None}

_SMALLEST_SHARE = 0.01  # of any resource, for a unit to get a row of its own


def print_figures(title: str, result: dict[str, Any], device: str | None) -> None:
    print(f"{title}, by {' and '.join(result['tools'])}")
    _print_area(result, device)
    if result["fmax_mhz"]:
        _print_timing(result)
    print(f"\nThe logs are in {' and '.join(result['logs'])}")


def _print_area(result: dict[str, Any], device: str | None) -> None:
    def row(name: str, used: dict[str, int]) -> list[str]:
        return [name, *(f"{used[resource]:,}" for resource in RESOURCES)]

    def is_large(used: dict[str, int]) -> bool:
        return any(used[key] > _SMALLEST_SHARE * result[key] for key in RESOURCES)

    large = {name: used for name, used in result["units"].items() if is_large(used)}
    large.pop(OTHER, None)
    rows = [row(name, used) for name, used in large.items()]
    rest = {key: result[key] - sum(used[key] for used in large.values()) for key in RESOURCES}
    if large and any(rest.values()):
        rows.append(row("the rest", rest))
    rows.append(row("total", result))
    if (lanes := result["lanes"] or 0) > 1:
        rows.append(["for each lane", *(f"{result[key] / lanes:,.1f}" for key in RESOURCES)])
    if device:
        shares = (f"{result[key] / DEVICES[device][key]:.0%}" for key in RESOURCES)
        rows.append([f"of an ECP5-{device}", *shares])
    print_table(rows, ["unit", *RESOURCES.values()], numeric=range(1, 1 + len(RESOURCES)))


def _print_timing(result: dict[str, Any]) -> None:
    path = result["critical_path"]
    print(
        f"\nFmax {result['fmax_mhz']:.1f} MHz. The critical path takes {path[-1]['ns']:.1f} ns, "
        f"{result['routing_ns']:.1f} of them in wires:"
    )
    print_table([(f"{hop['ns']:.2f}", hop["signal"]) for hop in path], numeric=[0])
