"""What the panels have in common."""

import bpy


class PropertiesPanel(bpy.types.Panel):
    """A panel in the Properties editor."""

    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"


def draw_settings(layout: bpy.types.UILayout, settings: object, *names: str) -> None:
    for name in names:
        layout.prop(settings, name)


def draw_warning(layout: bpy.types.UILayout, *lines: str) -> None:
    """Show some lines in a box, after a warning sign."""
    column = layout.box().column(align=True)
    for number, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if number else "ERROR")


def draw_values(layout: bpy.types.UILayout, values: dict[str, str]) -> None:
    """Show values that cannot be changed, each after its name."""
    column = layout.column(align=True)
    for name, value in values.items():
        row = column.split(factor=0.4)
        row.alignment = "RIGHT"
        row.label(text=name)
        row.row().label(text=value)
