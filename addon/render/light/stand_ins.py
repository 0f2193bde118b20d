"""Keep the scans' stand-ins as objects of the temporary background scene. Only the main thread may change them."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from splatlod.light.clusters import boxes_of
from splatlod.light.surroundings import Rays, Role, Surroundings
from splatlod.maths.points import corners_of
from splatlod.splats import Array, Doubles, Floats
from splatlod.worker.jobs.light import Lit, StandIns

from ...sync import meshes
from .. import temporary_data
from ..scene_objects import show_to
from ..temporary_data import LIGHT
from . import probe_shader

DOME = 2  # times the distance to the furthest thing
OUT_OF_SIGHT = np.outer((-1e7, 1e7), (1, 1, 1))  # loose vertices, which put a displayed box beyond Clip End
CUBE = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


class StandInObjects:
    """The objects that stand for one scene's scans. It holds names, since undo may replace the data."""

    def __init__(self, scene: bpy.types.Scene, display: str | None) -> None:
        background = temporary_data.background_of(scene)
        background.collection.children.link(collection := bpy.data.collections.new(LIGHT))
        temporary_data.renew_view_layers()
        background.view_layers[0].layer_collection.children[0].indirect_only = True  # or Freestyle would outline them
        self._collection, self._display = collection.name, display
        self._materials = [bpy.data.materials.new(LIGHT).name for _ in range(2)]  # of the surfels and of the dome
        self._dome = self._new_object(bpy.data.meshes.new(LIGHT)).name  # and the parent of the others
        self._meshes: dict[int, str] = {}  # by the names of their surfels
        self._objects: list[str] = []  # one for each placement
        self._images: list[str] = []

    @property
    def held(self) -> frozenset[int]:
        return frozenset(self._meshes)

    def show(self, lit: Lit, made: StandIns, rays: Rays) -> None:
        """Bring the objects up to date, for these kinds of ray."""
        spent, objects = self._show_probes(lit, made, rays) + self._show_meshes(made), self._by_name()
        used = {number: self._meshes[group.name] for group in made.surfels for number in group.members}
        wanted = [(used[number], lit.light.roles[number]) for number in range(len(used))]
        # Cycles is several times slower with a mesh of one user, as it then searches it for camera rays too.
        # So each has one more, of no size.
        wanted += [(name, Role(Rays.SHADOW)) for name in self._meshes.values()]
        spent += [objects[name] for name in self._objects[len(wanted) :]]
        del self._objects[len(wanted) :]
        for number, (name, role) in enumerate(wanted):
            mesh, is_real = bpy.data.meshes[name, None], number < len(used)
            if number == len(self._objects):
                new = self._new_object(mesh, objects[self._dome])
                objects[new.name] = new
                self._objects.append(new.name)
            obj = objects[self._objects[number]]
            obj.data, obj.color, obj.scale = mesh, (1, 1, 1, role.relight), (float(is_real),) * 3
            show_to(obj, role.rays & rays if is_real else role.rays)
        self.move([placed.matrix for placed in lit.placements][: len(used)])
        temporary_data.set_aside(spent)

    def move(self, matrices: Sequence[Doubles]) -> None:
        """Place each stand-in. Only the matrix between an object and its parent can hold a shear."""
        objects = self._by_name()
        for name, matrix in zip(self._objects, matrices, strict=False):
            obj = objects[name]
            obj.matrix_parent_inverse = Matrix(matrix.tolist())
            obj.update_tag(refresh={"OBJECT"})

    def _by_name(self) -> dict[str, Any]:
        """Return the objects. Blender's own search for a name goes through them all."""
        return {obj.name: obj for obj in bpy.data.collections[self._collection, None].objects}

    def _show_meshes(self, made: StandIns) -> list[bpy.types.ID]:
        """Make the meshes that are new, and return those that are no longer needed."""
        material, before = bpy.data.materials[self._materials[0], None], self._meshes
        for name, corners, light, _, _ in made.surfels:
            before[name] = before.get(name) or self._new_surfels(corners, light, material).name
        self._meshes = {group.name: before[group.name] for group in made.surfels}
        return [bpy.data.meshes[before[name], None] for name in before.keys() - self._meshes.keys()]

    def _show_probes(self, lit: Lit, made: StandIns, rays: Rays) -> list[bpy.types.ID]:
        """Renew the materials and the dome, which without probes is empty. Return what they had before."""
        surfels, sky = (bpy.data.materials[name, None] for name in self._materials)
        dome: Any = bpy.data.objects[self._dome, None]
        spent = [dome.data, *(bpy.data.images[name, None] for name in self._images)]
        self._images, probes = [], None
        if made.atlas and made.images:
            probes = probe_shader.Probes(made.atlas, *map(self._new_image, (*made.images.array, made.atlas.table)))
            made.images.release()
            probe_shader.fill_dome_material(sky, probes, _suns(lit.light.surroundings))
        probe_shader.fill_surfel_material(surfels, probes)
        half = DOME * _furthest(lit, made) if probes else 0.0
        dome.data = self._new_mesh(corners_of(np.outer((-half, half), (1, 1, 1))), np.array(CUBE if half else []), sky)
        show_to(dome, rays & (~Rays.SHADOW if probes and probes.atlas.has_sky else Rays.SPECULAR))
        return spent

    def _new_surfels(self, corners: Any, light: Any, material: bpy.types.Material) -> Any:
        mesh = self._new_mesh(corners.reshape(-1, 3), np.arange(4 * len(corners)).reshape(-1, 4), material)
        mesh.attributes.new(probe_shader.LIGHT, "FLOAT_VECTOR", "FACE").data.foreach_set("vector", light.ravel())
        return mesh

    def _new_mesh(self, vertices: Array, quads: Array, material: bpy.types.Material) -> Any:
        mesh = meshes.new_mesh(
            LIGHT, np.vstack([vertices, OUT_OF_SIGHT]) if self._display == "BOUNDS" else vertices, quads
        )
        mesh.materials.append(material)
        return mesh

    def _new_object(self, mesh: bpy.types.Mesh, parent: bpy.types.Object | None = None) -> bpy.types.Object:
        obj: Any = bpy.data.objects.new(LIGHT, mesh)
        obj.parent, obj.visible_camera, obj.hide_select, obj.hide_viewport = parent, False, True, not self._display
        obj.display_type, obj.lineart.usage = self._display or "TEXTURED", "EXCLUDE"
        bpy.data.collections[self._collection, None].objects.link(obj)
        return obj  # type: ignore[no-any-return]

    def _new_image(self, pixels: Floats) -> bpy.types.Image:
        height, width, _ = pixels.shape
        image = temporary_data.new_image(width, height, LIGHT)
        image.pixels.foreach_set(pixels.ravel())
        self._images.append(image.name)
        return image


def _furthest(lit: Lit, made: StandIns) -> float:
    """Return a distance from the origin that nothing lies beyond."""
    around = lit.light.surroundings
    reaches = [np.abs(boxes_of(instances)).max() for instances in around.instances]
    reaches += [np.abs(lamp.matrix[:3, 3]).max() for lamp in around.lamps]
    for group in made.surfels:
        reaches += [
            (np.abs(lit.placements[number].matrix[:3]) @ (*[group.radius] * 3, 1)).max() for number in group.members
        ]
    return float(max(reaches))


def _suns(around: Surroundings) -> list[tuple[Doubles, float]]:
    suns = [lamp for lamp in around.lamps if lamp.kind == "SUN"]
    return [(sun.matrix[:3, 2] / (np.linalg.norm(sun.matrix[:3, 2]) + 1e-30), sun.size[0]) for sun in suns]
