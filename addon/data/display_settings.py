"""How the viewport draws scans: `scene.splat_lod` and `object.splat_lod`.

Saved files hold these names, so none may change.
"""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty
from splatlod.look import COARSEST

from .. import hooks
from .properties import FIXED, OVERRIDABLE, setting

LEVEL = {"min": 0, "max": COARSEST}
DISPLAYS = [
    ("TEXTURED", "Splats", "Draw the scan as it renders"),
    ("WIRE", "Points", "Draw a sample of the splats as coloured points"),
    ("BOUNDS", "Bounds", "Draw only the box round the scan, and do not load it"),
]


class SPLATLOD_PG_scene(bpy.types.PropertyGroup):
    """The viewport's budget, for all scans together."""

    use_budget: setting(
        BoolProperty, "Use Budget", "Limit how many splats a viewport draws, for all scans together", **FIXED
    )
    budget: setting(
        IntProperty,
        "Budget",
        "The most splats that a viewport draws, counting those that are behind others",
        default=2_000_000,
        min=1,
        soft_min=10_000,
        **FIXED,
    )
    by_distance: setting(
        FloatProperty,
        "By Distance",
        "At 0, detail goes where it improves the picture most. At 1, it goes by distance alone",
        subtype="FACTOR",
        min=0,
        max=1,
        **FIXED,
    )
    show_levels: setting(
        BoolProperty, "Show Levels", "In the viewport, colour the splats by their level of detail", **FIXED
    )


def _display(settings: bpy.types.PropertyGroup) -> int:
    return {"WIRE": 1, "BOUNDS": 2}.get(settings.id_data.display_type, 0)  # type: ignore[attr-defined]


def _set_display(settings: bpy.types.PropertyGroup, number: int) -> None:
    settings.id_data.display_type = DISPLAYS[number][0]  # type: ignore[attr-defined]


class SPLATLOD_PG_object(bpy.types.PropertyGroup):
    """How one scan object is displayed."""

    # Not stored: it is Blender's own setting, under names that suit a scan.
    display: EnumProperty(
        name="Display As",
        description="Choose how the viewport shows the scan",
        items=DISPLAYS,
        get=_display,
        set=_set_display,
        **FIXED,
    )
    finest_level: setting(
        IntProperty,
        "Finest Level",
        "Never draw this object in more detail than this. Level 0 is the scan's own splats",
        **LEVEL,
    )
    coarsest_level: setting(
        IntProperty,
        "Coarsest Level",
        "Never draw this object in less detail than this, whatever its distance and the budget",
        default=COARSEST,
        **LEVEL,
    )


def of(owner: bpy.types.Scene | bpy.types.Object) -> Any:
    return owner.splat_lod  # type: ignore[union-attr]


def levels(obj: bpy.types.Object) -> tuple[int, int]:
    """Return the finest and the coarsest level of detail that an object may be drawn at."""
    finest = of(obj).finest_level
    return finest, max(finest, of(obj).coarsest_level)


def register(undo: hooks.UndoStack) -> None:
    hooks.add_property(undo, bpy.types.Scene, "splat_lod", PointerProperty(type=SPLATLOD_PG_scene))
    hooks.add_property(undo, bpy.types.Object, "splat_lod", PointerProperty(type=SPLATLOD_PG_object, **OVERRIDABLE))
