"""File > Export > Gaussian Splat."""

from collections.abc import Iterator
from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper
from splatlod import Camera
from splatlod.formats.registry import STREAMED, ending_of, writers
from splatlod.site import Site
from splatlod.worker import ALL_DEGREES, Export, Exported, Fit

from ..data import native_splats, scan_files, scans, sites
from ..sync import cameras, sources
from ..sync.instances import Instance, root_of
from ..sync.placements import placed_instances, point_cloud_placements
from .base import UNSAVED, Result, WorkerOperator, absolute, leave_editing

ENDINGS = [
    (ending, ending, f"{kind.name}, with harmonics up to degree {kind.max_degree}")
    for ending, kind in writers().items()
]
GOALS = [
    ("COUNT", "Count", "Keep the number of splats that you give"),
    ("ERROR", "Error", "Keep as few splats as the error that you give allows. This takes two or three times as long"),
    ("SIZE", "File Size", "Keep as many splats as a file of the size that you give can hold"),
]


class EXPORT_SCENE_OT_gaussian_splat(WorkerOperator, ExportHelper):
    """Write the visible scans and their instances, as they are placed and edited, to one file"""

    bl_idname = "export_scene.gaussian_splat"
    bl_label = "Export Gaussian Splat"
    filename_ext = ""  # `check` adds the chosen format's

    filter_glob: StringProperty(default=";".join(f"*{e}" for e in writers()), options=UNSAVED)
    ending: EnumProperty(
        name="Format", items=ENDINGS, default=".ply", description="A name that has no ending gets this format"
    )
    spz_version: IntProperty(
        name="SPZ Version",
        default=3,
        min=3,
        max=4,
        description="Version 4 is smaller, and version 3 opens in more programs",
    )
    reduce_to: IntProperty(
        name="Reduce To", min=0, description="Merge splats until this many are left. 0 keeps all", options={"SKIP_SAVE"}
    )
    use_fit: BoolProperty(
        name="Fit",
        description="Adjust the splats that are kept until they look like the whole scan. It takes minutes, and is far "
        "closer than merging alone. It also improves the coarser levels of a streamed SOG",
        options={"SKIP_SAVE"},
    )
    goal: EnumProperty(
        name="Goal", description="Choose what decides how many splats are kept", items=GOALS, options={"SKIP_SAVE"}
    )
    max_error: FloatProperty(
        name="Error",
        description="On average, colours may be this far off, where black to white is 255. About 2 is hard to see",
        default=4.0,
        min=0.01,
        soft_max=20.0,
    )
    max_size: FloatProperty(name="Megabytes", description="The file may be no larger than this", default=5.0, min=0.001)
    degree: IntProperty(
        name="Harmonics",
        description="Keep the harmonics, which change colour with the view, up to this degree. Fewer take less space",
        default=ALL_DEGREES,
        min=0,
        max=ALL_DEGREES,
        options={"SKIP_SAVE"},
    )
    use_cameras: BoolProperty(
        name="Scene's Cameras",
        description="Keep the most detail in what the scene's cameras see",
        options={"SKIP_SAVE"},
    )
    use_selection: BoolProperty(
        name="Selected Only", description="Export only the selected scans, and the instances that selected objects make"
    )
    use_site: BoolProperty(
        name="Survey Coordinates",
        description="Put survey scans back where their files had them. Otherwise they stay near zero, as in the scene",
        default=True,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if not (scans.meshes() or any(map(native_splats.is_cloud, context.scene.objects))):
            return self.refuse("There is no scan to export. Import one with File > Import > Gaussian Splat.")
        self._listed = self.ending
        return ExportHelper.invoke(self, context, event)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "ending")
        if self.ending == ".spz":
            self.layout.prop(self, "spz_version")
        self.layout.prop(self, "use_fit")
        amount = {"COUNT": "reduce_to", "ERROR": "max_error", "SIZE": "max_size"}[self.goal]
        for name in ("goal", amount, "degree", "use_cameras") if self.use_fit else ("reduce_to",):
            self.layout.prop(self, name)
        self.layout.prop(self, "use_selection")
        if any(scans.settings_of(mesh).site.offset for mesh in scans.meshes()):
            self.layout.prop(self, "use_site")

    def check(self, context: bpy.types.Context) -> bool:
        """Keep the name and the list of formats in step, following whichever the user changed."""
        before: str = self.filepath
        typed = ending_of(before)
        if typed and self.ending == self._listed:
            self.ending: str = typed
        elif self.ending == STREAMED:  # viewers know it by this very name
            self.filepath: str = scan_files.with_name(before, STREAMED)
        elif _has_name(before):
            stem = before[: len(before) - len(typed)]
            self.filepath = stem + ("untitled" if typed == STREAMED else "") + self.ending
        self._listed = self.ending
        return bool(self.filepath != before)

    def execute(self, context: bpy.types.Context) -> Result:
        if not _has_name(self.filepath):
            return self.refuse("Give the file a name.")
        ending = f"/{STREAMED}" if self.ending == STREAMED else self.ending
        self._path = absolute(self.filepath if Path(self.filepath).suffix else self.filepath + ending)
        if obstacle := sources.obstacle_to_writing(self._path):
            return self.refuse(obstacle)
        leave_editing(context)  # a mesh in Edit Mode hides where its sample points have been moved
        scan_files.doubt_copies()
        depsgraph = context.evaluated_depsgraph_get()
        shown = [copy for _, copy in placed_instances(depsgraph, self._wanted)]
        placements = tuple(copy.placed for copy in shown)
        try:
            site = _site_of({copy.scan for copy in shown}) if self.use_site else None
            clouds = point_cloud_placements(depsgraph, self._wanted)
            fit = self._fit(depsgraph) if self.use_fit else None
        except ValueError as error:
            return self.refuse(str(error))
        if not (placements or clouds):
            wanted = "selected" if self.use_selection else "visible"
            return self.refuse(f"There is nothing to export: no scan is {wanted}.")
        most = None if fit and self.goal != "COUNT" else self.reduce_to or None
        return self.start(context, Export(placements, self._path, self.spz_version, most, clouds, site, fit))

    def finish(self, context: bpy.types.Context, exported: Exported) -> Result:
        left = f", with an error of {exported.error:.1f} levels out of 255" if exported.error else ""
        self.tell(f"Exported {exported.count:,} splats to {self._path.name}{left}", exported.notes)
        return {"FINISHED"}

    def _fit(self, depsgraph: bpy.types.Depsgraph) -> Fit:
        error = self.max_error if self.goal == "ERROR" else None
        size = round(self.max_size * 1e6) if self.goal == "SIZE" else None
        return Fit(error, size, self.degree, tuple(_scene_cameras(depsgraph)) if self.use_cameras else ())

    def _wanted(self, instance: Instance) -> bool:
        """Say whether an instance is to be exported."""
        obj = root_of(instance)
        return obj.visible_get() and (obj.select_get() or not self.use_selection)


