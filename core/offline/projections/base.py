"""What offline rendering asks of a projection.

To add one, subclass `Projection` in a new file of this folder, and list it in the add-on's `sync/cameras.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...camera import Camera
from ...splats import Doubles, Floats, Mask


class Face(NamedTuple):
    """One perspective view, and the N pixels of a projection that it shows."""

    camera: Camera
    pixels: NDArray[np.intp]  # flat indices
    positions: Floats  # (2, N), where each lies in the view
    weights: Floats  # against other faces that show the same pixel
    depth_scales: Floats  # the projection's depth over the view's planar depth


@dataclass(frozen=True, eq=False)
class Projection:
    """The camera of a shot. Its camera space is `Camera`'s. It needs no Numba, and is pickled for the worker."""

    view: Doubles  # (4, 4), world to camera space
    size: tuple[int, int]  # width, height

    def faces(self) -> Iterable[Face]:
        """Return the views that the picture is stitched from. A projection that is itself a `Camera` needs none."""
        raise NotImplementedError

    def project(self, points: Doubles) -> tuple[Doubles, Mask]:
        """For (N, 3) points in camera space, return positions whose distances are in pixels, and which are in view."""
        raise NotImplementedError

    def rays(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        """Return the (H, W, 3) starts and steps, in the world, of the rays through a grid of pixel positions.

        What a pixel shows lies at its start, plus its step times its depth.
        """
        to_world = np.linalg.inv(self.view)
        starts, steps = (rays @ to_world[:3, :3].T for rays in self.camera_rays(across, down[:, None]))
        starts, steps = np.broadcast_arrays(starts + to_world[:3, 3], steps)
        return starts, steps

    def camera_rays(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        """Return the starts and steps of `rays` in camera space. Either may be one for all."""
        raise NotImplementedError

    def zoomed(self, end: "Projection", part: float) -> Self:
        """Return this projection, `part` of the way to the zoom of `end`. Without a zoom, return `self`."""
        return self
