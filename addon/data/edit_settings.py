"""`mesh.splat_edit`: a scan's edits. Saved files hold these names and the numbers of these choices, so none may change.

They are on the mesh, because Geometry Nodes instances keep a mesh's properties and lose an object's.
"""

from typing import Any

import bpy
from bpy import props
from splatlod.worker import ALL_DEGREES

from .. import hooks
from .properties import EXTENSIBLE, FIXED, OVERRIDABLE, setting

PROXY = "splat_lod_proxy"  # marks an object that stands in for a scan, and so must not hide it in the viewport
MODES = [
    ("KEEP", "Keep", "Keep what is inside this or any other crop that keeps", 0),
    ("REMOVE", "Remove", "Remove what is inside", 1),
]
ERASED, HIDDEN, SEPARATED = "ERASED", "HIDDEN", "SEPARATED"
KINDS = [
    (ERASED, "Erased", "The splats that were erased or deleted, and the floaters", 0),
    (HIDDEN, "Hidden", "The splats that were hidden", 1),
    (SEPARATED, "Separated", "The splats that another object shows", 2),
]


def _is_empty(crop: bpy.types.PropertyGroup, candidate: bpy.types.Object) -> bool:
    return candidate.type == "EMPTY"


def _follow_crops(crop: Any, context: bpy.types.Context) -> None:
    """Give the mesh a driver that depends on each of its crops' empties.

    Blender moves a hidden object only if something that shows depends on it, and a pointer is no dependence.
    """
    mesh = crop.id_data
    mesh.driver_remove("splat_edit.follows")
    if empties := [other.object for other in of(mesh).crops if other.object]:
        driver = mesh.driver_add("splat_edit.follows").driver
        driver.type = "SUM"  # needs no leave to run scripts
        for empty in empties:
            variable = driver.variables.new()
            variable.type, variable.targets[0].id = "TRANSFORMS", empty
    mesh.update_tag()


class SPLATLOD_PG_crop(bpy.types.PropertyGroup):
    """A box or a sphere that keeps or removes splats, placed by an empty."""

    object: setting(
        props.PointerProperty,
        "Object",
        "This empty crops as a sphere if it is displayed as one, and otherwise as a box",
        type=bpy.types.Object,
        poll=_is_empty,
        update=_follow_crops,
    )
    mode: setting(props.EnumProperty, "Mode", "Choose what becomes of the splats inside", items=MODES)
    enabled: setting(props.BoolProperty, "Enabled", "Use this crop", default=True)
    # It stays in the list, since keyframes know the others by their places.
    removed: props.BoolProperty(options={"HIDDEN"}, **OVERRIDABLE)


class SPLATLOD_PG_erasure(bpy.types.PropertyGroup):
    """A stored `splatlod.look.Erasure`."""

    region: props.StringProperty(**OVERRIDABLE)  # empty if it is taken back in an override, which can remove none
    restores: props.BoolProperty(**OVERRIDABLE)
    fingerprint: props.StringProperty(**OVERRIDABLE)
    number: props.IntProperty(**OVERRIDABLE)  # in the name of the file that it was made on
    # The other kinds hold for every file, and no stroke restores what they take.
    kind: props.EnumProperty(items=KINDS, **OVERRIDABLE)


class _Grade:
    """The settings of a colour grade."""

    exposure: setting(
        props.FloatProperty,
        "Exposure",
        "Brighten or darken the splats. Each 1 doubles their light",
        min=-32,
        max=32,
        soft_min=-5,
        soft_max=5,
    )
    tint: setting(
        props.FloatVectorProperty,
        "Tint",
        "Multiply the splats' light by this colour",
        subtype="COLOR",
        default=(1, 1, 1),
        min=0,
        soft_max=1,
    )
    saturation: setting(
        props.FloatProperty,
        "Saturation",
        "Make the colours stronger or weaker. At 0 they are grey",
        subtype="FACTOR",
        default=1,
        min=0,
        soft_max=2,
    )
    opacity: setting(
        props.FloatProperty, "Opacity", "Fade the splats. At 0 they vanish", subtype="FACTOR", default=1, min=0, max=1
    )


