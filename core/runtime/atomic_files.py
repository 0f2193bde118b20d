"""Write files atomically. What a killed process leaves is removed by the next that writes in the same folder.

Each scratch folder has a file beside it, which its process keeps locked. The system lets go of that however it ends.
"""

import os
import platform
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")
_PREFIX = ".splatlod-"
_MACHINE_PREFIX = f"{_PREFIX}{zlib.crc32(os.fsencode(platform.node())):08x}"  # a network drive may not pass locks on
_DAY = 86_400  # seconds, after which another machine is taken to have finished
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 2) if sys.platform == "win32" else ()  # seconds between tries


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a new file to.

    Afterwards `path` is either the whole of it, or whatever was there before.
    """
    target = path.resolve()
    try:
        with scratch_folder(target.parent) as folder:
            draft = folder / f"draft{path.suffix}"
            yield draft
            with draft.open("r+b") as file:  # Windows syncs only a file that is open for writing
                os.fsync(file.fileno())  # or a power cut could leave the right length, with holes in it
            retrying(draft.replace, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # not the draft's name


def retrying(change: Callable[..., T], *paths: Path) -> T:
    """Rename or delete a file. Windows refuses while another program has it open, as a virus scanner briefly does."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return change(*paths)
        time.sleep(pause)
    return change(*paths)


@contextmanager
def scratch_folder(parent: Path, mode: int = 0o777) -> Iterator[Path]:
    """Yield a new folder in `parent`, which is removed afterwards even if this process is killed."""
    sweep(parent)
    folder = parent / f"{_MACHINE_PREFIX}{os.urandom(4).hex()}"
    lock = folder.with_suffix(".lock").open("xb")
    try:
        with lock:
            with suppress(OSError):  # a drive without locks is written to all the same, and never swept
                _lock(lock)
                lock.truncate(1)  # says that it has been locked
            folder.mkdir(mode)
            yield folder
    finally:
        remove(folder)


def private_temp_folder() -> AbstractContextManager[Path]:
    """Give a scratch folder in the system's temporary one, which no other user can read."""
    return scratch_folder(Path(tempfile.gettempdir()), mode=0o700)


def is_scratch(path: Path) -> bool:
    """Say whether a path lies in a scratch folder."""
    return any(part.startswith(_PREFIX) for part in path.parts)


def sweep(parent: Path) -> None:
    """Remove the scratch folders whose processes have gone."""
    for path in parent.glob(f"{_PREFIX}*.lock"):
        with suppress(OSError):  # it is in use, or another user's
            status = path.stat()
            if (path.name.startswith(_MACHINE_PREFIX) and status.st_size) or time.time() - status.st_mtime > _DAY:
                with path.open("r+b") as lock:
                    _lock(lock)
                remove(path.with_suffix(""))


def remove(folder: Path) -> None:
    """Remove a scratch folder and its lock, as far as the system allows."""
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        if not folder.exists():  # Windows keeps a file that is still mapped, which then waits for a later sweep
            folder.with_suffix(".lock").unlink()


def _lock(file: BinaryIO) -> None:
    """Lock a file until it is closed. Raises OSError if it is locked already."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
