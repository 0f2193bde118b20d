"""What streaming needs of a file's format, `Leaves` and `DecodeRuns`, and the building of a chunk's trees."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import IO, Any, NamedTuple

from ...coordinates import Point
from ...runtime.file_stamps import Stamps
from ...splats import Array, Splats
from ..cache import Cache
from ..cache_file import SMALLEST, build_cached, find_cached
from ..forest import Forest, build_forest
from ..scan import Scan, metadata_of

Run = tuple[str, int, int]  # the name of a chunk, and the start and stop of some of its rows

# Given a chunk's name and some of its runs, or None for all of it, returns their splats and how many each run has. It
# adds the files that it reads to the stamps.
DecodeRuns = Callable[[str, list[Any] | None, Stamps], tuple[Splats, Array | None]]


class Leaves(NamedTuple):
    """The boxes into which a file divides its scan. Each has a run of splats at some levels, 0 being the finest."""

    runs: Sequence[Mapping[int, Run]]  # of each leaf, by level
    counts: Array  # (leaves, levels) splats
    errors: Array | None  # likewise, if the file has measured them all
    boxes: Array  # (leaves, 2, 3): the lowest corner and the highest
    environment: str | None  # a chunk that is always drawn
    antialiased: bool


@dataclass(frozen=True)
class ChunkSource:
    """Gives the chunks of one file their trees, by way of the cache."""

    decode_runs: DecodeRuns
    cache: Cache
    known_as: str  # to the cache
    degree: int
    origin: Point  # where positions are measured from
    stamps: Stamps  # of the index
    naming_errors: Callable[[], AbstractContextManager[object]]  # tells the user which file an error is about

    def load(self, name: str, runs: list[Run] | None, level: int) -> Scan:
        """Return a scan of one forest, which has a tree for each run, or one for the whole chunk."""
        key, stamps = (self.known_as, name, runs, self.degree, self.origin), dict(self.stamps)

        def builder(_: IO[bytes]) -> Iterator[Scan]:
            splats, counts = self.decode_runs(name, runs, stamps)
            splats = splats.limited_to(self.degree).measured_from(self.origin)
            yield Scan([build_forest(splats, counts)], metadata_of(splats))

        count = sum(stop - start for _, start, stop in runs) if runs else SMALLEST
        scan = find_cached(self.cache, key) or build_cached(self.cache, key, count, builder, stamps)
        return Scan([replace(scan.forests[0], level=level)], metadata_of(scan))

    def load_for_frame(self, name: str, runs: list[Run], level: int) -> Forest:
        """Load a chunk for a frame, whose errors must name the file as those of opening it do."""
        with self.naming_errors():
            return self.load(name, runs, level).forests[0]
