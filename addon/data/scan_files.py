"""A scan's file in a .blend: an Image that is never decoded. Through it Blender remaps, finds and packs the file."""

import os
import re
import shutil
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import bpy
from splatlod import SplatFileError
from splatlod.edit.sequences import number_in
from splatlod.runtime.atomic_files import replacing
from splatlod.runtime.file_stamps import stamp

from . import temp_folder
from .custom_properties import as_text

MULTI_FILE_SUFFIXES = (".json", ".gltf")  # such a file may list others beside it, which Blender does not pack with it
PACKED_SUFFIX = ".packed"  # ends the stem of a file that `packing` made of several, or had to tell from another
LONGEST_PATH = 1023  # bytes

# Of packed files, by their `session_uid`.
_repackings = Counter[int]()  # how often each has been found with new contents
_verified: dict[int, object] = {}  # what could be seen of each when its copy was last known to be right


def check_path(path: Path) -> None:
    """Raise SplatFileError if Blender cannot store this path."""
    if len(os.fsencode(path)) > LONGEST_PATH:
        cause = f"its path is longer than the {LONGEST_PATH} bytes that Blender can store. Move it to a nearer folder"
    elif "\\" in path.as_posix():
        cause = "its path has a backslash, which Blender takes for the end of a folder's name. Rename it without"
    elif as_text(str(path)) != str(path):
        cause = "its path has letters that are not in UTF-8, which Blender cannot store. Rename it"
    else:
        return
    raise SplatFileError(f"{as_text(path.name[-100:])}: {cause}.")


def new(path: Path) -> bpy.types.Image:
    """Make the data-block that points to a scan's file."""
    file = load_image(path)
    file.name = f".scan {path.name}"  # the dot keeps it out of lists of pictures
    return file


def load_image(path: Path) -> bpy.types.Image:
    """Make an Image, whose path is relative if the user's preferences ask for that."""
    file = bpy.data.images.load(str(path))
    if bpy.data.is_saved and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another drive
            if len(os.fsencode(relative := bpy.path.relpath(str(path)))) <= LONGEST_PATH:
                file.filepath_raw = relative
    return file


def path_of(file: bpy.types.Image) -> Path:
    """Return the absolute path that a file's data-block names.

    A file that was unpacked beside its original, under the name that `told_apart` gave it, stands for that original.
    """
    path = Path(os.path.normpath(bpy.path.abspath(file.filepath, library=file.library)))
    if found := re.fullmatch(rf"(.+)-[0-9a-f]{{8}}-[0-9]+{re.escape(PACKED_SUFFIX)}", path.stem):
        original = path.with_stem(found[1])
        return original if told_apart(original) == path and stamp(original) else path
    return path


def with_name(filepath: str, name: str) -> str:
    """Return a path as Blender stores it, with another name. A `Path` would spoil the // of a relative one."""
    return filepath.removesuffix(bpy.path.basename(filepath)) + name


def told_apart(path: Path) -> Path:
    """Return a path whose name no file of another folder is given. It keeps its number in a sequence."""
    return path.with_stem(f"{path.stem}-{zlib.crc32(bytes(path)):08x}-{number_in(path)}{PACKED_SUFFIX}")


def name_of(path: Path) -> str:
    """Return what to call the scan of this file. A SOG's index is named after its folder."""
    return path.parent.name if path.suffix.lower() == ".json" else path.stem


def is_renamed(file: bpy.types.Image) -> bool:
    """Say whether `packing` gave a file a name of its own."""
    return path_of(file).stem.endswith(PACKED_SUFFIX)


def lists_others(file: bpy.types.Image) -> bool:
    """Say whether a file may list others, and is still on disk for them to be found beside."""
    path = path_of(file)
    return path.suffix.lower() in MULTI_FILE_SUFFIXES and not is_renamed(file) and bool(stamp(path))


def is_missing(file: bpy.types.Image) -> bool:
    return not (file.packed_file or stamp(path_of(file)))


def readable_path(file: bpy.types.Image) -> Path:
    """Return where the worker reads this file. A packed one is there only after `extract`."""
    path, uid = path_of(file), file.session_uid
    if not file.packed_file or lists_others(file):
        return path
    # It keeps its number in a sequence, which may be in its folder's name.
    return temp_folder.path() / f"packed-{uid}-{_repackings[uid]}-{number_in(path)}" / path.name


def extract(file: bpy.types.Image) -> None:
    """Write a packed file out for the worker, unless it is there already. New contents go to a new place."""
    uid, copy = file.session_uid, readable_path(file)
    if copy == path_of(file):
        _verified.pop(uid, None)
        return
    signs = file.packed_file.as_pointer(), file.packed_file.size, stamp(path_of(file))
    with suppress(OSError):  # the worker then reports that it cannot read the file
        if copy.exists() and _verified.get(uid) != signs and copy.read_bytes() != file.packed_file.data:
            _repackings[uid] += 1
            shutil.rmtree(copy.parent, ignore_errors=True)
            copy = readable_path(file)
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            with replacing(copy) as draft:
                draft.write_bytes(file.packed_file.data)
        _verified[uid] = signs


def doubt_copies(*_: object) -> None:
    """Have each packed file compared with its copy when next needed, as a script can repack one and leave no sign."""
    _verified.clear()


def remove_copies() -> None:
    """Delete the packed files that have been written out."""
    for folder in temp_folder.path().glob("packed-*"):
        shutil.rmtree(folder, ignore_errors=True)
