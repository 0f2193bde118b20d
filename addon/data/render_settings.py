"""How scans are rendered: `scene.splat_lod_render`. Saved files hold these names, so none may change."""

from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty, PointerProperty
from splatlod.options import BLUR_SAMPLES

from .. import hooks
from .properties import FIXED, setting


class SPLATLOD_PG_render(bpy.types.PropertyGroup):
    use_view_transform: setting(
        BoolProperty,
        "Use View Transform",
        "Treat scans as sRGB textures, which the view transform changes. Otherwise they look as captured",
        **FIXED,
    )
    blur_samples: IntProperty(
        name="Blur Samples",
        description="The most samples that scans get for depth of field and motion blur. A slight blur takes fewer",
        default=BLUR_SAMPLES,
        min=1,
        soft_max=512,
    )
    use_reflections: setting(
        BoolProperty,
        "Reflections",
        "Show the scans in mirrors, in polished surfaces and through glass",
        default=True,
        **FIXED,
    )
    use_light: setting(
        BoolProperty,
        "Light the Scene",
        "Let the scans light other objects, and cast shadows on them",
        default=True,
        **FIXED,
    )
    use_shadows: setting(
        BoolProperty,
        "Receive Shadows",
        "Let other objects cast shadows on the scans, and light them if they glow, with no shadow catcher",
        default=True,
        **FIXED,
    )
    panorama_width: setting(
        IntProperty,
        "Panorama Width",
        "EEVEE takes the scans' light and reflections from a panorama that is this many pixels wide",
        subtype="PIXEL",
        default=1024,
        min=16,
        max=16384,
        **FIXED,
    )
    panorama_origin: setting(
        PointerProperty,
        "Panorama Origin",
        "EEVEE's panorama is seen from this object. By default, that is the largest polished, solid object",
        type=bpy.types.Object,
    )


def of(scene: bpy.types.Scene) -> Any:
    return scene.splat_lod_render  # type: ignore[attr-defined]


def register(undo: hooks.UndoStack) -> None:
    hooks.add_property(undo, bpy.types.Scene, "splat_lod_render", PointerProperty(type=SPLATLOD_PG_render))
