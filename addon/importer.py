"""File > Import > Gaussian Splat, and drag and drop."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy_extras.io_utils import poll_file_object_drop
from splatlod.formats import EXTENSIONS
from splatlod.worker import Open, WorkerError

from . import hooks, scans, session

Result = set[Any]
UNSAVED: set[Any] = {"HIDDEN", "SKIP_SAVE"}


class IMPORT_SCENE_OT_gaussian_splat(bpy.types.Operator):
    """Import a Gaussian-splat scan. The file stays where it is, and is never written to"""

    bl_idname = "import_scene.gaussian_splat"
    bl_label = "Import Gaussian Splat"
    bl_options = {"UNDO"}  # noqa: RUF012

    filepath: StringProperty(subtype="FILE_PATH", options=UNSAVED)  # type: ignore[valid-type]
    directory: StringProperty(subtype="DIR_PATH", options=UNSAVED)  # type: ignore[valid-type]
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=UNSAVED)  # type: ignore[valid-type]
    filter_glob: StringProperty(default=";".join(f"*{e}" for e in EXTENSIONS), options=UNSAVED)  # type: ignore[valid-type]

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if self._paths():  # dropped
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> Result:
        if not self._paths():
            self.report({"ERROR"}, "Choose a file to import.")
            return {"CANCELLED"}
        self._jobs = {path: session.worker().submit(Open(path, scans.SAMPLES)) for path in self._paths()}
        if bpy.app.background or not self.options.is_invoke:  # a script expects the object when the call returns
            return self._finish(context)
        for job in self._jobs.values():
            session.watch(job)
        self._timer = context.window_manager.event_timer_add(0.05, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "TIMER":
            if all(job.done() for job in self._jobs.values()):
                self.cancel(context)
                return self._finish(context)
            context.workspace.status_text_set(f"{session.progress() or 'Importing'}. Esc cancels the import")
        return {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        for job in self._jobs.values():
            job.cancel()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)

    def _paths(self) -> list[Path]:
        names = [Path(self.directory, file.name) for file in self.files if file.name] or [self.filepath]
        return [Path(bpy.path.abspath(str(name))).absolute() for name in names if name]

    def _finish(self, context: bpy.types.Context) -> Result:
        added = []
        for path, job in self._jobs.items():
            try:
                opened = session.worker().wait(job)
            except WorkerError as error:
                self.report({"ERROR"}, str(error))
            else:
                added.append(scans.new_object(path, opened))
                self.report({"INFO"}, f"Imported {opened.count:,} splats from {path.name}")
        if not added:
            return {"CANCELLED"}
        _add_selected(context, added)
        return {"FINISHED"}


class SPLATLOD_FH_scan(bpy.types.FileHandler):
    bl_label = "Gaussian Splat"
    bl_import_operator = IMPORT_SCENE_OT_gaussian_splat.bl_idname
    bl_file_extensions = ";".join(EXTENSIONS)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(poll_file_object_drop(context))


def _add_selected(context: bpy.types.Context, objects: list[bpy.types.Object]) -> None:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in list(context.view_layer.objects.selected):
        other.select_set(False)
    collection = context.collection
    if collection.library or collection.override_library:
        collection = context.scene.collection
    for scan in objects:
        collection.objects.link(scan)
        scan.select_set(True)
    context.view_layer.objects.active = objects[-1]


def _menu_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator(IMPORT_SCENE_OT_gaussian_splat.bl_idname, text=f"Gaussian Splat ({', '.join(EXTENSIONS)})")


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, IMPORT_SCENE_OT_gaussian_splat, SPLATLOD_FH_scan)
    bpy.types.TOPBAR_MT_file_import.append(_menu_entry)
    undo.callback(bpy.types.TOPBAR_MT_file_import.remove, _menu_entry)
