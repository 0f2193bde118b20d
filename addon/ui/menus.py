"""The entries in Blender's own menus."""

from collections.abc import Callable

import bpy
from splatlod.formats.registry import extensions, writers

from .. import hooks
from ..data import native_splats, scans
from ..data.edit_settings import HIDDEN
from ..operators.bake_texture import OBJECT_OT_gaussian_splat_bake_texture
from ..operators.convert_native import OBJECT_OT_gaussian_splat_from_points, OBJECT_OT_gaussian_splat_to_points
from ..operators.scan_base import active_scan
from . import sections, tools

MENU = (  # groups of operators
    ("delete", "hide", "recolour", "duplicate", "separate"),
    ("remove_floaters", "level", "turn_over", "measure"),
    ("weights", "add_reveal", "snap_surface", "proxy", "to_mesh"),
)


def _draw_import(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("import_scene.gaussian_splat", text=f"Gaussian Splat ({', '.join(extensions())})")
    menu.layout.operator("import_scene.gaussian_splat_cameras", text="Cameras of a Scan (COLMAP, .json)")


def _draw_export(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    suffixes = [ending for ending in writers() if ending.rfind(".") == 0]
    menu.layout.operator("export_scene.gaussian_splat", text=f"Gaussian Splat ({', '.join(suffixes)})")
    menu.layout.operator("export_scene.gaussian_splat_cameras", text="Cameras of a Scan (COLMAP, .json)")


def _draw_viewport_render(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    if scans.meshes():
        name = "render.gaussian_splat_viewport"
        menu.layout.separator()
        menu.layout.operator(name, text="Viewport Render Image with Scans", icon="RENDER_STILL")
        entry = menu.layout.operator(name, text="Viewport Render Animation with Scans", icon="RENDER_ANIMATION")
        entry.animation = True


def _draw_convert(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    for operator in (OBJECT_OT_gaussian_splat_to_points, OBJECT_OT_gaussian_splat_from_points):
        if operator.poll(context):
            menu.layout.operator(operator.bl_idname)


def _draw_to_mesh(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    if active_scan(context):
        menu.layout.operator_context = "INVOKE_DEFAULT"
        menu.layout.operator("object.gaussian_splat_to_mesh", icon="OUTLINER_OB_MESH")


def _draw_bake(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    if OBJECT_OT_gaussian_splat_bake_texture.poll(context):
        menu.layout.separator()
        menu.layout.operator_context = "INVOKE_DEFAULT"
        menu.layout.operator(OBJECT_OT_gaussian_splat_bake_texture.bl_idname)


class SPLATLOD_MT_select(bpy.types.Menu):
    """Select some of a scan's splats"""

    bl_label = "Select Splats"

    def draw(self, context: bpy.types.Context) -> None:
        for tool in tools.SELECTING:
            tools.draw_button(self.layout, tool)
        self.layout.separator()
        self.layout.operator_enum("object.gaussian_splat_select_all", "action")
        self.layout.operator("object.gaussian_splat_select_more")


class SPLATLOD_MT_scan(bpy.types.Menu):
    """Select, clean, crop and rig the active scan"""

    bl_label = "Gaussian Splat"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_REGION_WIN"
        layout.menu("SPLATLOD_MT_select")
        for names in MENU:
            for name in names:
                layout.operator(f"object.gaussian_splat_{name}")
            layout.separator()
        sections.draw_add_crop(layout, "Add Crop {}")
        layout.operator("object.gaussian_splat_restore_all", text="Reveal Hidden Splats").kind = HIDDEN
        layout.operator("object.gaussian_splat_restore_all", text="Restore Erased Splats")


def _draw_add(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator("import_scene.gaussian_splat", text="Gaussian Splat...", icon="OUTLINER_OB_POINTCLOUD")


def _draw_help(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator("wm.gaussian_splat_self_test")


def _draw_submenu(name: str) -> Callable[[bpy.types.Menu, bpy.types.Context], None]:
    """Return a function that adds one of our menus to another, while a scan is active."""

    def draw(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
        if active_scan(context):
            menu.layout.separator()
            menu.layout.menu(name)

    return draw


def register(undo: hooks.UndoStack) -> None:
    hooks.add_to_layout(undo, bpy.types.TOPBAR_MT_file_import, _draw_import)
    hooks.add_to_layout(undo, bpy.types.TOPBAR_MT_file_export, _draw_export)
    hooks.add_to_layout(undo, bpy.types.TOPBAR_MT_help, _draw_help)
    hooks.add_to_layout(undo, bpy.types.VIEW3D_MT_view, _draw_viewport_render)
    hooks.add_to_layout(undo, bpy.types.VIEW3D_MT_add, _draw_add)
    hooks.add_to_layout(undo, bpy.types.VIEW3D_MT_select_object, _draw_submenu("SPLATLOD_MT_select"))
    for menu in bpy.types.VIEW3D_MT_object, bpy.types.VIEW3D_MT_object_context_menu:
        hooks.add_to_layout(undo, menu, _draw_submenu("SPLATLOD_MT_scan"))
        hooks.add_to_layout(undo, menu, _draw_bake)
    hooks.add_to_layout(undo, bpy.types.VIEW3D_MT_object_convert, _draw_to_mesh)
    if native_splats.exist():
        hooks.add_to_layout(undo, bpy.types.VIEW3D_MT_object, _draw_convert)
