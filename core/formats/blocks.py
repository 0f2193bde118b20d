"""Work through splats in blocks that stay in the processor's cache, on threads.

NumPy releases the interpreter lock, so this is near the speed of a compiled kernel, with no compiler to start.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..splats import Floats, Splats
from ..threads import CORES, in_chunks, together
from .errors import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK = 16384  # splats; a multiple of compressed PLY's chunk


@dataclass(frozen=True)
class Stored:
    """Splats that are decoded when they are taken, so that a file need never be held whole."""

    count: int  # of rows, some of which may prove not to be finite
    take: Callable[[slice], Splats]  # the slice starts at a multiple of 256

    @staticmethod
    def of(splats: Splats) -> "Stored":
        def take(rows: slice) -> Splats:
            return replace(splats[rows], dropped=splats.dropped * (rows.start == 0))

        return Stored(len(splats), take)

    def whole(self) -> Splats:
        return self.take(slice(0, self.count))

    def then(self, change: Callable[[Splats], Splats]) -> "Stored":
        return Stored(self.count, lambda rows: change(self.take(rows)))


def on_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    results: dict[int, Result] = {}

    def run(index: int, _: int) -> None:
        with np.errstate(all="ignore"):  # files hold NaN and infinity, which are dealt with afterwards
            results[index] = work(items[index])

    in_chunks(run, len(items), 1)
    return [results[index] for index in range(len(items))]


def run_in_turn(jobs: Iterator[Callable[[], None]]) -> None:
    """Run jobs side by side that can only be made one after another."""
    lock = threading.Lock()

    def drain() -> None:
        while True:
            with lock:
                job = next(jobs, None)
            if job is None:
                return
            job()

    together(drain)


def blocks(count: int, size: int = BLOCK) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_blocks(work: Callable[[slice], Result], count: int) -> list[Result]:
    return on_threads(work, blocks(count))


def block_by_block(work: Callable[[slice], Result], count: int) -> Iterator[Result]:
    """As `in_blocks`, but holding only a few results at a time."""
    pending, batch = blocks(count), 2 * CORES
    for start in range(0, len(pending), batch):
        yield from on_threads(work, pending[start : start + batch])


def assemble(count: int, degree: int, decode: Callable[[slice, Splats], None]) -> Splats:
    """Make splats by having `decode(rows, block)` fill each block. Rows that are not finite are dropped."""
    check_count(count)
    splats = Splats.blank(count, degree)

    def work(rows: slice) -> NDArray[np.bool_]:
        block = splats[rows]
        decode(rows, block)
        np.abs(block.scales, out=block.scales)
        np.maximum(block.opacities, 0, out=block.opacities)
        _normalise(block.rotations)
        return _finite_rows(block)

    return _keep(splats, in_blocks(work, count))


def defer(count: int, degree: int, decode: Callable[[slice, Splats], None]) -> Stored:
    """As `assemble`, but for the rows that are asked for later."""
    check_count(count)

    def take(rows: slice) -> Splats:
        start, stop, _ = rows.indices(count)
        return assemble(stop - start, degree, lambda r, block: decode(slice(start + r.start, start + r.stop), block))

    return Stored(count, take)


def finite_only(splats: Splats) -> Splats:
    return _keep(splats, in_blocks(lambda rows: _finite_rows(splats[rows]), len(splats)))


def _keep(splats: Splats, masks: list[NDArray[np.bool_]]) -> Splats:
    if all(mask.all() for mask in masks):
        return splats
    kept = splats[np.concatenate(masks)]
    return replace(kept, dropped=splats.dropped + len(splats) - len(kept))


def _finite_rows(splats: Splats) -> NDArray[np.bool_]:
    keep = np.ones(len(splats), np.bool_)
    for values in splats.positions, splats.scales, splats.rotations, splats.opacities, splats.sh:
        finite = np.isfinite(values)
        if not finite.all():
            keep &= finite.reshape(len(splats), -1).all(axis=1)
    return keep


def _normalise(rotations: Floats) -> None:
    w, x, y, z = np.square(rotations).T
    lengths = np.sqrt(w + x + y + z)
    lengths[np.isinf(lengths)] = np.nan
    rotations /= lengths.repeat(4).reshape(-1, 4)  # several times as fast as broadcasting over so short an axis
    rotations[lengths < 1e-15] = 1, 0, 0, 0  # trainers leave some rotations at zero
