"""A scan in the cache: its tables one after another, then a JSON index and the length of that."""

import hashlib
import io
import json
import math
import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np

from ..runtime.code_digest import code_digest
from ..runtime.file_stamps import Stamps, unchanged
from ..runtime.memory import free_bytes
from ..splats import SplatFileError
from .cache import GIGABYTE, Cache
from .forest import Forest
from .layout import NODE, SPLAT, Tables
from .scan import Metadata, Scan, joined, metadata_of

Builder = Callable[[IO[bytes]], Iterable[Scan]]  # builds a scan cell by cell, given a file for scratch

SMALLEST = 20_000  # splats; fewer are built in a moment, and each mapped entry holds a file open
_SPARE_SHARE = 0.75  # of the free memory
_ALIGNMENT = 64  # bytes
_DTYPES: tuple[np.dtype[Any], ...] = SPLAT, np.dtype(np.uint8), NODE, np.dtype(np.int32)  # the tables, and the roots

# Any change to the code that reads files or builds scans makes a new version.
_CORE = Path(__file__).parents[1]
_MODULES = "**/[!.]*.py"  # on some drives macOS keeps a binary ._NAME.py beside each
VERSION = code_digest([*_CORE.glob(f"formats/{_MODULES}"), *_CORE.glob(f"lod/{_MODULES}")])


def find_cached(cache: Cache, key: object) -> Scan | None:
    """Return the scan that was kept under a key, if it is whole and its files are as they were."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        scan = _map(cache, key)
        if unchanged(scan.stamps):
            return scan
    return None


def build_cached(cache: Cache, key: object, count: int, builder: Builder, stamps: Stamps, memory: int = 0) -> Scan:
    """Build a scan of about `count` splats into the cache.

    If the disk will not take it, it is built in memory, provided that the `memory` bytes for that are to spare.
    """
    cause = "the scan cache is turned off"
    if cache.limit and count >= SMALLEST:
        try:
            with cache.create(_name(key)) as file, tempfile.TemporaryFile(dir=cache.folder) as scratch:
                _write(file, builder(scratch), stamps)
            scan = _map(cache, key)
            cache.trim()
            return scan
        except OSError as error:
            cause = f"the disk of the scan cache {cache.folder} will not take it ({error.strerror})"
    # Windows cannot replace an entry that another process has just made and mapped.
    if found := find_cached(cache, key):
        return found
    if memory and memory > _SPARE_SHARE * free_bytes():
        raise SplatFileError(
            f"{cause}, and it is too large to build without. Give the cache a folder with {memory / GIGABYTE:.1f} GB "
            "free, in the add-on's preferences or with $SPLATLOD_CACHE."
        )
    return joined(list(builder(io.BytesIO())), stamps)


def _name(key: object) -> str:
    return hashlib.sha256(ascii((VERSION, key)).encode()).hexdigest()[:32]


def _write(file: BinaryIO, cells: Iterable[Scan], stamps: Stamps) -> None:
    index = [(metadata_of(cell), [list(_append(file, forest)) for forest in cell.forests]) for cell in cells]
    text = json.dumps({"cells": index, "stamps": stamps, "tables": file.tell()}).encode()
    file.write(text + len(text).to_bytes(8, "little"))


def _append(file: BinaryIO, forest: Forest) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Write a forest's arrays, and yield the offset and the shape of each."""
    for table in (*forest.tables, forest.roots):
        file.write(bytes(-file.tell() % _ALIGNMENT))
        yield file.tell(), table.shape
        file.write(table.reshape(-1).view(np.uint8).data)


def _map(cache: Cache, key: object) -> Scan:
    """Map an entry into memory. If it is absent or damaged, this raises one of the errors that `find_cached` names."""
    with cache.open(_name(key)) as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = len(data) - 8 - int.from_bytes(data[-8:], "little")
    index = json.loads(data[start:-8]) if start >= 0 and data[start : start + 1] == b"{" else {}
    if index["tables"] != start:
        raise ValueError

    def forest(places: list[tuple[int, list[int]]]) -> Forest:
        found = zip(_DTYPES, places, strict=True)
        *tables, roots = (np.frombuffer(data, kind, math.prod(shape), at).reshape(shape) for kind, (at, shape) in found)
        return Forest(Tables(*tables), roots)

    cells = [Scan(list(map(forest, forests)), Metadata(*metadata)) for metadata, forests in index["cells"]]
    return joined(cells, index["stamps"])
