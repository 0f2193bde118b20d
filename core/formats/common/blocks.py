"""Work through splats in blocks that stay in the processor's cache, on threads.

NumPy releases the interpreter lock, so this is near the speed of a compiled kernel, with no compiler to start.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from ...runtime.memory import check_free
from ...runtime.threads import in_chunks, map_ahead
from ...splats import Array, Mask, Splats, row_bytes
from .errors import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK = 32768  # splats; a multiple of compressed PLY's chunk
# Once it has freed this much at once, glibc keeps twice as much for reuse. Until then each block's pages are new.
_SPARE_BYTES = 30 << 20


@dataclass(frozen=True)
class Stored:
    """Splats that are decoded when they are taken, so that a file need never be held whole."""

    count: int  # of rows, some of which may prove not to be finite
    take: Callable[[slice], Splats]  # the slice starts at a multiple of 256

    @staticmethod
    def of(splats: Splats) -> "Stored":
        """Wrap splats that are in memory already. Their dropped rows are counted with the first block."""
        return Stored(len(splats), lambda rows: replace(splats[rows], dropped=splats.dropped if rows.start == 0 else 0))

    def whole(self) -> Splats:
        """Decode all the splats."""
        return self.take(slice(0, self.count))

    def like(self) -> Splats:
        """Return none of the splats, which still tells their degree, up axis and rule."""
        return self.take(slice(0, 0))

    def then(self, change: Callable[[Splats], Splats]) -> "Stored":
        """Return these splats with `change` applied to each block as it is taken."""
        return Stored(self.count, lambda rows: change(self.take(rows)))


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Call `work` for each item on all cores, and return the results in order."""
    results: dict[int, Result] = {}

    def run(index: int, _: int) -> None:
        results[index] = _without_warnings(work, items[index])

    in_chunks(run, len(items), 1)
    return [results[index] for index in range(len(items))]


def map_blocks(work: Callable[[slice], Result], count: int) -> list[Result]:
    """Call `work` for each block of `count` rows on all cores, and return the results in order."""
    return parallel_map(work, blocks(count))


def parallel_imap(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield what `parallel_map` returns, working only a few items ahead of the caller."""
    np.empty(_SPARE_BYTES, np.uint8)
    yield from map_ahead(partial(_without_warnings, work), items)


def blocks(count: int) -> list[slice]:
    """Split `count` rows into slices of BLOCK."""
    return [slice(start, min(start + BLOCK, count)) for start in range(0, count, BLOCK)]


def _without_warnings(work: Callable[[Item], Result], item: Item) -> Result:
    with np.errstate(all="ignore"):  # files hold NaN and infinity, which are dealt with afterwards
        return work(item)


def decode_lazily(
    count: int, degree: int, decode: Callable[[slice, Splats], None], always_valid: bool = False
) -> Stored:
    """Return splats that `decode(rows, block)` fills in, block by block, when they are taken.

    Unless their format is `always_valid`, they are put in range, and rows that are not finite are dropped.
    """
    check_count(count)

    def take(rows: slice) -> Splats:
        start, stop, _ = rows.indices(count)
        check_free((stop - start) * row_bytes(degree))
        splats = Splats.blank(stop - start, degree)

        def work(span: slice) -> Mask:
            block = splats[span]
            decode(slice(start + span.start, start + span.stop), block)
            return np.ones(len(block), np.bool_) if always_valid else _finite_rows(_put_in_range(block))

        return _keep(splats, map_blocks(work, len(splats)))

    return Stored(count, take)


def assemble(count: int, degree: int, decode: Callable[[slice, Splats], None]) -> Splats:
    """Return splats that `decode(rows, block)` has filled in, put in range and without rows that are not finite."""
    return decode_lazily(count, degree, decode).whole()


def set_columns(target: Array, columns: Sequence[Array] | Array) -> None:
    """Fill (N, K) from K columns. This is faster than assigning the transpose, whose inner loop would be short."""
    for index, column in enumerate(columns):
        target[:, index] = column


def set_rows(target: Array, rows: Array) -> None:
    """Fill (N, K) from N rows. This is twice as fast as assigning short rows, for each of which NumPy starts a loop."""
    row = f"V{target.itemsize * target.shape[1]}"
    target.view(row)[:] = np.ascontiguousarray(rows, target.dtype).view(row)


def finite_only(splats: Splats) -> Splats:
    """Drop the rows that are not finite, and count them."""
    return _keep(splats, map_blocks(lambda rows: _finite_rows(splats[rows]), len(splats)))


def _keep(splats: Splats, masks: list[Mask]) -> Splats:
    """Keep the rows that the blocks' masks pick, and count the others as dropped."""
    if all(mask.all() for mask in masks):
        return splats
    kept = splats[np.concatenate(masks)]
    return replace(kept, dropped=splats.dropped + len(splats) - len(kept))


def _finite_rows(splats: Splats) -> Mask:
    keep = np.ones(len(splats), np.bool_)
    for values in splats.arrays:
        finite = np.isfinite(values)
        if not finite.all():
            keep &= finite.reshape(len(splats), -1).all(axis=1)
    return keep


def _put_in_range(block: Splats) -> Splats:
    """Make scales positive, opacities at least zero and rotations of unit length, in place."""
    np.abs(block.scales, out=block.scales)
    np.maximum(block.opacities, 0, out=block.opacities)
    rotations = block.rotations
    w, x, y, z = np.square(rotations).T
    lengths = np.sqrt(w + x + y + z)
    lengths[np.isinf(lengths)] = np.nan
    rotations /= lengths.repeat(4).reshape(-1, 4)  # several times as fast as broadcasting over so short an axis
    rotations[lengths < 1e-15] = 1, 0, 0, 0  # trainers leave some rotations at zero
    return block
