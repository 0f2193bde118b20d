"""Building a scan that need not fit in memory.

Planes through a sample divide space into cells of about equal counts. One pass over the file sorts each block by cell
into a scratch file. Each cell is then read back and built by itself, so the work grows as the count does.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from ..runtime.jit import Array, kernel
from ..runtime.progress import Progress
from ..splats import Floats, Splats, row_bytes
from .layout import NODE, SPLAT, harmonic_bytes
from .scan import Scan, build_unchecked

Take = Callable[[slice], Splats]  # decodes some of a file's rows, from a multiple of 256

LARGEST_CELL = 1 << 21  # splats that are built at once; a cell aims at a quarter to a half of that
_RUNS, _RUN = 32, 256  # of the sample for each cell, and splats in each; a run is a chunk of compressed PLY


def build_cells(count: int, take: Take, progress: Progress, scratch: IO[bytes]) -> Iterator[Scan]:
    """Yield a scan for each cell of a file of `count` rows. `progress` is given the share of the work that is done."""
    if count <= LARGEST_CELL:
        yield build_unchecked(take(slice(0, count)))
        return
    depth = math.ceil(math.log2(2 * count / LARGEST_CELL))
    starts = np.linspace(0, count - 1, _RUNS << depth).astype(np.int64) // _RUN * _RUN
    planes = _planes(np.concatenate([take(slice(start, start + _RUN)).positions for start in starts]), depth)
    counts, dropped = [], 0
    for start in range(0, count, LARGEST_CELL // 4):
        progress(0.3 * start / count)
        block = take(slice(start, start + LARGEST_CELL // 4))
        counts.append(_spill(block, planes, scratch))
        dropped += block.dropped
    empty = take(slice(0, 0))
    yield build_unchecked(replace(empty, dropped=dropped))  # there may be no other cell to say so
    done = 0
    for runs in _batches(np.array(counts)):
        progress(0.3 + 0.7 * done / count)
        yield build_unchecked(_read_back(scratch, runs, empty))
        done += sum(length for _, length in runs)


def memory_for(count: int, like: Splats) -> int:
    """Return about how many bytes it takes to build so many splats with no disk. Few enough for one cell count as 0."""
    decoded = row_bytes(like.degree)
    built = 1.3 * (SPLAT.itemsize + harmonic_bytes(like.degree)) + 0.3 * NODE.itemsize
    return int(count * (decoded + built) + 2 * LARGEST_CELL * decoded) if count > LARGEST_CELL else 0


def _planes(points: Floats, depth: int) -> Floats:
    """Return a binary heap of axes and places along them.

    Each halves its points where the most of them are spread widest.
    """
    planes, waiting = np.zeros((2**depth - 1, 2), np.float32), [points]
    for plane in planes:
        points = waiting.pop(0)
        if len(points):
            low, middle, high = np.percentile(points, [5, 50, 95], axis=0, method="nearest").astype(float)
            axis = np.argmax(high - low)
            plane[:] = axis, middle[axis]
        beyond = points[:, int(plane[0])] > plane[1]
        waiting += points[~beyond], points[beyond]
    return planes


@kernel
def _find_cells(positions: Array, planes: Array, cells: Array) -> None:
    """Give each position the number of the cell that the planes put it in."""
    for i in range(len(cells)):
        node = 0
        while node < len(planes):
            node = 2 * node + 1 + (positions[i, int(planes[node, 0])] > planes[node, 1])
        cells[i] = node - len(planes)


def _spill(block: Splats, planes: Floats, scratch: IO[bytes]) -> Array:
    """Write a block as rows of floats, in order of cell. Returns how many each cell has."""
    cells = np.empty(len(block), np.uint16)
    _find_cells(np.ascontiguousarray(block.positions), planes, cells)
    sh = block.sh.reshape(len(block), 3 * block.sh.shape[1])
    rows = np.column_stack([block.positions, block.scales, block.rotations, block.opacities, sh])
    scratch.write(rows.take(cells.argsort(kind="stable"), axis=0).reshape(-1).data)
    return np.bincount(cells, minlength=len(planes) + 1)


def _batches(counts: Array) -> Iterator[list[tuple[int, int]]]:
    """Yield each cell's runs in the scratch file, from its count in each block.

    Coincident splats can overfill a cell.
    """
    starts = counts.cumsum().reshape(counts.shape) - counts
    for cell_starts, cell_counts in zip(starts.T.tolist(), counts.T.tolist(), strict=True):
        runs: list[tuple[int, int]] = []
        size = 0
        for start, count in zip(cell_starts, cell_counts, strict=True):
            if size + count > LARGEST_CELL:
                yield runs
                runs, size = [], 0
            runs.append((start, count))
            size += count
        if size:
            yield runs


def _read_back(scratch: IO[bytes], runs: list[tuple[int, int]], like: Splats) -> Splats:
    """Read these runs of rows from the scratch file, as splats of the same kind as `like`."""
    width, parts = 11 + 3 * like.sh.shape[1], []
    for start, count in runs:
        scratch.seek(4 * width * start)
        parts.append(np.frombuffer(scratch.read(4 * width * count), np.float32).reshape(count, width))
    columns = zip(*(np.hsplit(part, [3, 6, 10, 11]) for part in parts), strict=True)
    positions, scales, rotations, opacities, sh = map(np.concatenate, columns)
    return like.with_arrays(positions, scales, rotations, opacities[:, 0], sh.reshape(len(sh), -1, 3))
