"""Load a scan for a command that draws it."""

from pathlib import Path

from ..formats.common.errors import dropped_notes
from ..lod.loading import load
from ..lod.scan import Scan
from ..warmup import warm_up
from .notes import print_notes
from .progress import progress_bar


def loaded(path: Path, surfaces: bool) -> Scan:
    """Ready the renderer, load the scan and say what was left out of it. `surfaces` is that of `warm_up`."""
    with progress_bar("Compiling the renderer, once") as progress:
        warm_up(lambda done, total: progress(done / total), surfaces)
    with progress_bar("Loading") as progress:
        scan = load(path, progress=progress)
    print_notes(*dropped_notes(path, scan.dropped))
    return scan
