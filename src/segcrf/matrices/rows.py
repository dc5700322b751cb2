"""Arithmetic on one row at a time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from segcrf.lattice.vector import broadcast, call_llvm
from segcrf.matrices.code import FLOAT, INDEX, WORD, Code, intrinsic
from segcrf.matrices.processor import DOT

HIGHEST_CODE = 255
_CACHE_LINE = 64
_READ_SOON = WORD(0), WORD(3), WORD(1)  # To read, into every cache, as data.


@intrinsic
def add_row(typing: Any, target: Any, row: Any, source: Any, source_row: Any, scale: Any) -> Any:
    """`target[row] += source[source_row] * scale`, over the width of `target`. The source may be of integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = Code(context, builder)
        target, row, source, source_row, scale = code.unpack(signature, arguments)
        into, out_of = code.address(target, row, INDEX(0)), code.address(source, source_row, INDEX(0))
        _add_scaled(code, into, out_of, code.size(target, 1), scale)

    return types.none(target, types.intp, source, types.intp, types.float32), emit


@intrinsic
def add_at(typing: Any, target: Any, row: Any, column: Any, source: Any, source_row: Any, scale: Any) -> Any:
    """`add_row`, over the width of `source`, from a `column` of the target on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = Code(context, builder)
        target, row, column, source, source_row, scale = code.unpack(signature, arguments)
        into, out_of = code.address(target, row, column), code.address(source, source_row, INDEX(0))
        _add_scaled(code, into, out_of, code.size(source, 1), scale)

    return types.none(target, types.intp, types.intp, source, types.intp, types.float32), emit


def _add_scaled(code: Code, target: Any, source: Any, width: Any, scale: Any) -> None:
    builder = code.builder
    for lanes, column in code.columns(width):
        values, place = code.load(builder.gep(source, [column]), lanes), builder.gep(target, [column])
        if isinstance(values.type.element, ir.IntType):
            values = builder.sitofp(values, ir.VectorType(FLOAT, lanes))
        code.store(code.multiply_add(values, broadcast(builder, scale, lanes), code.load(place, lanes)), place)


@intrinsic
def add_clipped(typing: Any, target: Any, row: Any, source: Any, source_row: Any, low: Any, high: Any) -> Any:
    """`target[row] += clip(source[source_row], low, high)`, over the width of `target`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = Code(context, builder)
        target, row, source, source_row, low, high = code.unpack(signature, arguments)
        for lanes, column in code.columns(code.size(target, 1)):
            values = code.load(code.address(source, source_row, column), lanes)
            place = code.address(target, row, column)
            code.store(builder.fadd(code.load(place, lanes), code.clip(values, low, high, keeps_nan=True)), place)

    return types.none(target, types.intp, source, types.intp, types.float32, types.float32), emit


@intrinsic
def prefetch(typing: Any, table: Any, row: Any) -> Any:
    """Start a row of a matrix, or an item of a vector, on its way from memory, to be read a little later."""
    step = INDEX(_CACHE_LINE * 8 // table.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = Code(context, builder)
        array, row = code.unpack(signature, arguments)
        width = code.size(array, 1) if table.ndim > 1 else INDEX(1)
        with cgutils.for_range_slice(builder, INDEX(0), width, step) as (column, _):
            address = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
            address = builder.bitcast(address, cgutils.voidptr_t)
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, *_READ_SOON)

    return types.none(table, types.intp), emit


@intrinsic
def encode_row(typing: Any, codes: Any, source: Any, row: Any, coding: Any) -> Any:
    """Fill `codes[row]` with `source[row] * coding[0] + coding[1]`, clipped and rounded down, for `DOT`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code, item = Code(context, builder), ir.IntType(32 // DOT.group)
        codes, source, row, coding = code.unpack(signature, arguments)
        first = builder.bitcast(code.address(codes, row, INDEX(0)), item.as_pointer())
        for lanes, column in code.columns(code.size(source, 1)):
            scale, shift = (code.load(code.address(coding, INDEX(part), column), lanes) for part in range(2))
            values = code.multiply_add(code.load(code.address(source, row, column), lanes), scale, shift)
            values = code.clip(values, FLOAT(0), FLOAT(HIGHEST_CODE), keeps_nan=False)
            whole = builder.fptosi(values, ir.VectorType(WORD, lanes))
            whole = builder.sub(whole, broadcast(builder, WORD(DOT.offset), lanes))
            code.store(builder.trunc(whole, ir.VectorType(item, lanes)), builder.gep(first, [column]))

    return types.none(codes, source, types.intp, coding), emit
