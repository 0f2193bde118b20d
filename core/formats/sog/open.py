"""Open a SOG of any kind: bundled or loose, plain or streamed."""

from functools import partial

from ...splats import SplatFileError
from ..common.blocks import Stored
from ..common.errors import UNKNOWN_JSON
from ..common.files import ScanFile, in_folder
from . import read
from .archive import is_bundle, open_index
from .streamed import Streamed, parse_index


def open_file(file: ScanFile) -> Stored | Streamed:
    """Open a bundle, a meta.json or a lod-meta.json. A streamed SOG's chunks are left unread."""
    bundled = is_bundle(file.data)
    meta, fetch = open_index(file.data, "", file.fetch) if bundled else (file.document, file.fetch)
    if "tree" in meta:
        return Streamed(parse_index(meta), (lambda stamps: fetch) if bundled else partial(in_folder, file.path.parent))
    if "means" not in meta:
        raise SplatFileError(UNKNOWN_JSON)
    return read.decode(meta, fetch)
