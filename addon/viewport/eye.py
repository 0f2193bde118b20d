"""Where a viewport looks from."""

import math
from dataclasses import dataclass, replace

import numpy as np
from mathutils import Matrix
from splatlod import Camera

from ..final.cameras import far


@dataclass(frozen=True)
class Eye:
    view: Matrix
    projection: Matrix
    size: tuple[int, int]

    @property
    def to_clip(self) -> Matrix:
        return self.projection @ self.view

    def camera(self, reduction: float = 1.0) -> Camera:
        width, height = (math.ceil(side / reduction) for side in self.size)
        camera = Camera.from_matrices(np.array(self.view), np.array(self.projection), (width, height))
        uncut = far(1.02 * camera.far) == math.inf  # a projection holds its far plane only to about a per cent
        return replace(camera, far=math.inf) if uncut else camera
