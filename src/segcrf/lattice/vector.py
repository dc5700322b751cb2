"""A row of float64 lanes as one value inside compiled code.

A lattice has 5 to 50 states. LLVM's own vectoriser spends loops that short on alias checks and scalar remainders, so
the kernels write their vector instructions by hand. LLVM maps them to the processor's own: AVX-512, AVX2 or NEON.

Vectors take the four operators of arithmetic, and a number stands for a vector of copies of itself.
"""

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# A vector is three parts of eight lanes. Their sums are independent, which hides the latency of each addition, and
# one vector holds the BIOES states of up to five labels.
_PARTS, _WIDTH = 3, 8
LANES = _PARTS * _WIDTH

_INT32 = ir.IntType(32)
_DOUBLES = ir.VectorType(ir.DoubleType(), _WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), _WIDTH)
_INDICES = ir.VectorType(_INT32, _WIDTH)
_FUSE = ("contract",)  # Fused multiply-adds, but no reordering: `exp` depends on the order in which it rounds.

Vector: TypeAlias = Any
_Emitter: TypeAlias = Callable[..., Any]


class _Cursor(NamedTuple):
    """A pointer to a vector's first item, a part's offset from that, and the items left on the last axis."""

    first: Any
    offset: int
    room: Any


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.ArrayType(_DOUBLES, _PARTS)))


def _instruction(result: Any) -> Callable[[_Emitter], _Emitter]:
    """Turn `emit(builder, *values)`, which writes LLVM code for one part, into `emit(*values)` for compiled code.

    Where `emit` takes a cursor, its caller passes a contiguous array and a tuple of indices.
    """

    def register(emit: _Emitter) -> _Emitter:
        _, *parameters = inspect.signature(emit).parameters.values()
        if parameters[0].name == "cursor":
            parameters.insert(0, parameters[0].replace(name="array"))
        typer: Any = lambda *_: result  # noqa: E731
        typer.__signature__ = inspect.Signature(parameters)  # Numba would pack `*_` into one tuple.
        type_callable(emit)(lambda _: typer)
        lower_builtin(emit, types.VarArg(types.Any))(functools.partial(_lower, emit))
        return emit

    return register


