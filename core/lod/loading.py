"""From a file to its scan, by way of the cache."""

import hashlib
import os
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ..checks import check_degree, check_type
from ..coordinates import ZERO, Point
from ..formats.common.blocks import Stored
from ..formats.common.errors import check_some, reading
from ..formats.reader import Reader
from ..formats.sog.streamed import LodMeta, Streamed
from ..runtime.atomic_files import is_scratch
from ..runtime.file_stamps import Stamps
from ..runtime.progress import Progress, no_progress
from ..splats import SplatFileError
from .cache import Cache
from .cache_file import build_cached, find_cached
from .layout import HIGHEST_DEGREE
from .out_of_core import build_cells, memory_for
from .scan import Scan
from .streaming.chunk_source import ChunkSource, Leaves
from .streaming.streamed_scan import StreamedScan

_REOPENED = 4  # scans


def load(
    path: str | os.PathLike[str],
    mesh: int | None = None,
    degree: int = HIGHEST_DEGREE,
    *,
    progress: Progress = no_progress,
    cache: Cache | None = None,
    reader: Reader | None = None,
    origin: Point | None = None,
) -> Scan:
    """Return the scan of a file, with its harmonics up to `degree`. `mesh` is as for `read`. Raises SplatFileError.

    `progress` is given the share done of a long build, and may raise to stop it. `cache` keeps the built scan, or the
    chunks of a streamed one; by default it is the one that the environment describes. `origin` is where the scan's
    positions are measured from, in place of the one that its reader chooses.
    """
    check_degree(degree)
    path, degree = Path(path).absolute(), min(degree, HIGHEST_DEGREE)
    cache, reader = cache or Cache(), reader or Reader()
    check_type(cache, Cache, "cache")
    scan = _load(path, mesh, degree, progress, cache, reader, origin)
    scan.path, kept_in = path, (cache.folder.absolute(), cache.limit)
    scan.reopen = partial(_reopen, path, mesh, degree, origin, kept_in, _version(path))
    return scan


@lru_cache(_REOPENED)
def _reopen(
    path: Path,
    mesh: int | None,
    degree: int,
    origin: Point | None,
    kept_in: tuple[Path, float],
    version: tuple[int, int],
) -> Scan:
    """Load a scan that was pickled. The last few are kept, since a pool unpickles one for each of its tasks."""
    if path.exists() and _version(path) != version:
        raise SplatFileError(f"{path} has changed since its scan was pickled. Load it again.")
    return load(path, mesh, degree, cache=Cache(*kept_in), origin=origin)


def _version(path: Path) -> tuple[int, int]:
    """Return a file's size and time. Unlike its stamp, they are the same on each machine that shares it."""
    status = path.stat()
    return status.st_size, int(status.st_mtime)


def _load(
    path: Path, mesh: int | None, degree: int, progress: Progress, cache: Cache, reader: Reader, origin: Point | None
) -> Scan:
    with reading(path):
        # A packed scan is written out to a new place in each session, and never changes there.
        packed = is_scratch(path)
        name = _digest(path) if packed else str(path)
        found = (find_cached(cache, (name, mesh, degree, wanted)) for wanted in {None, origin})
        if not (scan := next((scan for scan in found if scan and origin in (None, scan.origin)), None)):
            opened, stamps = reader.open(path, mesh), {} if packed else reader.stamps[path]
            if isinstance(opened, Streamed):
                check_some(sum(leaf.count(0) for leaf in opened.index.leaves), 0)
                opened.check_present()
                naming = partial(reading, path)
                source = ChunkSource(opened.decode_runs, cache, name, degree, origin or ZERO, dict(stamps), naming)
                return StreamedScan(_leaves(opened.index), source, progress)
            scan = _build(opened, origin, (name, mesh, degree), cache, stamps, progress)
        check_some(scan.count, scan.dropped)
        return scan


def _build(
    stored: Stored,
    origin: Point | None,
    key: tuple[str, int | None, int],
    cache: Cache,
    stamps: Stamps,
    progress: Progress,
) -> Scan:
    """Build a file's splats into the cache. An origin that is the reader's own shares its entry with none."""
    like, degree = stored.like(), key[-1]
    splats = stored.then(lambda block: block.limited_to(degree).measured_from(origin or like.origin))
    builder = partial(build_cells, stored.count, splats.take, progress)
    key_origin = None if origin == like.origin else origin
    return build_cached(
        cache, (*key, key_origin), stored.count, builder, stamps, memory_for(stored.count, splats.like())
    )


def _leaves(index: LodMeta) -> Leaves:
    """Describe a streamed SOG's index in the terms of streaming, which knows no format."""
    counts = np.array([[leaf.count(level) for level in range(index.levels)] for leaf in index.leaves])
    measured = all(leaf.errors and len(leaf.errors) == index.levels for leaf in index.leaves)
    errors = np.array([leaf.errors for leaf in index.leaves]) if measured else None
    boxes = np.array([(leaf.lowest, leaf.highest) for leaf in index.leaves])
    return Leaves([leaf.runs for leaf in index.leaves], counts, errors, boxes, index.environment, index.antialiased)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
