"""File > Import > Gaussian Splat, and drag and drop."""

from concurrent.futures import Future
from pathlib import Path
from typing import Any, get_args

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ImportHelper, poll_file_object_drop
from splatlod import SplatFileError
from splatlod.formats.common.errors import short_name
from splatlod.formats.registry import extensions
from splatlod.splats import Axis, Floats
from splatlod.worker import Open, WorkerError

from .. import session
from ..data import imported_objects, scan_files, scans
from .base import ADJUSTABLE, UNSAVED, Result, WorkerOperator, absolute, add_selected
from .show_scans import show_scans

FROM_FILE, GUESS = "FILE", "GUESS"
UP_AXES = [
    (GUESS, "Guess", "The axis is the one that the file states, or else is guessed from the scan's shape"),
    (FROM_FILE, "From File", "The axis is the one that the file states, or else the usual one for its format"),
    *((axis, axis, f"The file's {axis} becomes Blender's +Z") for axis in get_args(Axis)),
]


class IMPORT_SCENE_OT_gaussian_splat(WorkerOperator, ImportHelper):
    """Import a Gaussian-splat scan. The file stays where it is, and is never written to"""

    bl_idname = "import_scene.gaussian_splat"
    bl_label = "Import Gaussian Splat"
    bl_options = ADJUSTABLE

    filepath: StringProperty(subtype="FILE_PATH", options=UNSAVED)
    directory: StringProperty(subtype="DIR_PATH", options=UNSAVED)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=UNSAVED)
    filter_glob: StringProperty(default=";".join(f"*{e}" for e in extensions()), options=UNSAVED)
    # Not remembered, since a dropped file shows no dialog.
    up: EnumProperty(
        name="Up Axis",
        description="This axis of the file points up",
        items=UP_AXES,
        default=FROM_FILE,
        options={"SKIP_SAVE"},
    )
    scale: FloatProperty(
        name="Scale",
        description="The scan's size is multiplied by this. Use 0.01 for a scan in centimetres",
        default=1,
        min=1e-6,
        max=1e6,
        options={"SKIP_SAVE"},
    )
    degree: IntProperty(**scans.DEGREE, options={"SKIP_SAVE"})
    show: BoolProperty(
        name="Show the Scan",
        description="The viewports move to show the scan, and the startup cube is hidden if it is in the way",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        for name, value in ("up", GUESS), ("show", True):  # the properties' own defaults are for scripts
            if not self.properties.is_property_set(name):
                setattr(self, name, value)
        dropped = bool(self._paths())
        return self.execute(context) if dropped else ImportHelper.invoke(self, context, event)

    def execute(self, context: bpy.types.Context) -> Result:
        if not self._paths():
            return self.refuse("Choose a file to import.")
        session.resume()
        self._opening = list(dict.fromkeys(self._paths()))
        return self.start(context, *(Open(path, self.degree) for path in self._opening))

    def conclude(self, context: bpy.types.Context, *futures: Future[Any]) -> Result:
        """Add the objects of each file that could be read, and report the others."""
        added, count, problems = [], 0, []
        notes: list[str] = []
        remarks: list[str] = []
        shapes: dict[bpy.types.Object, Floats] = {}
        for path, future in zip(self._opening, futures, strict=True):
            try:
                scan_files.check_path(path)
                opened = session.worker().wait(future)
            except (SplatFileError, WorkerError) as error:
                problems.append(str(error))
                continue
            up = opened.guessed_up() if self.up == GUESS else opened.up if self.up == FROM_FILE else self.up
            if self.up == GUESS and up != opened.up:
                remarks.append(f"{short_name(path)} was turned, as it seems to have {up} up")
            objects, placing = imported_objects.new_objects(path, opened, up, self.scale, self.degree, context.scene)
            added += objects
            shapes |= {obj: opened.shapes[scans.source_of(obj.data).mesh] for obj in objects if obj.data}
            count += opened.count
            notes += opened.notes + placing
        if added:
            add_selected(context, added)
            if self.show:
                remarks += show_scans(context, shapes)
            self.tell(". ".join([f"Imported {count:,} splats", *remarks]), notes)
        for problem in problems:
            self.report({"ERROR"}, problem)
        return {"FINISHED" if added else "CANCELLED"}

    def _paths(self) -> list[Path]:
        """Return the files that were chosen or dropped."""
        names = [Path(self.directory, file.name) for file in self.files if file.name] or [self.filepath]
        return [absolute(name) for name in names if name]


class SPLATLOD_FH_scan(bpy.types.FileHandler):
    """Lets a scan's file be dropped on a viewport."""

    bl_label = "Gaussian Splat"
    bl_import_operator = IMPORT_SCENE_OT_gaussian_splat.bl_idname
    bl_file_extensions = ";".join(extensions())

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(poll_file_object_drop(context))
