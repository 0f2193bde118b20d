"""The render passes that hold scans.

The scans' own are AOVs with these names, which saved files hold, so none may change. An AOV gives the Render Layers
node a socket to link. No shader writes to it, so the merge takes over its links.
"""

from typing import NamedTuple

import bpy
from splatlod.offline import deep_image as layout

COLOUR, ALPHA, DEPTH, MASK = "Scan Color", "Scan Alpha", "Scan Depth", "Scan Mask "
PLANES = {COLOUR: layout.COLOUR_PASS, ALPHA: (layout.ALPHA_PASS,), DEPTH: (layout.DEPTH_PASS,)}
LONGEST_NAME = 63  # bytes


class SurfacePass(NamedTuple):
    """One of Blender's own passes that says something of the nearest surface."""

    setting: str
    letters: str  # of its channels
    image: str = layout.SURFACE  # the packed one that has the scans' part


INDEX = "Object Index" if bpy.app.version >= (5, 0) else "IndexOB"
SURFACE_PASSES = {
    "Depth": SurfacePass("use_pass_z", "Z"),
    "Mist": SurfacePass("use_pass_mist", "Z"),
    "Normal": SurfacePass("use_pass_normal", "XYZ", layout.NORMAL),
    "Position": SurfacePass("use_pass_position", "XYZ", layout.POSITION),
    "Vector": SurfacePass("use_pass_vector", "XYZW", layout.VECTOR),
    INDEX: SurfacePass("use_pass_object_index", "X"),
}


def has_cryptomatte(layer: bpy.types.ViewLayer) -> bool:
    return layer.use_pass_cryptomatte_object or layer.use_pass_cryptomatte_material or layer.use_pass_cryptomatte_asset


def are_saved(scene: bpy.types.Scene) -> bool:
    """Say whether a scene's frames are written with their passes."""
    return scene.render.image_settings.file_format == "OPEN_EXR_MULTILAYER"


def surface_passes(layer: bpy.types.ViewLayer) -> list[str]:
    """Return those of SURFACE_PASSES that a view layer renders."""
    render = layer.id_data.render  # type: ignore[attr-defined]
    lacking = {"BLENDER_WORKBENCH": SURFACE_PASSES.keys() - {"Depth"}, "CYCLES": set()}.get(render.engine, {INDEX})
    lacking |= {"Vector"} if render.use_motion_blur else set()
    return [name for name, kind in SURFACE_PASSES.items() if getattr(layer, kind.setting) and name not in lacking]


def scan_passes(layer: bpy.types.ViewLayer) -> dict[str, tuple[layout.Plane, ...]]:
    """Return the planes that hold each of the scans' own passes that a view layer asks for."""
    masks = dict.fromkeys(aov.name for aov in layer.aovs if aov.name.startswith(MASK))
    own = {aov.name: PLANES[aov.name] for aov in layer.aovs if aov.name in PLANES}
    return own | {name: (layout.mask_pass(number),) for number, name in enumerate(masks)}


def mask_name(obj: bpy.types.Object) -> str:
    """Return the name of an object's mask as Blender would store it: an AOV's name holds no full stop."""
    return f"{MASK}{obj.name}".replace(".", "_").encode()[:LONGEST_NAME].decode(errors="ignore")


def letters(name: str) -> str:
    """Return the letters of a pass's channels in an EXR."""
    return SURFACE_PASSES[name].letters if name in SURFACE_PASSES else "RGBA" if name in (COLOUR, "Combined") else "X"
