"""Gather what a format could not hold while it is written, so that the user can be told."""

import numpy as np

from ...splats import Array, Splats, typical_size


class Losses:
    """What one file has lost. It is safe to use from several threads."""

    def __init__(self, format_name: str) -> None:
        self._format = format_name
        self._notes: list[str] = []
        self._clipped: dict[str, list[int]] = {}  # by property, the number of splats in each block
        self._coarse_steps: list[float] = []

    def note(self, text: str) -> None:
        """Add a note, which continues a sentence that the format's name begins."""
        self._notes.append(text)

    def clip(self, values: Array, low: float, high: float, what: str) -> Array:
        """Clip values, one row a splat, and count the splats that it changes."""
        if not values.size or low <= values.min() <= values.max() <= high:
            return values
        rows = np.flatnonzero((values < low) | (values > high)) // (values.size // len(values))
        self._clipped.setdefault(what, []).append(int(np.count_nonzero(np.diff(rows, prepend=-1))))
        return np.asarray(np.clip(values, low, high))

    def to_bytes(self, values: Array, what: str) -> Array:
        """Round values to bytes, and count the splats that are clipped."""
        return self.clip(np.rint(values), 0, 255, what).astype(np.uint8)

    def check_position_step(self, step: float, splats: Splats) -> None:
        """Note positions that are rounded to a step larger than the splats."""
        if step > typical_size(splats) > 0:
            self._coarse_steps.append(step)

    def notes(self) -> list[str]:
        """Return a sentence for each loss."""
        notes = list(self._notes)
        if self._coarse_steps:
            notes.append(
                f"rounds this scan's positions to steps of {max(self._coarse_steps):.2g}, which is more than the size "
                "of its splats. Remove far outliers and move it to the origin, or write PLY"
            )
        for what, counts in sorted(self._clipped.items()):
            noun = "splats" if sum(counts) > 1 else "splat"
            notes.append(f"has a limited range: the {what} of {sum(counts):,} {noun} was clipped")
        return [f"{self._format} {note}." for note in notes]
