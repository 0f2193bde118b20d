"""Blender's render handlers, which follow each render from its start until its temporary data is gone.

In a window Blender calls them on its render thread.
"""

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import bpy

from .. import hooks
from ..data import scans
from . import cancel, failure, main_thread, nodes, output_files, overrides, temporary_data

if TYPE_CHECKING:
    from .compositor.setup import CompositorSetup

WATCH_SECONDS = 0.25
WIRING = "use_pass_", "pass_", "compositor_device"  # the overridden settings that a merge needs after its render


class Renders:
    """The renders that are under way, and a window's last one for as long as it may be composited again."""

    def __init__(self) -> None:
        self._rendering: dict[int, CompositorSetup] = {}  # by the `session_uid` of the scene
        self._finished: CompositorSetup | None = None  # a window's last render through the user's own nodes
        self._failed: set[int] = set()  # the scenes whose frame lacks its scans
        self._stamps: output_files.Stamps = {}  # of the output files, before this frame

    def register(self, undo: ExitStack) -> None:
        handlers = ExitStack()
        undo.callback(self._close_after_render, handlers)
        hooks.add_handler(handlers, self._start, "render_init")
        hooks.add_handler(handlers, self._start_frame, "render_pre")
        hooks.add_handler(handlers, self._draw, "frame_change_post")
        hooks.add_handler(handlers, self._written, "render_write")
        hooks.add_handler(handlers, self._finish, "render_complete", "render_cancel")
        hooks.add_handler(handlers, self._abandon, "load_post")
        # Loading and undo can bring back a state that was stored in the middle of a render.
        hooks.add_handler(handlers, self._clean_up, "save_pre", "undo_post", "redo_post")
        handlers.callback(self._abandon)
        handlers.callback(hooks.stop_timer, self._watch)
        handlers.callback(hooks.stop_timer, self._follow_editors)
        handlers.callback(main_thread.run_pending)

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
        self._failed.discard(scene.session_uid)
        with failure.reported(scene, self._failed):
            if scans.meshes() or temporary_data.present():
                main_thread.call(lambda: self._set_up(scene))

    def _set_up(self, scene: bpy.types.Scene) -> None:
        """Put the merge among the compositor's nodes, if the render shows any scan."""
        from .compositor import setup  # and with it most of this folder, which enabling the add-on does without

        self._rendering.pop(scene.session_uid, None)
        self._clean_up()
        if setup.is_needed(scene):
            hooks.start_timer(self._watch)
            cancel.listen()
            self._rendering[scene.session_uid] = setup.CompositorSetup(scene)

    def _start_frame(self, scene: bpy.types.Scene, *_: object) -> None:
        """Forget the last frame, and note how the output files stand before this one."""
        if setup := self._rendering.get(scene.session_uid):
            self._failed.discard(scene.session_uid)
            for light in setup.lights.values():
                light.start_frame()
            for images in setup.layers.values():
                images.shot_sync = None
        if setup or scene.session_uid in self._failed:
            self._stamps = output_files.stamps(scene)

    def _draw(self, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        """Light and draw the scans of the view layer that the engine has just evaluated."""
        for setup in list(self._rendering.values()) if depsgraph.mode == "RENDER" else ():
            with failure.reported(setup.scene, self._failed):
                setup.draw(depsgraph)

    def _written(self, scene: bpy.types.Scene, *_: object) -> None:
        """Delete the frame's file if it lacks its scans, or else add their passes to it."""
        if scene.session_uid in self._failed:
            output_files.delete_frame(scene, self._stamps)
        elif setup := self._rendering.get(scene.session_uid):
            with failure.reported(scene, self._failed):
                output_files.add_passes(scene, self._stamps, setup.layers)

    def _finish(self, scene: bpy.types.Scene, *_: object) -> None:
        """Hand a render that is complete or cancelled to the main thread, to be settled."""
        if setup := self._rendering.pop(scene.session_uid, None):
            for light in setup.lights.values():
                light.close()
            main_thread.post(lambda: self._settle(setup))

    def _watch(self) -> float | None:
        """Clean up after a render that failed to begin, as when its video cannot be opened: no handler hears of it."""
        if bpy.app.is_job_running("RENDER"):
            return WATCH_SECONDS
        main_thread.run_pending()  # the render may have ended well, and its settling be waiting
        if not self._finished:
            self._abandon()
        return None

    def _settle(self, setup: "CompositorSetup") -> None:
        """Clean up after a render, but keep its images where the user's nodes may composite it again."""
        if bpy.app.background or setup.adds_output or not temporary_data.present():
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
            except KeyError:  # the user has since renamed or removed a scene or a view layer
                self._clean_up()
            overrides.restore(keeping=WIRING)
        elif setup.wired and not needed:
            setup.unwire()
            overrides.restore()
        return WATCH_SECONDS

    def _abandon(self, *_: object) -> None:
        """Forget the renders under way, and clean up after them."""
        self._rendering.clear()
        self._clean_up()

    def _clean_up(self, *_: object) -> None:
        """Remove the temporary data and restore the settings, unless a render is under way."""
        if not self._rendering:
            self._finished = None
            temporary_data.remove()
            overrides.restore()


def _composites(area: bpy.types.Area) -> bool:
    """Say whether this editor makes Blender composite the last render again."""
    space = area.spaces.active
    if isinstance(space, bpy.types.SpaceImageEditor):
        return nodes.BLENDER_5 and space.image is not None and space.image.source == "VIEWER"
    return isinstance(space, bpy.types.SpaceNodeEditor) and space.tree_type == "CompositorNodeTree"


def register(undo: ExitStack) -> None:
    Renders().register(undo)
