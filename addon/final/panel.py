"""Properties > Render > Gaussian Splats > Final Render."""

from contextlib import ExitStack

import bpy

from .. import hooks
from . import settings
from .lighting import SCENE_OT_gaussian_splat_light
from .passes import SCENE_OT_gaussian_splat_add_passes

OPERATORS = SCENE_OT_gaussian_splat_light, SCENE_OT_gaussian_splat_add_passes


class SPLATLOD_PT_render(bpy.types.Panel):
    bl_label = "Final Render"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "render"
    bl_parent_id = "SPLATLOD_PT_scene"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in settings.SPLATLOD_PG_render.__annotations__:
            self.layout.prop(settings.of(context.scene), name)
        for operator in OPERATORS:
            self.layout.operator(operator.bl_idname)


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, *OPERATORS, SPLATLOD_PT_render)
