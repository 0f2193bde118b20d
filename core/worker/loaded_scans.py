"""The scans that the worker holds, which both of its lanes share.

The caller imports this with the jobs, so whatever needs Numba is imported on first use.
"""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import splatlod

from ..colour.table import ColourTable
from ..coordinates import ZERO, Point, origin_among
from ..edit.fingerprints import without_stale_erasures
from ..formats.common.errors import short_name
from ..formats.reader import Reader
from ..look import Look
from ..runtime.file_stamps import Stamps, unchanged
from ..runtime.memo import Memo
from ..runtime.progress import Progress, no_progress
from ..splats import SplatFileError
from .protocol import Placed, Report, Source, percent_reporter

if TYPE_CHECKING:
    from ..light.gain_map import GainMap
    from ..raster.gpu.resident import Resident


class _Entry(NamedTuple):
    stamps: Stamps  # of the files that were read
    scan: "splatlod.Scan | str"  # or why there is none


class LoadedScans:
    """Reads each source once, whether that works or not, and again when one of its files changes on disk."""

    def __init__(self) -> None:
        # The other lane may change these at any time, so they are copied before they are gone through.
        self._entries: dict[Source, _Entry] = {}
        self._prefetched: dict[Source, Future[_Entry]] = {}
        self._prefetcher = ThreadPoolExecutor(1, thread_name_prefix="splatlod-prefetch")
        self._locks: dict[Source, threading.Lock] = {}  # held by the lane that is loading a source
        self.memo = Memo()  # stand-ins, and the trees that rays are traced through
        self.gains: dict[int, tuple[GainMap, ColourTable]] = {}  # the last of each viewport, with its colour table
        self.residents: dict[Path, Resident] = {}  # what the graphics card holds for each viewport, by its memory

    @property
    def nbytes(self) -> int:
        return sum(scan.nbytes for _, scan in self._entries.copy().values() if not isinstance(scan, str))

    def get(self, source: Source, report: Report, reader: Reader | None = None) -> "splatlod.Scan":
        """Return a source's scan, loading it if need be. Raises SplatFileError."""
        try:
            source.path.stat()
        except OSError as error:
            message = f"{source.path}: {error.strerror}. If it has moved, use Find Missing Files."
            raise SplatFileError(message) from error
        lock = self._locks.setdefault(source, threading.Lock())
        while not lock.acquire(timeout=0.1):  # the other lane is loading it
            report(_loading(source))
        try:
            scan = self._entry(source, report, reader or Reader()).scan
        finally:
            lock.release()
        if isinstance(scan, str):
            raise SplatFileError(scan)
        return scan

    def get_centred(self, source: Source, report: Report, reader: Reader) -> tuple["splatlod.Scan", Point]:
        """Return a source's scan as `get` does, and its origin. If the source has none, one near the scan is chosen."""
        scan = self.get(source, report, reader)
        if source.origin:
            return scan, source.origin
        entry = self._entries.pop(source, None)
        origin = scan.origin if any(scan.origin) else origin_among(scan.sample(1024))
        if entry and origin == scan.origin:  # which saves loading it again
            scan.origin = ZERO
            self._entries.setdefault(replace(source, origin=origin), entry)
        return self.get(replace(source, origin=origin), report, reader), origin

    def place(self, placed: Sequence[Placed], report: Report) -> tuple[list["splatlod.Placement"], tuple[str, ...]]:
        """Return the placements whose scans can be read, and why each other scan cannot."""
        from ..raster.placement import Placement

        scans, problems, reader = {}, [], Reader()
        for source in dict.fromkeys(item.source for item in placed):
            try:
                scans[source] = self.get(source, report, reader)
            except SplatFileError as error:
                problems.append(str(error))
        readable = (item for item in placed if item.source in scans)
        placements = [Placement(scans[item.source], item.matrix, _look(item, problems)) for item in readable]
        return placements, tuple(dict.fromkeys(problems))

    def place_all(self, placed: Sequence[Placed], report: Report) -> list["splatlod.Placement"]:
        """Return every placement, or raise SplatFileError."""
        placements, problems = self.place(placed, report)
        if problems:
            raise SplatFileError(" ".join(problems))
        return placements

    def prefetch(self, sources: Iterable[Source]) -> None:
        """Begin to load these on another thread."""
        for source in sources:
            if source not in self._entries and source not in self._prefetched:
                self._prefetched[source] = self._prefetcher.submit(_load, source, Reader(), no_progress)

    def forget(self, sources: Iterable[Source]) -> None:
        for source in sources:
            self._entries.pop(source, None)
            if prefetched := self._prefetched.pop(source, None):
                prefetched.cancel()

    def forget_failures(self) -> None:
        """Have what failed tried again: the cause may have passed, as a lack of memory does."""
        self.forget(source for source, entry in self._entries.copy().items() if isinstance(entry.scan, str))

    def keep_only(self, keep: frozenset[Source]) -> None:
        self.forget({*self._entries.copy(), *self._prefetched.copy()} - keep)
        self.memo, self.residents = Memo(), {}

    def _entry(self, source: Source, report: Report, reader: Reader) -> _Entry:
        """Return what is held of a source, after loading it if its files are new or have changed."""
        if (prefetched := self._prefetched.pop(source, None)) and not prefetched.cancel():
            self._entries[source] = prefetched.result()
        if (entry := self._entries.get(source)) and unchanged(entry.stamps):
            return entry
        entry = prefetched = None  # frees the old scan before the new is built
        self._entries.pop(source, None)
        report(_loading(source))
        entry = self._entries[source] = _load(source, reader, percent_reporter(_loading(source), report))
        return entry


def _loading(source: Source) -> str:
    return f"Loading {short_name(source.path)}"


def _look(placed: Placed, problems: list[str]) -> Look:
    """Return its look, less the erasures of a file that has changed since, which `problems` then tells of."""
    cleaning, problem = without_stale_erasures(placed.look.cleaning, placed.source.path)
    if not problem:
        return placed.look
    problems.append(problem)
    return replace(placed.look, cleaning=cleaning)


def _load(source: Source, reader: Reader, progress: Progress) -> _Entry:
    load = partial(splatlod.load, source.path, source.mesh, source.degree, progress=progress, reader=reader)
    try:
        scan = load(origin=source.origin)
        if (origin := source.origin_under(scan.georeference)) != source.origin:
            scan = load(origin=origin)
    except SplatFileError as error:
        return _Entry(reader.stamps[source.path.absolute()], str(error))
    if source.origin:  # the caller's matrices and crops are measured from there
        scan.origin = ZERO
    return _Entry(scan.stamps, scan)
