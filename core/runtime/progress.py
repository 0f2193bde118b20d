"""The callback through which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[float], object]  # is given the share that is done, and may raise to stop the work


def no_progress(share: float) -> None:
    """Ignore a report of progress."""
    return None


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback for one part of some work, which takes the whole from one share to another."""
    return lambda share: progress(start + share * (stop - start))
