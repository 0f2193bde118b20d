"""Streamed SOG: a lod-meta.json whose tree of boxes points into SOG chunks, at several levels of detail."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...look import COARSEST
from ...runtime.file_stamps import Stamps
from ...splats import Array, SplatFileError, Splats, concatenate
from ..common.errors import check_count, checking_fields, damaged, unknown_version
from ..common.files import Fetch, Json
from . import read
from .archive import open_index

MOST_LEVELS = COARSEST + 1


class Run(NamedTuple):
    """Consecutive rows of one chunk."""

    chunk: str
    start: int
    stop: int


@dataclass(frozen=True)
class LeafBox:
    """A box of the scan, and where its splats lie at each level."""

    lowest: tuple[float, ...]  # corners of the box round its splats' extents
    highest: tuple[float, ...]
    runs: dict[int, Run]  # by level, 0 being the finest. Levels are alternatives; one that is absent has no splats
    errors: tuple[float, ...] | None  # by level, where the writer measured them

    def count(self, level: int) -> int:
        """Return the number of its splats at a level."""
        return self.runs[level].stop - self.runs[level].start if level in self.runs else 0


class LodMeta(NamedTuple):
    """What a lod-meta.json says."""

    levels: int
    leaves: list[LeafBox]
    environment: str | None  # a chunk that is drawn at every level
    antialiased: bool


def parse_index(meta: Json) -> LodMeta:
    """Parse and check a lod-meta.json, without opening any chunk."""
    with checking_fields("lod-meta.json"):
        if read.version_of(meta) != 1:
            raise unknown_version("streamed SOG", meta["version"], "version 1")
        leaves = [_leaf(node, meta) for node in _leaf_nodes(meta["tree"])]
        environment = str(meta["environment"]) if meta.get("environment") else None
        levels = int(meta["lodLevels"])
        if not 0 < levels <= MOST_LEVELS:
            raise damaged(f"it claims {levels:,} levels, and the limit is {MOST_LEVELS}")
        if not all(0 <= level < levels for leaf in leaves for level in leaf.runs):
            raise damaged(f"its tree names a level beyond the {levels} that it claims")
        for level in range(levels):
            check_count(sum(leaf.count(level) for leaf in leaves))
        return LodMeta(levels, leaves, environment, meta.get("model") == "antialiased")


@dataclass(frozen=True)
class Streamed:
    """An open streamed SOG, whose chunks are decoded when they are asked for."""

    index: LodMeta
    files: Callable[[Stamps], Fetch]  # the way to its chunks, which notes what it reads

    def check_present(self) -> None:
        """Raise SplatFileError if the file of any chunk is missing."""
        fetch = self.files({})
        for name in dict.fromkeys(run.chunk for leaf in self.index.leaves for run in leaf.runs.values()):
            fetch(name)

    def whole(self) -> Splats:
        """Decode every splat of the finest level, and the environment."""
        return concatenate(list(self.parts()))

    def parts(self) -> Iterator[Splats]:
        """Yield what `whole` gives, a chunk at a time."""
        runs: dict[str, list[Run]] = defaultdict(list)
        for leaf in self.index.leaves:
            if 0 in leaf.runs:
                runs[leaf.runs[0].chunk].append(leaf.runs[0])
        chunks: list[tuple[str, list[Run] | None]] = [(name, sorted(group)) for name, group in runs.items()]
        for name, group in chunks + ([(self.index.environment, None)] if self.index.environment else []):
            splats, _ = self.decode_runs(name, group, {})
            yield replace(splats, antialiased=splats.antialiased or self.index.antialiased)

    def decode_runs(self, name: str, runs: list[Run] | None, stamps: Stamps) -> tuple[Splats, Array | None]:
        """Return the splats of some runs of a chunk, and how many each has.

        The runs are given in the order that they lie, or as None for the whole chunk.
        """
        fetch = self.files(stamps)
        data = fetch(name)
        try:
            chunk = read.decode(*open_index(data, name, fetch)).whole()
        except SplatFileError as error:
            raise SplatFileError(f"{error} The fault is in its part {name!r}.") from error
        return (chunk, None) if runs is None else _take_runs(chunk, runs)


def _leaf_nodes(root: Json) -> Iterator[Json]:
    """Yield the nodes that have splats, depth first."""
    stack = [root]
    while stack:
        node = stack.pop()
        stack += reversed(node.get("children") or [])
        if node.get("lods"):
            yield node


def _leaf(node: Json, meta: Json) -> LeafBox:
    """Parse and check a leaf of the tree."""
    runs = {}
    for level, entry in node["lods"].items():
        file, start, count = int(entry["file"]), int(entry["offset"]), int(entry["count"])
        if min(file, start, count) < 0:
            raise damaged("its tree holds a negative count")
        if count:
            runs[int(level)] = Run(str(meta["filenames"][file]), start, start + count)
    lowest, highest = (tuple(np.array(node["bound"][end], np.float64).reshape(3).tolist()) for end in ("min", "max"))
    if not np.abs([*lowest, *highest]).max() < 1e38:
        raise damaged("its tree holds a box with no bounds")
    errors = None
    if meta.get("lodErrors") and isinstance(node.get("errors"), list):  # JavaScript writes what is not finite as null
        errors = tuple(np.array(node["errors"], np.float64).reshape(-1).tolist())
    return LeafBox(lowest, highest, runs, errors)


def _take_runs(chunk: Splats, runs: list[Run]) -> tuple[Splats, Array]:
    """Return the splats of these runs of a chunk, and how many each has."""
    stored = len(chunk) + chunk.dropped
    counts = np.array([run.stop - run.start for run in runs], np.int64)
    if runs[-1].stop > stored:
        raise damaged(f"it asks for {runs[-1].stop:,} splats of {runs[0].chunk!r}, which holds {stored:,}")
    if any(run.stop > after.start for run, after in pairwise(runs)) or len(chunk) < len(runs):
        raise damaged(f"its leaves share the splats of {runs[0].chunk!r}")
    if chunk.dropped:
        # Dropped rows shift the others, so it is all shared out. Its runs tile it in every known writer's files.
        extra = np.cumsum(counts) * (len(chunk) - len(runs)) // counts.sum()
        return chunk, 1 + np.diff(extra, prepend=0)
    return chunk if counts.sum() == stored else chunk[np.r_[tuple(slice(run.start, run.stop) for run in runs)]], counts
