"""The vector types, Python's operators on them, and the way to declare a function that emits LLVM's instructions."""

import operator
import os
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any  # for annotations; the types themselves exist only in compiled code
Lanes3 = tuple[Lanes, Lanes, Lanes]

_features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = int(os.environ.get("SPLATLOD_LANES", 16 if "+avx512f" in _features else 8))  # 8 or 16


def _adds_halves() -> bool:
    """Say whether LLVM gives this processor Arm's half precision. It does not list that among the host's features."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(
        config.CPU_NAME or binding.get_host_cpu_name(), _features
    )
    doubling = "define <8 x half> @f(<8 x half> %x) { %y = fadd <8 x half> %x, %x  ret <8 x half> %y }"
    return bool(re.search(r"fadd(\.8h|\s+v\d+\.8h)", machine.emit_assembly(binding.parse_assembly(doubling))))


HAS_HALVES = LANES == 8 and _adds_halves()
HALF = "u2"  # how arrays store such floats, as Numba has no float16 on processors


class Vector(types.Type):
    """The Numba type of some values of one scalar type."""

    def __init__(self, element: Any, bits: ir.Type, count: int = LANES) -> None:
        self.element = element
        self.ir = ir.VectorType(bits, count)
        super().__init__(f"{element}x{count}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    """Holds a `Vector` as an LLVM vector."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.ir)


FLOATS = Vector(types.float32, ir.FloatType())
INTS = Vector(types.int32, ir.IntType(32))
MASK = Vector(types.boolean, ir.IntType(1))
HALVES = Vector(types.float16, ir.HalfType(), 2 * LANES)
HALVES_MASK = Vector(types.boolean, ir.IntType(1), 2 * LANES)


class Call(NamedTuple):
    """One call of an intrinsic or an operator, with what Numba gives for emitting it."""

    context: Any
    builder: Any
    signature: Any

    def unpacked(self, kind: Any, value: Any) -> Any:
        """Return an array as Numba's structure of its `data`, `strides` and so on, and any other value as it is."""
        is_array = isinstance(kind, types.Array)
        return self.context.make_array(kind)(self.context, self.builder, value) if is_array else value


def typed_as(signature_of: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Declare a Numba intrinsic, whose signature `signature_of` makes from the types of its arguments.

    The function is given the `Call`, which kernels leave out, and then each argument as an unpacked LLVM value.
    """

    def declare(emit: Callable[..., Any]) -> Any:
        @wraps(emit)
        def definition(typing: Any, *kinds: Any) -> Any:
            def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                call = Call(context, builder, signature)
                return emit(call, *map(call.unpacked, signature.args, values))

            return signature_of(*kinds), lower

        return intrinsic(definition)

    return declare


def common_type(*operands: Any) -> Vector:
    """Return the vector type in which these vectors and scalars combine."""
    elements = [operand.element if isinstance(operand, Vector) else operand for operand in operands]
    if HALVES in operands:
        return HALVES
    if any(isinstance(element, types.Float) for element in elements):
        return FLOATS
    return INTS if any(isinstance(element, types.Integer) for element in elements) else MASK


def vector_of(array: Any) -> Vector:
    """Return the type of the vectors that an array holds."""
    return HALVES if array.dtype == types.uint16 else common_type(array.dtype)


def mask_of(*operands: Any) -> Vector:
    """Return the type of a comparison of these vectors and scalars."""
    return HALVES_MASK if HALVES in operands else MASK


def shuffle(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    """Emit a vector of the picked lanes, which are numbered through `first` and then `second`."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), list(picks)))


def call_llvm(builder: Any, name: str, result: ir.Type, *values: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


def widen(call: Call, value: Any, source: Any, target: Vector) -> Any:
    """Emit a scalar or a vector, of the type `source`, as a vector of the type `target`."""
    if isinstance(source, Vector):
        return value if source == target else call.builder.sitofp(value, target.ir)
    scalar = call.context.cast(call.builder, value, source, types.float32 if target == HALVES else target.element)
    scalar = with_precision(call.builder, scalar, target.ir.element)
    first = call.builder.insert_element(ir.Constant(target.ir, ir.Undefined), scalar, ir.IntType(32)(0))
    return shuffle(call.builder, first, first, [0] * target.ir.count)


def with_precision(builder: Any, value: Any, element: ir.Type) -> Any:
    """Emit a float or a vector of them, converted to single or half precision if it has the other."""
    target = ir.VectorType(element, value.type.count) if isinstance(value.type, ir.VectorType) else element
    convert = builder.fptrunc if element == HALVES.ir.element else builder.fpext
    return value if value.type == target else convert(value, target)


def widen_both(call: Call, left: Any, right: Any) -> tuple[Any, Any]:
    """Emit the last two arguments of a call as vectors of their common type."""
    *_, left_type, right_type = call.signature.args
    kind = common_type(left_type, right_type)
    return widen(call, left, left_type, kind), widen(call, right, right_type, kind)


# LLVM's instructions, by the names of Python's operators.
_ON_FLOATS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
_ON_BITS = {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr"}
_ON_INTS = {"add": "add", "sub": "sub", "mul": "mul", **_ON_BITS}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _define(operation: Any, name: str) -> None:
    """Give vectors a binary operator, which is the instruction that the tables above list under `name`."""

    @type_callable(operation)
    def infer(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Vector | None:
            if not (isinstance(left, Vector) or isinstance(right, Vector)):
                return None
            return (mask_of if name in _COMPARISONS else common_type)(left, right)

        return typer

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = widen_both(Call(context, builder, signature), *values)
        is_float = left.type in (FLOATS.ir, HALVES.ir)
        if name in _COMPARISONS:
            return (builder.fcmp_ordered if is_float else builder.icmp_signed)(_COMPARISONS[name], left, right)
        if is_float:
            return getattr(builder, _ON_FLOATS[name])(left, right, flags=("contract", "nsz", "nnan"))
        return getattr(builder, _ON_INTS[name])(left, right)

    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(operation, *operands)(lower)


for _name in _ON_FLOATS | _ON_INTS:
    _define(getattr(operator, f"__{_name}__"), _name)
    _define(getattr(operator, f"__i{_name}__"), _name)

for _name in _COMPARISONS:
    _define(getattr(operator, _name), _name)