def _lower(emit: _Emitter, context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    """Emit an instruction for each part in turn."""
    # Keep LLVM from unrolling and vectorising what is already vectors: it compiles slower and runs no faster.
    builder.function.attributes.add("optsize")
    given = list(zip(call.args, arguments, strict=True))
    columns: list[list[Any]] = []
    if isinstance(call.args[0], types.Array):
        columns, given = [_cursors(context, builder, call.args[0], *arguments[:2])], given[2:]
    columns += [_parts(context, builder, kind, value) for kind, value in given]
    if call.return_type == types.float64:  # A reduction takes all the parts at once.
        return emit(builder, *columns)
    parts = [emit(builder, *values) for values in zip(*columns, strict=True)]
    return cgutils.pack_array(builder, parts) if call.return_type == _VECTOR else context.get_dummy_value()


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """What each part sees of a vector or a number."""
    if kind == _VECTOR:
        return [builder.extract_value(value, part) for part in range(_PARTS)]
    return [broadcast(builder, context.cast(builder, value, kind, types.float64))] * _PARTS


def _cursors(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> list[_Cursor]:
    """What each part sees of a contiguous array and a tuple of indices."""
    model = context.data_model_manager[kind]
    shape, indices = (cgutils.unpack_tuple(builder, each) for each in (model.get(builder, array, "shape"), index))
    position = indices[0]
    for size, along in zip(shape[1:], indices[1:], strict=True):
        position = builder.add(builder.mul(position, size), along)
    first = builder.gep(model.get(builder, array, "data"), [position])
    room = builder.trunc(builder.sub(shape[-1], indices[-1]), _INT32)
    return [_Cursor(first, offset, room) for offset in range(0, LANES, _WIDTH)]


def _register_operator(symbol: Callable[..., Any], name: str) -> None:
    type_callable(symbol)(lambda _: lambda left, right: _VECTOR if _VECTOR in (left, right) else None)
    lower = functools.partial(_lower, lambda builder, left, right: getattr(builder, name)(left, right, flags=_FUSE))
    for kinds in (_VectorType, _VectorType), (_VectorType, types.Float), (types.Float, _VectorType):
        lower_builtin(symbol, *kinds)(lower)


_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")


def _constant(value: float, kind: Any = _DOUBLES) -> Any:
    return ir.Constant(kind, [value] * _WIDTH)


def broadcast(builder: Any, value: Any, lanes: int = _WIDTH) -> Any:
    """Write the LLVM code that copies a number to every lane."""
    single = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INT32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT32, lanes)(None))


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Write the LLVM code that calls one of its own functions."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=_FUSE), addend, flags=_FUSE)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """The constant term comes first."""
    terms = map(_constant, reversed(coefficients))
    return functools.reduce(lambda total, term: _multiply_add(builder, total, x, term), terms)


def _address(builder: Any, cursor: _Cursor) -> Any:
    kind = ir.VectorType(cursor.first.type.pointee, _WIDTH)
    return builder.bitcast(builder.gep(cursor.first, [_INT32(cursor.offset)]), kind.as_pointer())


def _inside(builder: Any, cursor: _Cursor) -> Any:
    lanes = ir.Constant(_INDICES, [cursor.offset + lane for lane in range(_WIDTH)])
    return builder.icmp_signed("<", lanes, broadcast(builder, cursor.room))


def _reduce(builder: Any, parts: list[Any], combine: Callable[[Any, Any], Any]) -> Any:
    lanes = functools.reduce(combine, parts)
    for step in 4, 2, 1:
        partners = ir.Constant(_INDICES, [lane ^ step for lane in range(_WIDTH)])
        lanes = combine(lanes, builder.shuffle_vector(lanes, lanes, partners))
    return builder.extract_element(lanes, _INT32(0))


@_instruction(_VECTOR)
def splat(builder: Any, number: Any) -> Any:
    """A number in every lane."""
    return number


@_instruction(_VECTOR)
def load(builder: Any, cursor: _Cursor) -> Any:
    """Fetch from a float64 table whose last axis is padded to whole vectors."""
    return builder.load(_address(builder, cursor), align=8)


@_instruction(_VECTOR)
def repeat(builder: Any, cursor: _Cursor) -> Any:
    """One item of such a table in every lane, without the test for a negative index that `table[index]` makes."""
    return broadcast(builder, builder.load(cursor.first))


@_instruction(types.none)
def store(builder: Any, cursor: _Cursor, vector: Any) -> None:
    """The reverse of `load`."""
    builder.store(vector, _address(builder, cursor), align=8)


@_instruction(_VECTOR)
def read(builder: Any, cursor: _Cursor) -> Any:
    """Fetch from a caller's float32 or float64 array. Lanes past its last axis are -inf, and touch no memory."""
    kind = ir.VectorType(cursor.first.type.pointee, _WIDTH)
    name = f"llvm.masked.load.v{_WIDTH}{kind.element.intrinsic_name}.p0"
    address, inside = _address(builder, cursor), _inside(builder, cursor)
    items = call_llvm(builder, name, kind, address, _INT32(4), inside, _constant(-math.inf, kind))
    return builder.fpext(items, _DOUBLES)


@_instruction(types.none)
def write(builder: Any, cursor: _Cursor, vector: Any) -> None:
    """The reverse of `read`."""
    kind = ir.VectorType(cursor.first.type.pointee, _WIDTH)
    name = f"llvm.masked.store.v{_WIDTH}{kind.element.intrinsic_name}.p0"
    address, inside = _address(builder, cursor), _inside(builder, cursor)
    call_llvm(builder, name, ir.VoidType(), builder.fptrunc(vector, kind), address, _INT32(4), inside)


