"""What about a scene decides the nodes of its merge. It is read once, before the render changes any setting."""

from dataclasses import dataclass
from typing import Self

import bpy

from . import cameras, settings

# The colour space that each view transform leads to. Any other view is handed the scan as an sRGB picture.
DISPLAYS = {
    "AgX": "AgX Base sRGB",
    "Filmic": "Filmic sRGB",
    "Khronos PBR Neutral": "Khronos PBR Neutral sRGB",
    "ACES 1.3": "ACES 1.3 sRGB",
    "ACES 2.0": "ACES 2.0 sRGB",
}
BLUR_REACH = (0.01, 0.03, 0.1)  # of the frame's longer side


@dataclass(frozen=True)
class Recipe:
    engine: str
    display: str  # the colour space that scans are taken to be in
    transparent: bool
    catches_shadows: bool
    blur: tuple[int, ...]  # blur spreads a mesh beyond its depth, which is then looked for within these pixels

    @classmethod
    def of(cls, scene: bpy.types.Scene, output: bpy.types.Scene) -> Self:
        """`output` is the scene that renders, whose compositor may show another."""
        side = max(cameras.frame_size(output.render))
        blurred = scene.render.use_motion_blur or any(lens.dof.use_dof for lens in bpy.data.cameras if lens.users)
        blur = tuple(max(round(part * side), 4) for part in BLUR_REACH) if blurred else ()
        catches = cameras.in_cycles(scene) and bool(shadow_catchers())
        return cls(scene.render.engine, display(output), scene.render.film_transparent, catches, blur)

    @property
    def workbench(self) -> bool:
        return self.engine == cameras.WORKBENCH


def display(scene: bpy.types.Scene) -> str:
    output = scene.render.image_settings
    view = (output if output.color_management == "OVERRIDE" else scene).view_settings.view_transform
    return "sRGB" if settings.of(scene).use_view_transform else DISPLAYS.get(view, "sRGB")


def shadow_catchers() -> list[bpy.types.Object]:
    """Lights have the same setting, and it is on by default."""
    return [one for one in bpy.data.objects if one.is_shadow_catcher and one.users and one.type != "LIGHT"]
