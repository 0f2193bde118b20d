"""Save splats in the format that a file's name asks for."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..edit.transform import with_up
from ..splats import Axis, Splats
from . import compressed_ply, glb_writer, ply, sog_writer, splat, spz, streamed_writer
from .blocks import finite_only
from .losses import Losses
from .packing import Piece


class Format(NamedTuple):
    name: str
    encode: Callable[[Splats, Losses], Iterable[Piece]] | None  # None for one of several files
    up: Axis
    max_degree: int
    marks_antialiased: bool = True


STREAMED = "lod-meta.json"
FORMATS = {
    ".compressed.ply": Format("Compressed PLY", compressed_ply.encode, "-Y", 3),  # ahead of .ply, which it ends with
    ".ply": Format("PLY", ply.encode, "-Y", 4),
    ".spz": Format("SPZ", spz.encode, "+Y", 4),
    ".sog": Format("SOG", sog_writer.encode, "-Y", 3),
    ".splat": Format("The .splat format", splat.encode, "-Y", 0, marks_antialiased=False),
    ".glb": Format("GLB", glb_writer.encode, "+Y", 3, marks_antialiased=False),
    STREAMED: Format("Streamed SOG", None, "-Y", 3),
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
    path: Path,
    spz_version: int,
    keep_axes: bool,
    progress: Callable[[float], object] = lambda share: None,
) -> list[str]:
    target = format_of(path)
    if spz_version not in (3, 4):
        raise ValueError(f"SPZ is written in version 3 or 4, not {spz_version}")
    losses = Losses(target.name)
    stored = _fit(splats, target, splats.up if keep_axes else target.up, losses)
    encode = partial(spz.encode, version=spz_version) if target.encode is spz.encode else target.encode
    with np.errstate(all="ignore"):  # what overflows is clipped, and counted
        if encode:
            write_atomically(path, encode(stored, losses))
        else:
            with streamed_writer.chunks_beside(path, stored, losses, progress) as index:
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
