"""Find the file that a scan is read from at each frame."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from splatlod.edit.sequences import number_at, numbered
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


def paths_of(mesh: bpy.types.Mesh) -> list[Path]:
    """Return the scan's file, and those of its sequence."""
    path = scan_files.path_of(scans.file_of(mesh))
    return [path, *(numbered(path, number) for number in edit_settings.sequence_numbers(edit_settings.of(mesh)))]
