"""The CU's trace as retirement records. Most results match their instructions by order."""

from collections.abc import Iterator

import numpy as np

from warpfront_spec.config import GcnConfig
from warpfront_spec.gcn.trace import vector_pipes
from warpfront_spec.retirement import NEVER, Retirements

from .assembler import Assembler, Flags
from .channels import Backlog, Records

ISSUES = ("control", "scalar", "vector", "memory")
_NUMBERED = ("access", "loaded", "conflict")


def _pipes(config: GcnConfig) -> list[tuple[str, int, int]]:
    """Each pipeline of each SIMD, with the beats that an instruction takes in it."""
    widths, simds = vector_pipes(config).items(), range(config.simds)
    return [(pipe, simd, config.wave_size // width) for pipe, width in widths for simd in simds]


def ordered_results(config: GcnConfig) -> tuple[str, ...]:
    """The channels whose records carry no serial."""
    names = (f"{pipe}{part}{simd}" for pipe, simd, _ in _pipes(config) for part in ("", "_scalar"))
    return ("scalar_result", "scalar_load", *names)


def results_due(config: GcnConfig, scalar: Records, vector: Records) -> dict[str, int]:
    """How many records these instructions give on each of those channels."""
    due = {
        "scalar_result": int(scalar["computes"].sum()),
        "scalar_load": int(scalar["loads"].sum()),
    }
    pipes = _pipes(config)
    kinds = vector["pipe"] * config.simds + vector["slot"] % config.simds
    counts = np.bincount(2 * kinds + (vector["writes_scalar"] != 0), minlength=2 * len(pipes))
    for (pipe, simd, beats), (plain, both) in zip(
        pipes, counts.reshape(-1, 2).tolist(), strict=False
    ):
        due |= {f"{pipe}{simd}": beats * (plain + both), f"{pipe}_scalar{simd}": both}
    return due


class GcnAssembler(Assembler):
    def __init__(self, config: GcnConfig, backlog: Backlog) -> None:
        super().__init__(config, backlog)
        self._config = config

    def join_midway(self) -> None:
        backlog, issued = self._backlog, self._backlog["memory"]
        self._first_serial = int(issued["serial"][:1].sum())

        def is_ours(name: str) -> Flags:
            positions = self._position(backlog[name]["serial"])
            return (positions >= 0) & (positions < len(issued))

        backlog["completed"]["valid"] *= is_ours("completed")
        for name in _NUMBERED:
            backlog.take_where(name, ~is_ours(name))

    def with_scalar_addresses(self, taken: Retirements) -> Retirements:
        """Gives each scalar load a row with its address first. Only a sampler records those."""
        records, loads = taken.records, self._backlog["scalar_address"]
        _, at, which = np.intersect1d(
            *(side["cycle"] * self._config.waves + side["slot"] for side in (records, loads)),
            return_indices=True,
        )
        rows = np.zeros((len(at), self._wave_size), np.uint32)
        rows[:, 0] = loads["address"][which] & ~np.uint64(3)
        records["address_row"][at] = len(taken.rows) + np.arange(len(at))
        return Retirements(records, np.concatenate([taken.rows, rows]))

    def first_unfinished(self) -> int:
        backlog = self._backlog
        unfinished = {
            "scalar": self._unfinished_scalar(),
            "vector": self._unfinished_vector(),
            "memory": self._unfinished_memory(),
        }
        cycles = [backlog[name]["cycle"][flags][:1] for name, flags in unfinished.items()]
        return int(np.concatenate(cycles).min(initial=NEVER))

    def _take_complete(self, before: int) -> Records:
        backlog, cut, parts = self._backlog, np.uint64(before), []
        for name in ISSUES:
            issued = backlog.take(name, int(backlog[name]["cycle"].searchsorted(cut)))
            records = self._new_records(issued)
            if name != "control":
                getattr(self, f"_fill_{name}")(issued, records)
            parts.append(records)

        records = np.concatenate(parts)
        return records[records["cycle"].argsort(kind="stable")]

    def _unfinished_scalar(self) -> Flags:
        issued = self._backlog["scalar"]
        computing = np.cumsum(issued["computes"]) > len(self._backlog["scalar_result"])
        return computing | (np.cumsum(issued["loads"]) > len(self._backlog["scalar_load"]))

    def _fill_scalar(self, issued: Records, records: Records) -> None:
        computes = issued["computes"] != 0
        results = self._backlog.take("scalar_result", int(computes.sum()))
        records["scalar"][computes] = results["value"]
        for field in ("exec", "scc", "mode"):
            records[field][computes] = results[field]

        dwords = issued["loads"]
        rows, _, records["result_row"] = self._new_rows(dwords > 0)
        loaded = np.arange(rows.shape[1]) < dwords[dwords > 0, None]
        rows[loaded] = self._backlog.take("scalar_load", int(dwords.sum()))["value"]

    def _vector_pipes(self, issued: Records) -> Iterator[tuple[str, int, Flags, int]]:
        """Each pipeline's name and SIMD, its instructions, and the beats that one takes."""
        config = self._config
        simds = issued["slot"] % config.simds
        for number, (pipe, width) in enumerate(vector_pipes(config).items()):
            in_pipe = issued["pipe"] == number
            for simd in range(config.simds) if in_pipe.any() else ():
                yield pipe, simd, in_pipe & (simds == simd), config.wave_size // width

    def _unfinished_vector(self) -> Flags:
        backlog, issued = self._backlog, self._backlog["vector"]
        unfinished = np.zeros(len(issued), bool)
        for pipe, simd, mine, beats in self._vector_pipes(issued):
            unfinished |= np.cumsum(mine) * beats > len(backlog[f"{pipe}{simd}"])
            scalars = np.cumsum(mine & (issued["writes_scalar"] != 0))
            unfinished |= scalars > len(backlog[f"{pipe}_scalar{simd}"])
        return unfinished

    def _fill_vector(self, issued: Records, records: Records) -> None:
        backlog, dwords = self._backlog, issued["dwords"]
        rows, places, records["result_row"] = self._new_rows(dwords)
        for pipe, simd, mine, per_instruction in self._vector_pipes(issued):
            count = int(mine.sum())
            if not count:
                continue
            beats = backlog.take(f"{pipe}{simd}", count * per_instruction).reshape(count, -1)
            width = self._config.wave_size // per_instruction
            if pipe != "full_rate":
                beats = np.take_along_axis(beats, beats["first"].argsort(axis=1), axis=1)
            firsts = np.arange(per_instruction, dtype=np.uint64) * np.uint64(width)
            records["exec"][mine] = np.bitwise_or.reduce(beats["exec"] << firsts, axis=1)
            for n, half in enumerate(("low", "high")):
                has = dwords[mine] > n
                rows[places[mine][has] + n] = beats[half][has].reshape(-1, rows.shape[1])
            scalars = mine & (issued["writes_scalar"] != 0)
            values = backlog.take(f"{pipe}_scalar{simd}", int(scalars.sum()))["value"]
            records["scalar"][scalars] = values

    def _unfinished_memory(self) -> Flags:
        issued, completed = self._backlog["memory"], self._backlog["completed"]
        if len(issued):
            self._first_serial = int(issued["serial"][0])
        positions = self._position(completed["serial"][completed["valid"] != 0])
        counts = np.bincount(positions[positions < len(issued)], minlength=len(issued))
        unfinished: Flags = counts < issued["completions"]
        return unfinished

    def _fill_memory(self, issued: Records, records: Records) -> None:
        backlog, count, dwords = self._backlog, len(issued), issued["dwords"]
        records["exec"], self.serials = issued["exec"], issued["serial"][dwords > 0]
        accesses, loaded, conflicts = (
            backlog.take_where(name, self._position(backlog[name]["serial"]) < count)
            for name in _NUMBERED
        )
        self._note_shared(records, accesses, conflicts)
        in_lds = self._lanes(accesses["shared"])
        addresses = accesses["address"] - in_lds * accesses["lds_base"][:, None]
        records["address_row"] = self._gather(accesses, addresses, dwords)
        records["data_row"] = self._gather(accesses, accesses["data"], dwords * issued["sends"])
        records["result_row"] = self._gather(loaded, loaded["data"], dwords * issued["returns"])

        completed = backlog["completed"]
        completed["valid"] *= self._position(completed["serial"]) >= count
        backlog.take_where("completed", np.count_nonzero(completed["valid"], axis=1) == 0)
