"""Move vectors to and from arrays. Every access is checked when Numba's bounds checks are on."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from ..jit import Array, inline
from .functions import spread
from .lanes import FLOATS, HALVES, INTS, LANES, Call, call_llvm, shuffle, typed_as, vector_of

_WORD, _INDEX, _BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()
_QUAD = ir.VectorType(ir.FloatType(), 4)
_FOUR_VECTORS = types.UniTuple(FLOATS, 4)


def _size(vector: ir.VectorType) -> int:
    """Return the bytes in a lane."""
    return 2 if vector.element == HALVES.ir.element else 4


def _address(call: Call, array: Any, offset: Any, target: ir.VectorType) -> Any:
    """Emit a pointer to a vector that lies `offset` bytes into a contiguous array."""
    context, builder, _ = call
    if context.enable_boundscheck:
        size = builder.mul(array.nitems, array.itemsize)
        for byte in (offset, builder.add(offset, _INDEX(_size(target) * target.count - 1))):
            cgutils.do_boundscheck(context, builder, byte, size)
    start = builder.bitcast(array.data, _BYTES)
    return builder.bitcast(builder.gep(start, [offset]), target.as_pointer())


def _load_at(call: Call, array: Any, at: Any, target: ir.VectorType) -> Any:
    """Emit a load of a vector from flat index `at` of an array."""
    address = _address(call, array, call.builder.mul(at, _INDEX(_size(target))), target)
    return call.builder.load(address, align=_size(target), typ=target)


def _store_at(call: Call, array: Any, at: Any, vector: Any) -> None:
    address = _address(call, array, call.builder.mul(at, _INDEX(_size(vector.type))), vector.type)
    call.builder.store(vector, address, align=_size(vector.type))


@typed_as(lambda array, at: vector_of(array)(array, types.int64))
def load(call: Call, array: Any, at: Any) -> Any:
    """Load a vector from flat index `at` of an array of float32, int32 or HALF."""
    return _load_at(call, array, at, call.signature.return_type.ir)


@typed_as(lambda array, at: FLOATS(array, types.int64))
def load_repeated(call: Call, array: Any, at: Any) -> Any:
    """Load four floats from flat index `at`, repeated across the lanes."""
    quad = _load_at(call, array, at, _QUAD)
    return shuffle(call.builder, quad, quad, [lane % 4 for lane in range(LANES)])


@typed_as(lambda table, row: types.void(table, types.int64))
def prefetch(call: Call, table: Any, row: Any) -> None:
    """Start to bring a row into the cache. Only its low 32 bits count, and it need not exist."""
    address = call.builder.gep(call.builder.bitcast(table.data, _BYTES), [_row_offset(call, table, row)])
    for_reading, keep_near, data = _WORD(0), _WORD(3), _WORD(1)
    call_llvm(call.builder, "prefetch.p0", ir.VoidType(), address, for_reading, keep_near, data)


@typed_as(lambda array, at, vector: types.void(array, types.int64, vector_of(array)))
def store(call: Call, array: Any, at: Any, vector: Any) -> None:
    """Store a vector where `load` would find it."""
    _store_at(call, array, at, vector)


@typed_as(lambda array, at, stride, floats: types.void(array, types.int64, types.int64, FLOATS))
def store_quads(call: Call, array: Any, at: Any, stride: Any, floats: Any) -> None:
    """Store the first four lanes at flat index `at`, the next four `stride` further on, and so on."""
    for first in range(0, LANES, 4):
        _store_at(call, array, at, shuffle(call.builder, floats, floats, range(first, first + 4)))
        at = call.builder.add(at, stride)


def _row_offset(call: Call, table: Any, row: Any) -> Any:
    """Emit the offset in bytes of a row, from the low 32 bits of its number. `table` is the call's first argument."""
    kind = call.signature.args[0]
    stride = _INDEX(kind.dtype.size) if kind.ndim == 1 else call.builder.extract_value(table.strides, 0)
    return call.builder.mul(call.builder.zext(call.builder.trunc(row, _WORD), _INDEX), stride)


def _quad_addresses(call: Call, table: Any, rows: Any, at: Any, word: Any) -> list[Any]:
    """Emit, for each lane of `gather` or `scatter`, a pointer to its four words."""
    context, builder, signature = call
    checked = context.enable_boundscheck
    addresses = []
    for lane in range(LANES):
        index = builder.add(at, _INDEX(lane))
        pointer = cgutils.get_item_pointer(context, builder, signature.args[1], rows, [index], boundscheck=checked)
        offset = builder.add(_row_offset(call, table, builder.load(pointer)), builder.mul(word, _INDEX(4)))
        addresses.append(_address(call, table, offset, _QUAD))
    return addresses


