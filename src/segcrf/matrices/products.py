"""Products of matrices, a tile at a time.

A matrix is made of 32-bit **words**. Each is a float32, or else a few small integers, as `DOT` takes them. Both kinds
are kept in arrays of float32, so that one compiled program serves for either.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from segcrf.lattice.potentials import FloatArray, IntArray, aligned
from segcrf.lattice.vector import broadcast
from segcrf.matrices.code import FLOAT, INDEX, WORD, Code, Floats, intrinsic
from segcrf.matrices.processor import DOT, LANES
from segcrf.support.jit import compiled

NO_DILATION = np.int64(0)  # A plain 0 would have `multiply` compiled a second time.
_IN_FLOATS = np.bool_(False)

# A tile of sums fills most of the vector registers: twelve with AVX-512 or AVX2, and twenty-four with NEON.
TILE_ROWS, _TILE_COLUMNS = 6, 2 * LANES
# After an output's weights come the word that its sum starts from, and the scale and the bias of a sum of integers.
_TRAILER = 3


def pack(weight: FloatArray, bias: FloatArray | None = None) -> Floats:
    """Cut `weight` [..., outputs, inputs] into the panels that `multiply` reads."""
    start = np.zeros(weight.shape[:-1]) if bias is None else bias
    return pack_words(np.asarray(weight, np.float32), start.astype(np.float32), 1, 0)


def pack_words(weight: NDArray[Any], start: NDArray[Any], scale: Any, bias: Any) -> Floats:
    """Turn words [..., outputs, inputs] and their trailer into [..., panels, inputs + 3, columns]."""
    *layers, outputs, inputs = weight.shape
    count = -(-outputs // _TILE_COLUMNS)
    padded = np.zeros((*layers, inputs + _TRAILER, count * _TILE_COLUMNS), np.float32)
    words = padded.view(weight.dtype)  # Integers must not pass through a float, which may change the bits of a NaN.
    words[..., :inputs, :outputs], words[..., inputs, :outputs] = weight.swapaxes(-1, -2), start
    padded[..., -2, :outputs], padded[..., -1, :outputs] = scale, bias
    panels: Floats = aligned((*layers, count, inputs + _TRAILER, _TILE_COLUMNS), np.float32)
    panels.view(words.dtype)[:] = words.reshape(*layers, inputs + _TRAILER, count, _TILE_COLUMNS).swapaxes(-2, -3)
    return panels


@compiled
def multiply(source: Floats, rows: IntArray, panels: Floats, dilation: int | np.int64) -> Floats:
    """Apply packed weights to some `rows` of `source` [all rows, width].

    Weights with k times that many inputs are a convolution over k rows, `dilation` apart, of which k // 2 come before
    the row itself. Those before the first row are taken from the end.

    Returns:
        [rows, outputs], with padding after the end of both axes.
    """
    result = room_for(len(rows), panels)
    multiply_into(result, source, rows, panels, dilation, _IN_FLOATS)
    return result


@compiled
def multiply_all(source: Floats, panels: Floats) -> Floats:
    """`multiply`, for every row and with no convolution."""
    return multiply(source, np.arange(len(source)), panels, NO_DILATION)


@compiled
def room_for(rows: int, panels: Floats) -> Floats:
    """Make an array for the products of so many rows."""
    return np.empty((rows + -rows % TILE_ROWS, len(panels) * _TILE_COLUMNS), np.float32)


@compiled
def multiply_into(
    result: Floats, source: Floats, rows: IntArray, panels: Floats, dilation: Any, in_integers: bool | np.bool_
) -> None:
    """`multiply`, on words of either kind."""
    taps = (panels.shape[1] - _TRAILER) // source.shape[1]
    window = np.empty((len(rows) + TILE_ROWS, taps), np.int64)
    for place in range(len(rows) + -len(rows) % TILE_ROWS):
        middle = rows[min(place, len(rows) - 1)]
        for tap in range(taps):
            row = middle + (tap - taps // 2) * dilation
            window[place, tap] = row if row >= 0 else row + len(source)
    for panel in range(len(panels)):  # In this order a panel stays in the fastest cache.
        for first in range(0, len(rows), TILE_ROWS):
            if in_integers:
                _integer_tile(result, first, source, window, panels, panel)
            else:
                _float_tile(result, first, source, window, panels, panel)


def _tile(item: Any, lanes: int, step: Any, finish: Any) -> Any:
    """Make the function that writes one panel's outputs, for a tile of rows of `window` [rows, taps] from `first` on.

    Args:
        item: LLVM's type of a word.
        lanes: The words in one of the vectors that the other two take.
        step: From the code, and vectors of sums, inputs and weights, to the new sums.
        finish: From the code, and vectors of sums, scales and biases, to the outputs.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = Code(context, builder)
        result, first, source, window, panels, panel = code.unpack(signature, arguments)
        width, taps, columns = code.size(source, 1), code.size(window, 1), range(0, _TILE_COLUMNS, lanes)
        places = [builder.add(first, INDEX(place)) for place in range(TILE_ROWS)]

        def load_panel(depth: Any, kind: Any = item) -> list[Any]:
            return [code.load(code.address(panels, panel, depth, INDEX(column)), lanes, kind) for column in columns]

        trailer = [builder.add(builder.mul(taps, width), INDEX(offset)) for offset in range(_TRAILER)]
        tile = [[cgutils.alloca_once_value(builder, start) for start in load_panel(trailer[0])] for _ in places]
        with cgutils.for_range(builder, taps) as tap:
            rows = [builder.load(code.address(window, place, tap.index)) for place in places]
            with cgutils.for_range(builder, width) as column:
                weights = load_panel(builder.add(builder.mul(tap.index, width), column.index))
                for row, sums in zip(rows, tile, strict=True):
                    word = builder.load(builder.bitcast(code.address(source, row, column.index), item.as_pointer()))
                    inputs = broadcast(builder, word, lanes)
                    for total, weight in zip(sums, weights, strict=True):
                        builder.store(step(code, builder.load(total), inputs, weight), total)
        scales, biases = (load_panel(depth, FLOAT) for depth in trailer[1:])
        for place, sums in zip(places, tile, strict=True):
            for column, total, scale, bias in zip(columns, sums, scales, biases, strict=True):
                output = builder.add(builder.mul(panel, INDEX(_TILE_COLUMNS)), INDEX(column))
                code.store(finish(code, builder.load(total), scale, bias), code.address(result, place, output))

    def tile(typing: Any, result: Any, first: Any, source: Any, window: Any, panels: Any, panel: Any) -> Any:
        return types.none(result, types.intp, source, window, panels, types.intp), emit

    return intrinsic(tile)


def _add_products(code: Code, sums: Any, inputs: Any, weights: Any) -> Any:
    return code.multiply_add(inputs, weights, sums)


def _rescale(code: Code, sums: Any, scales: Any, biases: Any) -> Any:
    return code.multiply_add(code.builder.sitofp(sums, ir.VectorType(FLOAT, DOT.lanes)), scales, biases)


_float_tile = _tile(FLOAT, LANES, _add_products, lambda code, sums, *_: sums)
_integer_tile = _tile(WORD, DOT.lanes, lambda code, *vectors: DOT.emit(code.builder, *vectors), _rescale)
