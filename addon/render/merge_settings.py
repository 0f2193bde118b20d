"""The settings of a scene that decide the nodes of its merge."""

from dataclasses import dataclass
from typing import Self

import bpy

from ..data import edit_settings, render_settings, scans
from ..sync import cameras
from . import colour_management

BLUR_REACH = (0.01, 0.03, 0.1)  # of the frame's longer side


@dataclass(frozen=True)
class MergeSettings:
    """A scene's settings as they were before the render overrode any."""

    engine: str
    colour_space: str  # the one that scans are taken to be in
    transparent: bool  # the film
    catches_shadows: bool
    is_lit: bool  # CG, lamps or Relight may change the scans
    shades_scans: bool  # the CG does, and so shadow catchers do not
    blur: tuple[int, ...]  # blur spreads a mesh beyond its depth, which is then looked for within these pixels

    @classmethod
    def of(cls, scene: bpy.types.Scene, output: bpy.types.Scene) -> Self:
        """Read them from `scene`. `output` is the scene that renders, whose compositor may show another."""
        side = max(cameras.frame_size(output.render))
        blurred = scene.render.use_motion_blur or any(map(_may_defocus, cameras.used_by(scene)))
        blur = tuple(max(round(part * side), 4) for part in BLUR_REACH) if blurred else ()
        colour_space = colour_management.scan_colour_space(output)
        catches = cameras.in_cycles(scene) and bool(shadow_catchers())
        lit = _may_share_light(scene), render_settings.of(scene).use_shadows
        return cls(scene.render.engine, colour_space, scene.render.film_transparent, catches, *lit, blur)

    @property
    def workbench(self) -> bool:
        return self.engine == cameras.WORKBENCH


def _may_share_light(scene: bpy.types.Scene) -> bool:
    """Say whether anything in the file could share light with a scan, in any frame of a scene."""
    may_relight = any(edit_settings.of(mesh).relight or mesh.animation_data for mesh in scans.meshes())
    settings, objects = render_settings.of(scene), [obj for obj in bpy.data.objects if obj.users]
    may_add = any(obj.type == "LIGHT" and (not obj.is_shadow_catcher or obj.animation_data) for obj in objects)
    meets_cg = (settings.use_reflections or settings.use_light or settings.use_shadows) and any(
        map(_may_be_cg, objects)
    )
    return scene.render.engine != cameras.WORKBENCH and bool(may_relight or may_add or meets_cg)


def _may_be_cg(obj: bpy.types.Object) -> bool:
    return obj.type not in ("CAMERA", "EMPTY", "LIGHT") and bool(obj.modifiers or not scans.file_of(obj.data))


def _may_defocus(camera: bpy.types.Object) -> bool:
    """Say whether a camera has depth of field, or animation that could switch it on."""
    return isinstance(camera.data, bpy.types.Camera) and bool(camera.data.dof.use_dof or camera.data.animation_data)


def shadow_catchers() -> list[bpy.types.Object]:
    """Return the shadow catchers, less lights, which have the same setting and have it on by default."""
    return [obj for obj in bpy.data.objects if obj.is_shadow_catcher and obj.users and obj.type != "LIGHT"]
