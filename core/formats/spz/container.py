"""The two containers of SPZ: one gzip stream up to version 3, and a Zstandard frame for each array in version 4."""

import io
import struct
import threading
import zlib
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from ...runtime.memory import check_free
from ...runtime.threads import CORES
from ...splats import Bytes, SplatFileError
from ..common.blocks import parallel_map
from ..common.encodings import rest_count
from ..common.errors import check_count, check_header, cut_short, damaged, decompressing, unknown_version
from ..common.files import Buffer

MAGIC = b"NGSP"
ANTIALIASED, HAS_RECORDS, HAS_TREE = 0x01, 0x02, 0x80  # flags; the tree is Spark's levels of detail
MAX_RECORD_BYTES = 2**26

_HEADER = struct.Struct("<4sIIBBBB")
_TABLE_OFFSET = struct.Struct("<I12x")
_TABLE_ROW = struct.Struct("<QQ")  # an array's bytes, compressed and not
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(6) + b"\xff"  # no name, no date, any system
_DEFLATE_RATIO, _ZSTD_RATIO = 1032, 32768  # the most that each can shrink anything
_STEP = 2**19  # bytes that a thread deflates or inflates at a time


class Header(NamedTuple):
    """The header that every version begins with."""

    magic: bytes
    version: int
    splats: int
    degree: int
    fraction_bits: int
    flags: int
    streams: int

    @property
    def widths(self) -> list[int]:
        """Bytes a splat in each array: positions, alphas, colours, scales, rotations, and any harmonics after DC."""
        rest = [3 * rest_count(self.degree)] if self.degree else []
        tree = [2, 4] if self.flags & HAS_TREE else []  # counts of children, and first children
        return [9 if self.version > 1 else 6, 1, 3, 3, 4 if self.version > 2 else 3, *rest, *tree]


class _Inflated:
    """The arrays of a gzip stream, inflated as far as they are asked for.

    Inflating cannot be shared out, so each thread takes its turn at that, and decodes while the next does.
    """

    def __init__(self, data: memoryview) -> None:
        from isal import igzip, isal_zlib

        # A browser unzips the file if its server calls the gzip an encoding.
        self._file = _MemoryFile(data) if data[:4] == MAGIC else igzip.open(_MemoryFile(data))  # type: ignore[no-untyped-call]
        self._failures = cast(Any, isal_zlib.error), igzip.BadGzipFile  # isal's stub takes the class for an instance
        with decompressing(self._failures):
            self.header = _header(self._file.read(_HEADER.size), len(data) * _DEFLATE_RATIO)
        self._starts = [0, *accumulate(self.header.splats * width for width in self.header.widths)]
        self._bytes = np.empty(self._starts[-1], np.uint8)
        self._filled = 0
        self._trailer = b""
        self._failure = ""
        self._lock = threading.Lock()

    def rows(self, rows: slice) -> list[Bytes]:
        """Return these rows of each array."""
        self._inflate_to(self._starts[-2] + rows.stop * self.header.widths[-1])
        arrays = np.split(self._bytes, self._starts[1:-1])
        return [array.reshape(-1, width)[rows] for array, width in zip(arrays, self.header.widths, strict=True)]

    def trailer(self) -> bytes:
        """Return what follows the arrays."""
        self._inflate_to(len(self._bytes))
        return self._trailer

    def _inflate_to(self, stop: int) -> None:
        """Make sure that the first `stop` bytes have been inflated, by this thread or another."""
        while self._filled < stop:
            with self._lock:
                if self._failure:  # asked again, the inflater might give another cause
                    raise SplatFileError(self._failure)
                try:
                    self._advance(min(stop, self._filled + _STEP))
                except SplatFileError as error:
                    self._failure = str(error)
                    raise

    def _advance(self, stop: int) -> None:
        """Inflate as far as `stop`, unless another thread has done so meanwhile."""
        if stop > self._filled:
            with decompressing(self._failures):
                _read_exactly(self._file, self._bytes[self._filled : stop])
                if stop == len(self._bytes):
                    self._trailer = _read_to_end(self._file)
            self._filled = stop


class _MemoryFile(io.RawIOBase):
    """Bytes as a file, without the copy that BytesIO makes."""

    def __init__(self, data: memoryview) -> None:
        self._data = data

    def readinto(self, buffer: Any) -> int:
        part, self._data = self._data[: len(buffer)], self._data[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)


