"""What an opened file holds, and where the objects that it becomes are to stand."""

from dataclasses import dataclass

import numpy as np

from ..coordinates import ZERO, Georeference, Point, is_far, point, translation
from ..edit.up_axis import guess_up
from ..formats.gltf.nodes import Node, world_matrices
from ..site import Site
from ..splats import Axis, Doubles, Floats, Splats, upright


@dataclass(frozen=True, eq=False)
class Opened:
    """A file's scans, as far as their objects need to know them."""

    nodes: list[Node]  # a glTF's tree; any other file is one node, with no mesh
    points: dict[int | None, Floats]  # by mesh: the points that stand for it, from `points_round`
    origins: dict[int | None, Point]  # by mesh: where those are measured from
    georeference: Georeference
    up: Axis  # of the file as a whole, outside any node
    counts: dict[int | None, int]  # of splats, by mesh
    notes: list[str]
    sample: Splats  # of the first scan, for `guess_up`
    shapes: dict[int | None, Floats]  # by mesh: as `points`, but enough to tell a room and find a view of it

    def guessed_up(self) -> Axis:
        """Return `up`, unless the file does not state it and the scan's shape is against it."""
        return guess_up(self.sample)

    @property
    def count(self) -> int:
        """The number of splats, with those of a shared mesh counted once."""
        return sum(self.counts.values())

    def site(self, up: Axis, scale: float) -> Site:
        """Return the site that has the file's first scan at its zero."""
        place = self._first_scan(up)[1][:3, 3]
        return Site(point(place), self.georeference.crs, up, any(self.georeference.offset), scale)

    def middle(self, up: Axis) -> Point:
        """Return where on the map the middle of its first scan is."""
        mesh, matrix = self._first_scan(up)
        return point(matrix[:3] @ [*np.median(self.points[mesh], axis=0), 1])

    def matrices(self, up: Axis, site: Site | None) -> list[Doubles]:
        """Return each node's matrix in its parent, or for a root in a scene that has z up and its zero at the site.

        Blender's matrices have 32 bits, so empties that would be left far out are brought to zero too.
        """
        if not site and not any(map(any, self.origins.values())):
            return [node.matrix if node.parent is not None else upright(up) @ node.matrix for node in self.nodes]
        worlds = [translation(np.negative(site.offset if site else ZERO)) @ world for world in self._world_matrices(up)]
        matrices = []
        for node, world in zip(self.nodes, worlds, strict=True):
            if node.mesh not in self.origins and is_far(world[:3, 3]):
                world[:3, 3] = 0
            matrices.append(world if node.parent is None else _within(worlds[node.parent], world, node))
        return matrices

    def _first_scan(self, up: Axis) -> tuple[int | None, Doubles]:
        worlds = zip(self.nodes, self._world_matrices(up), strict=True)
        return next((node.mesh, matrix) for node, matrix in worlds if node.mesh in self.origins)

    def _world_matrices(self, up: Axis) -> list[Doubles]:
        """Return each node's matrix, from its scan's origin to the map's coordinates with z up."""
        to_map = upright(up) @ translation(self.georeference.offset)
        worlds = zip(self.nodes, world_matrices(self.nodes), strict=True)
        return [to_map @ matrix @ translation(self.origins.get(node.mesh, ZERO)) for node, matrix in worlds]


def _within(parent: Doubles, world: Doubles, node: Node) -> Doubles:
    """Return a node's matrix, with the translation that puts it at this place under this parent."""
    matrix = node.matrix.copy()
    matrix[:3, 3] = np.linalg.pinv(parent[:3, :3]) @ (world[:3, 3] - parent[:3, 3])
    return matrix
