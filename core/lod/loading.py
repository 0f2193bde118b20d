"""From a file to its scan, by way of the cache."""

import os
from collections.abc import Callable
from pathlib import Path

from ..formats.errors import check_some, reading
from ..formats.reader import Reader
from ..formats.streamed_sog import Streamed
from .entries import recall, remember
from .layout import HIGHEST_DEGREE
from .pieces import build_pieces
from .scan import Scan
from .stream import ChunkSource, StreamedScan


def load(
    path: str | os.PathLike[str],
    mesh: int | None = None,
    degree: int = HIGHEST_DEGREE,
    *,
    progress: Callable[[float], object] = lambda share: None,
    reader: Reader | None = None,
) -> Scan:
    """The scan of a file, with its harmonics up to `degree`. `mesh` is as for `read`. Raises SplatFileError.

    `progress` is given the share done of a long build, and may raise to stop it.
    """
    path, degree, reader = Path(path).absolute(), min(degree, HIGHEST_DEGREE), reader or Reader()
    key = str(path), mesh, degree
    with reading(path):
        if not (scan := recall(key)):
            opened, stamps = reader.open(path, mesh), reader.stamps[path]
            if isinstance(opened, Streamed):
                return StreamedScan(ChunkSource(opened, path, degree, dict(stamps)), progress)
            stored = opened.then(lambda splats: splats.limited_to(degree))
            scan = remember(key, stored.count, lambda scratch: build_pieces(stored, scratch, progress), stamps)
        check_some(scan.count, scan.dropped)
        return scan
