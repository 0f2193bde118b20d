"""What Blender's pictures should look like, in levels of 255."""

import importlib
import sys

import numpy as np
import splatlod

EYE, TARGET, FOV = (0.0, -5.0, 0.0), (0.0, 0.0, 0.0), 0.7
UPRIGHT = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])  # stored (x, y, z) to (x, z, -y)


def expected(path, offsets=((0, 0, 0),), size=(240, 160), eye=EYE, limit=None, **lens):
    """Premultiplied RGBA of copies of a scan, drawn by the library."""
    scan, matrices = splatlod.load(path), np.tile(UPRIGHT, (len(offsets), 1, 1))
    matrices[:, :3, 3] = offsets
    camera = splatlod.Camera.look_at(eye, TARGET, (0, 0, 1), FOV, size, **lens)
    placements = [splatlod.Placement(scan, matrix) for matrix in matrices]
    return 255 * splatlod.render(placements, camera, splatlod.Options(exact=True), limit=limit).rgba.clip(0, 1)


def over(scan, backdrop):
    return scan[..., :3] + (1 - scan[..., 3:] / 255) * np.asarray(backdrop)[..., :3]


def error(picture, truth, where=None):
    """The mean difference in colour, by default over the pixels that the truth covers."""
    where = truth[..., 3] > 13 if where is None else where
    assert where.sum() > 50
    return np.abs(picture[..., :3] - truth[..., :3])[where].mean()


def plant_reference(shared, size):
    """The plant by the yardstick's exact renderer, and that view as Blender's eye, target and angle."""
    sys.path.insert(0, str(shared / "yardstick"))
    geometry, reference = map(importlib.import_module, ("geometry", "reference"))
    splats = splatlod.read(shared / "scans/plant.splat")
    view = geometry.orbit(splats.positions, 2.0, size, 1, 0.6)[0]
    eye, target = ((UPRIGHT[:3, :3] @ point).tolist() for point in (view.eye, view.target))
    return 255 * reference.render(splats, view, "classic").clip(0, 1), (eye, target, view.fov_y)
