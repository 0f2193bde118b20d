"""The file that a frame is written to."""

from collections.abc import Mapping
from pathlib import Path

import bpy
from splatlod.worker.shooting import AddPasses

from .. import session
from . import passes
from .layers import Layers

Stamps = dict[Path, int | None]


def stamps(scene: bpy.types.Scene) -> Stamps:
    """When each file that this frame may go to was changed. No handler is told which it is: a still has no number."""
    still = bpy.path.abspath(scene.render.filepath)
    paths = map(Path, (scene.render.frame_path(), still, bpy.path.ensure_ext(still, scene.render.file_extension)))
    return {path: path.stat().st_mtime_ns if path.is_file() else None for path in paths}


def add_passes(scene: bpy.types.Scene, before: Stamps, shown: Mapping[tuple[str, str], Layers]) -> None:
    """Blender writes a multilayer EXR from the engine's passes, which no add-on can fill."""
    if scene.render.image_settings.file_format != "OPEN_EXR_MULTILAYER":
        return
    channels = {
        channel: (layers.sheets, plane)
        for (source, layer), layers in shown.items()
        for name, planes in layers.passes.items()
        for channel, plane in passes.channels(layer, name, planes).items()
        if source == scene.name and layers.drawn
    }
    for path in [path for path, stamp in stamps(scene).items() if channels and stamp != before.get(path)]:
        try:
            session.worker().wait(session.worker().submit(AddPasses(path, channels)))
        except Exception:
            path.unlink()
            raise


def drop_placeholder(scene: bpy.types.Scene) -> None:
    """Or the farm would take a frame that failed for one that another machine is rendering."""
    path = Path(scene.render.frame_path())
    if scene.render.use_placeholder and path.is_file() and not path.stat().st_size:
        path.unlink()
