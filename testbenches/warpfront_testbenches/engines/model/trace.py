"""The model's run in the form of the RTL's trace. A record's cycle is the number of its step."""

import numpy as np
from numpy.typing import NDArray

from warpfront_models.lanes import Indices, Longs, Words
from warpfront_spec.retirement import NO_ROW, RECORD, Retirements


class ModelTrace:
    def __init__(self, wave_size: int) -> None:
        self._wave_size = wave_size
        self._records: list[NDArray[np.void]] = []
        self._rows: list[Words] = []
        self._row_count = 0

    @property
    def steps(self) -> int:
        return len(self._records)

    def add(self, pc: int, waves: Indices, slots: Indices, lanes: Longs) -> NDArray[np.void]:
        """One step's records, for the caller to complete."""
        records = np.zeros(len(slots), RECORD)
        records["cycle"] = len(self._records)
        records["wave"] = waves
        records["slot"] = slots
        records["pc"] = pc
        records["exec"] = lanes
        self._records.append(records)
        return records

    def keep(self, values: Words | None) -> Indices | int:
        """Takes `[n, dwords, lanes]`, and gives each record's first row."""
        if values is None:
            return NO_ROW
        count, dwords, _ = values.shape
        first_rows: Indices = self._row_count + dwords * np.arange(count)
        self._rows.append(values.reshape(-1, self._wave_size))
        self._row_count += count * dwords
        return first_rows

    def take(self) -> Retirements:
        """The steps since the last call. Their numbers then start again."""
        taken = self.retirements()
        self._records, self._rows, self._row_count = [], [], 0
        return taken

    def retirements(self, first_step: int = 0) -> Retirements:
        return Retirements(
            np.concatenate([np.zeros(0, RECORD), *self._records[first_step:]]),
            np.concatenate([np.zeros((0, self._wave_size), np.uint32), *self._rows]),
        )