def _transpose(builder: Any, vectors: Sequence[Any]) -> list[Any]:
    """Transpose each 4x4 block of four vectors, by the shuffles that NEON and x86 both have as one instruction."""

    def mix(first: Any, second: Any, *pattern: int) -> Any:
        picks = [block + pick % 4 + pick // 4 * LANES for block in range(0, LANES, 4) for pick in pattern]
        return shuffle(builder, first, second, picks)

    a, b, c, d = vectors
    halves = [(mix(a, b, *pattern), mix(c, d, *pattern)) for pattern in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [mix(*half, *pattern) for half in halves for pattern in ((0, 1, 4, 5), (2, 3, 6, 7))]


def _join(builder: Any, parts: Sequence[Any]) -> Any:
    """Emit vectors of four lanes end to end, as one."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return shuffle(builder, _join(builder, parts[:half]), _join(builder, parts[half:]), range(4 * len(parts)))


@typed_as(lambda table, rows, at, word: _FOUR_VECTORS(table, rows, types.int64, types.int64))
def gather(call: Call, table: Any, rows: Any, at: Any, word: Any) -> Any:
    """Load four vectors of floats: 32-bit words `word` to `word + 3` of the table's rows `rows[at : at + LANES]`.

    Only the low 32 bits of a row number count.
    """
    quads = [call.builder.load(address, align=4, typ=_QUAD) for address in _quad_addresses(call, table, rows, at, word)]
    joined = [_join(call.builder, quads[i::4]) for i in range(4)]
    return call.context.make_tuple(call.builder, _FOUR_VECTORS, _transpose(call.builder, joined))


@typed_as(lambda table, rows, at, word, vectors: types.void(table, rows, types.int64, types.int64, _FOUR_VECTORS))
def scatter(call: Call, table: Any, rows: Any, at: Any, word: Any, vectors: Any) -> None:
    """Store four vectors where `gather` would load them. Where lanes name the same row, the lowest lane stays."""
    joined = _transpose(call.builder, cgutils.unpack_tuple(call.builder, vectors))
    for lane, address in reversed(list(enumerate(_quad_addresses(call, table, rows, at, word)))):
        source, block = joined[lane % 4], lane // 4 * 4
        call.builder.store(shuffle(call.builder, source, source, range(block, block + 4)), address, align=4)


@typed_as(lambda table, indices: FLOATS(table, INTS))
def look_up(call: Call, table: Any, indices: Any) -> Any:
    """Load the floats at these flat indices of a contiguous table."""
    found = ir.Constant(FLOATS.ir, ir.Undefined)
    for number in map(_WORD, range(LANES)):
        at = call.builder.zext(call.builder.extract_element(indices, number), _INDEX)
        value = _load_at(call, table, at, ir.VectorType(ir.FloatType(), 1))
        found = call.builder.insert_element(found, call.builder.extract_element(value, _WORD(0)), number)
    return found


@typed_as(lambda x, number: types.float64(FLOATS, types.int64))
def lane(call: Call, x: Any, number: Any) -> Any:
    """Return one of a vector's floats, as a float64."""
    return call.builder.fpext(call.builder.extract_element(x, number), ir.DoubleType())


@typed_as(lambda: INTS())
def lane_numbers(call: Call) -> Any:
    """Return the vector 0, 1, 2 and so on."""
    return ir.Constant(INTS.ir, list(range(LANES)))


@inline
def pad(rows: Array, count: int) -> None:
    """End a list with a vector of row 0, so that the spare lanes of its last vector name a row that exists."""
    store(rows, count, spread(0))


@inline
def store_run(array: Array, at: int, first: int, stride: int, count: int, at_once: int) -> None:
    """Store `first`, `first + stride` and so on, rounding `count` up to a multiple of the constant `at_once`.

    Lists grow by runs of any length with no branch to mispredict, as the next run overwrites what was too much.
    """
    done = 0
    while True:
        for lane in range(0, at_once, LANES):
            store(array, at + done + lane, (lane_numbers() + lane) * stride + (first + done * stride))
        done += max(at_once, LANES)
        if done >= count:
            break


@typed_as(lambda mask: types.int64(mask))
def lane_bits(call: Call, mask: Any) -> Any:
    """Return a mask as an integer, with lane 0 in the lowest bit."""
    return call.builder.zext(call.builder.bitcast(mask, ir.IntType(mask.type.count)), _INDEX)


def locate(table: Array) -> tuple[int, int, int]:
    """Return what `table_at` needs: a table's address, rows and bytes in a row. The caller keeps the table alive."""
    return table.ctypes.data, len(table), table[:1].nbytes


@typed_as(lambda location, dtype: _table_type(dtype.dtype)(location, dtype))
def table_at(call: Call, location: Any, dtype: Any) -> Any:
    """Return the table that `locate` described: a list of records, or rows of bytes."""
    builder, kind = call.builder, call.signature.return_type
    address, rows, width = (builder.load(builder.gep(location.data, [_INDEX(i)])) for i in range(3))
    shape, strides = ([rows], [_INDEX(kind.dtype.size)]) if kind.ndim == 1 else ([rows, width], [width, _INDEX(1)])
    table = call.context.make_array(kind)(call.context, builder)
    populate_array(table, builder.inttoptr(address, table.data.type), shape, strides, strides[-1], None)
    return table._getvalue()


def _table_type(element: Any) -> Any:
    return types.Array(element, 1 if isinstance(element, types.Record) else 2, "C")


@typed_as(lambda record: record(record))
def local_copy(call: Call, record: Any) -> Any:
    """Copy a record to the stack. No store can change it there, so LLVM takes the work on its fields out of loops."""
    copy = cgutils.alloca_once(call.builder, call.context.get_data_type(call.signature.return_type))
    cgutils.raw_memcpy(call.builder, copy, record, _INDEX(call.signature.return_type.size), 1)
    return copy


@typed_as(lambda counter, amount: types.int64(counter, types.int64))
def fetch_add(call: Call, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]`, an int64 that threads share, and return what it held."""
    return call.builder.atomic_rmw("add", counter.data, amount, "monotonic")
