"""The jobs that bake placed scans into one set of splats: an export, and a point cloud.

The add-on imports this as it is enabled, so what only the work needs is imported where it is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...camera import Camera
from ...coordinates import ZERO
from ...edit.fingerprints import check_erasures
from ...formats.common.blocks import assemble
from ...formats.common.errors import MAX_SPLATS, dropped_notes, short_name
from ...formats.reader import Reader
from ...look import Look
from ...site import Site
from ...splats import Axis, Doubles, SplatFileError, Splats, upright
from ..loaded_scans import LoadedScans
from ..protocol import ALL_DEGREES, Placed, Report, Source, percent_reporter
from .base import Job

PointCloud = tuple[Splats, Doubles]  # splats of no file, which need not be finite or of unit rotation, and their matrix

_TOO_MANY = "the scans and their copies are too many splats to merge. Export fewer at a time"
_MIXED_RULES = "Only some scans were trained antialiased, so fine detail will look different. Export them apart."


@dataclass(frozen=True)
class Exported:
    """How many splats were written, and what the user should be told of them."""

    count: int
    notes: list[str]
    error: float = 0.0  # in levels of 255, that a fit left


@dataclass(frozen=True)
class Fit:
    """What to fit an export to, as `splatlod.fit` takes it. The cameras are in the scene's coordinates."""

    error: float | None = None
    size: int | None = None
    degree: int = ALL_DEGREES
    cameras: tuple[Camera, ...] = ()


@dataclass(frozen=True)
class Export(Job[Exported]):
    """Write placed scans as one, from their files rather than from the compact form that is drawn.

    Closing the worker waits for it.
    """

    placements: tuple[Placed, ...]
    path: Path
    spz_version: int = 3
    most: int | None = None  # splats; more are reduced to this many
    clouds: tuple[PointCloud, ...] = ()
    site: Site | None = None
    fit: Fit | None = None

    def run(self, scans: LoadedScans, report: Report) -> Exported:
        from ...export.writer import format_of, write

        try:
            up = self.site.up if self.site else format_of(self.path).up
            merged, notes = _join(self.placements, self.clouds, up, report)
            merged = self.site.locate(merged) if self.site else merged.measured_from(ZERO)
            merged, left = (
                self._fitted(merged, self.fit, report) if self.fit else (_reduced(merged, self.most, report), 0.0)
            )
            report(writing := f"Writing {len(merged):,} splats to {short_name(self.path)}")
            progress = percent_reporter(writing, report)
            notes += write(
                merged, self.path, spz_version=self.spz_version, fit_levels=bool(self.fit), progress=progress
            )
            return Exported(len(merged), notes, left)
        except MemoryError as error:
            raise SplatFileError(f"Nothing was exported: {_TOO_MANY}.") from error
        except OSError as error:
            raise SplatFileError(f"{self.path}: {error.strerror}. Nothing was exported.") from error
        except ValueError as error:
            raise SplatFileError(f"Nothing was exported: {error}.") from error

    def _fitted(self, splats: Splats, to: Fit, report: Report) -> tuple[Splats, float]:
        from ...export.fit import fit
        from ...export.writer import format_of

        matrix = upright(splats.up).T @ (self.site.matrix if self.site else np.eye(4))
        return fit(
            splats,
            self.most,
            error=to.error,
            size=to.size,
            degree=to.degree,
            cameras=[camera.moved(matrix) for camera in to.cameras],
            ending=format_of(self.path).ending,
            progress=percent_reporter(f"Fitting {len(splats):,} splats", report),
            spz_version=self.spz_version,
        )


@dataclass(frozen=True)
class Gather(Job[Splats]):
    """Return the splats that an export would write, in the coordinates that the placements' matrices lead to."""

    placements: tuple[Placed, ...]
    most: int

    def run(self, scans: LoadedScans, report: Report) -> Splats:
        try:
            return _reduced(_join(self.placements, (), "+Z", report)[0], self.most, report)
        except ValueError as error:
            raise SplatFileError(f"Nothing was converted: {error}.") from error


def _reduced(splats: Splats, most: int | None, report: Report) -> Splats:
    """Return the splats, merged down to `most` if they are more."""
    if not most or len(splats) <= most:
        return splats
    from ...export.reduce import reduce

    return reduce(splats, most, percent_reporter(f"Reducing {len(splats):,} splats to {most:,}", report))


def _join(
    placements: Sequence[Placed], clouds: Sequence[PointCloud], up: Axis, report: Report
) -> tuple[Splats, list[str]]:
    """Bake the splats' edits and matrices into coordinates with this up axis. Also return notes for the user."""
    from ...maths.transforms import bake

    edited = _read(placements, report)
    sound = {splats: _sound(splats) for splats in {splats for splats, _ in clouds}}
    parts = [(edited[placed.source, placed.look], placed.matrix) for placed in placements]
    parts += [(sound[splats], matrix) for splats, matrix in clouds]
    count = sum(len(splats) for splats, _ in parts)
    if not 0 < count <= MAX_SPLATS:
        raise ValueError(_TOO_MANY if count else "crops and cleaning leave no splats")
    dropped = {source.path: splats.dropped for (source, _), splats in edited.items() if splats.dropped}
    notes = [note for path, rows in dropped.items() for note in dropped_notes(path, rows)]
    if len({splats.antialiased for splats, _ in parts}) > 1:
        notes.append(_MIXED_RULES)
    report(f"Placing {count:,} splats")
    merged = bake([(splats, upright(up).T @ matrix) for splats, matrix in parts])
    return replace(merged, up=up, up_stated=True), notes  # it stands as the user stood it


def _sound(splats: Splats) -> Splats:
    """Drop the splats that are not finite, and normalise the rotations of the rest."""
    return assemble(len(splats), splats.degree, lambda rows, block: block.fill(splats[rows]))


def _read(placements: Sequence[Placed], report: Report) -> dict[tuple[Source, Look], Splats]:
    """Read each source once, and bake each of its looks."""
    from ...edit import looks

    wanted: dict[Source, set[Look]] = {}
    for placed in placements:
        check_erasures(placed.look.cleaning, placed.source.path)
        wanted.setdefault(placed.source, set()).add(placed.look)
    edited: dict[tuple[Source, Look], Splats] = {}
    reader = Reader()
    for number, (source, its_looks) in enumerate(wanted.items(), 1):
        report(f"Reading {short_name(source.path)}, {number} of {len(wanted)}")
        splats = source.read(reader)
        edited |= {(source, look): looks.apply(splats, look) for look in its_looks}
    return edited
