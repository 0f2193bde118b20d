"""Tell which file an erasure was made on, and find the erasures that no longer suit a file."""

import io
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import IO

from ..look import Cleaning
from ..runtime.file_stamps import stamp
from ..splats import SplatFileError

_SAMPLES, _SAMPLE_BYTES = 64, 4096  # a fingerprint reads so many samples of so many bytes. Saved files hold its result
_LARGEST_INDEX = 1 << 27  # bytes


def without_stale_erasures(cleaning: Cleaning, path: Path) -> tuple[Cleaning, str]:
    """Drop the erasures that were made on other contents than this file's. If any go, also say so for the user."""
    now = fingerprint(path) if cleaning.erasures else ""
    suited = tuple(erasure for erasure in cleaning.erasures if not now or erasure.fingerprint in ("", now))
    if len(suited) == len(cleaning.erasures):
        return cleaning, ""
    problem = f"{path.name} has changed since its erasures were made. Under Clean, keep them or restore all."
    return replace(cleaning, erasures=suited), problem


def check_erasures(cleaning: Cleaning, path: Path) -> None:
    """Raise SplatFileError if any erasure was made on other contents than this file's."""
    _, problem = without_stale_erasures(cleaning, path)
    if problem:
        raise SplatFileError(problem)


def fingerprint(path: Path) -> str:
    """Return a hash that tells a file's contents from others, wherever it is copied. Empty if it cannot be read."""
    try:
        return _fingerprint(path, *stamp(path))
    except OSError:
        return ""


@lru_cache(256)
def _fingerprint(path: Path, *file_stamp: int) -> str:
    """Hash a file, or the index of a SOG bundle, so that packing a SOG's folder as one file changes nothing.

    `file_stamp` only keys the cache.
    """
    import zipfile  # here, like hashlib below, as every command would otherwise wait for it

    with suppress(zipfile.BadZipFile, StopIteration, RuntimeError, zlib.error), zipfile.ZipFile(path) as archive:
        index = next(name for name in ("lod-meta.json", "meta.json") if name in archive.namelist())
        with archive.open(index) as entry:
            return _digest(io.BytesIO(entry.read(_LARGEST_INDEX)))
    with path.open("rb") as file:
        return _digest(file)


def _digest(file: IO[bytes]) -> str:
    """Hash a file's size, and samples of its bytes."""
    import hashlib

    size = file.seek(0, io.SEEK_END)
    digest = hashlib.sha256(str(size).encode())
    for sample in range(_SAMPLES):
        file.seek(max(size - _SAMPLE_BYTES, 0) * sample // (_SAMPLES - 1))
        digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]
