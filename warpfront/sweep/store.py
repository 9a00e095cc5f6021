"""A sweep's folder. Each result is a file that appears whole, so a kill loses only what ran."""

import json
from pathlib import Path

from warpfront_spec.errors import ConfigError

from ..files import prepare_folder, write_whole
from .grid import FORMAT, Record, Task


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "results"
        prepare_folder(self._folder)

    def load(self, task: Task) -> Record | None:
        path = self._path(task)
        if not path.exists():
            return None
        try:
            record: Record = json.loads(path.read_bytes())
            version = int(record["format"])
            if version > FORMAT:
                raise ConfigError(f"{path} has format {version}: it needs a newer Warpfront")
            if record["command"] != list(task.arguments) or not _is_complete(record):
                raise ValueError
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ConfigError(f"{path} is damaged; delete it, and it is measured again") from None
        return record

    def save(self, task: Task, outcome: Record) -> Record:
        record = {"format": FORMAT, "command": list(task.arguments), **outcome}
        write_whole(self._path(task), json.dumps(record, indent=1).encode())
        return record

    def _path(self, task: Task) -> Path:
        return self._folder / f"{task.key}.json"


def _is_complete(record: Record) -> bool:
    figure = "cycles" if record["command"][0] == "run" else "luts"
    has_figure = record["error"] is not None or isinstance(record["result"][figure], int)
    return has_figure and isinstance(record["design"], str)
