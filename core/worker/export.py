"""Placed scans as one file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..edit.transform import bake
from ..formats import write
from ..formats.errors import MAX_SPLATS, dropped_notes, short_name
from ..formats.reader import Reader
from ..formats.writer import format_of
from ..splats import SplatFileError, Splats, upright
from .jobs import Job, Placed, Source

if TYPE_CHECKING:
    from .library import Library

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

    def run(self, library: "Library") -> Exported:
        try:
            merged, notes = _merge(self, library.report)
            library.report(f"Writing {len(merged):,} splats to {self.path.name}")
            return Exported(len(merged), notes + write(merged, self.path, spz_version=self.spz_version))
        except MemoryError as error:
            raise SplatFileError(f"Nothing was exported: {_TOO_MANY}.") from error
        except OSError as error:
            raise SplatFileError(f"{self.path}: {error.strerror}. Nothing was exported.") from error
        except ValueError as error:
            raise SplatFileError(f"Nothing was exported: {error}.") from error


def _merge(job: Export, report: Callable[[str], None]) -> tuple[Splats, list[str]]:
    up = format_of(job.path).up
    scans = _read(list(dict.fromkeys(placed.source for placed in job.placements)), report)
    count = sum(len(scans[placed.source]) for placed in job.placements)
    if count > MAX_SPLATS:
        raise ValueError(_TOO_MANY)
    notes = [note for source, splats in scans.items() for note in dropped_notes(source.path, splats.dropped)]
    if len({splats.antialiased for splats in scans.values()}) > 1:
        notes.append(_MIXED_RULES)
    report(f"Placing {count:,} splats")
    merged = bake([(scans[placed.source], upright(up).T @ placed.matrix) for placed in job.placements])
    return replace(merged, up=up), notes


def _read(sources: list[Source], report: Callable[[str], None]) -> dict[Source, Splats]:
    scans, reader = {}, Reader()
    for number, source in enumerate(sources, 1):
        report(f"Reading {short_name(source.path)}, {number} of {len(sources)}")
        scans[source] = source.read(reader)
    return scans
