"""The settings of a view layer that decide the nodes of its merge."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self

import bpy
from splatlod.offline.deep_image import Plane

from ..data import edit_settings, passes, render_settings
from ..sync import cameras, materials
from .colour_management import View
from .scene_contents import SceneContents
from .scene_objects import takes_nodes

BLUR_REACH = (0.01, 0.03, 0.1)  # of the frame's longer side


class Order(Enum):
    """How scans are put in order with the CG."""

    NO_CG = auto()
    SHEETS = auto()
    DEPTH = auto()


@dataclass(frozen=True)
class MergeSettings:
    """A view layer's settings as they were before the render overrode any."""

    engine: str
    order: Order
    view: View
    transparent: bool  # the film
    exposure: float  # of Cycles' film
    catches_shadows: bool
    keeps_shadow_apart: bool  # the Shadow Catcher pass is on, which takes the shadows out of the picture's alpha
    shades_scans: bool  # the CG does, and so shadow catchers do not
    is_lit: bool  # CG, lamps or Relight may change the scans
    blur: tuple[int, ...]  # blur spreads a mesh beyond its depth, which is then looked for within these pixels
    surface_passes: list[str]
    scan_passes: dict[str, tuple[Plane, ...]]
    has_cryptomatte: bool
    has_see_through: bool  # CG that may tint what is behind it, or add to that and hide none
    keeps_film: bool  # it stays opaque, as EEVEE has no pass of the world as that CG tints it
    denoises: bool  # Cycles does, and see-through CG makes its alpha noisy
    traces_screen: bool  # EEVEE's Raytracing is on

    @classmethod
    def of(cls, layer: Any, contents: SceneContents, size: tuple[int, int], view: View) -> Self:
        scene = layer.id_data
        in_cycles, is_workbench = cameras.in_cycles(scene), scene.render.engine == cameras.WORKBENCH
        catches, shades = in_cycles and bool(contents.shadow_catchers), render_settings.of(scene).use_shadows
        has_cryptomatte = not is_workbench and passes.has_cryptomatte(layer)
        has_fog = any(map(materials.has_volume, (scene.world, *(other.world_override for other in scene.view_layers))))
        order = Order.SHEETS if contents.has_cg or has_fog or has_cryptomatte else Order.NO_CG
        spoils_sheets = _spoils_sheets(layer) or (catches and not shades)  # they would hide a catcher
        has_see_through = has_fog or any(materials.may_tint(material, in_cycles) for material in contents.materials)
        may_stay_opaque = not (in_cycles or is_workbench or scene.render.film_transparent)
        denoises = in_cycles and scene.cycles.use_denoising and layer.cycles.use_denoising
        blurred = scene.render.use_motion_blur or any(map(_may_defocus, contents.objects))
        return cls(
            engine=scene.render.engine,
            order=Order.DEPTH if is_workbench or (spoils_sheets and order is Order.SHEETS) else order,
            view=view,
            transparent=scene.render.film_transparent,
            exposure=max(scene.cycles.film_exposure, 1e-6) if in_cycles else 1.0,
            catches_shadows=catches,
            keeps_shadow_apart=in_cycles and layer.cycles.use_pass_shadow_catcher,
            shades_scans=shades,
            is_lit=not is_workbench and _may_share_light(scene, contents),
            blur=tuple(max(round(part * max(size)), 4) for part in BLUR_REACH) if blurred else (),
            surface_passes=passes.surface_passes(layer),
            scan_passes=passes.scan_passes(layer),
            has_cryptomatte=has_cryptomatte,
            has_see_through=has_see_through,
            keeps_film=may_stay_opaque and has_see_through and not any(map(_spoils_sheets, scene.view_layers)),
            denoises=denoises and (has_see_through or any(map(materials.is_see_through, contents.materials))),
            traces_screen=scene.eevee.use_raytracing,
        )

    @property
    def workbench(self) -> bool:
        return self.engine == cameras.WORKBENCH

    @property
    def in_cycles(self) -> bool:
        return self.engine == "CYCLES"

    @property
    def needs_sheets_everywhere(self) -> bool:
        """Whether they do for Cryptomatte, or as no pass tells where a blur has spread their glow."""
        return self.has_cryptomatte or (self.sheets_glow and bool(self.blur))

    @property
    def sheets_glow(self) -> bool:
        """Whether the sheets give off the scans' light, for EEVEE to tint or to reflect."""
        return self.order is Order.SHEETS and not self.in_cycles and (self.has_see_through or self.traces_screen)


def _spoils_sheets(layer: bpy.types.ViewLayer) -> bool:
    """Say whether a view layer would outline sheets or give them another material, or has a world that is locked."""
    if layer.world_override and not (takes_nodes(layer.world_override) or cameras.in_cycles(layer.id_data)):
        return True
    return bool(layer.material_override or (layer.use_freestyle and layer.id_data.render.use_freestyle))  # type: ignore[attr-defined]


def _may_share_light(scene: bpy.types.Scene, contents: SceneContents) -> bool:
    """Say whether anything could share light with a scan, in any frame of a scene."""
    may_relight = any(edit_settings.of(mesh).relight or mesh.animation_data for mesh in contents.scans)
    may_add = any(obj.type == "LIGHT" and (not obj.is_shadow_catcher or obj.animation_data) for obj in contents.objects)
    settings = render_settings.of(scene)
    meets_cg = (settings.use_reflections or settings.use_light or settings.use_shadows) and contents.has_cg
    return bool(may_relight or may_add or meets_cg)


def _may_defocus(camera: bpy.types.Object) -> bool:
    """Say whether an object is a camera with depth of field, or with animation that could switch it on."""
    return isinstance(camera.data, bpy.types.Camera) and bool(camera.data.dof.use_dof or camera.data.animation_data)
