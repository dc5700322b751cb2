"""The arithmetic of a small network, for compiled code: products of matrices, and sums of rows.

Numba has no matrix product without SciPy, and a BLAS would bring threads of its own and round a row's result
differently in batches of different sizes. This one sums each output in one fixed order.

The inner loops are written in LLVM's own terms. Left to itself, it would neither keep a tile of sums in registers, nor
add two short rows without first spending longer on checking that they do not overlap.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from segcrf.lattice.potentials import FloatArray, IntArray, aligned
from segcrf.lattice.vector import broadcast
from segcrf.support.jit import compiled

Floats: TypeAlias = NDArray[np.float32]

NO_FLOOR = -np.inf
NO_DILATION = np.int64(0)  # A plain 0 would have `multiply` compiled a second time.

_LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
# A tile of sums fills most of the vector registers: twelve with AVX-512 or AVX2, and twenty-four with NEON.
_TILE_ROWS, _TILE_COLUMNS = 6, 2 * _LANES
_INDEX = ir.IntType(64)
# Callers leave out the first argument, which Numba supplies.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., None]] = intrinsic


def pack(weight: FloatArray, bias: FloatArray | None = None) -> Floats:
    """Cut `weight` [..., outputs, inputs] into the panels that `multiply` reads, [..., panels, inputs + 1, columns].

    The bias is each panel's last row.
    """
    *stack, outputs, inputs = weight.shape
    count = -(-outputs // _TILE_COLUMNS)
    padded = np.zeros((*stack, inputs + 1, count * _TILE_COLUMNS), np.float32)
    padded[..., :-1, :outputs], padded[..., -1, :outputs] = weight.swapaxes(-1, -2), 0 if bias is None else bias
    panels: Floats = aligned((*stack, count, inputs + 1, _TILE_COLUMNS), np.float32)
    panels[:] = padded.reshape(*stack, inputs + 1, count, _TILE_COLUMNS).swapaxes(-2, -3)
    return panels


@compiled
def multiply(source: Floats, rows: IntArray, panels: Floats, dilation: int | np.int64) -> Floats:
    """Apply packed weights to some `rows` of `source` [all rows, width].

    Weights with k times that many inputs are a convolution over k rows, `dilation` apart, of which k // 2 come before
    the row itself. Those before the first row are taken from the end.

    Returns:
        [rows, outputs], with padding after the end of both axes.
    """
    taps = (panels.shape[1] - 1) // source.shape[1]
    result = np.empty((len(rows) + -len(rows) % _TILE_ROWS, len(panels) * _TILE_COLUMNS), np.float32)
    window = np.empty((taps, _TILE_ROWS), np.int64)
    for first in range(0, len(rows), _TILE_ROWS):
        for place in range(_TILE_ROWS):
            middle = rows[min(first + place, len(rows) - 1)]
            for tap in range(taps):
                row = middle + (tap - taps // 2) * dilation
                window[tap, place] = row if row >= 0 else row + len(source)
        for panel in range(len(panels)):
            _multiply_tile(source, window, panels, panel, result, first)
    return result


@compiled
def multiply_all(source: Floats, panels: Floats) -> Floats:
    """`multiply`, for every row and with no convolution."""
    return multiply(source, np.arange(len(source)), panels, NO_DILATION)


@_intrinsic
def add_row(typing: Any, target: Any, row: Any, source: Any, source_row: Any, scale: Any, floor: Any) -> Any:
    """`target[row] += maximum(source[source_row] * scale, floor)`, over the width of `target`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder)
        target, row, source, source_row, scale, floor = code.unpack(signature, arguments)
        width = code.size(target, 1)
        whole = builder.and_(width, _INDEX(-_LANES))
        for lanes, start, stop in (_LANES, _INDEX(0), whole), (1, whole, width):
            with cgutils.for_range_slice(builder, start, stop, _INDEX(lanes)) as (column, _):
                value = builder.fmul(code.load(lanes, source, source_row, column), broadcast(builder, scale, lanes))
                least = broadcast(builder, floor, lanes)
                value = builder.select(builder.fcmp_ordered("<", value, least), least, value)
                code.store(builder.fadd(code.load(lanes, target, row, column), value), target, row, column)

    return types.none(target, types.intp, source, types.intp, types.float32, types.float32), emit


@_intrinsic
def _multiply_tile(typing: Any, source: Any, window: Any, panels: Any, panel: Any, result: Any, first: Any) -> Any:
    """Write one panel's outputs for the rows in `window` [taps, tile rows], from the row `first` of `result`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder)
        source, window, panels, panel, result, first = code.unpack(signature, arguments)
        width, taps = code.size(source, 1), code.size(window, 0)
        bias = code.load(_TILE_COLUMNS, panels, panel, builder.mul(taps, width), _INDEX(0))
        sums = [cgutils.alloca_once_value(builder, bias) for _ in range(_TILE_ROWS)]
        with cgutils.for_range(builder, taps) as tap:
            rows = [builder.load(code.address(window, tap.index, _INDEX(place))) for place in range(_TILE_ROWS)]
            with cgutils.for_range(builder, width) as column:
                depth = builder.add(builder.mul(tap.index, width), column.index)
                weights = code.load(_TILE_COLUMNS, panels, panel, depth, _INDEX(0))
                for row, total in zip(rows, sums, strict=True):
                    item = broadcast(builder, builder.load(code.address(source, row, column.index)), _TILE_COLUMNS)
                    product = builder.fmul(item, weights, flags=["contract"])
                    builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for place, total in enumerate(sums):
            row, column = builder.add(first, _INDEX(place)), builder.mul(panel, _INDEX(_TILE_COLUMNS))
            code.store(builder.load(total), result, row, column)

    return types.none(source, window, panels, types.intp, result, types.intp), emit


class _Code(NamedTuple):
    """Writes LLVM code on contiguous arrays and vectors of float32."""

    context: Any
    builder: Any

    def unpack(self, signature: Any, arguments: Any) -> list[Any]:
        return [
            self.context.make_array(kind)(self.context, self.builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def size(self, array: Any, axis: int) -> Any:
        return self.builder.extract_value(array.shape, axis)

    def address(self, array: Any, position: Any, *indices: Any) -> Any:
        for axis, index in enumerate(indices, 1):
            position = self.builder.add(self.builder.mul(position, self.size(array, axis)), index)
        return self.builder.gep(array.data, [position])

    def load(self, lanes: int, array: Any, *indices: Any) -> Any:
        pointer = ir.VectorType(ir.FloatType(), lanes).as_pointer()
        return self.builder.load(self.builder.bitcast(self.address(array, *indices), pointer), align=4)

    def store(self, vector: Any, array: Any, *indices: Any) -> None:
        pointer = self.builder.bitcast(self.address(array, *indices), vector.type.as_pointer())
        self.builder.store(vector, pointer, align=4)
