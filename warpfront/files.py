"""The files that commands save. A bad place fails before the work; a bad write spoils nothing."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4


def prepare_folder(folder: Path) -> None:
    """Makes the folder, and proves that a file can be made in it."""
    with _writing(folder):
        with suppress(FileExistsError):  # the next line says better what is wrong
            folder.mkdir(parents=True)
        TemporaryFile(dir=folder).close()


def prepare_file(path: Path) -> None:
    prepare_folder(path.parent)
    with _writing(path):
        _require_replaceable(path)


def write_whole(path: Path, data: bytes | memoryview) -> None:
    """After a full disk or Ctrl-C, the file that was there before is still there."""
    with _writing(path):
        _require_replaceable(path)
        target = Path(os.path.realpath(path))
        unfinished = target.with_name(f".{uuid4().hex}.part")
        try:
            unfinished.write_bytes(data)
            if target.exists():
                shutil.copymode(target, unfinished)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)


def _require_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "it is a folder or a device, not a file")
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(f"cannot write to {path}: {error.strerror or error}") from None
