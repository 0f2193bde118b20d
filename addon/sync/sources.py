"""Find the files that scans are read from. In a sequence, that depends on the frame."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from splatlod.edit.sequences import number_at, numbered
from splatlod.formats.registry import STREAMED
from splatlod.runtime.file_stamps import stamp
from splatlod.worker import Source

from ..data import edit_settings, packing, scan_files, scans


def source_at(mesh: bpy.types.Mesh, settings: Any, frame: int) -> Source:
    """Return the source that a scan shows at a frame, which differs from frame to frame in a sequence."""
    file = _file_at(mesh, settings, frame)
    return replace(scans.source_of(mesh), path=file if isinstance(file, Path) else scan_files.readable_path(file))


def extracted_at(mesh: bpy.types.Mesh, settings: Any, frame: int) -> Source:
    """Return that source, after writing its file out if it is packed."""
    if not isinstance(file := _file_at(mesh, settings, frame), Path):
        scan_files.extract(file)
    return source_at(mesh, settings, frame)


def _file_at(mesh: bpy.types.Mesh, settings: Any, frame: int) -> bpy.types.Image | Path:
    """Return the data-block of the file that a scan shows at a frame, or its path if it has none."""
    file, numbers = scans.file_of(mesh), edit_settings.sequence_numbers(settings)
    if not (numbers and settings.use_sequence):
        return file
    number = number_at(numbers, frame - settings.start_frame + settings.offset, settings.loop)
    return packing.frames_of(mesh).get(number) or numbered(scan_files.path_of(file), number)


def obstacle_to_writing(target: Path) -> str | None:
    """Return why an export may not go to this file, if a scan is read from it."""
    for mesh in scans.meshes():
        if any(_would_replace(target, path) for path in _paths_of(mesh)):
            return f'The scan "{mesh.name}" is read from {target.name}. Export under another name.'
    return None


def _paths_of(mesh: bpy.types.Mesh) -> list[Path]:
    """Return the scan's file, and those of its sequence."""
    path = scan_files.path_of(scans.file_of(mesh))
    return [path, *(numbered(path, number) for number in edit_settings.sequence_numbers(edit_settings.of(mesh)))]


def _would_replace(target: Path, source: Path) -> bool:
    """Say whether writing `target` would destroy the file that a scan is read from, or one of its chunks."""
    if not (stamp(target) and stamp(source)):
        return False
    # A streamed SOG's chunks may be bundles, anywhere below its index.
    is_below = source.parent.resolve() in target.resolve().parents
    is_chunk = source.name == STREAMED and target.suffix.lower() == ".sog" and is_below
    return is_chunk or target.samefile(source)
