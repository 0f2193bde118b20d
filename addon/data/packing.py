"""Pack the whole of each scan into a .blend.

Blender packs only the one file that it knows of a scan. Where that lists others, they are all packed as one. The other
files of a sequence are each packed by themselves.
"""

import logging
import zlib
from collections import Counter
from pathlib import Path

import bpy
from splatlod import SplatFileError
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
                _pack(file)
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
    frames = {frame.number: frame.file.original for frame in scans.settings_of(mesh).frames if frame.file}
    return {number_in(scan_files.path_of(file)): file} | frames


def _pack_sequence(mesh: bpy.types.Mesh) -> None:
    """Pack those files of a scan's sequence that are not packed yet."""
    first, frames = scan_files.path_of(scans.file_of(mesh)), scans.settings_of(mesh).frames
    held, missing = {number_in(first), *(frame.number for frame in frames if frame.file)}, []
    for number in sorted({*edit_settings.sequence_numbers(edit_settings.of(mesh))} - held):
        if not (path := numbered(first, number)).is_file():
            missing.append(path)
            continue
        frame = frames.add()
        frame.number, frame.file = number, scan_files.new(path)
        _pack(frame.file)
    if missing:
        _warn(f"{len(missing):,} files of its sequence are missing, such as {missing[0]}.")


def _pack(file: bpy.types.Image) -> None:
    """Pack a file and any that it lists, unless that is done."""
    _pack_whole(file)
    if not file.packed_file and (path := scan_files.path_of(file)).is_file():
        _check_size(path, path.stat().st_size)
        file.pack()


def _tell_apart(files: set[bpy.types.Image]) -> None:
    """Rename packed files that differ only in their folders, since Unpack would write them all to one file."""
    paths = {file: scan_files.path_of(file) for file in files if file.is_editable}
    names = Counter(path.name.casefold() for path in set(paths.values()))
    for file, path in paths.items():
        if names[path.name.casefold()] > 1:
            stem = f"{path.stem.removesuffix(scan_files.PACKED_SUFFIX)}-{zlib.crc32(bytes(path)):08x}-{number_in(path)}"
            _rename(file, stem, path.suffix)
            file.packed_files[0].filepath = file.filepath


def _rename(file: bpy.types.Image, stem: str, suffix: str) -> None:
    folder = file.filepath[: len(file.filepath) - len(scan_files.path_of(file).name)]
    file.filepath_raw = f"{folder}{stem}{scan_files.PACKED_SUFFIX}{suffix}"


def _pack_whole(file: bpy.types.Image) -> None:
    """Pack a file together with any that it lists, and keep its erasures valid."""
    from splatlod.edit.cleaning import fingerprint
    from splatlod.formats.bundle import bundled

    path = scan_files.path_of(file)
    if not (scan_files.lists_others(file) and (whole := bundled(path))):
        return
    suffix, data = whole
    _check_size(path, len(data))
    before = fingerprint(path)
    if file.packed_file:
        file.unpack(method="REMOVE")
    _rename(file, scan_files.name_of(path), suffix)  # so that unpacking cannot write it over the list
    file.pack(data=data, data_len=len(data))
    for mesh in [mesh for mesh in scans.meshes() if file in _files_of(mesh)]:
        for erasure in [erasure for erasure in edit_settings.of(mesh).erasures if erasure.fingerprint == before]:
            if not edit_settings.sequence_numbers(edit_settings.of(mesh)) or erasure.number == number_in(path):
                scan_files.extract(file)
                erasure.fingerprint = fingerprint(
                    scan_files.readable_path(file)
                )  # the bytes differ, but not the splats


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
