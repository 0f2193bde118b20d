"""Save splats in the format that a file's name asks for."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import IO, NamedTuple

import numpy as np

from ..checks import check_flag, check_splats, with_origin, with_unit_rotations
from ..coordinates import UNREFERENCED, ZERO, Georeference, as_text, point
from ..formats.common.blocks import Stored, blocks, finite_only, parallel_imap
from ..formats.common.files import Buffer
from ..formats.common.losses import Losses
from ..formats.registry import Writer, ending_of, import_format, writers
from ..maths.transforms import with_up
from ..runtime.atomic_files import replacing
from ..runtime.progress import Progress, no_progress
from ..splats import Axis, Splats


class Saved(NamedTuple):
    """What was written to a file, and what was left out."""

    splats: int
    dropped: int  # rows that were not finite
    notes: list[str]  # on what else the format could not hold


def format_of(path: Path) -> Writer:
    """Return the writer that a file's name asks for, or raise ValueError."""
    if ending := ending_of(path.name):
        return writers()[ending]
    raise ValueError(f"{path.name}: no format has this ending. Use one of {', '.join(writers())}")


def write(
    splats: Splats,
    path: str | os.PathLike[str],
    *,
    spz_version: int = 3,
    keep_axes: bool = False,
    fit_levels: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    """Save splats, atomically, in the format that the name ends with. Return notes on what it could not hold.

    The scan is turned from `splats.up` to the up axis of that format, unless `keep_axes` is set. With
    `fit_levels`, the coarser levels of a streamed SOG are fitted to the finest.
    """
    check_splats(splats)
    check_flag(keep_axes, "keep_axes")
    check_flag(fit_levels, "fit_levels")
    _, dropped, notes = save(
        Stored.of(replace(with_origin(splats), dropped=0)).then(with_unit_rotations),
        Path(path),
        spz_version,
        keep_axes,
        fit_levels,
        progress,
    )
    return [f"{dropped:,} of the splats were left out, as they are not finite.", *notes] if dropped else notes


def save(stored: Stored, path: Path, spz_version: int, keep_axes: bool, fit_levels: bool, progress: Progress) -> Saved:
    """Save splats as `write` does, but holding no more of the scan at once than the format needs."""
    target = format_of(path)
    like = stored.like()
    if spz_version not in (3, 4):
        raise ValueError(f"SPZ is written in version 3 or 4, not {spz_version}")
    up = like.up if keep_axes else _up_for(like, target)
    stored = stored.then(lambda splats: _as_held(splats, target, up))
    losses = _known_losses(like, stored.like().georeference, target)
    module = import_format(target.module) if target.module else None
    if module and target.in_rows:
        with _draft(path, progress) as file:
            return _save_rows(stored, module, file, losses, progress)
    splats = stored.whole()
    _check_not_empty(len(splats), splats.dropped)
    with np.errstate(all="ignore"):  # what overflows is clipped, and counted
        if module:
            options = {"version": spz_version} if target.ending == ".spz" else {}
            with _draft(path, progress) as file:
                for data in module.encode(splats, losses, **options):
                    _append(file, data)
        else:
            from .streamed_sog import write_streamed  # loads Numba, which most formats do without

            write_streamed(splats, path, fit_levels, losses, progress)
    return Saved(len(splats), splats.dropped, losses.notes())


def _up_for(like: Splats, target: Writer) -> Axis:
    """Return the up axis to write. A map's coordinates must keep their meaning, so there z stays the height."""
    offset, crs = like.georeference
    is_map = crs or (like.up == "+Z" and (any(offset) or any(like.origin)))
    return "+Z" if is_map and target.has_comments else target.up


def _as_held(splats: Splats, target: Writer, up: Axis) -> Splats:
    """Return splats as a format holds them. Without doubles, their origin becomes part of their offset."""
    splats = with_up(finite_only(splats.limited_to(target.max_degree)), up)
    if target.has_doubles:
        return splats
    offset, crs = splats.georeference
    return replace(splats, origin=ZERO, georeference=Georeference(point(np.add(offset, splats.origin)), crs))


def _save_rows(stored: Stored, module: ModuleType, file: IO[bytes], losses: Losses, progress: Progress) -> Saved:
    """Encode and write block by block, and then correct the count in the header."""

    def encode(rows: slice) -> tuple[Buffer, int, int]:
        block = stored.take(rows)
        return module.encode_rows(block, losses), len(block), block.dropped

    like = stored.like()
    spans = blocks(stored.count)
    count = dropped = 0
    file.write(module.encode_head(like, stored.count, stored.count))
    for rows, (data, block_count, block_dropped) in zip(spans, parallel_imap(encode, spans), strict=True):
        _append(file, data)
        count += block_count
        dropped += block_dropped
        progress(rows.start / stored.count)
    _check_not_empty(count, dropped)
    file.seek(0)
    file.write(module.encode_head(like, count, stored.count))
    return Saved(count, dropped, losses.notes())


@contextmanager
def _draft(path: Path, progress: Progress) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` once it is whole."""
    with replacing(path) as draft, draft.open("wb") as file:
        yield file
        progress(1)  # the last chance to keep the old file


def _append(file: IO[bytes], data: Buffer) -> None:
    """Write to the end of a file. On Linux the disk starts on it at once, which leaves the final sync little to do."""
    start = file.tell()
    file.write(data)
    if sys.platform == "linux":
        os.posix_fadvise(file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)


def _check_not_empty(count: int, dropped: int) -> None:
    if not count:
        others = f", and {dropped:,} that are not finite" if dropped else ""
        raise ValueError(f"there are no splats to write{others}")


def _known_losses(like: Splats, written: Georeference, target: Writer) -> Losses:
    """Start the file's losses with those that are known before any splat is encoded."""
    losses = Losses(target.name)
    if like.degree > target.max_degree:
        losses.note(
            f"holds harmonics up to degree {target.max_degree} and the scan has degree {like.degree}: "
            "the higher bands, which change colour with the view, were dropped"
        )
    if like.antialiased and not target.marks_antialiased:
        losses.note("cannot say that the scan was trained antialiased, so viewers will draw small splats bolder")
    if written != UNREFERENCED and not (target.has_comments or target.has_node):
        system = f" and their reference system, {written.crs}" if written.crs else ""
        losses.note(
            f"cannot hold survey coordinates, so it lacks their offset of {as_text(written.offset)}{system}. "
            "PLY, SOG and GLB keep them"
        )
    return losses
