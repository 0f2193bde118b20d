"""Where a viewport looks from."""

import math
from dataclasses import dataclass, replace
from typing import Any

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


def camera_of(context: Any) -> Any:
    """The object that the context's viewport looks through, if any."""
    space = context.space_data
    if context.region_data.view_perspective != "CAMERA":
        return None
    return space.camera if space.use_local_camera else context.scene.camera
