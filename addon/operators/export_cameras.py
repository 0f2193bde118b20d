"""File > Export > Cameras of a Scan."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper
from splatlod import Camera
from splatlod.coordinates import translation
from splatlod.formats.cameras import write_cameras
from splatlod.formats.cameras.photographs import in_natural_order
from splatlod.offline.projections.lens_fitting import fit_fisheye
from splatlod.splats import Doubles, upright

from ..data import scan_files, scans
from ..data.imported_lenses import LOOSEST
from ..sync import cameras, sources
from .base import UNSAVED, BaseOperator, Result, absolute
from .camera_base import counted, scan_for_cameras, sentence, stored_to_object

FILE_NAMES = {"nerfstudio": "transforms.json", "3dgs": "cameras.json", "colmap": "images.txt"}
FORMATS = [
    ("nerfstudio", "Nerfstudio", "Write a transforms.json"),
    ("3dgs", "3D Gaussian Splatting", "Write a cameras.json, which cannot hold a fisheye"),
    ("colmap", "COLMAP", "Write cameras.txt, images.txt and an empty points3D.txt into the folder"),
]
MODES = [
    ("CAMERAS", "Cameras", "Write each visible camera as it is at this frame"),
    ("ANIMATION", "Animation", "Write the scene's camera at each frame, under the name that the frame is rendered to"),
]
SPACES = [
    ("FILE", "The Scan's File", "The cameras line up with the file that the scan was imported from"),
    ("-Y", "Exported PLY, SOG or SPLAT", "The cameras line up with a scan that you export from here, with -Y up"),
    ("+Y", "Exported SPZ or GLB", "The cameras line up with a scan that you export from here, with +Y up"),
    ("+Z", "The Scene", "The cameras are in Blender's own coordinates"),
]


class EXPORT_SCENE_OT_gaussian_splat_cameras(BaseOperator, ExportHelper):
    """Write cameras for Nerfstudio, 3D Gaussian Splatting or COLMAP, in the coordinates of a scan"""

    bl_idname = "export_scene.gaussian_splat_cameras"
    bl_label = "Export Cameras"
    filename_ext = ""  # `check` gives the chosen format's name

    filter_glob: StringProperty(default="*.json;*.txt", options=UNSAVED)
    format: EnumProperty(name="Format", description="Choose the program that is to read the cameras", items=FORMATS)
    mode: EnumProperty(name="Export", description="Choose which cameras are written", items=MODES)
    space: EnumProperty(name="Coordinates", description="Choose what the cameras are to line up with", items=SPACES)
    use_selection: BoolProperty(name="Selected Only", description="Export only the cameras that are selected")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.format: str = self.format  # now it counts as chosen
        self._listed = self.format
        self.filepath: str = self.filepath or str(Path(bpy.data.filepath).parent / FILE_NAMES[self.format])
        return ExportHelper.invoke(self, context, event)

    def check(self, context: bpy.types.Context) -> bool:
        """Give the file its usual name when the user chooses another format."""
        is_changed, self._listed = self.format != self._listed, self.format
        if is_changed:
            self.filepath = scan_files.with_name(self.filepath, FILE_NAMES[self.format])
        return bool(is_changed)

    def execute(self, context: bpy.types.Context) -> Result:
        if not self.filepath:
            return self.refuse("Give the file a name.")
        path, self._error = absolute(self.filepath), 0.0
        if obstacle := sources.obstacle_to_writing(path):
            return self.refuse(obstacle)
        try:
            self._scan = scan_for_cameras(context) if self.space == "FILE" else None
            named = dict(self._frames(context) if self.mode == "ANIMATION" else self._cameras(context))
            write_cameras(named, path, self.format if self.properties.is_property_set("format") else None)
        except (OSError, ValueError) as error:
            return self.refuse(f"No cameras were exported: {sentence(error)}")
        notes = []
        if self._error > LOOSEST:
            notes.append(f"The file cannot hold their fisheye lens exactly: it is up to {self._error:.1f} pixels off.")
        if self.space == "FILE" and not self._scan:
            notes.append("The scene has no scan, so they are in Blender's own coordinates.")
        self.tell(f"Exported {counted(len(named))}", notes)
        return {"FINISHED"}

    def _cameras(self, context: bpy.types.Context) -> Iterator[tuple[str, Camera]]:
        objects = context.selected_objects if self.use_selection else context.visible_objects
        if not (chosen := [obj for obj in objects if obj.type == "CAMERA"]):
            raise ValueError(f"no camera is {'selected' if self.use_selection else 'visible'}")
        depsgraph = context.evaluated_depsgraph_get()
        to_world = self._to_world(depsgraph)
        for obj in sorted(chosen, key=lambda obj: in_natural_order(obj.name_full)):
            yield obj.name_full, self._camera(obj, depsgraph, to_world)

    def _frames(self, context: bpy.types.Context) -> Iterator[tuple[str, Camera]]:
        """Yield the scene's camera at each frame. Markers may switch it, and the scan may move."""
        scene, render = context.scene, context.scene.render
        if not scene.camera:
            raise ValueError("the scene has no camera")
        before = scene.frame_current, scene.frame_subframe
        try:
            for frame in range(scene.frame_start, scene.frame_end + 1, scene.frame_step):
                scene.frame_set(frame)
                name = f"{frame:04}" if render.is_movie_format else bpy.path.basename(render.frame_path(frame=frame))
                depsgraph = context.evaluated_depsgraph_get()
                yield name, self._camera(scene.camera, depsgraph, self._to_world(depsgraph))
        finally:
            scene.frame_set(before[0], subframe=before[1])

    def _to_world(self, depsgraph: bpy.types.Depsgraph) -> Doubles:
        """Return the matrix from the coordinates that are written to the scene's."""
        if not (scan := self._scan):
            return upright("+Z" if self.space == "FILE" else self.space)
        from_origin = translation(np.negative(scans.source_of(scan.data).origin))
        placed: Doubles = np.array(scan.evaluated_get(depsgraph).matrix_world)
        return placed @ stored_to_object(scan, depsgraph) @ from_origin

    def _camera(self, obj: Any, depsgraph: bpy.types.Depsgraph, to_world: Doubles) -> Camera:
        """Return a camera at the render's size. A panoramic one is as Cycles has it, whatever the engine."""
        evaluated, size = obj.evaluated_get(depsgraph), cameras.frame_size(depsgraph.scene_eval.render)
        try:
            if obj.type == "CAMERA" and evaluated.data.type not in ("PERSP", "ORTHO"):
                camera, error = fit_fisheye(cameras.panorama(depsgraph.scene_eval, evaluated, size))
                self._error = max(self._error, error)
            else:
                camera = cameras.planar(depsgraph, evaluated, size)
            return replace(camera, view=camera.view @ to_world)
        except (ValueError, cameras.Unsupported) as error:
            raise ValueError(f'the camera "{obj.name}" cannot be written: {error}') from error
