"""The two containers of SPZ: one gzip stream up to version 3, and a Zstandard frame for each array in version 4."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..splats import SplatFileError
from ..threads import CORES
from .blocks import on_threads
from .errors import check_count, cut_short, damaged, unknown_version
from .packing import Bytes, Piece, rest_count

MAGIC = b"NGSP"
ANTIALIASED, HAS_RECORDS, HAS_TREE = 0x01, 0x02, 0x80  # flags; the tree is Spark's levels of detail
MAX_RECORD_BYTES = 2**26

_HEADER = struct.Struct("<4sIIBBBB")
_TABLE_OFFSET = struct.Struct("<I12x")
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(6) + b"\xff"  # no name, no date, any system
_DEFLATE_RATIO, _ZSTD_RATIO = 1032, 32768  # the most that each can shrink anything
_PIECE = 2**18  # bytes that are compressed or inflated at a time


class Header(NamedTuple):
    magic: bytes
    version: int
    splats: int
    degree: int
    fraction_bits: int
    flags: int
    streams: int

    @property
    def widths(self) -> list[int]:
        """Bytes a splat in each array: positions, alphas, colours, scales, rotations and the harmonics after DC."""
        return [9 if self.version > 1 else 6, 1, 3, 3, 4 if self.version > 2 else 3, 3 * rest_count(self.degree)]


class Unpacked(NamedTuple):
    header: Header
    arrays: list[Bytes]  # each (N, width)
    records: memoryview


def unpack(data: memoryview) -> Unpacked:
    import zstandard

    try:
        return _unpack_zstd(data) if data[:4] == MAGIC else _unpack_gzip(data)
    except (zlib.error, zstandard.ZstdError) as error:
        raise damaged("its compressed data cannot be unpacked") from error


def _header(data: bytes | memoryview, capacity: int) -> Header:
    if len(data) < _HEADER.size:
        raise cut_short("it ends inside its header")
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
    return header


def _unpack_gzip(data: memoryview) -> Unpacked:
    header = _header(zlib.decompressobj(31).decompress(data[:_PIECE], _HEADER.size), len(data) * _DEFLATE_RATIO)
    widths = [*header.widths, *([2, 4] if header.flags & HAS_TREE else [])]  # child counts, first children
    ends = _HEADER.size + header.splats * np.cumsum([0, *widths], dtype=np.int64)
    whole = _inflate(data, int(ends[-1]) + MAX_RECORD_BYTES)
    if len(whole) < ends[-1]:
        raise cut_short(f"it claims {header.splats:,} splats but holds fewer")
    _, *parts, records = np.split(whole, ends)
    arrays = [part.reshape(header.splats, width) for part, width in zip(parts, widths, strict=True)]
    if header.flags & HAS_TREE:
        leaves = ~arrays[6].any(axis=1)  # the nodes that have children are coarse stand-ins for them
        arrays = [array[leaves] for array in arrays]
    return Unpacked(header, arrays[:6], records.data)


def _inflate(data: memoryview, limit: int) -> Bytes:
    inflater, whole, size = zlib.decompressobj(31), np.empty(limit + 1, np.uint8), 0
    for start in range(0, len(data), _PIECE):
        piece = inflater.decompress(data[start : start + _PIECE], len(whole) - size)
        whole.data[size : size + len(piece)] = piece
        size += len(piece)
        if size > limit:
            raise damaged("it unpacks to far more than its header declares")
        if inflater.eof:
            return whole[:size]
    raise cut_short("its compressed data stops before the end")


def _unpack_zstd(data: memoryview) -> Unpacked:
    header = _header(data, len(data) * _ZSTD_RATIO)
    records_start = _HEADER.size + _TABLE_OFFSET.size
    table_start = int.from_bytes(data[_HEADER.size : _HEADER.size + 4], "little")
    start = table_start + 16 * header.streams
    if len(data) < max(start, records_start):
        raise cut_short("it ends inside its header")
    table = struct.iter_unpack("<QQ", data[table_start:start])
    frames = []
    for width in header.widths:
        packed, size = next(table, (0, 0)) if width else (0, 0)  # an empty array has no stream
        if size != header.splats * width or size > packed * _ZSTD_RATIO:
            raise damaged(f"it claims {header.splats:,} splats, which its table of contents does not bear out")
        frames.append((data[start : start + packed], width))
        start += packed
    if start > len(data):
        raise cut_short(f"it has {len(data):,} of its {start:,} bytes")
    arrays = on_threads(lambda frame: _unpack_frame(*frame, header.splats), frames[::-1])[::-1]  # the largest first
    return Unpacked(header, arrays, data[records_start:table_start])


def _unpack_frame(frame: memoryview, width: int, count: int) -> Bytes:
    import zstandard

    array = np.empty(count * width, np.uint8)
    if array.size and zstandard.ZstdDecompressor().stream_reader(frame).readinto(array.data) != array.size:
        raise damaged("one of its arrays is shorter than it declares")
    return array.reshape(count, width)


def pack(header: Header, arrays: list[Bytes]) -> Iterator[Piece]:
    bodies = [array.ravel().data for array in arrays if array.size]
    return (
        _pack_zstd(header, bodies) if header.version == 4 else _pack_gzip([memoryview(_HEADER.pack(*header)), *bodies])
    )


def _pack_gzip(bodies: list[memoryview]) -> Iterator[Piece]:
    """One gzip stream, as some readers stop after the first, from pieces that are deflated side by side."""

    def deflate(piece: memoryview) -> bytes:
        deflater = zlib.compressobj(1, wbits=-15)
        return deflater.compress(piece) + deflater.flush(zlib.Z_SYNC_FLUSH)

    checksum = 0
    for body in bodies:
        checksum = zlib.crc32(body, checksum)
    yield _GZIP_HEADER
    yield from on_threads(deflate, [body[at : at + _PIECE] for body in bodies for at in range(0, len(body), _PIECE)])
    yield zlib.compress(b"", wbits=-15) + struct.pack("<II", checksum, sum(map(len, bodies)) % 2**32)


def _pack_zstd(header: Header, bodies: list[memoryview]) -> Iterator[Piece]:
    import zstandard

    compressor = zstandard.ZstdCompressor(level=3, threads=CORES, write_checksum=True)
    frames = [compressor.compress(body) for body in bodies]
    yield _HEADER.pack(*header._replace(streams=len(frames))) + _TABLE_OFFSET.pack(_HEADER.size + _TABLE_OFFSET.size)
    yield from (struct.pack("<QQ", len(frame), len(body)) for frame, body in zip(frames, bodies, strict=True))
    yield from frames
