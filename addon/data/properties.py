"""Declare a stored property that changes how scans look."""

import inspect
from typing import Any

import bpy

FIXED: dict[str, Any] = {"options": set()}  # cannot be keyframed
OVERRIDABLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}}  # or a library override's value is not saved
EXTENSIBLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION", "NO_PROPERTY_NAME"}}  # for lists


def setting(kind: Any, name: str, description: str, **options: Any) -> Any:
    """Declare a property of one of the kinds in `bpy.props`, whose changes reach the depsgraph and the screen."""
    return kind(name=name, description=description, **{"update": _tag_owner, **OVERRIDABLE, **options})


def names_of(group: bpy.types.PropertyGroup) -> list[str]:
    """Return the names of a group's settings, those that it inherits included."""
    return [name for kind in type(group).__mro__ for name in inspect.get_annotations(kind)]


def values_of(value: Any) -> object:
    """Return all that a group of settings holds, in a form that can be compared."""
    if isinstance(value, bpy.types.PropertyGroup):
        return tuple(values_of(getattr(value, name)) for name in names_of(value))
    return value if isinstance(value, bpy.types.ID | str | int | float | None) else tuple(map(values_of, value))


def _tag_owner(settings: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    """Tag the property's data-block, which Blender does not do for a change from a script."""
    settings.id_data.update_tag()
