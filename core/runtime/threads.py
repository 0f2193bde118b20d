"""Run work on several cores.

Python threads serve instead of Numba's `prange`: kernels compile faster, and many callers may use them at once.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from typing import TypeVar

from .progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_NICE = 10  # beside an ordinary thread, one that gives way has a tenth of a core
_AHEAD = min(CORES, 8)  # threads that work ahead of one that takes their results; more would only hold memory

_this_thread = threading.local()


def give_way() -> None:
    """Lower the priority of this thread and its helpers for good, so that frames have the cores.

    Only on Linux is `nice` a thread's own.
    """
    _this_thread.gives_way = True
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, 0, max(_NICE, os.nice(0)))


@cache
def _pool(process: int, gives_way: bool) -> ThreadPoolExecutor:
    """Return the helper threads. Each process has its own, as a forked child inherits a pool but not its threads."""
    # Enough for both of the worker's lanes at once. They are started only as they are needed.
    return ThreadPoolExecutor(max(2 * CORES, 8), "splatlod", give_way if gives_way else None)


def together(task: Callable[[], None], threads: int | None = None) -> None:
    """Run a task that drains shared work on several threads, this one included, until the work is done."""
    pool = _pool(os.getpid(), hasattr(_this_thread, "gives_way"))
    helpers = [pool.submit(task) for _ in range((threads or CORES) - 1)]
    try:
        task()
    finally:
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
    while helpers:  # no name is left for one that raises, or its error would keep itself and the task's files alive
        helpers.pop(0).result()


def in_chunks(task: Callable[[int, int], object], count: int, chunk: int, threads: int | None = None) -> None:
    """Call `task(start, stop)` for every chunk of `range(count)`."""
    starts = range(0, count, chunk)
    shared = iter(starts)

    def drain() -> None:
        for start in shared:
            task(start, min(start + chunk, count))

    together(drain, max(1, min(threads or CORES, len(starts))))


def in_rounds(task: Callable[[int, int], object], count: int, chunk: int, progress: Progress) -> None:
    """Do as `in_chunks` does, and report from this thread after every few chunks, so that the work can be stopped."""
    step = 16 * CORES * chunk
    for first in range(0, count, step):
        in_chunks(partial(_from, first, task), min(step, count - first), chunk)
        progress(min(first + step, count) / count)


def _from(first: int, task: Callable[[int, int], object], start: int, stop: int) -> None:
    task(first + start, first + stop)


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item], threads: int = _AHEAD) -> Iterator[Result]:
    """Yield the work of each item in order, while some threads work only a few items ahead of the caller."""
    pool, ahead = ThreadPoolExecutor(threads, "splatlod"), deque[Future[Result]]()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
