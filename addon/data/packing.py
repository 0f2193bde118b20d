"""Pack the whole of each scan into a .blend.

Blender packs only the one file that it knows of a scan. Where that lists others, they are all packed as one. The other
files of a sequence are each packed by themselves.
"""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

import bpy
from splatlod import SplatFileError
from splatlod.edit.fingerprints import fingerprint
from splatlod.edit.sequences import number_in, numbered

from .. import hooks, windows
from . import edit_settings, scan_files, scans

LARGEST = 2**31 - 1  # bytes that Blender can pack


def complete(*, saving: bool = False) -> None:
    """Pack all that each packed scan needs. With `saving`, also do so for those about to be packed."""
    for mesh in [mesh for mesh in scans.meshes() if scans.file_of(mesh).is_editable]:
        file = scans.file_of(mesh)
        try:
            if file.packed_file or (saving and bpy.data.use_autopack):  # which packs just after the handlers
                _pack_sequence(mesh)
            elif not frames_of(mesh):
                scans.settings_of(mesh).frames.clear()
        except SplatFileError as error:
            _warn(str(error))
    _tell_apart({file for mesh in scans.meshes() for file in _files_of(mesh) if file and file.packed_file})


def frames_of(mesh: bpy.types.Mesh) -> dict[int, bpy.types.Image]:
    """Return the packed files of a scan's sequence, by their numbers.

    Once unpacked they are found by their names again, unless they were renamed for packing.
    """
    file = scans.file_of(mesh)
    if not (file.packed_file or scan_files.is_renamed(file)):
        return {}
    first, frames = scan_files.path_of(file), scans.settings_of(mesh).frames
    return {number_in(first): file} | {frame.number: frame.file.original for frame in frames if _belongs(frame, file)}


def _belongs(frame: Any, file: bpy.types.Image) -> bool:
    """Say whether a packed frame is of the sequence of a scan's file, which the user may since have changed."""
    if not frame.file or scan_files.is_renamed(file):
        return bool(frame.file)
    first, path = scan_files.path_of(file), scan_files.path_of(frame.file)
    return path == numbered(first, frame.number) or first == numbered(path, number_in(first))


def _pack_sequence(mesh: bpy.types.Mesh) -> None:
    """Pack a scan's file, and those of its sequence that are not packed yet or may have changed with it."""
    file, frames = scans.file_of(mesh), scans.settings_of(mesh).frames
    first, numbers = scan_files.path_of(file), edit_settings.sequence_numbers(edit_settings.of(mesh))
    belongs = [_belongs(frame, file) for frame in frames]
    _pack(file)
    if not numbers:
        return
    scan_files.doubt_copies()
    scan_files.extract(file)
    contents = fingerprint(scan_files.readable_path(file))
    for index, frame in reversed(list(enumerate(frames))):
        if not belongs[index] or (frame.packed_with != contents and numbered(first, frame.number).is_file()):
            frames.remove(index)
    unpacked = {number: numbered(first, number) for number in sorted({*numbers} - frames_of(mesh).keys())}
    for number, path in unpacked.items():
        if path.is_file():
            frame = frames.add()
            frame.number, frame.file, frame.packed_with = number, scan_files.new(path), contents
            _pack(frame.file)
    if missing := [path for path in unpacked.values() if not path.is_file()]:
        _warn(f"{len(missing):,} files of its sequence are missing, such as {missing[0]}.")


def _pack(file: bpy.types.Image) -> None:
    """Pack a file and any that it lists, unless that is done."""
    _pack_whole(file)
    if not file.packed_file and (path := scan_files.path_of(file)).is_file():
        _check_size(path, path.stat().st_size)
        file.pack()


def _tell_apart(files: set[bpy.types.Image]) -> None:
    """Have Unpack give names of their own to files that differ only in their folders, and not write them to one."""
    paths = {file: scan_files.path_of(file) for file in files if file.is_editable}
    names = Counter(path.name.casefold() for path in set(paths.values()))
    for file, path in paths.items():
        if names[path.name.casefold()] > 1:
            file.packed_files[0].filepath = scan_files.with_name(file.filepath, scan_files.told_apart(path).name)


def _pack_whole(file: bpy.types.Image) -> None:
    """Pack a file together with any that it lists, and keep its erasures valid."""
    from splatlod.formats.bundle import bundled

    path = scan_files.path_of(file)
    if not (scan_files.lists_others(file) and (whole := bundled(path))):
        return
    suffix, data = whole
    _check_size(path, len(data))
    before = fingerprint(path)
    if file.packed_file:
        file.unpack(method="REMOVE")
    # Under a new name, so that unpacking cannot write it over the list.
    name = f"{scan_files.name_of(path)}{scan_files.PACKED_SUFFIX}{suffix}"
    file.filepath_raw = scan_files.with_name(file.filepath, name)
    file.pack(data=data, data_len=len(data))
    for mesh in [mesh for mesh in scans.meshes() if file in _files_of(mesh)]:
        for erasure in [erasure for erasure in edit_settings.of(mesh).erasures if erasure.fingerprint == before]:
            if not edit_settings.sequence_numbers(edit_settings.of(mesh)) or erasure.number == number_in(path):
                scan_files.extract(file)  # whose bytes differ, but not its splats
                erasure.fingerprint = fingerprint(scan_files.readable_path(file))


def _files_of(mesh: bpy.types.Mesh) -> list[bpy.types.Image]:
    return [scans.file_of(mesh), *(frame.file for frame in scans.settings_of(mesh).frames)]


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST:
        raise SplatFileError(f"{path}: Blender cannot pack over 2 GB, so the scan still needs its folder.")


def _warn(reason: str) -> None:
    logging.getLogger(__name__).warning("Warning: a scan was not packed. %s", reason)
    if not bpy.app.background:
        windows.show_error("A scan was not packed", reason)


def _before_saving(*_: object) -> None:
    complete(saving=True)


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, _before_saving, "save_pre")
    hooks.add_handler(undo, scan_files.doubt_copies, "render_init")
