"""The scans that the worker holds."""

from collections.abc import Callable, Sequence

from ..draw.placement import Placement
from ..formats.errors import short_name
from ..formats.reader import Reader
from ..lod.scan import Scan, build
from ..splats import SplatFileError
from .jobs import Placed, Source


class Library:
    """Each source is read once, whether that works or not, and again when its file changes on disk."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self.report = report
        self._entries: dict[Source, tuple[tuple[int, int], Scan | str]] = {}

    def scan(self, source: Source, reader: Reader) -> Scan:
        try:
            status = source.path.stat()
        except OSError as error:
            raise SplatFileError(
                f"{source.path}: {error.strerror}. If it has moved, use Find Missing Files."
            ) from error
        stamp = status.st_mtime_ns, status.st_size
        if source not in self._entries or self._entries[source][0] != stamp:
            self.report(f"Loading {short_name(source.path)}")
            try:
                self._entries[source] = stamp, build(source.read(reader))
            except SplatFileError as error:
                self._entries[source] = stamp, str(error)
        if isinstance(entry := self._entries[source][1], str):
            raise SplatFileError(entry)
        return entry

    def place(self, placed: Sequence[Placed]) -> tuple[list[Placement], tuple[str, ...]]:
        """The placements whose scans can be read, and why each other scan cannot."""
        scans, problems, reader = {}, [], Reader()
        for source in dict.fromkeys(one.source for one in placed):
            try:
                scans[source] = self.scan(source, reader)
            except SplatFileError as error:
                problems.append(str(error))
        placements = [Placement(scans[one.source], one.matrix, one.look) for one in placed if one.source in scans]
        return placements, tuple(dict.fromkeys(problems))

    def release(self, keep: frozenset[Source]) -> None:
        self._entries = {source: entry for source, entry in self._entries.items() if source in keep}
