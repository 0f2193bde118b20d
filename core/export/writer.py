"""Save splats in the format that a file's name asks for."""

import os
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..edit.transform import with_up
from ..formats.blocks import finite_only
from ..formats.losses import Losses
from ..formats.packing import Piece
from ..splats import Axis, Splats


class Format(NamedTuple):
    name: str
    module: str  # in `formats`, with an `encode`. It is imported when it is used; empty for one of several files
    up: Axis
    max_degree: int
    marks_antialiased: bool = True


STREAMED = "lod-meta.json"
FORMATS = {
    ".compressed.ply": Format("Compressed PLY", "compressed_ply", "-Y", 3),  # ahead of .ply, which it ends with
    ".ply": Format("PLY", "ply", "-Y", 4),
    ".spz": Format("SPZ", "spz", "+Y", 4),
    ".sog": Format("SOG", "sog_writer", "-Y", 3),
    ".splat": Format("The .splat format", "splat", "-Y", 0, marks_antialiased=False),
    ".glb": Format("GLB", "glb_writer", "+Y", 3, marks_antialiased=False),
    STREAMED: Format("Streamed SOG", "", "-Y", 3),
}


def ending_of(name: str) -> str:
    """The key in FORMATS that a name ends with, or an empty string."""
    return next((ending for ending in FORMATS if name.lower().endswith(ending)), "")


def format_of(path: Path) -> Format:
    if ending := ending_of(path.name):
        return FORMATS[ending]
    raise ValueError(f"{path.name}: no format has this ending. Use one of {', '.join(FORMATS)}")


def write(
    splats: Splats,
    path: str | os.PathLike[str],
    *,
    spz_version: int = 3,
    keep_axes: bool = False,
    progress: Callable[[float], object] = lambda share: None,
) -> list[str]:
    """Save splats, atomically, in the format that the name ends with. Returns notes on what it could not hold.

    The scan is turned from `splats.up` to the up axis of that format, unless `keep_axes` is set.
    """
    target = format_of(path := Path(path))
    if spz_version not in (3, 4):
        raise ValueError(f"SPZ is written in version 3 or 4, not {spz_version}")
    losses = Losses(target.name)
    stored = _fit(splats, target, splats.up if keep_axes else target.up, losses)
    with np.errstate(all="ignore"):  # what overflows is clipped, and counted
        if target.module:
            encode = import_module(f"..formats.{target.module}", __package__).encode
            options = {"version": spz_version} if target.module == "spz" else {}
            write_atomically(path, encode(stored, losses, **options))
        else:
            from .streamed import chunks_beside  # loads Numba, which the other formats do without

            with chunks_beside(path, stored, losses, progress) as index:
                write_atomically(path, [index])
    return losses.notes()


def write_atomically(path: Path, pieces: Iterable[Piece]) -> None:
    """Leave either the whole new file at `path`, or whatever was there before."""
    destination = path.resolve()
    partial_file = destination.with_name(f".splatlod-{os.urandom(6).hex()}.part")
    try:
        with partial_file.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        partial_file.replace(destination)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # name the file that was asked for
    finally:
        if partial_file.exists():
            partial_file.unlink()


def _fit(splats: Splats, target: Format, up: Axis, losses: Losses) -> Splats:
    finite = finite_only(splats.limited_to(target.max_degree))
    if not len(finite):
        raise ValueError("there are no splats to write")
    if len(finite) < len(splats):
        losses.note(f"needs finite numbers: {len(splats) - len(finite):,} of the splats were left out")
    if splats.degree > target.max_degree:
        losses.note(
            f"holds harmonics up to degree {target.max_degree} and the scan has degree {splats.degree}: "
            "the higher bands, which change colour with the view, were dropped"
        )
    if splats.antialiased and not target.marks_antialiased:
        losses.note("cannot say that the scan was trained antialiased, so viewers will draw small splats bolder")
    return with_up(finite, up)