def unpack(data: memoryview) -> tuple[Header, Callable[[slice], list[Bytes]], bytes]:
    """Return the header, a function that gives any rows of the arrays, and the extension records."""
    if data[:5] != MAGIC + b"\x04":
        stream = _Inflated(data)
        return stream.header, stream.rows, stream.trailer() if stream.header.flags & HAS_RECORDS else b""
    from zstandard import ZstdDecompressor, ZstdError

    header = _header(data, len(data) * _ZSTD_RATIO)
    records, frames = _split_version_4(data, header)
    arrays = [np.empty((header.splats, width), np.uint8) for width in header.widths]

    def decompress(index: int) -> None:
        # Zstandard is twice as fast when it has a whole frame and room for all of it.
        file = ZstdDecompressor().stream_reader(frames[index], read_across_frames=True)
        with decompressing((ZstdError,)):
            _read_exactly(file, arrays[index].ravel())
            _read_to_end(file)

    parallel_map(decompress, sorted(range(len(arrays)), key=lambda index: -arrays[index].size))
    return header, lambda rows: [array[rows] for array in arrays], bytes(records)


def _read_exactly(file: Any, buffer: Bytes) -> None:
    if file.readinto(buffer) < len(buffer):
        raise cut_short("it holds fewer splats than it claims")


def _read_to_end(file: Any) -> bytes:
    """Return the rest of a stream. Reading to its end is what tests its checksum."""
    trailer = bytearray()
    while part := file.read(_STEP):
        trailer += part
        if len(trailer) > MAX_RECORD_BYTES:
            raise damaged("it unpacks to far more than its header declares")
    return bytes(trailer)


def _header(data: Buffer, capacity: int) -> Header:
    """Parse and check the header. `capacity` is the most bytes that the file could unpack to."""
    check_header(data, _HEADER.size)
    header = Header(*_HEADER.unpack_from(data))
    if header.magic != MAGIC:
        raise SplatFileError("it is a gzip archive of something other than SPZ. Unpack it, and open what is inside.")
    if not 1 <= header.version <= 4:
        raise unknown_version("SPZ", header.version, "versions 1 to 4")
    if header.degree > 4 or header.fraction_bits > 31:
        raise damaged(f"its header gives degree {header.degree} and {header.fraction_bits} fractional bits")
    if header.splats * sum(header.widths) > capacity:
        raise cut_short(f"it claims {header.splats:,} splats, far more than a file of its size can hold")
    check_count(header.splats)
    check_free(header.splats * sum(header.widths))
    return header


def _split_version_4(data: memoryview, header: Header) -> tuple[memoryview, list[memoryview]]:
    """Return the extension records, and each array's Zstandard frame."""
    records_start = _HEADER.size + _TABLE_OFFSET.size
    table_start = int.from_bytes(data[_HEADER.size : _HEADER.size + 4], "little")
    start = table_start + _TABLE_ROW.size * header.streams
    check_header(data, max(start, records_start))
    table = list(_TABLE_ROW.iter_unpack(data[table_start:start]))[: len(header.widths)]
    if [size for _, size in table] != [header.splats * width for width in header.widths]:
        raise damaged(f"it claims {header.splats:,} splats, which its table of contents does not bear out")
    ends = list(accumulate((packed for packed, _ in table), initial=start))
    if ends[-1] > len(data):
        raise cut_short(f"it has {len(data):,} of its {ends[-1]:,} bytes")
    return data[records_start:table_start], [data[begin:end] for begin, end in pairwise(ends)]


def pack(header: Header, arrays: list[Bytes]) -> Iterator[Buffer]:
    """Yield the bytes of the container that the header's version has."""
    bodies = [array.ravel().data for array in arrays]
    if header.version == 4:
        return _pack_zstd(header, bodies)
    return _pack_gzip([memoryview(_HEADER.pack(*header)), *bodies])


def _pack_gzip(bodies: list[memoryview]) -> Iterator[Buffer]:
    """Yield one gzip stream, as some readers stop after the first, from parts that are deflated side by side."""
    from isal import isal_zlib  # four times as fast as zlib's fastest level, for the same size

    def deflate(part: memoryview) -> bytes:
        deflater = isal_zlib.compressobj(1, wbits=-15)
        return deflater.compress(part) + deflater.flush(zlib.Z_SYNC_FLUSH)

    checksum = 0
    for body in bodies:
        checksum = isal_zlib.crc32(body, checksum)
    yield _GZIP_HEADER
    yield from parallel_map(deflate, [body[at : at + _STEP] for body in bodies for at in range(0, len(body), _STEP)])
    yield zlib.compress(b"", wbits=-15) + struct.pack("<II", checksum, sum(map(len, bodies)) % 2**32)


def _pack_zstd(header: Header, bodies: list[memoryview]) -> Iterator[Buffer]:
    """Yield the header, the table of contents and a Zstandard frame for each array."""
    import zstandard

    compressor = zstandard.ZstdCompressor(level=3, threads=CORES, write_checksum=True)
    frames = [compressor.compress(body) for body in bodies]
    yield _HEADER.pack(*header._replace(streams=len(frames))) + _TABLE_OFFSET.pack(_HEADER.size + _TABLE_OFFSET.size)
    yield from (_TABLE_ROW.pack(len(frame), len(body)) for frame, body in zip(frames, bodies, strict=True))
    yield from frames
