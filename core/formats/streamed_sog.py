"""Streamed SOG: a lod-meta.json whose tree of boxes points into SOG chunks, at several levels of detail."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..splats import Splats, concatenate
from . import sog
from .errors import check_count, checking_fields, damaged, unknown_version
from .sources import Fetch, Json


class Run(NamedTuple):
    """Consecutive rows of one chunk."""

    chunk: str
    start: int
    stop: int


@dataclass(frozen=True)
class Leaf:
    lowest: tuple[float, ...]  # corners of the box round its splats' extents
    highest: tuple[float, ...]
    runs: dict[int, Run]  # by level, 0 being the finest. Levels are alternatives; one that is absent has no splats
    errors: tuple[float, ...] | None  # by level, where the writer measured them


@dataclass(frozen=True)
class Index:
    levels: int
    leaves: list[Leaf]
    environment: str | None  # a chunk that is drawn at every level
    antialiased: bool


def parse_index(meta: Json) -> Index:
    """Understand a lod-meta.json, without opening any chunk."""
    with checking_fields("lod-meta.json"):
        if meta.get("version", 1) != 1:
            raise unknown_version("streamed SOG", meta["version"], "version 1")
        leaves = [_leaf(node, meta) for node in _leaf_nodes(meta["tree"])]
        environment = str(meta["environment"]) if meta.get("environment") else None
        return Index(int(meta["lodLevels"]), leaves, environment, meta.get("model") == "antialiased")


def decode_chunk(name: str, fetch: Fetch) -> Splats:
    return sog.decode(*sog.open_index(fetch(name), name, fetch))


def decode_level(index: Index, level: int, fetch: Fetch) -> Splats:
    """Every splat of one level, and the environment."""
    runs: dict[str, list[Run]] = defaultdict(list)
    for leaf in index.leaves:
        if level in leaf.runs:
            runs[leaf.runs[level].chunk].append(leaf.runs[level])
    check_count(sum(run.stop - run.start for group in runs.values() for run in group))
    parts = [_take_runs(decode_chunk(name, fetch), group) for name, group in runs.items()]
    if index.environment:
        parts.append(decode_chunk(index.environment, fetch))
    splats = concatenate(parts)
    return replace(splats, antialiased=splats.antialiased or index.antialiased)


def _leaf_nodes(root: Json) -> Iterator[Json]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.get("children") or [])
        if node.get("lods"):
            yield node


def _leaf(node: Json, meta: Json) -> Leaf:
    runs = {}
    for level, entry in node["lods"].items():
        file, start, count = int(entry["file"]), int(entry["offset"]), int(entry["count"])
        if min(file, start, count) < 0:
            raise damaged("its tree holds a negative count")
        runs[int(level)] = Run(str(meta["filenames"][file]), start, start + count)
    lowest, highest = (tuple(np.array(node["bound"][end], np.float64).reshape(3).tolist()) for end in ("min", "max"))
    errors = tuple(map(float, node["errors"])) if meta.get("lodErrors") and "errors" in node else None
    return Leaf(lowest, highest, runs, errors)


def _take_runs(chunk: Splats, runs: list[Run]) -> Splats:
    stored = len(chunk) + chunk.dropped
    wanted = np.zeros(stored, np.bool_)
    for run in runs:
        if run.stop > stored:
            raise damaged(f"it asks for {run.stop:,} splats of {run.chunk!r}, which holds {stored:,}")
        wanted[run.start : run.stop] = True
    # Dropped rows shift the others, so such a chunk is taken whole. Its runs tile it in every known writer's files.
    return chunk if wanted.all() or chunk.dropped else chunk[wanted]
