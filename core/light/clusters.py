"""Gather the CG's objects into a few boxes, so that the work for a hundred objects is that for a dozen."""

import numpy as np

from ..maths.points import box_of, corners_of, moved, radii_of
from ..splats import Array, Doubles, Mask
from .surroundings import Instances

_FLAT = 0.05  # of its length, the thickness under which an object is a floor, a wall or a pane


def boxes_of(instances: Instances) -> Doubles:
    """Return the box of each instance in the world."""
    return box_of(moved(corners_of(box_of(instances.mesh.positions)), instances.matrices))


def are_solid(instances: Instances) -> Mask:
    """Say of each instance whether it is too thick to be a floor, a wall or a pane."""
    sides = np.sort(np.ptp(instances.mesh.positions, axis=0) * np.linalg.norm(instances.matrices[:, :3, :3], axis=1))
    return np.asarray(sides[:, 0] > _FLAT * sides[:, 2])


def viewpoint_in(box: Doubles) -> tuple[Doubles, float]:
    """Return where to see the scans from for the CG in a box, and the distance from which they count.

    It is above the middle, which may be sunk in a scan's floor.
    """
    sides = box[1] - box[0]
    return box.mean(axis=0) + sides * (0, 0, 0.1), float(sides.min()) / 8 + 1e-6


def cluster(boxes: Doubles, most: int) -> tuple[Doubles, Array]:
    """Return at most so many boxes that hold these, and which of them holds each.

    The seeds are picked by farthest-point sampling. Size counts as a distance, so a floor joins no cup that is on it.
    """
    places, distances = boxes.reshape(-1, 6), np.full(len(boxes), np.inf)
    labels, radii = np.zeros(len(boxes), int), radii_of(boxes)
    for label in range(most):
        if not (distances > radii / 2).any():  # the rest are parts of one thing
            break
        seed = places[np.argmax(np.where(distances > radii / 2, distances, 0))]
        apart = np.linalg.norm(places - seed, axis=1)
        labels[apart < distances], distances = label, np.minimum(apart, distances)
    held = [box_of(boxes[labels == label].reshape(-1, 3)) for label in np.unique(labels)]
    return np.reshape(held, (-1, 2, 3)), labels
