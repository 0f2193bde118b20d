"""The PLY container: a text header that describes tables, and then their rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ...splats import Array, Floats, SplatFileError, Splats
from ..common.comments import ANTIALIASED, place_comments
from ..common.encodings import DEGREE_OF_REST
from ..common.errors import check_room, cut_short, damaged

MAX_HEADER_BYTES = 2**20
POSITION = ["x", "y", "z"]

ByteOrder = Literal["<", ">"] | None  # None for text

_INTEGERS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_FLOATS = {"half": "f2", "float": "f4", "double": "f8"}
_TYPES = {name: np.dtype(code) for name, code in (_INTEGERS | _FLOATS).items()}
_TYPES |= {kind.name: kind for kind in (*_TYPES.values(), np.dtype("i8"), np.dtype("u8"))}  # int8, float32 and so on
_BYTE_ORDERS: dict[str, ByteOrder] = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": None}


@dataclass
class Element:
    """One table of a PLY, as its header describes it."""

    count: int
    columns: dict[str, np.dtype[np.generic]] = field(default_factory=dict)
    list_lengths: dict[str, np.dtype[np.generic]] = field(default_factory=dict)  # for the columns that are lists

    @property
    def nbytes(self) -> int:
        """The size of its binary rows, if no column is a list."""
        return self.count * sum(kind.itemsize for kind in self.columns.values())


class Ply:
    """A PLY whose header has been parsed. Its tables are read when they are asked for."""

    def __init__(self, data: memoryview) -> None:
        # Old Macs end lines with a carriage return alone. A binary body may then begin with a line feed.
        self._newline = b"\r" if re.match(rb"[^\r\n]*\r[^\r\n]", data[:64]) else b"\n"
        end = re.search(rb"%b[ \t]*end_header[ \t]*(\r??)%b" % (self._newline, self._newline), data[:MAX_HEADER_BYTES])
        if not end:
            if len(data) > MAX_HEADER_BYTES:
                raise damaged("its header does not end within the limit of 1 MiB")
            raise cut_short("it ends inside its header")
        self.comments: list[str] = []
        self.elements: dict[str, Element] = {}
        self._byte_order: ByteOrder = "<"
        self._body = data[end.end() :]
        for line in str(data[: end.start()], "utf-8", "replace").split(self._newline.decode()):
            try:
                self._parse_line(line.split())
            except (KeyError, StopIteration, ValueError) as error:
                raise damaged(f"the header line {line.strip()[:80]!r} makes no sense") from error
        if self._byte_order:
            self._check_binary(crlf=bool(end[1]))

    def table(self, name: str) -> Array:
        """Return an element's rows, as a structured array."""
        element = self.elements[name]
        if element.list_lengths or not element.columns:
            raise damaged(f"its {name} rows are not plain numbers")
        earlier = list(self.elements.values())[: list(self.elements).index(name)]
        if self._byte_order is None:  # text may have more digits than its header's types would hold
            columns = [(name, np.float64 if name in POSITION else kind) for name, kind in element.columns.items()]
            return self._text_table(sum(other.count for other in earlier), element.count, np.dtype(columns))
        layout = np.dtype(list(element.columns.items()))
        start = 0
        for other in earlier:
            start = self._skip(other, start)
        check_room(element.count, layout.itemsize, len(self._body) - start)
        return np.frombuffer(self._body, layout.newbyteorder(self._byte_order), element.count, start)

    def _parse_line(self, words: list[str]) -> None:
        match words:
            case ["comment", *text]:
                self.comments.append(" ".join(text))
            case ["format", encoding, *_]:
                self._byte_order = _BYTE_ORDERS[encoding]
            case ["element", name, count] if count.isdecimal() and name not in self.elements:
                self.elements[name] = Element(int(count))
            case ["property", "list", length, kind, name]:
                self._add_column(name, kind).list_lengths[name] = _TYPES[length]
            case ["property", kind, name, *_]:
                self._add_column(name.removeprefix("scalar_"), kind)  # CloudCompare adds this on saving
            case ["element" | "property", *_]:
                raise ValueError

    def _add_column(self, name: str, kind: str) -> Element:
        """Add a column to the latest element, under another name if it has one of this name, and return the element."""
        element = next(reversed(self.elements.values()))
        element.columns[f"{name} {len(element.columns)}" if name in element.columns else name] = _TYPES[kind]
        return element

    def _skip(self, element: Element, start: int) -> int:
        """Return where a binary element that begins at `start` ends."""
        if not element.list_lengths:
            return start + element.nbytes
        for _ in range(element.count):
            for name, kind in element.columns.items():
                items = 1
                if name in element.list_lengths:
                    length = self._body[start : start + element.list_lengths[name].itemsize]
                    items = int.from_bytes(length, "big" if self._byte_order == ">" else "little")
                    start += len(length)
                start += items * kind.itemsize
            if start >= len(self._body):
                raise cut_short("it ends before its splats begin")
        return start

    def _check_binary(self, crlf: bool) -> None:
        """Refuse a binary PLY that has been taken for text.

        It then gains a carriage return before each byte 10 or in its place, or U+FFFD for all that is not UTF-8.
        """
        declared = sum(element.nbytes for element in self.elements.values())
        sample = bytes(self._body[: min(declared, 2**16)])
        new_line_ends = crlf and 2 < sample.count(b"\n") == sample.count(b"\r\n")
        grown = len(self._body) > declared and (new_line_ends or sample.count("\ufffd".encode()) > len(sample) / 20)
        if grown or (self._newline == b"\r" and sample.count(b"\r") > 16 and b"\n" not in sample):
            raise damaged("it was saved or copied as text, which changed its numbers")

    @cached_property
    def _lines(self) -> list[bytes]:
        text = bytes(self._body).replace(b"nan(ind)", b"nan")  # as Microsoft's C library prints it
        return [line for line in text.splitlines() if line.strip()]

    def _text_table(self, start: int, count: int, layout: np.dtype[np.void]) -> Array:
        """Parse `count` rows of text, from line `start` of the body."""
        lines = self._lines[start : start + count]
        if len(lines) < count:
            raise cut_short(f"it claims {count:,} splats but has only {len(lines):,} rows")
        if not lines:
            return np.empty(0, layout)
        if len(lines[-1].split()) < len(layout.names or ()):
            raise cut_short("its last row is incomplete")
        try:
            return np.loadtxt(lines, layout, comments=None, ndmin=1, encoding="latin-1")
        except ValueError as error:
            raise damaged(f"a row of its numbers cannot be read ({str(error).split(';')[0].rstrip('.')})") from error


