"""Work in the precision of an array, so that one kernel serves for float32 and HALF.

A vector of halves has twice LANES lanes, and takes as long to work on as one of floats.
"""

from typing import Any

from llvmlite import ir
from numba import types

from .lanes import FLOATS, LANES, Call, shuffle, typed_as, vector_of, with_precision
from .load_store import _load_at, _store_at


def _element(call: Call) -> ir.Type:
    """Return the kind of float in the array that is the call's first argument."""
    return vector_of(call.signature.args[0]).ir.element


@typed_as(lambda array: types.int64(array))
def lanes_of(call: Call, array: Any) -> Any:
    """Return how many of an array's values make a vector."""
    return ir.IntType(64)(vector_of(call.signature.args[0]).ir.count)


@typed_as(lambda array, at: FLOATS(array, types.int64))
def load_floats(call: Call, array: Any, at: Any) -> Any:
    """Load LANES values in single precision."""
    stored = _load_at(call, array, at, ir.VectorType(_element(call), LANES))
    return with_precision(call.builder, stored, FLOATS.ir.element)


@typed_as(lambda array, at, floats: types.void(array, types.int64, FLOATS))
def store_floats(call: Call, array: Any, at: Any, floats: Any) -> None:
    """Store LANES values in the array's precision."""
    _store_at(call, array, at, with_precision(call.builder, floats, _element(call)))


@typed_as(lambda array, at: vector_of(array)(array, types.int64))
def load_spread(call: Call, array: Any, at: Any) -> Any:
    """Load one value into every lane."""
    one = _load_at(call, array, at, ir.VectorType(_element(call), 1))
    return shuffle(call.builder, one, one, [0] * call.signature.return_type.ir.count)


@typed_as(lambda array, floats: vector_of(array)(array, FLOATS))
def repeated_like(call: Call, array: Any, floats: Any) -> Any:
    """Repeat the first four lanes across a vector of an array's precision."""
    quad = with_precision(call.builder, shuffle(call.builder, floats, floats, range(4)), _element(call))
    return shuffle(call.builder, quad, quad, [lane % 4 for lane in range(call.signature.return_type.ir.count)])


@typed_as(lambda vector: types.UniTuple(FLOATS, vector.ir.count // LANES)(vector))
def in_floats(call: Call, vector: Any) -> Any:
    """Return a vector's lanes in single precision, as a tuple of one or two vectors."""
    parts = (shuffle(call.builder, vector, vector, range(at, at + LANES)) for at in range(0, vector.type.count, LANES))
    floats = [with_precision(call.builder, part, FLOATS.ir.element) for part in parts]
    return call.context.make_tuple(call.builder, call.signature.return_type, floats)


@typed_as(lambda like, array, at: vector_of(like)(like, array, types.int64))
def load_like(call: Call, like: Any, array: Any, at: Any) -> Any:
    """Load floats as a vector of another array's precision."""
    floats = _load_at(call, array, at, ir.VectorType(FLOATS.ir.element, call.signature.return_type.ir.count))
    return with_precision(call.builder, floats, _element(call))
