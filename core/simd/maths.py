"""Functions of vectors, lane by lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..jit import inline
from .lanes import FLOATS, INTS, LANES, MASK, Lanes, Vector, common, widen


def _llvm(name: str) -> Any:
    """One of LLVM's own functions of a vector of floats."""

    @intrinsic
    def function(typing: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kind = ir.FunctionType(FLOATS.ir, [FLOATS.ir])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), values)

        return FLOATS(FLOATS), emit

    return function


def _extreme(symbol: str) -> Any:
    """The lesser or the greater operand. Lanes that hold NaN come out undefined, which keeps this one instruction."""

    @intrinsic
    def function(typing: Any, a: Any, b: Any) -> Any:
        kind = common(a, b)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left, right = widen(context, builder, values[0], a, kind), widen(context, builder, values[1], b, kind)
            if kind == INTS:
                return builder.select(builder.icmp_signed(symbol, left, right), left, right)
            flags = ("nnan", "nsz")
            return builder.select(builder.fcmp_ordered(symbol, left, right, flags=flags), left, right, flags=flags)

        return kind(a, b), emit

    return function


def _reinterpretation(vector: Vector) -> Any:
    """The same bits as another type, for a vector or a 32-bit scalar."""

    @intrinsic
    def function(typing: Any, x: Any) -> Any:
        if isinstance(x, Vector):
            signature = vector(x)
        else:
            signature = vector.element(types.float32 if isinstance(x, types.Float) else types.int32)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.bitcast(values[0], context.get_value_type(signature.return_type))

        return signature, emit

    return function


sqrt, floor, absolute = _llvm("sqrt"), _llvm("floor"), _llvm("fabs")
minimum, maximum = _extreme("<"), _extreme(">")
as_floats, as_ints = _reinterpretation(FLOATS), _reinterpretation(INTS)


@intrinsic
def spread(typing: Any, x: Any) -> Any:
    """A scalar in every lane."""
    return common(x)(x), lambda context, builder, signature, values: widen(context, builder, values[0], x, common(x))


@intrinsic
def truncate(typing: Any, x: Any) -> Any:
    """Floats as integers, rounded towards zero. They must fit."""
    return INTS(FLOATS), lambda context, builder, signature, values: builder.fptosi(values[0], INTS.ir)


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    kind = common(a, b)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = widen(context, builder, values[1], a, kind), widen(context, builder, values[2], b, kind)
        return builder.select(values[0], *choices)

    return kind(MASK, a, b), emit


@inline
def clamp(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return minimum(maximum(x, low), high)


@inline
def log2(x: Lanes) -> Lanes:
    """Within 0.008, for positive x: the float's own bits, with a parabola through the mantissa."""
    bits = as_ints(x)
    mantissa = (bits & 0x7FFFFF) * 2.0**-23
    return bits * 2.0**-23 - 127.0 + 0.3466 * mantissa * (1.0 - mantissa)
