"""File > Import > Cameras of a Scan."""

from pathlib import Path
from typing import Any, get_args

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy_extras.io_utils import ImportHelper
from mathutils import Matrix
from splatlod import SplatFileError
from splatlod.coordinates import ZERO, is_far, translation
from splatlod.formats.cameras import find_photograph, read_photographs
from splatlod.splats import Axis, upright

from ..data import imported_cameras, imported_lenses, scan_files, scans
from ..data.imported_cameras import Solved
from ..data.imported_lenses import LOOSEST
from ..sync.cameras import in_cycles
from .base import ADJUSTABLE, UNSAVED, BaseOperator, Result, absolute, add_selected
from .camera_base import counted, scan_for_cameras, sentence, stored_to_object

MOST_OBJECTS = 10_000
MODES = [
    ("CAMERAS", "Cameras", "Make a camera for each photograph"),
    ("ANIMATION", "One Animated Camera", "Make one camera, with a keyframe for each photograph"),
]


class IMPORT_SCENE_OT_gaussian_splat_cameras(BaseOperator, ImportHelper):
    """Import the cameras that a scan was made with, from COLMAP, Nerfstudio or 3D Gaussian Splatting"""

    bl_idname = "import_scene.gaussian_splat_cameras"
    bl_label = "Import Cameras"
    bl_options = ADJUSTABLE

    filepath: StringProperty(subtype="FILE_PATH", options=UNSAVED)
    filter_glob: StringProperty(default="*.json;*.bin;*.txt", options=UNSAVED)
    mode: EnumProperty(name="Import As", description="Choose what the file's cameras become", items=MODES)
    use_distortion: BoolProperty(
        name="Lens Distortion",
        description="Make panoramic cameras that distort as the real lens did. Only Cycles renders the distortion",
    )
    use_photographs: BoolProperty(
        name="Photographs", description="Show the photographs over the cameras' views", default=True
    )
    folder: StringProperty(
        name="Folder",
        description="The photographs are in this folder. If it is empty, they are looked for near the cameras' file",
        subtype="DIR_PATH",
        options={"SKIP_SAVE"},
    )
    set_scene: BoolProperty(
        name="Set Up the Scene",
        description="Give the scene the photographs' resolution, the first camera and any animation's frame range",
        default=True,
    )
    turn_over: BoolProperty(
        name="Turn Over",
        description="Turn the cameras upside down. Use this if the scan was converted from PLY to SPZ or GLB",
        options={"SKIP_SAVE"},
    )
    fov: FloatProperty(
        name="Field of View",
        description="If the file does not describe the lens, give its vertical angle here, in degrees",
        min=0,
        max=179,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return ImportHelper.invoke(self, context, event)

    def execute(self, context: bpy.types.Context) -> Result:
        if not self.filepath:
            return self.refuse("Choose a file to import.")
        try:
            scan = scan_for_cameras(context)
            cameras = self._read(absolute(self.filepath), scan)
            holder = _new_holder(context, scan, cameras)
        except (OSError, ValueError, SplatFileError) as error:
            return self.refuse(f"No cameras were imported: {sentence(error)}")
        made = self._make(context.scene, holder.name, cameras)
        for obj in made:
            obj.parent = holder
        _fit_to_scene(made, holder, cameras)
        add_selected(context, [*made, holder])
        notes = [] if scan else ["The scene has no scan for them to follow. Import that first."]
        self.tell(f"Imported {counted(len(cameras))}", notes + self._notes(context.scene, cameras))
        return {"FINISHED"}

    def _read(self, path: Path, scan: Any) -> list[Solved]:
        """Return the file's cameras, measured from the scan's origin."""
        scan_path = scan and scan_files.path_of(scans.file_of(scan.data))
        found = read_photographs(path, scan=scan_path, fov=self.fov or None)
        if self.mode == "CAMERAS" and len(found) > MOST_OBJECTS:
            raise ValueError(f"{path.name} has over {MOST_OBJECTS:,} cameras. Import them as one animated camera")
        to_scan = translation(np.negative(scans.source_of(scan.data).origin if scan else ZERO))
        to_scan = to_scan @ upright("-Z" if self.turn_over else "+Z")
        cameras = [camera.moved(to_scan) for camera, _ in found.values()]
        lenses = imported_lenses.settings_of(cameras, self.use_distortion)
        folder = absolute(self.folder) if self.folder else None
        files = [find_photograph(image, path, folder) if self.use_photographs else None for _, image in found.values()]
        for file in filter(None, files):
            scan_files.check_path(file)
        return list(map(Solved, found, cameras, lenses, files))

    def _make(self, scene: bpy.types.Scene, name: str, cameras: list[Solved]) -> list[bpy.types.Object]:
        """Make the cameras' objects, and set the scene up for them."""
        if self.set_scene:
            imported_lenses.set_frame(scene.render, (solved.camera for solved in cameras))
        if self.mode == "CAMERAS":
            made, frames = imported_cameras.new_cameras(cameras, scene), (scene.frame_start, scene.frame_end)
        else:
            obj, last = imported_cameras.new_animation(f"{name} animated", cameras, scene)
            made, frames = [obj], (1, last)
        if self.set_scene:
            scene.camera, scene.frame_start, scene.frame_end = made[0], *frames
        return made

    def _notes(self, scene: bpy.types.Scene, cameras: list[Solved]) -> list[str]:
        """Return what the user should know of the lenses and the photographs."""
        notes, error = [], max(solved.lens.error for solved in cameras)
        is_panoramic = cameras[0].lens.values["type"] == "PANO"
        if is_panoramic and not in_cycles(scene):
            notes.append("Render with Cycles, as the other engines leave out their distortion.")
        if error > LOOSEST and is_panoramic:
            notes.append(f"Blender cannot match their lens exactly: it is up to {error:.1f} pixels off.")
        elif error > LOOSEST:
            notes.append(f"Their lens distorts by up to {error:.1f} pixels. To match it, turn on Lens Distortion.")
        if others := sum(not imported_lenses.suits(scene.render, solved.camera) for solved in cameras):
            notes.append(f"To render through {others:,} of them, change the scene's Resolution or Aspect to theirs.")
        if self.use_photographs and (missing := sum(not solved.photograph for solved in cameras)):
            notes.append(f"The photographs were not found for {missing:,} of them. Import again, and set Folder.")
        return notes


def _new_holder(context: bpy.types.Context, scan: Any, cameras: list[Solved]) -> bpy.types.Object:
    """Make the empty that the cameras hang from: under their scan, or else stood up as most of them are."""
    if scan:
        matrix = stored_to_object(scan, context.evaluated_depsgraph_get())
    elif is_far(cameras[0].camera.pose[:3, 3]):
        raise ValueError("they lie too far from zero for Blender to hold. Import their scan first")
    else:
        up = -np.mean([solved.camera.view[1, :3] for solved in cameras], axis=0)
        matrix = max(map(upright, get_args(Axis)), key=lambda turn: turn[2, :3] @ up)
    holder = bpy.data.objects.new(f"{scan.name} cameras" if scan else "Cameras", None)
    holder.parent = scan
    setattr(holder, "matrix_parent_inverse" if scan else "matrix_basis", Matrix(matrix.tolist()))
    return holder


def _fit_to_scene(made: list[Any], holder: bpy.types.Object, cameras: list[Solved]) -> None:
    """Size the cameras' outlines and clipping by how far apart they stand, as a solve has no unit."""
    eyes = np.array([solved.camera.pose[:3, 3] for solved in cameras])
    spread = float(np.median(np.linalg.norm(eyes - np.median(eyes, axis=0), axis=1))) or 1.0
    scale = (holder.parent.matrix_world @ holder.matrix_parent_inverse).median_scale if holder.parent else 1
    in_world = spread * scale
    holder.empty_display_size = spread / 10
    for data in (obj.data for obj in made):
        data.display_size = spread / 10
        data.clip_start, data.clip_end = min(data.clip_start, in_world / 100), max(data.clip_end, in_world * 100)