def _scene_cameras(depsgraph: bpy.types.Depsgraph) -> Iterator[Camera]:
    """Yield the scene's cameras, but not those that are disabled or excluded: Blender does not work out their place."""
    size = cameras.frame_size(depsgraph.scene.render)
    for obj in (obj.evaluated_get(depsgraph) for obj in depsgraph.scene.objects if obj.type == "CAMERA"):
        try:
            if obj.is_evaluated:
                yield cameras.planar(depsgraph, obj, size)
        except ValueError as error:
            raise ValueError(f'Nothing was exported, as the camera "{obj.name}" cannot be used: {error}.') from error


def _site_of(meshes: set[bpy.types.Mesh]) -> Site | None:
    """Return the site that these scans were placed in, if any. Raises ValueError if they have several."""
    found = {site for mesh in meshes if (site := sites.read(scans.settings_of(mesh).site))}
    if len({(site.offset, site.scale) for site in found}) > 1 or len({site.crs for site in found} - {""}) > 1:
        raise ValueError(
            "The scans were imported with different survey coordinates. "
            "Export them apart with Selected Only, or turn off Survey Coordinates."
        )
    return max(found, key=lambda site: site.crs, default=None)


def _has_name(filepath: str) -> bool:
    return bool(bpy.path.basename(filepath))
