"""Placed scans as one file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..edit import looks
from ..edit.transform import bake
from ..formats.errors import MAX_SPLATS, dropped_notes, short_name
from ..formats.reader import Reader
from ..formats.writer import format_of, write
from ..look import Look
from ..splats import Axis, SplatFileError, Splats, upright
from .jobs import Job, Placed, Source

if TYPE_CHECKING:
    from .library import Library

Report = Callable[[str], None]

_TOO_MANY = "the scans and their copies are too many splats to merge. Export fewer at a time"
_MIXED_RULES = "Only some scans were trained antialiased, so fine detail will look different. Export them apart."


@dataclass(frozen=True)
class Exported:
    count: int
    notes: list[str]


@dataclass(frozen=True)
class Export(Job[Exported]):
    """Write placed scans as one, from their files rather than from the compact form that is drawn."""

    placements: tuple[Placed, ...]
    path: Path
    spz_version: int = 3
    most: int | None = None  # splats; more are reduced to this many

    def run(self, library: "Library") -> Exported:
        try:
            merged, notes = merge(self.placements, format_of(self.path).up, self.most, library.report)
            library.report(writing := f"Writing {len(merged):,} splats to {short_name(self.path)}")
            notes += write(merged, self.path, self.spz_version, False, in_per_cent(writing, library.report))
            return Exported(len(merged), notes)
        except MemoryError as error:
            raise SplatFileError(f"Nothing was exported: {_TOO_MANY}.") from error
        except OSError as error:
            raise SplatFileError(f"{self.path}: {error.strerror}. Nothing was exported.") from error
        except ValueError as error:
            raise SplatFileError(f"Nothing was exported: {error}.") from error


def in_per_cent(doing: str, report: Report) -> Callable[[float], None]:
    return lambda share: report(f"{doing}, {share:.0%}")


def merge(placements: Sequence[Placed], up: Axis, most: int | None, report: Report) -> tuple[Splats, list[str]]:
    """The splats with their edits and matrices baked, in a frame with this up axis, and notes for the user."""
    merged, notes = _place(placements, up, report)
    if most and len(merged) > most:
        from ..edit.reduce import reduce

        merged = reduce(merged, most, in_per_cent(f"Reducing {len(merged):,} splats to {most:,}", report))
    return merged, notes


def _place(placements: Sequence[Placed], up: Axis, report: Report) -> tuple[Splats, list[str]]:
    scans = _read(placements, report)
    count = sum(len(scans[placed.source, placed.look]) for placed in placements)
    if not 0 < count <= MAX_SPLATS:
        raise ValueError(_TOO_MANY if count else "crops and cleaning leave no splats")
    dropped = {source.path: splats.dropped for (source, _), splats in scans.items() if splats.dropped}
    notes = [note for path, rows in dropped.items() for note in dropped_notes(path, rows)]
    if len({splats.antialiased for splats in scans.values()}) > 1:
        notes.append(_MIXED_RULES)
    report(f"Placing {count:,} splats")
    merged = bake([(scans[placed.source, placed.look], upright(up).T @ placed.matrix) for placed in placements])
    return replace(merged, up=up), notes


def _read(placements: Sequence[Placed], report: Report) -> dict[tuple[Source, Look], Splats]:
    wanted: dict[Source, set[Look]] = {}
    for placed in placements:
        placed.look.cleaning.check(placed.source.path)
        wanted.setdefault(placed.source, set()).add(placed.look)
    scans: dict[tuple[Source, Look], Splats] = {}
    reader = Reader()
    for number, (source, its_looks) in enumerate(wanted.items(), 1):
        report(f"Reading {short_name(source.path)}, {number} of {len(wanted)}")
        splats = source.read(reader)
        scans |= {(source, look): looks.apply(splats, look) for look in its_looks}
    return scans
