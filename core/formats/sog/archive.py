"""Find a SOG's index and the files that it lists, whether they are loose or bundled in a ZIP archive."""

import io
import posixpath
import zipfile
import zlib

from ...splats import SplatFileError
from ..common.errors import cut_short, damaged
from ..common.files import Fetch, Json, beside, checked_name, normalise_name, parse_json
from ..common.other_formats import refuse_by_names

_MOST_ZIP_RATIO = 200  # for entries over a megabyte; images are compressed already, and JSON shrinks about 10 times


def is_bundle(data: memoryview) -> bool:
    """Say whether a SOG is a ZIP archive, and not loose JSON."""
    return bytes(data[:2]) == b"PK"


def open_index(data: memoryview, name: str, fetch: Fetch) -> tuple[Json, Fetch]:
    """Return the JSON of the file `name`, whether loose or in a bundle, and the way to the files that it lists."""
    if not is_bundle(data):
        return parse_json(data), beside(name, fetch)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise cut_short("the list of contents that ends a ZIP archive is missing or damaged") from error
    entries = [entry.replace("\\", "/") for entry in archive.namelist()]
    indexes = [entry for entry in entries if posixpath.basename(entry) in ("lod-meta.json", "meta.json")]
    if not indexes:
        refuse_by_names(entries)
        raise SplatFileError("it is a ZIP archive with no SOG in it. Unpack it, and open what is inside.")
    index = min(indexes, key=lambda entry: (entry.count("/"), entry))
    bundled = _in_archive(archive)
    return parse_json(bundled(index)), beside(index, bundled)


def _in_archive(archive: zipfile.ZipFile) -> Fetch:
    """Return a function that fetches the archive's files, and refuses any that would unpack to too much."""
    entries = {normalise_name(entry.filename): entry for entry in archive.infolist()}

    def fetch(name: str) -> memoryview:
        entry = entries.get(checked_name(name))
        if entry is None:
            raise damaged(f"{name!r} is missing from the archive")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
            raise SplatFileError("the archive has a password or an unusual compression. Unpack it first.")
        if entry.file_size > max(2**20, _MOST_ZIP_RATIO * entry.compress_size):
            raise damaged(f"{name!r} claims to unpack to {entry.file_size:,} bytes")
        try:
            with archive.open(entry) as file:
                return memoryview(file.read(entry.file_size))
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError) as error:
            raise damaged(f"{name!r} cannot be unpacked") from error

    return fetch
