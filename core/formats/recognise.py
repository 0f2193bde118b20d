"""Tell a file's format by its first bytes or its JSON keys, and by its name only where the format has neither."""

import re

from ..splats import SplatFileError
from .common.errors import GET_AGAIN, check_downloaded, check_header
from .common.files import ScanFile
from .common.other_formats import refuse_by_keys, refuse_by_names, refuse_by_signature
from .registry import REGISTRY, Format

_OTHER_FILES = {
    rb"\x00{512}": f"it begins with only zeros, as an unfinished download does. {GET_AGAIN}",
    rb"\x00\x05\x16\x07\x00\x02": "it is a note that macOS keeps beside a file. Open the one without ._ in its name.",
    rb"RIFF....WEBP": "it is an image. If it is part of a SOG, open the meta.json beside it.",
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\xfd7zXZ\x00": "it is an archive. Unpack it, and open what is inside.",
}


def recognise(file: ScanFile) -> Format | None:
    """Return a file's format, or None for JSON of no known kind. Raises SplatFileError for any other file."""
    if found := recognise_binary(file.data, file.path.suffix.lower()):
        return found
    refuse_by_keys(file.document)
    return next((entry for entry in REGISTRY if file.document.keys() & entry.json_keys), None)


def recognise_binary(data: memoryview, suffix: str) -> Format | None:
    """Return the format of these bytes, or None if they are JSON. Raises SplatFileError if they are neither."""
    head = bytes(data[:512])
    if not head:
        raise SplatFileError(f"the file is empty. {GET_AGAIN}")
    for entry in REGISTRY:
        if entry.signature and re.match(entry.signature, head):
            return entry
    check_downloaded(data, "it")
    refuse_by_signature(head)
    refuse_by_names([suffix])
    for signature, message in _OTHER_FILES.items():
        if re.match(signature, head, re.DOTALL):
            raise SplatFileError(message)
    is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", head)
    surely_text = is_text and (head.isascii() or len(head) == 512)  # a few rows of numbers may pass for text
    for entry in REGISTRY:
        if suffix in entry.suffixes and not (entry.signature or entry.json_keys or surely_text):
            return entry
    if re.match(rb"(\xef\xbb\xbf|\xff\xfe)?\s*\{", head):
        return None
    check_header(head, 5)
    *names, last = (entry.name for entry in sorted(REGISTRY, key=lambda entry: not entry.signature))
    held = "text" if is_text else "data"
    raise SplatFileError(f"it holds {held} in no known splat format. Export the scan as {', '.join(names)} or {last}.")
