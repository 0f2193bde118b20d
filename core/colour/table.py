"""The values that lead from a scan's colours to scene-linear light. They need no Numba."""

from typing import Any, NamedTuple

import numpy as np

from ..splats import Floats


class Encoding(NamedTuple):
    """A curve like a view transform's, from light to a level between 0 and 1, and simple enough for compositor nodes.

    Scans are trained by blending levels, so that is how they are blended with what lies behind them.
    """

    shoulder: float
    toe: float
    gamma: float
    white: float  # the light whose level is 1

    def encode(self, light: Any) -> Any:
        """Return the level of some light. Like `decode`, it takes anything that has arithmetic."""
        return (self._curve(light) - self._curve(0.0)) * (1 / self._span)

    def decode(self, level: Any) -> Any:
        compressed = (level * self._span + self._curve(0.0)) ** self.gamma - self.toe
        return compressed / (1 - compressed * self.shoulder) if np.any(self.shoulder) else compressed

    @property
    def _span(self) -> Any:
        return self._curve(self.white) - self._curve(0.0)

    def _curve(self, light: Any) -> Any:
        compressed = light / (light * self.shoulder + 1) if np.any(self.shoulder) else light
        return (compressed + self.toe) ** (1 / self.gamma)


class ColourTable(NamedTuple):
    """The inverse of a view transform. A colour is looked up in `lattice`, and then each channel in `greys`."""

    lattice: Floats  # (N, N, N, 3), at even steps of red, green and blue
    greys: Floats  # the light of each, at even steps from black to white
    encoding: Encoding

    @property
    def key(self) -> bytes:
        """What tells one table from another."""
        return self.lattice.tobytes() + self.greys.tobytes()
