"""`scene.splat_lod_render`. Saved files hold these names, so none may change."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import BoolProperty, PointerProperty

from .. import hooks


class SPLATLOD_PG_render(bpy.types.PropertyGroup):
    use_view_transform: BoolProperty(  # type: ignore[valid-type]
        name="Use View Transform",
        description="Treat scans as sRGB textures, which the view transform changes. Otherwise they look as captured",
        options=set(),
    )


def of(scene: bpy.types.Scene) -> Any:
    return scene.splat_lod_render  # type: ignore[attr-defined]


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, SPLATLOD_PG_render)
    bpy.types.Scene.splat_lod_render = PointerProperty(type=SPLATLOD_PG_render)  # type: ignore[attr-defined]
    undo.callback(delattr, bpy.types.Scene, "splat_lod_render")
