"""The two containers of SPZ: one gzip stream up to version 3, and a Zstandard frame for each array in version 4."""

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..splats import SplatFileError
from ..threads import CORES
from .blocks import on_threads
from .errors import check_count, cut_short, damaged, unknown_version
from .packing import Bytes, Piece, rest_count

MAGIC = b"NGSP"
ANTIALIASED, HAS_TREE = 0x01, 0x80  # flags; the tree is Spark's levels of detail
MAX_RECORD_BYTES = 2**26

_HEADER = struct.Struct("<4sIIBBBB")
_TABLE_OFFSET = struct.Struct("<I12x")
_TABLE_ROW = struct.Struct("<QQ")  # an array's bytes, compressed and not
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(6) + b"\xff"  # no name, no date, any system
_DEFLATE_RATIO, _ZSTD_RATIO = 1032, 32768  # the most that each can shrink anything
_PIECE = 2**19  # bytes that a thread deflates or inflates at a time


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
        """Bytes a splat in each array: positions, alphas, colours, scales, rotations, and any harmonics after DC."""
        rest = [3 * rest_count(self.degree)] if self.degree else []
        return [9 if self.version > 1 else 6, 1, 3, 3, 4 if self.version > 2 else 3, *rest]


class Stream:
    """Gives arrays in order, and decompresses no more than is asked for."""

    def __init__(self, read: Callable[[int], bytes], failures: tuple[Any, ...]) -> None:
        self._read, self._failures = read, failures

    def rows(self, count: int, width: int) -> Bytes:
        stored = self.up_to(count * width)
        if len(stored) < count * width:
            raise cut_short("it holds fewer splats than it claims")
        return np.frombuffer(stored, np.uint8).reshape(count, width)

    def finish(self) -> bytes:
        """Read to the end, where the checksum is."""
        trailer = bytearray()
        while piece := self.up_to(_PIECE):
            trailer += piece
            if len(trailer) > MAX_RECORD_BYTES:
                raise damaged("it unpacks to far more than its header declares")
        return bytes(trailer)

    def up_to(self, size: int) -> bytes:
        try:
            return self._read(size)
        except EOFError as error:
            raise cut_short("its compressed data stops before the end") from error
        except self._failures as error:
            raise damaged("its compressed data cannot be unpacked") from error


def unpack(data: memoryview) -> tuple[Header, list[Stream], bytes]:
    """The header, the stream of each array, and any extension records that come before the arrays."""
    if bytes(data[:4]) == MAGIC:
        from zstandard import ZstdDecompressor, ZstdError

        header = _header(data, len(data) * _ZSTD_RATIO)
        records, frames = _split_version_4(data, header)
        readers = (ZstdDecompressor().stream_reader(frame, read_across_frames=True) for frame in frames)
        return header, [Stream(reader.read, (ZstdError,)) for reader in readers], bytes(records)
    from isal import igzip, isal_zlib

    stream = Stream(igzip.open(io.BytesIO(data)).read, (isal_zlib.error, igzip.BadGzipFile))  # type: ignore[no-untyped-call]
    header = _header(stream.up_to(_HEADER.size), len(data) * _DEFLATE_RATIO)
    return header, [stream] * len(header.widths), b""


def _header(data: Piece, capacity: int) -> Header:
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


def _split_version_4(data: memoryview, header: Header) -> tuple[memoryview, list[memoryview]]:
    """The extension records and the frames."""
    records_start = _HEADER.size + _TABLE_OFFSET.size
    table_start = int.from_bytes(data[_HEADER.size : _HEADER.size + 4], "little")
    start = table_start + _TABLE_ROW.size * header.streams
    if len(data) < max(start, records_start):
        raise cut_short("it ends inside its header")
    table = list(_TABLE_ROW.iter_unpack(data[table_start:start]))[: len(header.widths)]
    if [size for _, size in table] != [header.splats * width for width in header.widths]:
        raise damaged(f"it claims {header.splats:,} splats, which its table of contents does not bear out")
    ends = list(accumulate((packed for packed, _ in table), initial=start))
    if ends[-1] > len(data):
        raise cut_short(f"it has {len(data):,} of its {ends[-1]:,} bytes")
    return data[records_start:table_start], [data[begin:end] for begin, end in pairwise(ends)]


def pack(header: Header, arrays: list[Bytes]) -> Iterator[Piece]:
    bodies = [array.ravel().data for array in arrays]
    if header.version == 4:
        return _pack_zstd(header, bodies)
    return _pack_gzip([memoryview(_HEADER.pack(*header)), *bodies])


def _pack_gzip(bodies: list[memoryview]) -> Iterator[Piece]:
    """One gzip stream, as some readers stop after the first, from pieces that are deflated side by side."""
    from isal import isal_zlib  # four times as fast as zlib's fastest level, for the same size

    def deflate(piece: memoryview) -> bytes:
        deflater = isal_zlib.compressobj(1, wbits=-15)
        return deflater.compress(piece) + deflater.flush(zlib.Z_SYNC_FLUSH)

    checksum = 0
    for body in bodies:
        checksum = isal_zlib.crc32(body, checksum)
    yield _GZIP_HEADER
    yield from on_threads(deflate, [body[at : at + _PIECE] for body in bodies for at in range(0, len(body), _PIECE)])
    yield zlib.compress(b"", wbits=-15) + struct.pack("<II", checksum, sum(map(len, bodies)) % 2**32)


def _pack_zstd(header: Header, bodies: list[memoryview]) -> Iterator[Piece]:
    import zstandard

    compressor = zstandard.ZstdCompressor(level=3, threads=CORES, write_checksum=True)
    frames = [compressor.compress(body) for body in bodies]
    yield _HEADER.pack(*header._replace(streams=len(frames))) + _TABLE_OFFSET.pack(_HEADER.size + _TABLE_OFFSET.size)
    yield from (_TABLE_ROW.pack(len(frame), len(body)) for frame, body in zip(frames, bodies, strict=True))
    yield from frames
