"""`scene.splat_lod_site` and `mesh.splat_lod.site`: the survey coordinates that the scene's zero stands for.

The scene's places the next import. A scan keeps the one that it was placed in, which export puts back, so that it holds
in whichever scene the scan is appended to. Saved files hold these names, so none may change.
"""

from typing import Any, get_args

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, PointerProperty, StringProperty
from splatlod.coordinates import ZERO, Point, as_text, point
from splatlod.site import Site
from splatlod.splats import Axis

from .. import hooks


class SPLATLOD_PG_site(bpy.types.PropertyGroup):
    """A stored `splatlod.site.Site`."""

    offset: StringProperty()  # empty for no site. It is text, as Blender's numbers have only 32 bits
    crs: StringProperty()
    up: EnumProperty(items=[(axis, axis, "") for axis in get_args(Axis)])
    in_header: BoolProperty()
    scale: FloatProperty(default=1)


def of(scene: bpy.types.Scene) -> Any:
    return scene.splat_lod_site  # type: ignore[attr-defined]


def read(stored: Any) -> Site | None:
    site = Site(read_point(stored.offset), stored.crs, stored.up, stored.in_header, stored.scale)
    return site if stored.offset else None


def write(stored: Any, site: Site) -> None:
    stored.offset, stored.crs, stored.up, stored.in_header = as_text(site.offset), site.crs, site.up, site.in_header
    stored.scale = site.scale


def read_point(text: str) -> Point:
    return point(text.split()) if text else ZERO


def register(undo: hooks.UndoStack) -> None:
    hooks.add_property(undo, bpy.types.Scene, "splat_lod_site", PointerProperty(type=SPLATLOD_PG_site))
