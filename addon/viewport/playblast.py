"""Viewport renders. Blender's own call no add-on's drawing, so these draw each frame off screen and add the scans."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.props import BoolProperty
from mathutils import Matrix
from splatlod.worker import WorkerError

from .. import hooks, scans, session
from ..operators import UNSAVED, Result
from . import frames, occluders, overlay, points, shaders, shading
from .frames import Eye, Sight
from .survey import Survey

NAME = "Viewport Render"
Steps = Iterator[Future[Any]]  # each a job to wait for


class RENDER_OT_gaussian_splat_viewport(bpy.types.Operator):
    """Take a picture of this viewport, with its scans, at the scene's resolution"""

    bl_idname = "render.gaussian_splat_viewport"
    bl_label = "Viewport Render with Scans"

    animation: BoolProperty(name="Animation", description="Write every frame to the scene's output", options=UNSAVED)  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D") and not bpy.app.is_job_running("RENDER")

    def execute(self, context: bpy.types.Context) -> Result:
        self._start(context)
        while (result := self._advance()) is None:
            with suppress(WorkerError):  # the next step meets it again
                session.worker().wait(self._job)
        return result

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._start(context)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        result: Result | None = {"CANCELLED"} if event.type == "ESC" else None
        if event.type == "TIMER" and (not self._job or session.watch(self._job).done()):
            result = self._advance()
        if result:
            self.cancel(context)
        return result or {"RUNNING_MODAL"}  # nothing else may change the scene meanwhile

    def cancel(self, context: bpy.types.Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        if self._job and session.started():
            session.worker().cancel(self._job)
        self._steps.close()

    def _start(self, context: bpy.types.Context) -> None:
        regions = [region for region in context.area.regions if region.type == "WINDOW"]
        region = context.region if context.region in regions else regions[-1]  # the last is a quad view's own
        shots = Shots({"window": context.window, "area": context.area, "region": region})
        self._steps: Any = shots.animation() if self.animation else shots.still()
        self._job: Future[Any] | None = None

    def _advance(self) -> Result | None:
        try:
            self._job = next(self._steps, None)
        except (WorkerError, RuntimeError) as error:  # Blender's operators raise the second
            self.report({"ERROR"}, str(error).strip())
            return {"CANCELLED"}
        return None if self._job else {"FINISHED"}


class Shots:
    def __init__(self, where: dict[str, Any]) -> None:
        self._where, self._scene, self._survey = where, where["window"].scene, Survey()
        render = self._scene.render
        self._size = tuple(
            max(s * render.resolution_percentage // 100, 1) for s in (render.resolution_x, render.resolution_y)
        )

    def still(self) -> Steps:
        pixels = yield from self._shoot()
        if (NAME, None) in bpy.data.images:
            bpy.data.images.remove(bpy.data.images[NAME, None])
        image = self._image(pixels)
        with bpy.context.temp_override(**self._where):
            bpy.ops.render.view_show("INVOKE_DEFAULT")
        for area in session.areas("IMAGE_EDITOR"):
            if not area.spaces.active.image or area.spaces.active.image.type == "RENDER_RESULT":  # type: ignore[attr-defined]
                area.spaces.active.image = image  # type: ignore[attr-defined]

    def animation(self) -> Steps:
        scene, names = self._scene, []
        first, last = (scene.frame_start, scene.frame_end)
        if scene.use_preview_range:
            first, last = scene.frame_preview_start, scene.frame_preview_end
        with ExitStack() as undo:
            folder = Path(undo.enter_context(tempfile.TemporaryDirectory(dir=bpy.app.tempdir)))
            undo.callback(scene.frame_set, scene.frame_current)
            for frame in range(first, last + 1):
                if (frame - first) % scene.frame_step == 0:
                    scene.frame_set(frame)
                    image = self._image((yield from self._shoot()))
                    image.save(filepath=str(folder / (name := f"{frame}.png")))
                    bpy.data.images.remove(image)
                names.append(name)
            _write_output(scene, folder, names, first)

    def _image(self, pixels: Any) -> bpy.types.Image:
        image = bpy.data.images.new(NAME, *self._size, alpha=True)
        image.pixels.foreach_set(pixels.ravel())
        return image

    def _shoot(self) -> Any:
        """Steps, which return the picture."""
        with bpy.context.temp_override(**self._where):
            context, surfaces = bpy.context, occluders.Surfaces()
            eye = self._eye(context)
            self._survey.follow(context.view_layer, context.space_data, hurried=False)
            solid = self._survey.occluders if shading.is_opaque(context.space_data) else []
            surfaces.update(solid, eye.view, eye.projection, eye.size)
            sight = Sight(self._survey.splats, eye, frames.options_of(self._scene, wait=True))
            frame = frames.request(sight, "playblast", 1.0, surfaces.hiding)
        yield from (points.ask(placed.source) for placed in self._survey.points)
        yield frame.answer
        if problems := frame.answer.result().problems:
            raise WorkerError(" ".join(problems))
        with bpy.context.temp_override(**self._where):
            return self._compose(bpy.context, frame, surfaces)

    def _eye(self, context: bpy.types.Context) -> Eye:
        view, render, depsgraph = context.region_data, self._scene.render, context.evaluated_depsgraph_get()
        (width, height), space = self._size, context.space_data
        camera = space.camera if space.use_local_camera else self._scene.camera  # type: ignore[attr-defined]
        if view.view_perspective == "CAMERA" and camera:
            camera, aspect = camera.evaluated_get(depsgraph), (render.pixel_aspect_x, render.pixel_aspect_y)
            projection = camera.calc_matrix_camera(depsgraph, x=width, y=height, scale_x=aspect[0], scale_y=aspect[1])
            return Eye(camera.matrix_world.normalized().inverted(), projection, self._size)
        projection: Matrix = view.window_matrix.copy()  # type: ignore[no-redef]
        zoom = min(projection[0][0], projection[1][1]) * max(self._size)  # the longer side shows what it does now
        projection[0][0], projection[1][1] = zoom / width, zoom / height
        return Eye(view.view_matrix.copy(), projection, self._size)

    def _compose(self, context: bpy.types.Context, frame: frames.Frame, surfaces: occluders.Surfaces) -> Any:
        eye, target = frame.sight.eye, gpu.types.GPUOffScreen(*self._size)
        setting, pixels = shading.setting(context, eye, surfaces), np.empty((*self._size[::-1], 4), np.uint8)
        viewport = self._scene, context.view_layer, context.space_data, context.region
        target.draw_view3d(*viewport, eye.view, eye.projection, do_color_management=True)
        with target.bind():  # type: ignore[func-returns-value, attr-defined]
            if setting.grid:
                setting = replace(setting, buffered=overlay.buffered_depth(self._size))
            points.draw(self._survey.points, eye, 2.0, overlay.AS_ENCODED)
            overlay.Overlay.of(frame).draw(frame.sight, setting, overlay.AS_ENCODED)
            bound: Any = gpu.state.active_framebuffer_get()
            bound.read_color(0, 0, *self._size, 4, 0, "UBYTE", data=shaders.buffer(pixels))
        target.free()
        return pixels / np.float32(255)


def _write_output(scene: bpy.types.Scene, folder: Path, names: list[str], first: int) -> None:
    """Through the sequencer of a copy of the scene, which has the user's format, file names, stamps and sound."""
    copy: Any = scene.copy()
    try:
        editor = copy.sequence_editor_create()
        strips = editor.strips if hasattr(editor, "strips") else editor.sequences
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
        look.view_transform, look.look, look.exposure, look.gamma, look.use_curve_mapping = (
            "Standard",
            "None",
            0,
            1,
            False,
        )
        bpy.ops.render.render(animation=True, scene=copy.name)
    finally:
        bpy.data.scenes.remove(copy)


def _draw_entries(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    if scans.meshes():
        name = RENDER_OT_gaussian_splat_viewport.bl_idname
        menu.layout.separator()
        menu.layout.operator(name, text="Viewport Render Image with Scans", icon="RENDER_STILL")
        menu.layout.operator(
            name, text="Viewport Render Animation with Scans", icon="RENDER_ANIMATION"
        ).animation = True


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, RENDER_OT_gaussian_splat_viewport)
    hooks.add_to_layout(undo, bpy.types.VIEW3D_MT_view, _draw_entries)
