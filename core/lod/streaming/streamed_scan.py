"""A streamed scan. Each leaf has several levels, and each of those is a tree in the forest of one chunk."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ...runtime.progress import Progress
from ...splats import Array
from ..forest import Forest
from ..scan import BoxTest, Scan, every_box, metadata_of
from .chunk_source import ChunkSource, Leaves, Run
from .chunks import Chunk
from .upgrades import Upgrades, errors_of, make_upgrades

NO_CHUNK = -1  # where a leaf has no splats at a level
GROWTH = 2.0  # of a leaf's box, which may end at two deviations of its splats


class StreamedScan(Scan):
    """A scan that loads its levels for the frames that need them. The coarsest, and its environment, always stay."""

    def __init__(self, leaves: Leaves, source: ChunkSource, progress: Progress) -> None:
        self.counts = leaves.counts  # (leaves, levels), as are `chunk_of` and `_root_of`
        self.coarsest = int(np.flatnonzero(self.counts.sum(axis=0))[-1])
        self.chunk_of, self._root_of = np.full((2, *self.counts.shape), NO_CHUNK, np.int32)
        self._upgrades = cache(partial(make_upgrades, self.counts, errors_of(self.counts, leaves.errors)))
        lowest, highest = leaves.boxes.transpose(1, 0, 2) - source.origin
        self.middles, self.halves = (lowest + highest) / 2, abs(highest - lowest) / 2

        self.chunks: list[Chunk] = []
        by_chunk, pinned = _by_chunk(leaves), []
        for number, ((name, level), runs) in enumerate(by_chunk.items()):
            self.chunk_of[list(runs), level], self._root_of[list(runs), level] = number, range(len(runs))
            self.chunks.append(Chunk(partial(source.load_for_frame, name, list(runs.values()), level)))
            if level == self.coarsest:
                progress(number / len(by_chunk))
                pinned.append(source.load(name, list(runs.values()), level))
                self.chunks[-1].pin(pinned[-1].forests[0])
        self.environment = source.load(leaves.environment, None, 0).forests if leaves.environment else []
        super().__init__([scan.forests[0] for scan in pinned], metadata_of(pinned[0]), source.stamps)
        self.antialiased |= leaves.antialiased
        chunk_counts = np.bincount(self.chunk_of.ravel() + 1, self.counts.ravel())[1:]
        self.chunk_bytes = chunk_counts * sum(scan.nbytes for scan in pinned) / super().count  # an estimate

    @property
    def forests(self) -> list[Forest]:
        """The finest forests that are loaded."""
        loaded = [chunk.forest for chunk in self.chunks]
        return self.forests_at(self.finest_loaded(loaded, 0), loaded)

    def finest(self, wanted: BoxTest = every_box) -> Iterator[Forest]:
        """Load and yield the finest level of the wanted leaves a chunk at a time, and then the environment."""
        numbers = np.where(wanted(self.middles, GROWTH * self.halves), self.chunk_of[:, 0], NO_CHUNK)
        for number in np.unique(numbers[numbers != NO_CHUNK]).tolist():
            yield replace(self.chunks[number].load(), roots=self._root_of[numbers == number, 0])
        yield from self.environment

    @property
    def loaded(self) -> list[Forest]:
        return [forest for forest in (*self.environment, *(chunk.forest for chunk in self.chunks)) if forest]

    @property
    def count(self) -> int:
        return int(self.counts[:, 0].sum()) + sum(len(forest.originals) for forest in self.environment)

    def leaf_size(self, level: int) -> float:
        totals = self.counts.sum(axis=0)
        return float(super().leaf_size(level) * np.sqrt(totals[self.coarsest] / totals[level]))

    def upgrades(self, levels: tuple[int, int]) -> Upgrades:
        """Return the leaves' upgrades within a range of levels. They are worked out once for each range."""
        return self._upgrades(*(min(level, self.coarsest) for level in levels))

    def chunks_at(self, levels: Array) -> Array:
        """Return the number of each leaf's chunk at its level."""
        return np.asarray(self.chunk_of[np.arange(len(self.chunk_of)), levels])

    def finest_loaded(self, loaded: list[Forest | None], finest: int) -> Array:
        """Return each leaf's finest level that is loaded, but none finer than `finest`."""
        present = np.array([*map(bool, loaded), False])[self.chunk_of]
        present[:, :finest], present[:, self.coarsest] = False, True
        return np.asarray(present.argmax(axis=1))

    def forests_at(self, levels: Array, loaded: list[Forest | None]) -> list[Forest]:
        """Return the trees of each leaf at its level, and the environment."""
        numbers, roots = self.chunks_at(levels), self._root_of[np.arange(len(levels)), levels]
        used = [(number, loaded[number]) for number in np.unique(numbers[numbers != NO_CHUNK]).tolist()]
        return [replace(forest, roots=roots[numbers == number]) for number, forest in used if forest] + self.environment


def _by_chunk(leaves: Leaves) -> dict[tuple[str, int], dict[int, Run]]:
    """Return the run of each leaf in each chunk and level, in the order that they lie."""
    runs = [(run, level, number) for number, leaf in enumerate(leaves.runs) for level, run in leaf.items()]
    chunks: dict[tuple[str, int], dict[int, Run]] = defaultdict(dict)
    for run, level, number in sorted(runs):
        name, _, _ = run
        chunks[name, level][number] = run
    return chunks
