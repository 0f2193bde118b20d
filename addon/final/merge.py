"""The node group that merges a view layer's picture with its scans."""

from functools import reduce
from operator import add

import bpy

from . import nodes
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
GLARE_FALLOFF = 3  # a scanned wall is only about 96% opaque, and the sun must not shine through it


def new_group(layers: Layers, view_transform: str, *, transparent: bool, flat_world: bool) -> bpy.types.NodeTree:
    """Image and Alpha are rendered on transparent film. World is what the meshes leave of it, unless `flat_world`."""
    tree = bpy.data.node_groups.new(NAME, "CompositorNodeTree")
    for name, kind in INPUTS.items():
        tree.interface.new_socket(name, in_out="INPUT", socket_type=kind)
    for name in OUTPUTS:
        tree.interface.new_socket(name, in_out="OUTPUT", socket_type=INPUTS[name])
    meshes, cover, depth, world = map(Value, nodes.add(tree, "NodeGroupInput").outputs[: len(INPUTS)])
    *colours, starts, slopes = (nodes.add(tree, "CompositorNodeImage", image=image) for image in layers.images)
    shares = [(Value(node.outputs["Image"]), Value(node.outputs["Alpha"])) for node in colours]
    inside = Value(slopes.outputs["Alpha"])

    # Depth is not antialiased, so a pixel that meshes only partly cover takes the nearest depth around it.
    depth = cover.below(0.999).choose(depth.least_within(1), depth)
    before = ((depth - Value(starts.outputs["Image"])) * Value(slopes.outputs["Image"])).clamped().channels()
    bare = 1 - cover
    seen = [bare + cover * part for part in before[: len(shares)]]
    scan = reduce(add, (colour * part for (colour, _), part in zip(shares, seen, strict=True)))
    scan_alpha = reduce(add, (alpha * part for (_, alpha), part in zip(shares, seen, strict=True)))
    to_meshes = 1 - reduce(add, (alpha * part for (_, alpha), part in zip(shares, before, strict=False)))

    light, weight = meshes * to_meshes, cover * to_meshes
    if not transparent:
        to_world = inside - reduce(add, (alpha for _, alpha in shares))
        light, weight = light + world * (bare * to_world if flat_world else to_world), weight + bare * to_world
    image, alpha = _blend(scan, scan_alpha, light, weight, DISPLAYS.get(view_transform, "sRGB"))
    nodes.add(tree, "NodeGroupOutput", image.with_alpha(alpha), alpha)
    return tree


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
