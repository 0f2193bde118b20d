"""The node group that merges a view layer's picture with its scans."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import bpy

from . import nodes, surfaces
from .layers import NAME, Layers
from .nodes import Value

INPUTS = {
    "Image": "NodeSocketColor",
    "Alpha": "NodeSocketFloat",
    "Depth": "NodeSocketFloat",
    "World": "NodeSocketColor",
}
OUTPUTS = ("Image", "Alpha")
# The colour space that each view transform leads to. Any other view is handed the scan as an sRGB picture.
DISPLAYS = {
    "AgX": "AgX Base sRGB",
    "Filmic": "Filmic sRGB",
    "Khronos PBR Neutral": "Khronos PBR Neutral sRGB",
    "ACES 1.3": "ACES 1.3 sRGB",
    "ACES 2.0": "ACES 2.0 sRGB",
}
WORKBENCH = "BLENDER_WORKBENCH"
GLARE_FALLOFF = 3  # a scanned wall is only about 96% opaque, and the sun must not shine through it


@dataclass(frozen=True)
class Look:
    """How the user's scene is rendered."""

    engine: str
    view_transform: str
    transparent: bool


def new_group(layers: Layers, look: Look) -> bpy.types.NodeTree:
    """Its Image and Alpha inputs are rendered on transparent film. World is what the meshes leave of it."""
    tree = bpy.data.node_groups.new(NAME, "CompositorNodeTree")
    for name, kind in INPUTS.items():
        tree.interface.new_socket(name, in_out="INPUT", socket_type=kind)
    for name in OUTPUTS:
        tree.interface.new_socket(name, in_out="OUTPUT", socket_type=INPUTS[name])
    inputs = map(Value, nodes.add(tree, "NodeGroupInput").outputs[: len(INPUTS)])
    images = (nodes.add(tree, "CompositorNodeImage", image=image).outputs for image in layers.images)
    scan = _Scan([(Value(sockets["Image"]), Value(sockets["Alpha"])) for sockets in images])
    image, alpha = _blend(*_order(scan, look, *inputs), DISPLAYS.get(look.view_transform, "sRGB"))
    nodes.add(tree, "NodeGroupOutput", image.with_alpha(alpha), alpha)
    return tree


class _Scan:
    """The images of `Layers`. A `parts` value holds how much of each layer is wanted, one layer a channel."""

    def __init__(self, images: list[tuple[Value, Value]]) -> None:
        *self._layers, (self._starts, self.empty), (self._slopes, self.inside) = images
        self.whole_alpha = reduce(add, (alpha for _, alpha in self._layers))

    def parts_before(self, depth: Value) -> Value:
        return ((depth - self._starts) * self._slopes).clamped()

    def colour(self, parts: Value) -> Value:
        return reduce(add, (layer[0] * part for layer, part in zip(self._layers, parts.channels(), strict=False)))

    def alpha(self, parts: Value) -> Value:
        return reduce(add, (layer[1] * part for layer, part in zip(self._layers, parts.channels(), strict=False)))


def _order(
    scan: _Scan, look: Look, meshes: Value, cover: Value, depth: Value, world: Value
) -> tuple[Value, Value, Value, Value]:
    """What shows of the scan and its alpha, then what shows of the scene and its alpha."""
    if look.engine == WORKBENCH:  # it sums its samples in half floats, which fall a little short of 1
        cover = (cover * 1.005).clamped()
    seen = surfaces.find(meshes, cover, depth, scan.empty)
    near, far = scan.parts_before(seen.near), scan.parts_before(seen.far)
    before, bare = near + (far - near) * seen.far_share, 1 - cover
    to_near, to_far, to_meshes = (1 - scan.alpha(parts) for parts in (near, far, before))
    light, weight = meshes * to_far + seen.near_light * (to_near - to_far), cover * to_meshes
    if not look.transparent:
        to_world = scan.inside - scan.whole_alpha
        if look.engine == WORKBENCH:  # it has no pass for the world, which is one colour
            world *= bare
        elif "EEVEE" in look.engine:  # its blended surfaces do not dim the pass
            world *= 1 - cover * seen.blended
        light, weight = light + world * to_world, weight + bare * to_world
    return scan.colour(before * cover + bare), cover * (1 - to_meshes) + bare * scan.whole_alpha, light, weight


def _blend(scan: Value, scan_alpha: Value, light: Value, weight: Value, display: str) -> tuple[Value, Value]:
    """Adds a scan to the scene's `light`, which fills `weight` of each pixel. Both are premultiplied.

    They are added as displayed, which is how the scan was trained, and then taken back through the view transform.
    What the display cannot show of the light is added again, so a pixel without a scan keeps its exact value.
    """
    alpha = scan_alpha + weight
    shown = (light / weight).converted(nodes.LINEAR, display).clamped()
    blended = ((scan + shown * weight) / alpha).clamped().converted(display, nodes.LINEAR)
    unshown = light - shown.converted(display, nodes.LINEAR) * weight
    return blended * alpha + unshown * (1 - scan_alpha / alpha).clamped() ** GLARE_FALLOFF, alpha
