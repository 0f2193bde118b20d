"""Get at the bytes of a file, and of the files that it names."""

import json
import mmap
import os
import posixpath
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from ...runtime.file_stamps import Stamps, stamp
from ...splats import SplatFileError
from .errors import check_downloaded, cut_short, damaged

Buffer = bytes | memoryview  # part of a file
Fetch = Callable[[str], memoryview]  # the contents of a file, by its name relative to the file that refers to it
Json = dict[str, Any]

MAX_JSON_BYTES = 2**31  # a .gltf may hold its buffers as text


class ScanFile:
    """A file that is open for reading, and the way to those that it names. All that are read are noted in `stamps`."""

    def __init__(self, path: Path, stamps: Stamps) -> None:
        self.path = path
        self.data = map_file(path, stamps)
        self.fetch = in_folder(path.parent, stamps)

    @cached_property
    def document(self) -> Json:
        """The file parsed as JSON."""
        return parse_json(self.data)

    def drop_pages(self) -> None:
        """Stop what has been read so far from counting as this process's memory."""
        if sys.platform != "win32" and isinstance(self.data.obj, mmap.mmap):
            self.data.obj.madvise(mmap.MADV_DONTNEED)


def map_file(path: Path, stamps: Stamps) -> memoryview:
    """Return a file's bytes, mapped rather than copied. The mapping ends with the last view of it."""
    stamps.setdefault(str(path), stamp(path))
    with path.open("rb") as file:
        if not path.stat().st_size:
            return memoryview(b"")
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def parse_json(data: memoryview) -> Json:
    """Parse a JSON object, telling a file that is cut short from one that is damaged."""
    if len(data) > MAX_JSON_BYTES:
        raise SplatFileError("its JSON is over the limit of 2 GiB. Export it as GLB or PLY.")
    try:
        document = _with_integers(json.loads(bytes(data)))
    except (ValueError, RecursionError) as error:
        if not bytes(data[-64:]).rstrip().endswith(b"}") or getattr(error, "pos", 0) >= len(data):
            raise cut_short("its JSON stops before the end") from error
        raise damaged(f"its JSON is not valid ({error})") from error
    if not isinstance(document, dict):
        raise damaged("its JSON is not an object")
    return document


def compact_json(document: Json) -> bytes:
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


def _with_integers(value: Any) -> Any:
    """Turn whole floats into integers, as JSON may write an index or a count as 3.0.

    The user's extras are left alone.
    """
    match value:
        case dict():
            return {key: item if key == "extras" else _with_integers(item) for key, item in value.items()}
        case list():
            return list(map(_with_integers, value))
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
    return value


def in_folder(folder: Path, stamps: Stamps) -> Fetch:
    """Return a function that fetches files from within a folder, and notes them in `stamps`."""

    def fetch(name: str) -> memoryview:
        path = folder / on_disk(checked_name(name))
        if not path.resolve().is_relative_to(folder.resolve()):
            raise _outside(name)
        if not path.is_file():
            stamps[str(path)] = stamp(path)
            raise SplatFileError(f"it needs {name!r}, which is missing. Download or copy the scan's whole folder.")
        check_downloaded(data := map_file(path, stamps), f"its part {name!r}")
        return data

    return fetch


def beside(name: str, fetch: Fetch) -> Fetch:
    """Return a function that fetches by names that are relative to the file `name`."""
    return lambda other: fetch(posixpath.join(posixpath.dirname(normalise_name(name)), other))


def on_disk(name: str) -> str:
    """Return a name that a document gives as the system spells it: in UTF-8, whatever the locale."""
    return os.fsdecode(name.encode(errors="replace"))


def normalise_name(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def checked_name(name: str) -> str:
    """Return a name in its normal form, or refuse it if it leads out of its folder."""
    # Judged as text, since Windows goes to the network merely to resolve a name such as //host/share.
    tidy = normalise_name(name)
    if "://" in name or "\0" in name or PureWindowsPath(tidy).anchor or tidy.split("/")[0] == "..":
        raise _outside(name)
    return tidy


def _outside(name: str) -> SplatFileError:
    return SplatFileError(
        f"it refers to {name!r}, which is outside its own folder and so is not opened. "
        "Export the scan as one file, or with its parts beside it."
    )
