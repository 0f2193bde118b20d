"""Final renders. The worker draws the scans as depth layers, and the compositor merges them with Blender's picture.

In a window Blender calls these handlers on its render thread.
"""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
from splatlod.worker import WorkerError

from .. import hooks, scans, session
from . import borrowed, cameras, main_thread, settings, splice
from .layers import Layers

# For each scene that is rendering, the layers of every (scene, view layer) that its compositor shows.
_rendering: dict[int, dict[tuple[str, str], Layers]] = {}
_drawn: set[tuple[str, str]] = set()  # in this frame


def _start(scene: bpy.types.Scene, *_: object) -> None:
    def prepare() -> None:
        _rendering.pop(scene.session_uid, None)
        _tidy()
        if splice.needed(scene):
            hooks.start_timer(_watch)
            _rendering[scene.session_uid] = splice.into(scene)

    with _failing_loudly():
        if scans.meshes() or splice.present():
            main_thread.call(prepare)


def _start_frame(*_: object) -> None:
    _drawn.clear()


def _draw(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    key = depsgraph.scene.original.name, depsgraph.view_layer.name
    # Motion blur calls again for other moments. The first call is for the frame itself.
    if depsgraph.mode != "RENDER" or key in _drawn:
        return
    for layers in [targets[key] for targets in _rendering.values() if key in targets]:
        _drawn.add(key)
        with _failing_loudly():
            layers.draw(depsgraph)


def _finish(scene: bpy.types.Scene, *_: object) -> None:
    if _rendering.pop(scene.session_uid, None) is not None:
        main_thread.post(_settle)


def _watch() -> float | None:
    """Blender calls no handler when a render fails to begin, as when its video cannot be opened."""
    if bpy.app.is_job_running("RENDER"):
        return 0.25
    _rendering.clear()
    _settle()
    return None


def _settle() -> None:
    """A window composites its render again whenever the user's nodes change, so the merge must stay among them."""
    if bpy.app.background or splice.stands_in():
        _tidy()
    elif not _rendering:
        borrowed.give_back(only="film_")


def _abandon(*_: object) -> None:
    _rendering.clear()
    _tidy()


def _tidy(*_: object) -> None:
    """Loading and undo can bring back a state that was stored in the middle of a render."""
    if not _rendering:
        splice.remove()
        borrowed.give_back()


@contextmanager
def _failing_loudly() -> Iterator[None]:
    """Blender ignores a handler's exception, and would write the frame without its scan."""
    try:
        yield
    except (WorkerError, cameras.Unsupported) as error:
        _fail(str(error))
    except Exception as error:  # noqa: BLE001
        traceback.print_exc()
        _fail(f"{type(error).__name__}: {error}")


def _fail(reason: str) -> None:
    print(f"Error: Splat LOD cannot render this frame. {reason}", file=sys.stderr, flush=True)
    if bpy.app.background:
        session.close()
        sys.stdout.flush()
        os._exit(1)  # Python has no other way to stop a render
    main_thread.post(lambda: _show(reason))


def _show(reason: str) -> None:
    def draw(popup: bpy.types.Menu, context: bpy.types.Context) -> None:
        popup.layout.label(text=reason, translate=False)

    manager = bpy.context.window_manager
    with bpy.context.temp_override(window=manager.windows[-1]):  # the render's window is the newest
        manager.popup_menu(draw, title="Splat LOD cannot render this frame", icon="ERROR")


def register(undo: ExitStack) -> None:
    settings.register(undo)
    hooks.add_handler(undo, _start, "render_init")
    hooks.add_handler(undo, _start_frame, "render_pre")
    hooks.add_handler(undo, _draw, "frame_change_post")
    hooks.add_handler(undo, _finish, "render_complete", "render_cancel")
    hooks.add_handler(undo, _abandon, "load_post")
    hooks.add_handler(undo, _tidy, "save_pre", "undo_post", "redo_post")
    undo.callback(_abandon)
    undo.callback(hooks.stop_timer, _watch)
    main_thread.register(undo)
