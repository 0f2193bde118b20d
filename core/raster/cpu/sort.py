"""Near-to-far order: the heap of nodes to visit, and the sort of sprites."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import as_floats, as_ints
from ..work_lists import ROW

BEYOND = 0x7F800000 << 32  # the key of infinite depth


@inline
def make_key(depth: float, row: int) -> int:
    """Return a key that holds a depth above a row. Keys compare as their depths do, negative ones too."""
    bits = np.int64(as_ints(depth))
    return int(((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) | row)


@inline
def depth_of(key: int) -> float:
    """Return the depth in a key."""
    return as_floats((key >> 32) ^ ((key >> 63) & 0x7FFFFFFF))  # type: ignore[no-any-return]


@inline
def push(tile: Record, queue: Array, key: int, payload: int) -> None:
    """Add a key and its payload to the heap."""
    tile.queued += 1
    _rise(queue, tile.queued - 1, key, payload)


@inline
def _rise(queue: Array, hole: int, key: int, payload: int) -> None:
    """Put an entry in a hole of the heap, or as far above it as it belongs."""
    while hole > 0:
        parent = (hole - 1) >> 1
        if queue[parent, 0] <= key:
            break
        queue[hole, 0], queue[hole, 1] = queue[parent, 0], queue[parent, 1]
        hole = parent
    queue[hole, 0], queue[hole, 1] = key, payload


@inline
def pop(tile: Record, queue: Array) -> tuple[int, int]:
    """Take the nearest key, and its payload, from the heap."""
    nearest = queue[0, 0], queue[0, 1]
    tile.queued -= 1
    # The hole sinks to the bottom with no branch to mispredict; the last entry seldom rises far from there.
    hole, last = 0, np.int64(tile.queued)
    while 2 * hole + 1 < last:
        child = (2 * hole + 1) & ROW
        child += queue[child + 1, 0] < queue[child, 0]
        queue[hole, 0], queue[hole, 1] = queue[child, 0], queue[child, 1]
        hole = child
    _rise(queue, hole, queue[last, 0], queue[last, 1])
    return nearest


@step
def take_nearer(tile: Record, keys: Array, sorting: Array, front: int) -> tuple[int, int]:
    """Free the waiting sprites whose keys are under `front`.

    Returns which row of `sorting` holds those keys in order, and how many they are.
    """
    ready, spare = sorting[0], sorting[1]
    count = left = np.uint64(0)
    low, high = BEYOND, -BEYOND
    for key in keys[: tile.waiting]:
        ready[count] = keys[left] = key
        count += np.uint64(key < front)
        left += np.uint64(key >= front)
    for i in range(count):
        keys[left + i] = key = ready[i]
        low, high = min(low, key), max(high, key)
    tile.waiting = left
    return radix_sort(ready[:count], spare[:count], tile.digits, low >> 32, high >> 32) & 1, int(np.int64(count))


@inline
def radix_sort(keys: Array, spare: Array, digits: Array, low: int, high: int) -> int:
    """Sort keys by depth, stably and exactly, passing them to and from `spare`.

    Returns the number of passes: close depths differ in few bits, and so take few.
    """
    bits = 64 - leading_zeros(max(high - low, 1))
    widest = min(max(64 - leading_zeros(len(keys) | 1), 5), 11)
    passes = (bits + widest - 1) // widest
    width = (bits + passes - 1) // passes
    mask = ((1 << width) - 1) & 2047
    for shift in range(0, passes * width, width):
        digits[: mask + 1] = 0
        for key in keys:
            digits[(((key >> 32) - low) >> shift) & mask] += 1
        total = 0
        for digit in range(mask + 1):
            digits[digit], total = total, total + digits[digit]
        for key in keys:
            digit = (((key >> 32) - low) >> shift) & mask
            spare[digits[digit]] = key
            digits[digit] += 1
        keys, spare = spare, keys
    return int(passes)
