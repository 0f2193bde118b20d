"""Functions of vectors, lane by lane."""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..jit import inline
from . import lanes
from .lanes import FLOATS, INTS, LANES, Call, Lanes, Vector, call_llvm, common_type, mask_of, shuffle, typed_as

# Many Arm cores take four times as long to convert between integers and floats as to add, so these use the bits.
WHOLE = 2.0**23  # the float whose low bits count in ones
_WHOLE_BITS = 0x4B000000
ROUNDER = np.float32(1.5 * WHOLE)  # adding it leaves the nearest integer in a float's low bits


def _extreme(symbol: str) -> Any:
    """Make a minimum or a maximum. Lanes that hold NaN come out undefined, which keeps it to one instruction."""

    @typed_as(lambda a, b: common_type(a, b)(a, b))
    def function(call: Call, a: Any, b: Any) -> Any:
        left, right = lanes.widen_both(call, a, b)
        if left.type == INTS.ir:
            return call.builder.select(call.builder.icmp_signed(symbol, left, right), left, right)
        flags = ("nnan", "nsz")
        chooses_left = call.builder.fcmp_ordered(symbol, left, right, flags=flags)
        return call.builder.select(chooses_left, left, right, flags=flags)

    return function


def _reinterpretation(vector: Vector) -> Any:
    """Make a function that reads the bits of a vector, or of a 32-bit scalar, as another type."""

    @typed_as(lambda x: vector(x) if isinstance(x, Vector) else vector.element(common_type(x).element))
    def function(call: Call, x: Any) -> Any:
        return call.builder.bitcast(x, call.context.get_value_type(call.signature.return_type))

    return function


minimum, maximum = _extreme("<"), _extreme(">")
as_floats, as_ints = _reinterpretation(FLOATS), _reinterpretation(INTS)


@typed_as(lambda x: FLOATS(FLOATS))
def sqrt(call: Call, x: Any) -> Any:
    return call_llvm(call.builder, f"sqrt.v{LANES}f32", FLOATS.ir, x)


@typed_as(lambda x: FLOATS(FLOATS))
def absolute(call: Call, x: Any) -> Any:
    return call_llvm(call.builder, f"fabs.v{LANES}f32", FLOATS.ir, x)


@typed_as(lambda x: INTS(INTS))
def leading_zeros(call: Call, x: Any) -> Any:
    """Count the zeros above the highest set bit of each lane."""
    return call_llvm(call.builder, f"ctlz.v{LANES}i32", INTS.ir, x, cgutils.false_bit)


@typed_as(lambda x: common_type(x)(x))
def spread(call: Call, x: Any) -> Any:
    """Broadcast a scalar to every lane."""
    return lanes.widen(call, x, call.signature.args[0], call.signature.return_type)


@intrinsic(prefer_literal=True)
def field(typing: Any, word: Any, first: Any, count: Any, shift: Any) -> Any:
    """Return the number in `count` bytes of each lane from byte `first`, plus WHOLE / 256 ** `shift`.

    All but `word` must be constants.
    """
    if not all(isinstance(constant, types.IntegerLiteral) for constant in (first, count, shift)):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, start = ir.VectorType(ir.IntType(8), 4 * LANES), shift.literal_value
        base = ir.Constant(kind, list((_WHOLE_BITS - ((8 * start) << 23)).to_bytes(4, "little")) * LANES)
        picks = list(range(4 * LANES, 8 * LANES))
        for lane, byte in product(range(0, 4 * LANES, 4), range(count.literal_value)):
            picks[lane + start + byte] = lane + first.literal_value + byte
        return builder.bitcast(shuffle(builder, builder.bitcast(values[0], kind), base, picks), FLOATS.ir)

    return FLOATS(word, first, count, shift), emit


@typed_as(lambda mask, a, b: common_type(a, b)(mask_of(a, b), a, b))
def where(call: Call, mask: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes where the mask is true, and `b` in the others."""
    return call.builder.select(mask, *lanes.widen_both(call, a, b))


@typed_as(lambda x: types.float32(FLOATS))
def total(call: Call, x: Any) -> Any:
    """Add up a vector's floats, always in the same order."""
    count = LANES
    while count := count // 2:
        x = call.builder.fadd(*(shuffle(call.builder, x, x, range(at, at + count)) for at in (0, count)))
    return call.builder.extract_element(x, ir.IntType(32)(0))


@inline
def clamp(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return minimum(maximum(x, low), high)


@inline
def rounded(x: Lanes) -> Lanes:
    """Round to the nearest integers, for x within 2 ** 22. It may be a float32 scalar too."""
    return as_ints(x + ROUNDER) - (_WHOLE_BITS + (1 << 22))


@inline
def log2(x: Lanes) -> Lanes:
    """Return the logarithm of positive x to within 0.005: its exponent, and a parabola through its mantissa."""
    exponent = as_floats((as_ints(x) >> 23) | _WHOLE_BITS) - (WHOLE + 127)
    mantissa = as_floats((as_ints(x) & 0x7FFFFF) | 0x3F800000)
    return exponent + ((2.02466 - 0.34485 * mantissa) * mantissa - 1.67488)
