"""Blender's render handlers, which follow each render from its start until its temporary data is gone.

In a window Blender calls them on its render thread.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import bpy

from .. import hooks, windows
from ..data import scans
from . import (
    cancel,
    failure,
    local_camera,
    main_thread,
    missing_notice,
    nodes,
    output_files,
    overrides,
    scene_strips,
    script_calls,
    temporary_data,
)

if TYPE_CHECKING:
    from .compositor.setup import CompositorSetup

WATCH_SECONDS = 0.25
WIRING = "use_pass_", "pass_", "compositor_device"  # the overridden settings that a merge needs after its render


@dataclass
class Render:
    """The render of one scene."""

    scene: int  # its `session_uid`, since undo may replace the data
    setup: "CompositorSetup | None" = None  # None if it shows no scan
    has_begun: bool = False  # its first frame
    has_failed: bool = False  # this frame lacks its scans
    stamps: output_files.Stamps = field(default_factory=dict)  # of the output files, before this frame
    strips: list[tuple[str, int]] = field(default_factory=list)  # the scenes and frames rendered for this frame


class Renders:
    """The renders that are under way, and a window's last one for as long as it may be composited again."""

    def __init__(self) -> None:
        self._stack: list[Render] = []  # the sequencer renders each scene strip inside its own render
        self._finished: CompositorSetup | None = None  # a window's last render through the user's own nodes

    def register(self, undo: hooks.UndoStack) -> None:
        handlers = ExitStack()
        undo.callback(self._close_after_render, handlers)
        hooks.add_handler(handlers, self._start, "render_init")
        hooks.add_handler(handlers, self._start_frame, "render_pre")
        hooks.add_handler(handlers, self._draw, "frame_change_post")
        hooks.add_handler(handlers, self._written, "render_write")
        hooks.add_handler(handlers, self._finish, "render_complete", "render_cancel")
        hooks.add_handler(handlers, self._abandon, "load_post")
        hooks.add_handler(handlers, self._prepare_to_save, "save_pre")
        # Undo can bring back a state that was stored in the middle of a render.
        hooks.add_handler(handlers, self._clean_up, "save_post", "save_post_fail", "undo_post", "redo_post")
        handlers.callback(self._abandon)
        handlers.callback(hooks.stop_timer, self._watch)
        handlers.callback(hooks.stop_timer, self._follow_editors)
        handlers.callback(main_thread.run_pending)

    @property
    def _rendering(self) -> list["CompositorSetup"]:
        return [render.setup for render in self._stack if render.setup]

    def _render_of(self, scene: bpy.types.Scene) -> Render | None:
        return self._stack[-1] if self._stack and self._stack[-1].scene == scene.session_uid else None

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        """Catch any error of a step, and fail the frame of each render that is under way."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if not (self._stack and self._stack[-1].has_failed):
                failure.report(error)
            for render in self._stack:
                render.has_failed = True

    def _close_after_render(self, handlers: ExitStack) -> None:
        """Remove the handlers once no render needs them: taking the merge from under one crashes Blender.

        The rest of its frames fail, and are not kept.
        """
        if self._rendering and bpy.app.is_job_running("RENDER"):
            retry = partial(self._close_after_render, handlers)
            bpy.app.timers.register(retry, first_interval=WATCH_SECONDS, persistent=True)
        else:
            handlers.close()

    def _start(self, scene: bpy.types.Scene, *_: object) -> None:
        """Set a render up, on the main thread, if there is any scan or anything left from an earlier render."""
        if temporary_data.is_users(scene):
            self._stack = [*(render for render in self._stack if render.has_begun), Render(scene.session_uid)]
            layer, camera = script_calls.take_layer(), local_camera.take()
            with self._reporting_failure():
                if scans.meshes() or temporary_data.present():
                    main_thread.call(lambda: self._set_up(scene, layer, camera))
            if self._stack[-1].has_failed and bpy.app.is_job_running("RENDER"):  # it goes on, and has no merge
                main_thread.call(lambda: missing_notice.stamp(_scene(self._stack[0]), missing_notice.FAILED))

    def _set_up(self, scene: bpy.types.Scene, layer: str, camera: str) -> None:
        """Put the merge among the compositor's nodes, if the render shows any scan."""
        from .compositor import setup  # and with it most of this folder, which enabling the add-on does without

        kept = self._finished.pixels() if self._finished else {}
        self._clean_up()
        shows_strips = len(self._stack) == 1 and scene_strips.are_rendered(scene)
        if not shows_strips and (contents := setup.scenes_with_scans(scene)):
            hooks.start_timer(self._watch)
            cancel.listen()
            request = setup.Request(
                _scene(self._stack[0]), self._strip_camera(scene) or bpy.data.objects.get(camera), layer
            )
            self._stack[-1].setup = setup.CompositorSetup(scene, contents, request)
            self._stack[-1].setup.restore(kept)
            windows.lay_out_soon()

    def _strip_camera(self, scene: bpy.types.Scene) -> bpy.types.Object | None:
        """Return the Camera of the scene strip that this render is for, if any."""
        if len(self._stack) == 1:
            return None
        edit, strip = self._stack[-2], (scene.name, scene.frame_current)
        cameras = scene_strips.cameras_of(_scene(edit), scene) or [None]
        edit.strips.append(strip)
        return cameras[(edit.strips.count(strip) - 1) % len(cameras)]

    def _start_frame(self, scene: bpy.types.Scene, *_: object) -> None:
        """Forget the last frame, and note how the output files stand before this one."""
        if render := self._render_of(scene):
            if render.setup:
                render.setup.start_frame()
            if render.setup or render.strips:
                render.has_failed = False
            render.has_begun, render.strips = True, []
            render.stamps = output_files.stamps(scene) if scans.meshes() else {}

    def _draw(self, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        """Light and draw the scans of the view layer that the engine has just evaluated."""
        if depsgraph.mode == "RENDER" and self._stack and (setup := self._stack[-1].setup):
            with self._reporting_failure():
                setup.draw(depsgraph)

    def _written(self, scene: bpy.types.Scene, *_: object) -> None:
        """Delete the frame's file if it lacks its scans, or else add their passes to it."""
        if render := self._render_of(scene):
            if render.setup and not render.has_failed:
                with self._reporting_failure():
                    drawn = [layer.pass_file for layer in render.setup.layers.values() if layer.is_drawn]
                    output_files.replace_passes(scene, render.stamps, filter(None, drawn))
            if render.has_failed:
                output_files.delete_frame(scene, render.stamps)

    def _finish(self, scene: bpy.types.Scene, *_: object) -> None:
        """Hand a render that is complete or cancelled to the main thread, to be settled."""
        if render := self._render_of(scene):
            self._stack.pop()
            if render.setup:
                render.setup.close()
            if render.setup or render.has_failed:
                main_thread.post(lambda: self._settle(None if self._stack else render.setup))

    def _watch(self) -> float | None:
        """Clean up after a render that failed to begin, as when its video cannot be opened: no handler hears of it."""
        if bpy.app.is_job_running("RENDER"):
            return WATCH_SECONDS
        main_thread.run_pending()  # the render may have ended well, and its settling be waiting
        if not self._finished:
            self._abandon()
        return None

    def _settle(self, setup: "CompositorSetup | None") -> None:
        """Clean up after a render, but keep its images where the user's nodes may composite it again."""
        windows.lay_out_soon()
        if bpy.app.background or not setup or setup.adds_output or not temporary_data.present():
            self._clean_up()
        elif not self._rendering:
            self._finished = setup
            temporary_data.remove_light()
            overrides.restore(keeping=WIRING)
            if self._follow_editors():
                hooks.start_timer(self._follow_editors)

    def _follow_editors(self) -> float | None:
        """Keep the merge wired in while an editor is open that has the render composited again at every change."""
        if not (setup := self._finished):
            return None
        needed = any(_composites(area) for window in bpy.context.window_manager.windows for area in window.screen.areas)
        if needed and not setup.wired:
            try:
                setup.wire()
            except LookupError:  # the user has since renamed or removed a scene, a view layer or a tree
                self._clean_up()
            overrides.restore(keeping=WIRING)
        elif setup.wired and not needed:
            setup.unwire()
            overrides.restore()
        return WATCH_SECONDS

    def _abandon(self, *_: object) -> None:
        """Forget the renders under way, and clean up after them."""
        self._stack.clear()
        self._clean_up()

    def _prepare_to_save(self, *_: object) -> None:
        if not bpy.app.is_job_running("RENDER"):
            self._stack = [render for render in self._stack if render.has_begun]
        self._clean_up()
        if scans.meshes() and not self._rendering:
            missing_notice.add()

    def _clean_up(self, *_: object) -> None:
        """Remove the temporary data and restore the settings, unless a render is under way."""
        if not self._rendering:
            self._finished = None
            temporary_data.remove()
            overrides.restore()


def _scene(render: Render) -> bpy.types.Scene:
    return next(scene for scene in bpy.data.scenes if scene.session_uid == render.scene)


def _composites(area: bpy.types.Area) -> bool:
    """Say whether this editor makes Blender composite the last render again."""
    space = area.spaces.active
    if isinstance(space, bpy.types.SpaceImageEditor):
        return nodes.BLENDER_5 and space.image is not None and space.image.source == "VIEWER"
    return isinstance(space, bpy.types.SpaceNodeEditor) and space.tree_type == "CompositorNodeTree"


def register(undo: hooks.UndoStack) -> None:
    Renders().register(undo)
