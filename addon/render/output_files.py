"""Find the files that a frame was written to, and put the scans in their passes or delete them."""

from collections.abc import Iterable
from pathlib import Path

import bpy
from splatlod.runtime.atomic_files import retrying, scratch_folder

from .. import session
from . import sheet_passes
from .pass_file import PassFile

Stamps = dict[Path, tuple[int, int]]


def stamps(scene: bpy.types.Scene) -> Stamps:
    """Return the size and date of each file that this frame may go to."""
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in _paths(scene) if path.is_file()}


def replace_passes(scene: bpy.types.Scene, before: Stamps, pass_files: Iterable[PassFile]) -> None:
    """Give a multilayer EXR the merged passes in place of the engine's."""
    from splatlod.worker.jobs.render import ReplacePasses

    if channels := {path: file.channels for file in pass_files for path in file.written()}:
        for path in _written(scene, before):
            with scratch_folder(path.parent) as aside:
                bare = retrying(path.replace, aside / "bare.exr")  # so that no failure can leave it as the frame
                if scene.render.use_placeholder:
                    path.touch()
                job = ReplacePasses(bare, path, _paths(scene)[path], channels, sheet_passes.PREFIX)
                session.worker().wait(session.worker().submit(job))


def delete_frame(scene: bpy.types.Scene, before: Stamps) -> None:
    """Delete the file or the placeholder of a frame that has failed. One in a video cannot be taken out."""
    if not scene.render.is_movie_format:
        for path in _written(scene, before):
            retrying(path.unlink)


def _written(scene: bpy.types.Scene, before: Stamps) -> list[Path]:
    """Return the files that have changed since `before`."""
    return [path for path, stamp in stamps(scene).items() if stamp != before.get(path)]


def _paths(scene: bpy.types.Scene) -> dict[Path, str]:
    """Return each file that this frame may go to, with its view if it has only one.

    No handler is told which it will be: a still has no number.
    """
    render, still = scene.render, bpy.path.abspath(scene.render.filepath)
    paths = map(Path, (render.frame_path(), still, bpy.path.ensure_ext(still, render.file_extension)))
    suffixes = {view.file_suffix: view.name for view in render.views if render.use_multiview} | {"": ""}
    return {
        path.with_stem(path.stem + suffix): view for path in paths if path.stem for suffix, view in suffixes.items()
    }
