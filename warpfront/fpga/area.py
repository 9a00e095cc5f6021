"""Counts a synthesized netlist's cells, unit by unit."""

import re
from collections import Counter, defaultdict
from functools import cache
from typing import Any

from .families import RESOURCES, Family
from .names import Names

Cells = dict[str, Any]


def count_area(netlist: dict[str, Any], top: str, family: Family, names: Names) -> dict[str, Any]:
    """The totals, each part's share, and how many cells there are of each kind."""
    modules = netlist["modules"]

    def is_ours(kind: str) -> bool:
        return kind in modules and "blackbox" not in modules[kind].get("attributes", {})

    @cache
    def tally(module: str) -> tuple[dict[str, Counter[str]], Counter[str]]:
        cells = modules[module]["cells"]
        drivers = _drivers(cells)
        owners = _owners(modules[module], drivers, family)
        by_owner: dict[str, Counter[str]] = defaultdict(Counter)
        kinds: Counter[str] = Counter()
        for name, cell in cells.items():
            used = by_owner[owners.get(name, "")]
            if is_ours(cell["type"]):
                inner, inner_kinds = tally(cell["type"])
                used += sum(inner.values(), Counter())
                kinds += inner_kinds
            elif cell["type"] != "$scopeinfo":
                resource, count = _cost(cell, cells, drivers, family)
                used[resource] += count
                kinds[cell["type"]] += 1
        return by_owner, kinds

    by_owner, kinds = tally(top)
    by_unit: dict[str, Counter[str]] = defaultdict(Counter)
    for owner, used in by_owner.items():
        if used.total():
            by_unit[names.part(owner)] += used
    totals = sum(by_unit.values(), Counter())
    largest_first = sorted(by_unit.items(), key=lambda item: (-item[1]["luts"], item[0]))
    return {
        **{resource: totals[resource] for resource in RESOURCES},
        "units": {unit: {key: used[key] for key in RESOURCES} for unit, used in largest_first},
        "cells": dict(sorted(kinds.items())),
    }


def memory_kinds(log: str, names: Names) -> dict[str, str]:
    """Where each memory went, from Yosys's log: `block`, `luts` or `ffs`."""
    mapped = re.findall(r"^mapping memory warpfront[._](\S+) via (\S+)", log, re.M)
    kinds = {name: "block" if re.search("16KD|BLOCKRAM", via) else "luts" for name, via in mapped}
    unmapped = re.findall(r"^using FF mapping for memory warpfront[._](\S+)", log, re.M)
    kinds |= dict.fromkeys(unmapped, "ffs")
    # Yosys also makes small memories of its own, out of `Switch` statements.
    ours = sorted(name for name in kinds if "$auto" not in name)
    return {names.signal(name) or name: kinds[name] for name in ours}


def _bits(cell: Any, direction: str) -> list[int | str]:
    """Nets are numbers, and constants are strings."""
    ports = (port for port, way in cell.get("port_directions", {}).items() if way == direction)
    return [bit for port in ports for bit in cell["connections"][port]]


def _drivers(cells: Cells) -> dict[int | str, str]:
    return {bit: name for name, cell in cells.items() for bit in _bits(cell, "output")}


def _owners(module: Any, drivers: dict[int | str, str], family: Family) -> dict[str, str]:
    """For each cell, the name of the nearest register, RAM or copy that it feeds, or is."""
    cells = module["cells"]
    nets = (item for item in module.get("netnames", {}).items() if not item[1]["hide_name"])
    # A register has a name in each unit that it passes through. The deepest is its own.
    by_depth = sorted(nets, key=lambda item: item[0].count("."))
    net_names = {bit: name for name, net in by_depth for bit in net["bits"]}
    owners = {
        name: net_names.get(cell["connections"].get("Q", [None])[0], name)
        for name, cell in cells.items()
        if not re.fullmatch(family.logic, cell["type"])
    }
    reached = list(owners)
    for name in reached:
        for bit in _bits(cells[name], "input"):
            if (driver := drivers.get(bit)) and driver not in owners:
                owners[driver] = owners[name]
                reached.append(driver)
    return owners


def _cost(
    cell: Any, cells: Cells, drivers: dict[int | str, str], family: Family
) -> tuple[str, int]:
    if ports := family.fed_by_luts.get(cell["type"]):
        nets = (bit for port in ports for bit in cell["connections"][port] if isinstance(bit, int))
        sources = (cells[drivers[bit]]["type"] if bit in drivers else "" for bit in nets)
        return "luts", sum(family.costs.get(kind) != ("luts", 1) for kind in sources)
    return family.costs.get(cell["type"], ("luts", 0))
