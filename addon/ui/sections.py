"""What a scan's panels hold. The sidebar and Properties > Object Data both show them."""

from typing import Any

import bpy
from splatlod.edit.fingerprints import without_stale_erasures

from ..data import display_settings, edit_settings, modifiers, native_splats, scan_files, scans
from ..data.edit_settings import ERASED, HIDDEN, SEPARATED
from ..operators import crop, select
from ..sync import edits, sources
from . import tools
from .widgets import draw_settings, draw_values, draw_warning

GRADE = "exposure", "tint", "saturation", "opacity"


def draw_scan(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    """Show the scan's file, its count and size, and anything that is wrong with it."""
    file, row, count = scans.file_of(scan.data), layout.row(align=True), scans.settings_of(scan.data).count
    path = row.row(align=True)
    path.enabled, path.alert = not file.packed_file, scan_files.is_missing(file)
    path.prop(file, "filepath", text="", icon="PACKAGE" if file.packed_file else "NONE")
    row.operator("object.gaussian_splat_reload", text="", icon="FILE_REFRESH")
    if scan_files.is_missing(file):
        draw_warning(layout, "The file is missing")
        layout.operator("file.find_missing_files", icon="VIEWZOOM")
    unit, system = context.scene.unit_settings.scale_length, context.scene.unit_settings.system
    size = max(scan.dimensions) * unit
    values = {"Size": bpy.utils.units.to_string(system, "LENGTH", size, precision=3)}
    draw_values(layout, ({"Splats": f"{count:,}"} if count else {}) | values)
    layout.prop(display_settings.of(scan), "display")
    if ignored := modifiers.ignored(scan):
        draw_warning(layout, "Splats cannot follow:", *(modifier.name for modifier in ignored))


def draw_select(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    _draw_tools(layout, tools.SELECTING)
    column = layout.column(align=True)
    row = column.row(align=True)
    for action, label, _ in select.ACTIONS:
        row.operator("object.gaussian_splat_select_all", text=label).action = action
    column.operator("object.gaussian_splat_select_more")
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for name in ("delete", "hide", "duplicate", "separate", "recolour"):
        grid.operator(f"object.gaussian_splat_{name}", text=name.title())
    _draw_restore(layout, scan, HIDDEN, "Reveal Hidden")
    for index, recolour in enumerate(edit_settings.of(scan.data).recolours):
        if recolour.region:
            box = layout.box().column()
            row = box.row()
            row.label(text=f"Recolour {index + 1}")
            row.operator("object.gaussian_splat_remove_recolour", text="", icon="X", emboss=False).index = index
            draw_settings(box, recolour, *GRADE)


def draw_clean(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    settings = edit_settings.of(scan.data)
    layout.operator("object.gaussian_splat_remove_floaters")
    layout.label(text="Erase with:")
    _draw_tools(layout, tools.ERASING)
    source = sources.source_at(scan.data, settings, context.scene.frame_current)
    if without_stale_erasures(edits.cleaning(settings, source), source.path)[1]:
        draw_warning(layout, "The file has changed", "since it was erased")
        layout.operator("object.gaussian_splat_keep_erasures")
    _draw_restore(layout, scan, ERASED, "Restore All")
    limits = layout.column()
    limits.use_property_split = False
    draw_settings(limits, settings, "least_opacity", "use_largest_size")
    size = limits.row()
    size.active = settings.use_largest_size
    size.prop(settings, "largest_size")


def draw_level(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    for name in ("level", "turn_over", "measure"):
        layout.operator(f"object.gaussian_splat_{name}")


def draw_add_crop(layout: Any, text: str) -> None:
    for shape, label, _, icon, _ in crop.SHAPES:
        layout.operator("object.gaussian_splat_add_crop", text=text.format(label), icon=icon).shape = shape


def draw_crop(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    layout.use_property_split = False
    draw_add_crop(layout.column(align=True), "Add {}")
    for index, entry in enumerate(edit_settings.of(scan.data).crops):
        if not entry.removed:
            column = layout.box().column()
            row = column.row(align=True)
            row.alert = not edits.exists(entry.object)
            row.prop(entry, "object", text="")
            row = column.row()
            row.prop(entry, "enabled", text="")
            row.prop(entry, "mode", text="")
            row.operator("object.gaussian_splat_remove_crop", text="", icon="X", emboss=False).index = index


def draw_grade(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    draw_settings(layout, edit_settings.of(scan.data), *GRADE, "relight")


def draw_animate(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    settings = edit_settings.of(scan.data)
    for name in ("weights", "add_reveal", "find_sequence"):
        layout.operator(f"object.gaussian_splat_{name}")
    if settings.last_number:
        layout.prop(settings, "use_sequence", text="Play")
        column = layout.column()
        column.active = settings.use_sequence
        draw_settings(column, settings, "first_number", "last_number", "number_step", "start_frame", "offset", "loop")


def draw_make(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    layout.operator("object.gaussian_splat_to_mesh", text="Mesh...")
    layout.operator("object.gaussian_splat_snap_surface", text="Surface to Snap To")
    layout.operator("object.gaussian_splat_proxy", text="Proxy Mesh")
    catcher = layout.row()
    catcher.enabled = context.engine == "CYCLES"
    catcher.operator("object.gaussian_splat_proxy", text="Shadow Catcher").catches_shadows = True
    if native_splats.exist():
        layout.operator("object.gaussian_splat_to_points", text="Point Cloud...")
    layout.operator("export_scene.gaussian_splat", text="Export...")


def draw_advanced(layout: Any, scan: Any, context: bpy.types.Context) -> None:
    layout.use_property_split = False
    degrees, levels = layout.column(align=True), layout.column(align=True)
    degrees.prop(scans.settings_of(scan.data), "degree", text="Degree Loaded")
    degrees.prop(edit_settings.of(scan.data), "degree")
    draw_settings(levels, display_settings.of(scan), "finest_level", "coarsest_level")
    _draw_restore(layout, scan, SEPARATED, "Restore Separated")


def _draw_tools(layout: Any, shown: list[tools.Tool]) -> None:
    grid = layout.grid_flow(row_major=True, columns=2 if len(shown) > 3 else 3, even_columns=True, align=True)
    for tool in shown:
        tools.draw_button(grid, tool, shows_use=True)


def _draw_restore(layout: Any, scan: Any, kind: str, text: str) -> None:
    if edit_settings.has_erasures(scan.data, kind):
        layout.operator("object.gaussian_splat_restore_all", text=text).kind = kind