class Columns:
    """Rows of a table as floats, from which columns are picked by name."""

    def __init__(self, rows: Array) -> None:
        names = rows.dtype.names or ()
        if len({rows.dtype[name] for name in names}) > 1:
            rows = rows.astype([(name, np.float32) for name in names])
        self._values = rows.view(rows.dtype[0]).astype(np.float32).reshape(len(rows), len(names))
        self._indices = {name: index for index, name in enumerate(names)}

    def __getitem__(self, name: str) -> Floats:
        return self._values[:, self._indices[name]]

    def pick(self, names: list[str], out: Floats | None = None) -> Floats:
        """Return the named columns, side by side."""
        indices = [self._indices[name] for name in names]
        return self._values.take(indices, axis=1, out=out, mode="wrap")  # the default mode copies twice


def numbered_rest(count: int) -> list[str]:
    """Return the names of so many columns of harmonics after DC."""
    return [f"f_rest_{index}" for index in range(count)]


def rest_names(element: Element) -> list[str]:
    """Return the columns of the harmonics after DC, in the order of Splats. They are numbered channel by channel."""
    count = sum(bool(re.fullmatch(r"f_rest_\d+", name)) for name in element.columns)
    names = numbered_rest(count)
    if count % 3 or count // 3 not in DEGREE_OF_REST or not element.columns.keys() >= set(names):
        raise SplatFileError(
            f"its {count} f_rest columns are not a whole set of harmonics, which has 9, 24, 45 or 72 numbered from 0. "
            "Export it again with a degree from 0 to 4."
        )
    return [name for first in range(count // 3) for name in names[first :: count // 3]]


def header(elements: Mapping[str, tuple[int | str, dict[str, str]]], like: Splats) -> bytes:
    """Return the header of a binary file of splats like these. Each element has a count, and its columns' types."""
    comments = ([ANTIALIASED] if like.antialiased else []) + place_comments(like)
    lines = ["ply", "format binary_little_endian 1.0", *(f"comment {comment}" for comment in comments)]
    for element, (count, columns) in elements.items():
        lines += [f"element {element} {count}", *(f"property {kind} {name}" for name, kind in columns.items())]
    return "\n".join([*lines, "end_header\n"]).encode()