@_instruction(_VECTOR)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    """The larger in each lane; `left` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", right, left), right, left)


@_instruction(_VECTOR)
def where_positive(builder: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """Like `numpy.where(test > 0, chosen, otherwise)`."""
    return builder.select(builder.fcmp_ordered(">", test, _constant(0.0)), chosen, otherwise)


@_instruction(_VECTOR)
def magnitude(builder: Any, scores: Any) -> Any:
    """How far each score is from 0. That is 0 for -inf, which every pass handles exactly, and infinite for NaN."""
    size = call_llvm(builder, f"llvm.fabs.v{_WIDTH}f64", _DOUBLES, scores)
    size = builder.select(builder.fcmp_ordered("<", size, _constant(math.inf)), size, _constant(math.inf))
    return builder.select(builder.fcmp_ordered("==", scores, _constant(-math.inf)), _constant(0.0), size)


@_instruction(types.float64)
def largest(builder: Any, vector: Any) -> Any:
    """The largest lane."""
    return _reduce(builder, vector, functools.partial(maximum, builder))


@_instruction(types.float64)
def sum_lanes(builder: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _reduce(builder, vector, builder.fadd)


@_instruction(_VECTOR)
def log(builder: Any, x: Any) -> Any:
    """The natural logarithm of each lane, which must not be negative or denormal. LLVM's own works a lane at a time.

    With x = 2^k m, where √½ ≤ m < √2, the result is k ln 2 plus a series in s = (m - 1) / (m + 1), where |s| < 0.18.
    """
    bits, places = builder.bitcast(x, _INTEGERS), _constant(52, _INTEGERS)
    k = builder.ashr(builder.sub(bits, builder.bitcast(_constant(math.sqrt(0.5)), _INTEGERS)), places)
    m = builder.bitcast(builder.sub(bits, builder.shl(k, places)), _DOUBLES)
    s = builder.fdiv(builder.fsub(m, _constant(1.0)), builder.fadd(m, _constant(1.0)))
    series = _polynomial(builder, builder.fmul(s, s), [2 / odd for odd in range(1, 22, 2)])
    whole = builder.fmul(builder.sitofp(builder.trunc(k, _INDICES), _DOUBLES), _constant(math.log(2)))
    result = builder.select(
        builder.fcmp_ordered("<", x, _constant(math.inf)), _multiply_add(builder, series, s, whole), x
    )
    return builder.select(builder.fcmp_ordered("==", x, _constant(0.0)), _constant(-math.inf), result)


@_instruction(_VECTOR)
def exp(builder: Any, x: Any) -> Any:
    """e to the power of each lane, within 1e-15 of the result. It is 0 below -708, and meaningless above 709.

    With x = k ln 2 + r, the result is 2^k times a Taylor series in r, where |r| < 0.35.
    """
    multiply_add = functools.partial(_multiply_add, builder)
    rounder = _constant(1.5 * 2**52 + 1023)  # Adding this leaves k, biased as an exponent, in the lowest bits.
    rounded = multiply_add(x, _constant(1 / math.log(2)), rounder)
    k = builder.fsub(rounded, rounder, flags=_FUSE)
    r = multiply_add(k, _constant(-6.93147180369123816490e-01), x)  # ln 2 in two parts, the first short enough
    r = multiply_add(k, _constant(-1.90821492927058770002e-10), r)  # for its product with k to be exact.
    series = _polynomial(builder, r, [1 / math.factorial(power) for power in range(13)])
    two_to_k = builder.bitcast(builder.shl(builder.bitcast(rounded, _INTEGERS), _constant(52, _INTEGERS)), _DOUBLES)
    underflows = builder.fcmp_ordered("<", x, _constant(-708.0))
    return builder.select(underflows, _constant(0.0), builder.fmul(series, two_to_k, flags=_FUSE))
