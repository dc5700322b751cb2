"""The pyramid's gates. Numba's `exp` would call the C library for each number, so they are written in LLVM's terms."""

import math
from typing import Any

from llvmlite import ir
from numba import types

from segcrf.features.keys import Indices
from segcrf.lattice.vector import broadcast
from segcrf.matrices.code import FLOAT, IN_ORDER, INDEX, WORD, Code, Floats, intrinsic
from segcrf.support.jit import compiled

# Keeps a sum of exponentials within float32. A gate is 0 or 1, to the last bit, long before this.
_LARGEST_POWER = 115
# Taylor's series of 2^r, from its highest term. For |r| ≤ 1/2 it is as exact as float32.
_SERIES = [math.log(2) ** power / math.factorial(power) for power in range(7, -1, -1)]
# Adding this leaves a number's nearest whole, biased as an exponent, in the lowest bits.
_ROUNDER = 1.5 * 2**23 + 127


@compiled
def mix(below: Floats, rows: Indices, factors: Floats, parents: Floats) -> None:
    """Write to each of the ascending `rows` of `parents`, which may be `below`, the node over that row and the next.

    A node's row of `factors` holds the argument of its merge, then the logits of its left and right gates less that of
    the merge's gate. They are replaced by m / 2, θ_L and θ_R.
    """
    for node, row in enumerate(rows):
        _exponentiate(factors, node)
        _mix_row(below, row, factors, node, parents)


@intrinsic
def _exponentiate(typing: Any, values: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = Code(context, builder)
        values, row = code.unpack(signature, arguments)
        for lanes, column in code.columns(code.size(values, 1)):
            log2_e, rounder, series, *others = (
                broadcast(builder, FLOAT(each), lanes) for each in (math.log2(math.e), _ROUNDER, *_SERIES)
            )
            power = builder.fmul(code.load(place := code.address(values, row, column), lanes), log2_e)
            power = code.clip(power, FLOAT(-_LARGEST_POWER), FLOAT(_LARGEST_POWER), keeps_nan=True)
            rounded = builder.fadd(power, rounder, flags=IN_ORDER)
            rest = builder.fsub(power, builder.fsub(rounded, rounder, flags=IN_ORDER), flags=IN_ORDER)
            for coefficient in others:
                series = code.multiply_add(series, rest, coefficient)
            bits = builder.bitcast(rounded, ir.VectorType(WORD, lanes))
            bits = builder.shl(bits, broadcast(builder, WORD(23), lanes))
            code.store(builder.fmul(series, builder.bitcast(bits, series.type)), place)

    return types.none(values, types.intp), emit


@intrinsic
def _mix_row(typing: Any, below: Any, row: Any, factors: Any, node: Any, parents: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = Code(context, builder)
        below, row, factors, node, parents = code.unpack(signature, arguments)
        width = code.size(parents, 1)
        for lanes, column in code.columns(width):
            one = broadcast(builder, FLOAT(1), lanes)
            columns = (builder.add(builder.mul(width, INDEX(part)), column) for part in range(3))
            places = [code.address(factors, node, each) for each in columns]
            power, *gates = (code.load(place, lanes) for place in places)
            half = builder.fdiv(builder.fsub(power, one), builder.fadd(power, one))
            keep_merged = builder.fdiv(one, builder.fadd(builder.fadd(*gates), one))
            gates = [builder.fmul(gate, keep_merged) for gate in gates]
            parent = merged = builder.fadd(half, half)
            for side, gate in enumerate(gates):
                child = code.load(code.address(below, builder.add(row, INDEX(side)), column), lanes)
                parent = code.multiply_add(gate, builder.fsub(child, merged), parent)
            for value, place in zip([half, *gates, parent], [*places, code.address(parents, row, column)], strict=True):
                code.store(value, place)

    return types.none(below, types.intp, factors, types.intp, parents), emit
