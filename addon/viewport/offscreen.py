"""Make a viewport render: Blender draws each frame off screen, and then the scans are added."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import gpu
import numpy as np
from mathutils import Matrix
from splatlod.worker import WorkerError

from .. import windows
from ..render.scene_strips import strips_of
from ..session import Steps
from ..sync import cameras
from . import frame_requests, points, present, shaders, shading
from .frame_requests import ViewState
from .occluders.depth import OccluderDepths
from .scene_sync import SceneSync
from .viewpoint import Viewpoint, camera_of, clip_end_of

NAME = "Viewport Render"


class ViewportRender:
    """The steps of a viewport render. `where` holds the window, area and region to draw."""

    def __init__(self, where: dict[str, Any]) -> None:
        self._where, self._scene, self._sync = where, where["window"].scene, SceneSync(highlights=False)
        self._size, self._point_display = cameras.frame_size(self._scene.render), points.PointDisplay()

    def still(self) -> Steps:
        """Render the present frame, and show it in an image editor."""
        pixels = yield from self._render_frame()
        if (NAME, None) in bpy.data.images:
            bpy.data.images.remove(bpy.data.images[NAME, None])
        image = self._image(pixels)
        with bpy.context.temp_override(**self._where):
            bpy.ops.render.view_show("INVOKE_DEFAULT")
        for area in windows.areas("IMAGE_EDITOR"):
            if not area.spaces.active.image or area.spaces.active.image.type == "RENDER_RESULT":  # type: ignore[attr-defined]
                area.spaces.active.image = image  # type: ignore[attr-defined]

    def animation(self) -> Steps:
        """Render the frame range to the scene's output."""
        scene, names = self._scene, []
        first, last = scene.frame_start, scene.frame_end
        if scene.use_preview_range:
            first, last = scene.frame_preview_start, scene.frame_preview_end
        with ExitStack() as undo:
            folder = Path(undo.enter_context(tempfile.TemporaryDirectory(dir=bpy.app.tempdir)))
            undo.callback(scene.frame_set, scene.frame_current)
            for frame in range(first, last + 1):
                if (frame - first) % scene.frame_step == 0:
                    scene.frame_set(frame)
                    image = self._image((yield from self._render_frame()))
                    image.save(filepath=str(folder / (name := f"{frame}.png")))
                    bpy.data.images.remove(image)
                names.append(name)
            _write_output(scene, folder, names, first)

    def _image(self, pixels: Any) -> bpy.types.Image:
        image = bpy.data.images.new(NAME, *self._size, alpha=True)
        image.pixels.foreach_set(pixels.ravel())
        return image

    def _render_frame(self) -> Any:
        """Yield the jobs to wait for, and then return the present frame's pixels."""
        with bpy.context.temp_override(**self._where):
            context, depths = bpy.context, OccluderDepths()
            viewpoint = self._viewpoint(context)
            self._sync.update(context, interactive=False)
            depths.update(*self._sync.occluders.depth_batches(), viewpoint, self._sync.planes)
            state = ViewState(self._sync.splats, viewpoint, frame_requests.options_of(self._scene, wait=True))
            request = frame_requests.request(state, "playblast", 1.0, depths.opaque)
        yield from self._point_display.ask(self._sync.points)
        yield request.answer
        if problems := request.answer.result().problems:
            raise WorkerError(" ".join(problems))
        with bpy.context.temp_override(**self._where):
            return self._compose(bpy.context, request, depths)

    def _viewpoint(self, context: bpy.types.Context) -> Viewpoint:
        """Return the viewport's view, at the size of a render."""
        view, depsgraph, (width, height) = context.region_data, context.evaluated_depsgraph_get(), self._size
        if camera := camera_of(context):
            camera = camera.evaluated_get(depsgraph)
            matrices = Matrix(cameras.view_matrix(camera)), cameras.projection_matrix(depsgraph, camera, self._size)
            return Viewpoint(*matrices, self._size, clip_end_of(context))
        projection = view.window_matrix.copy()
        zoom = min(projection[0][0], projection[1][1]) * max(self._size)  # the longer side shows what it does now
        projection[0][0], projection[1][1] = zoom / width, zoom / height
        return Viewpoint(view.view_matrix.copy(), projection, self._size, clip_end_of(context))

    def _compose(self, context: bpy.types.Context, request: frame_requests.FrameRequest, depths: OccluderDepths) -> Any:
        """Draw the scene and then the scans off screen, and return the pixels."""
        viewpoint, target = request.state.viewpoint, gpu.types.GPUOffScreen(*self._size)
        pixels = np.empty((*self._size[::-1], 4), np.uint8)
        viewport = self._scene, context.view_layer, context.space_data, context.region
        # This also loads the present frame of any image sequence.
        target.draw_view3d(*viewport, viewpoint.view, viewpoint.projection, do_color_management=True)
        presentation = shading.presentation(context, viewpoint, depths, self._sync.overlay_objects.references.values())
        with target.bind():  # type: ignore[func-returns-value, attr-defined]
            if presentation.grid:
                presentation = replace(presentation, buffered=present.buffered_depth(self._size))
            self._point_display.draw(self._sync.points, viewpoint.to_clip, 2.0, shaders.AS_ENCODED)
            present.ShownFrame.of(request).draw(request.state, presentation, shaders.AS_ENCODED)
            bound: Any = gpu.state.active_framebuffer_get()
            bound.read_color(0, 0, *self._size, 4, 0, "UBYTE", data=shaders.buffer(pixels))
        target.free()
        return pixels / np.float32(255)


def _write_output(scene: bpy.types.Scene, folder: Path, names: list[str], first: int) -> None:
    """Write the pictures to the scene's output.

    That goes through the sequencer of a copy of the scene, which has the user's format, file names, stamps and sound.
    """
    copy: Any = scene.copy()
    try:
        strips = strips_of(copy.sequence_editor_create())
        for other in [strip for strip in strips if strip.type != "SOUND"]:
            strips.remove(other)
        strip = strips.new_image(NAME, str(folder / names[0]), max((s.channel for s in strips), default=0) + 1, first)
        for name in names[1:]:
            strip.elements.append(name)
        strip.transform.scale_x = strip.transform.scale_y = 100 / copy.render.resolution_percentage
        copy.frame_start, copy.frame_end = first, first + len(names) - 1
        copy.render.use_sequencer, copy.render.use_compositing, copy.render.use_border = True, False, False
        copy.render.dither_intensity, copy.render.use_overwrite = 0, True
        look = copy.view_settings  # the pictures have had theirs
        look.view_transform, look.look = "Standard", "None"
        look.exposure, look.gamma, look.use_curve_mapping = 0, 1, False
        bpy.ops.render.render(animation=True, scene=copy.name)
    finally:
        bpy.data.scenes.remove(copy)
