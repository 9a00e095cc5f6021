"""Takes the tools' names for cells and nets back to the names in our source."""

import re

_MAPPED = re.compile(r"_(LUT\d|TRELLIS_|CCU2C|DP16KD|PDPW16KD|MULT18X18D|PFUMX|L6MUX21).*")
# Amaranth numbers a name that is taken, and the exporter wraps each copy in a module `core`.
_ADDED = re.compile(r"\$flatten|\\|\$\d+|(\.copy\d+)\.core\b")

# A net that Yosys numbered, or a pin of one of the RAMs into which it cut a memory.
_UNNAMED = re.compile(r"\.(_\d+_|\d+\.\d+|\[).*")

_ROOT = "core."

OTHER = "(other)"


class Names:
    """The unit's parts go `depth` levels down."""

    def __init__(self, verilog: str, depth: int) -> None:
        paths = map(self.signal, re.findall(r"^module \\warpfront\.(\S+)", verilog, re.M))
        self._parts = {path for path in paths if path and path.count(".") < depth}

    @staticmethod
    def plain(name: str) -> str:
        """Without what the tools have added."""
        name = _ADDED.sub(r"\1", _MAPPED.sub("", name)).partition("$")[0]
        return _UNNAMED.sub("", name).rstrip(".")

    def signal(self, name: str) -> str:
        """Empty for what lies outside the unit, or has no name."""
        name = self.plain(name)
        return name.removeprefix(_ROOT) if name.startswith(_ROOT) else ""

    def part(self, cell: str) -> str:
        path = self.signal(cell)
        while path and path not in self._parts:
            path = path.rpartition(".")[0]
        return path or OTHER
