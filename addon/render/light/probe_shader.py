"""Build the stand-ins' materials. In Cycles a ray takes its colour from the probe that best knows where it ends.

The cost of a ray does not grow with the number of objects: it reads one cube, and one flat probe.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy
from splatlod.light.probes import layout
from splatlod.light.surroundings import BRIGHTEST, Rays
from splatlod.splats import Doubles

from .. import nodes
from ..nodes import Value, value
from ..scene_objects import emptied_tree

LIGHT = "Light"  # the attribute of the surfels
# A probe is trusted where what it shows lies this near the ray, as seen from its eye: fully, and no longer at all.
CUBE_MISS, FLAT_MISS = (0.1, 0.25), (0.02, 0.05)
IN_LINE = 0.1, 0.2  # radians off a line through a flat probe's eye, between which a ray turns to the cube
MOST_LAYERS = 4  # of surfels that a ray may pass. Cycles turns one black after too many


class Probes(NamedTuple):
    """An atlas, and the images that hold it."""

    atlas: layout.Atlas
    light: bpy.types.Image
    depth: bpy.types.Image
    table: bpy.types.Image


class Seen(NamedTuple):
    """What a ray finds."""

    light: Value
    alpha: Value

    def mixed(self, other: "Seen", part: Value) -> "Seen":
        alpha = self.alpha.mixed(other.alpha, part)
        return Seen(self.light.mixed(other.light, other.alpha * part / alpha), alpha)


def fill_surfel_material(material: Any, probes: Probes | None) -> None:
    """Give the surfels' material its nodes. Where no probe knows better, a surfel has its own light.

    An object's colour has its Relight as alpha: that much of the surfel's light becomes a matte colour.
    """
    tree = emptied_tree(material)
    light = Value(nodes.add(tree, "ShaderNodeAttribute", attribute_name=LIGHT).outputs["Color"])
    relight = Value(nodes.add(tree, "ShaderNodeObjectInfo").outputs["Alpha"])
    matte = value(tree, "ShaderNodeBsdfDiffuse", light.at_most(0.9))
    own = value(tree, "ShaderNodeMixShader", relight, value(tree, "ShaderNodeEmission", light), matte)
    nodes.add(tree, "ShaderNodeOutputMaterial", own)
    if probes:
        ray = _Ray(tree, probes)
        seen, trust = ray.look()
        alpha = seen.alpha.at_least(ray.path("Transparent Depth").above(MOST_LAYERS - 0.5))
        light = seen.light.at_most(ray.is_sharp * 1e6 + BRIGHTEST)
        glow, clear = value(tree, "ShaderNodeEmission", light), value(tree, "ShaderNodeBsdfTransparent")
        own = value(tree, "ShaderNodeMixShader", trust, own, value(tree, "ShaderNodeMixShader", alpha, clear, glow))
        nodes.add(tree, "ShaderNodeOutputMaterial", own, target="CYCLES")


def fill_dome_material(material: Any, probes: Probes, suns: Sequence[tuple[Doubles, float]]) -> None:
    """Give its nodes to the dome, where rays that met no surfel find the sky and what is too faint for one.

    It hides the world from mirrors, as the scans do from the camera. It hides no light: neither the world's from matte
    surfaces, nor the highlights of `suns`, each a direction and a radius in radians.
    """
    tree = emptied_tree(material)
    ray = _Ray(tree, probes)
    sky = ray.sky()
    seen = sky.mixed(*ray.look())
    hides = seen.alpha
    for direction, radius in suns:
        hides *= ray.direction.measured("DISTANCE", tuple(direction)).above(radius + 1e-3)
    diffuse = _over(tree, sky._replace(light=sky.light.at_most(BRIGHTEST)), (1, 1, 1, 1))
    sharp = _over(tree, seen, 1 - hides)
    nodes.add(tree, "ShaderNodeOutputMaterial", value(tree, "ShaderNodeMixShader", ray.is_sharp, diffuse, sharp))


def _over(tree: bpy.types.NodeTree, seen: Seen, passes: Any) -> Value:
    """Return a shader that adds some light to a share of what lies beyond."""
    glow, clear = value(tree, "ShaderNodeEmission", *seen), value(tree, "ShaderNodeBsdfTransparent", passes)
    return value(tree, "ShaderNodeAddShader", glow, clear)


class _Ray:
    """The ray that is being shaded, and its looks into the probes."""

    def __init__(self, tree: bpy.types.NodeTree, probes: Probes) -> None:
        self._tree, self._probes, self._atlas = tree, probes, probes.atlas
        geometry, self._path = nodes.add(tree, "ShaderNodeNewGeometry"), nodes.add(tree, "ShaderNodeLightPath")
        self.end, self.direction = Value(geometry.outputs["Position"]), Value(geometry.outputs["Incoming"]) * -1.0
        self._start = self.end.plus(self.direction, self.path("Ray Length") * -1.0)
        rows = self._atlas.first_rows
        reflected = self.path("Is Glossy Ray") * (rows[Rays.GLOSSY] - rows[Rays.DIFFUSE]) + rows[Rays.DIFFUSE]
        self.is_sharp = self.path("Is Glossy Ray").at_least(self.path("Is Singular Ray"))
        refracted = self.path("Is Transmission Ray") * self.is_sharp
        self._first_row = reflected.mixed(rows[Rays.TRANSMISSION], refracted)

    def path(self, name: str) -> Value:
        return Value(self._path.outputs[name])

    def sky(self) -> Seen:
        place, _ = self._project(self._first_row + self._face(self.direction), self.direction)
        return self._seen(place)

    def look(self) -> tuple[Seen, Value]:
        """Return what the probes show of the ray's end, and how far they can be trusted."""
        cube = self._in_cube() if len(self._atlas.cubes) else None
        if not len(self._atlas.flats):
            return cube or (self.sky(), self._first_row * 0.0)
        off_line, number = _least([self._from(eye).measured("DISTANCE", self.direction) for eye in self._atlas.flats])
        row = self._first_row + number + layout.FACES * (1 + len(self._atlas.cubes))
        eye = self._texel(row, layout.EYE)[0]
        place, shown = self._project(row, self.end - eye)
        trust = self._trust(eye, shown, FLAT_MISS) * self._is_inside(row, place)
        flat = self._seen(place)
        if not cube:
            return flat, trust
        trust *= _fade(off_line, IN_LINE).at_least(1 - cube[1])
        both = cube[1].mixed(1.0, trust)
        return cube[0].mixed(flat, trust / both), both

    def _in_cube(self) -> tuple[Seen, Value]:
        """Look into the nearest cube: first for how far along the ray the scan is, and then there."""
        _, number = _least([self._start.measured("DISTANCE", eye) * (1 / reach) for *eye, reach in self._atlas.cubes])
        first = self._first_row.plus(number + 1, layout.FACES)
        eye = self._texel(first, layout.EYE)[0]
        offset = self.end - eye
        _, shown = self._project(first + self._face(offset), offset)
        offset = self._nearest_to(eye + shown) - eye
        place, shown = self._project(first + self._face(offset), offset)
        return self._seen(place), self._trust(eye, shown, CUBE_MISS)

    def _project(self, row: Value, offset: Value) -> tuple[Value, Value]:
        """Return where in the atlas a view has an offset from its eye, and the offset of what it shows there."""
        across, up, forward = (self._texel(row, texel)[0] for texel in (layout.ACROSS, layout.UP, layout.FORWARD))
        offset /= offset.measured("DOT_PRODUCT", forward).at_least(1e-9)
        place = self._node("ShaderNodeCombineXYZ", *(offset.measured("DOT_PRODUCT", axis) for axis in (across, up)))
        return place, offset * self._read(self._probes.depth, place, "Closest")[0]

    def _trust(self, eye: Value, shown: Value, misses: tuple[float, float]) -> Value:
        point = eye + shown
        return _fade(self._nearest_to(point).measured("DISTANCE", point) / shown.measured("DISTANCE", 0.0), misses)

    def _nearest_to(self, point: Value) -> Value:
        return self._start.plus(
            self.direction, (point - self._start).measured("DOT_PRODUCT", self.direction).at_least(0)
        )

    def _is_inside(self, row: Value, place: Value) -> Value:
        x, y, width, height = (self._texel(row, texel)[1] for texel in range(layout.TEXELS))
        across, up, _ = map(Value, nodes.add(self._tree, "ShaderNodeSeparateXYZ", place).outputs)
        return across.close_to(x, width) * up.close_to(y, height)

    def _face(self, offset: Value) -> Value:
        """Return the number of the face of a cube that an offset points through."""
        x, y, z = map(Value, nodes.add(self._tree, "ShaderNodeSeparateXYZ", offset).outputs)
        return _least([x * -1.0, x, y * -1.0, y, z * -1.0, z])[1]

    def _from(self, eye: Doubles) -> Value:
        return self._node("ShaderNodeVectorMath", self.end - tuple(eye), operation="NORMALIZE")

    def _seen(self, place: Value) -> Seen:
        return Seen(*self._read(self._probes.light, place, "Linear"))

    def _texel(self, row: Value, texel: int) -> tuple[Value, Value]:
        """Read the table. Cycles merges the nodes of equal reads."""
        place = self._node(
            "ShaderNodeCombineXYZ", (texel + 0.5) / layout.TEXELS, (row + 0.5) * (1 / len(self._atlas.table))
        )
        return self._read(self._probes.table, place, "Closest")

    def _read(self, image: bpy.types.Image, place: Value, interpolation: str) -> tuple[Value, Value]:
        node = nodes.add(
            self._tree, "ShaderNodeTexImage", place, image=image, interpolation=interpolation, extension="EXTEND"
        )
        return Value(node.outputs["Color"]), Value(node.outputs["Alpha"])

    def _node(self, kind: str, *inputs: Any, **settings: Any) -> Value:
        return value(self._tree, kind, *inputs, **settings)


def _least(values: Sequence[Value]) -> tuple[Value, Value]:
    """Return the least of some numbers, and its place among them."""
    least, place = values[0], values[0] * 0.0
    for number, other in enumerate(values[1:], 1):
        least, place = least.at_most(other), place.at_least(other.below(least) * number)
    return least, place


def _fade(distance: Value, ends: tuple[float, float]) -> Value:
    """Return 1 up to the first end, and 0 from the second."""
    return ((ends[1] - distance) * (1 / (ends[1] - ends[0]))).clamped()
