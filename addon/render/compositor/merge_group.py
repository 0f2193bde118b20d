"""Build the node group that merges a view layer's picture and passes with its scans."""

from typing import Any

import bpy
from splatlod.offline import deep_image as layout

from ...data import passes as pass_names
from .. import nodes, sheet_passes
from ..colour_management import colour_table
from ..layer_scans import LayerScans
from ..merge_settings import MergeSettings, Order
from ..nodes import Value
from ..scan_images import FAILED
from ..temporary_data import NAME
from . import by_depth, by_sheets, passes
from .blending import Shares, blend
from .packed_images import PackedImages

COLOUR, NUMBER, VECTOR = "NodeSocketColor", "NodeSocketFloat", "NodeSocketVector"
PICTURE = {"Image": COLOUR, "Alpha": NUMBER}
READ = {"Depth": NUMBER, sheet_passes.WORLD_AOV: NUMBER} | dict.fromkeys(
    ("Environment", "Shadow Catcher", by_depth.CRYPTOMATTE, sheet_passes.AOV, *sheet_passes.LIGHT_GROUP_PASSES),
    COLOUR,
)


def new_group(scans: LayerScans, scene: bpy.types.Scene) -> bpy.types.NodeTree:
    """Add a merge group for the compositor of `scene`.

    Its Image and Alpha inputs are rendered on transparent film. Each output stands in for the input of its name.
    Environment is what the render leaves of the world, but in Workbench and with shadow catchers, all of it.
    """
    tree, settings = bpy.data.node_groups.new(NAME, "CompositorNodeTree"), scans.settings
    letters = {name: pass_names.letters(name) for name in (*settings.surface_passes, *settings.scan_passes)}
    written = PICTURE | {name: COLOUR if len(channels) > 1 else NUMBER for name, channels in letters.items()}
    # A File Output node names its channels after the kind of socket.
    given = written | {
        name: VECTOR
        for name, channels in letters.items()
        if channels.startswith("XYZ") and (nodes.BLENDER_5 or len(channels) == 3)
    }
    for side, sockets in (("INPUT", READ | written), ("OUTPUT", given)):
        for name, kind in sockets.items():
            socket: Any = tree.interface.new_socket(name, in_out=side, socket_type=kind)
            if kind == VECTOR and len(letters[name]) > 3:
                socket.dimensions = len(letters[name])
    inputs = {socket.name: Value(socket) for socket in nodes.add(tree, "NodeGroupInput").outputs}
    results = _merged(PackedImages(tree, scans.images, scene), settings, inputs)
    nodes.add(tree, "NodeGroupOutput", *(results[name] for name in written))
    if scans.pass_file:
        scans.pass_file.add_writer(tree, {"Combined": results["Image"]} | {name: results[name] for name in letters})
    return tree


def _merged(scan: PackedImages, settings: MergeSettings, inputs: dict[str, Value]) -> dict[str, Value]:
    """Return each of the group's outputs."""
    met = None
    if settings.order is Order.SHEETS:
        shares, met = by_sheets.share(scan, settings, inputs)
    elif settings.order is Order.DEPTH:
        shares = by_depth.share(scan, settings, inputs)
    else:
        shares = by_sheets.share_without_cg(scan, inputs)
    shown = shares.scan_alpha * scan.plane(layout.NOT_HELD_OUT)
    shares = _with_world(shares._replace(scan_alpha=shown), settings, inputs["Shadow Catcher"])
    gain = scan.image(layout.GAIN) if settings.is_lit else None
    colour, alpha = blend(shares, gain, colour_table(settings.view).encoding)
    colour = colour.at_least(0.0) if settings.sheets_glow else colour
    if bpy.app.is_job_running("RENDER"):  # which goes on after a failure
        has_failed = scan.plane(layout.TOTAL_ALPHA).above(FAILED - 1)
        colour, alpha = colour.mixed(nodes.MAGENTA, has_failed), alpha.mixed(1.0, has_failed)
    results = {"Image": colour.with_alpha(alpha), "Alpha": alpha}
    if settings.surface_passes:
        results |= passes.merged(scan, settings, inputs, shown, met)
    for name, planes in settings.scan_passes.items():
        results[name] = scan.image(planes[0][0]) if len(planes) > 1 else scan.plane(planes[0])
    return results


def _with_world(shares: Shares, settings: MergeSettings, shadow: Value) -> Shares:
    """Fill the gap with the world, or on transparent film, with the shadows on any catcher."""
    light, weight = shares.light, shares.weight
    if not settings.transparent:
        light += shares.world * shadow.clamped() if settings.catches_shadows else shares.world
        weight += shares.gap
    elif settings.catches_shadows and not settings.keeps_shadow_apart:
        weight = weight.plus(shares.gap, 1 - shadow.clamped().luminance())
    return shares._replace(light=by_depth.from_workbench(light, weight) if settings.workbench else light, weight=weight)