class SPLATLOD_PG_recolour(_Grade, bpy.types.PropertyGroup):
    """A grade of some of a scan's splats, before its own."""

    region: props.StringProperty(**OVERRIDABLE)  # empty once it is removed, since keyframes know others by their places


class SPLATLOD_PG_edits(_Grade, bpy.types.PropertyGroup):
    """A scan's crops, cleaning, selection, grades and sequence."""

    crops: props.CollectionProperty(type=SPLATLOD_PG_crop, **EXTENSIBLE)
    follows: props.FloatProperty(name="Follows Crops")  # only there to be driven
    erasures: props.CollectionProperty(type=SPLATLOD_PG_erasure, **EXTENSIBLE)
    recolours: props.CollectionProperty(type=SPLATLOD_PG_recolour, **EXTENSIBLE)
    selection: setting(props.StringProperty, "Selection", "The region of the selected splats", **FIXED)
    least_opacity: setting(
        props.FloatProperty,
        "Least Opacity",
        "Leave out the splats that are fainter than this, which clears haze",
        subtype="FACTOR",
        min=0,
        max=1,
    )
    use_largest_size: setting(props.BoolProperty, "Limit Size", "Leave out the splats that are larger than a size")
    largest_size: setting(
        props.FloatProperty,
        "Largest Size",
        "Leave out the splats whose radius is more than this, in the file's own units",
        default=0.25,
        min=0,
        step=0.1,
        precision=3,
    )
    degree: setting(
        props.IntProperty,
        "Degree Shown",
        "Show the harmonics, which change colour with the view, up to this degree. At 0 the scan is matte",
        default=ALL_DEGREES,
        min=0,
        max=ALL_DEGREES,
    )
    relight: setting(
        props.FloatProperty,
        "Relight",
        "At 0 the scan keeps the light that it was captured in. At 1 the scene's lamps and world light it instead",
        subtype="FACTOR",
        min=0,
        max=1,
    )
    use_sequence: setting(props.BoolProperty, "Sequence", "Play numbered files, one a frame", **FIXED)
    first_number: setting(
        props.IntProperty, "First File", "The sequence begins at the file with this number", min=0, **FIXED
    )
    last_number: setting(
        props.IntProperty, "Last File", "The sequence ends at the file with this number", min=0, **FIXED
    )
    number_step: setting(
        props.IntProperty, "Step", "The files' numbers go up in steps of this size", default=1, min=1, **FIXED
    )
    start_frame: setting(props.IntProperty, "Start Frame", "This frame shows the first file", default=1, **FIXED)
    offset: setting(props.IntProperty, "Offset", "Show the file that comes this many later")
    loop: setting(props.BoolProperty, "Loop", "Start again after the last file, instead of stopping", **FIXED)


def of(mesh: bpy.types.Mesh) -> Any:
    return mesh.splat_edit  # type: ignore[attr-defined]


def add_erasure(mesh: bpy.types.Mesh, region: str, **values: object) -> None:
    """Store an erasure of a region, with any other values."""
    new = of(mesh).erasures.add()
    for name, value in {"region": region, **values}.items():
        setattr(new, name, value)
    mesh.update_tag()


def has_erasures(mesh: bpy.types.Mesh, kind: str) -> bool:
    return any(erasure.region and erasure.kind == kind for erasure in of(mesh).erasures)


def sequence_numbers(settings: Any) -> range:
    """Return the numbers of the files of a scan's sequence, whether it plays or not. Without one there are none."""
    numbers = range(settings.first_number, settings.last_number + 1, settings.number_step)
    return numbers if settings.use_sequence or len(numbers) > 1 else range(0)


def register(undo: hooks.UndoStack) -> None:
    hooks.add_property(undo, bpy.types.Mesh, "splat_edit", props.PointerProperty(type=SPLATLOD_PG_edits, **OVERRIDABLE))
