"""Linear layers, in 8-bit integers or in float32.

In integers, each input has a fixed range, which is cut into 255 steps. So a row's result does not depend on any other
row, and its sums are the same on every processor. An input outside its range counts as the nearest end of that.
"""

from typing import Any, NamedTuple

import numpy as np

from segcrf.lattice.potentials import FloatArray, IntArray
from segcrf.matrices.code import Floats
from segcrf.matrices.processor import DOT
from segcrf.matrices.products import TILE_ROWS, multiply_into, pack, pack_words, room_for
from segcrf.matrices.rows import HIGHEST_CODE, add_clipped, encode_row
from segcrf.support.jit import compiled

# So many rows' products stay in the processor's cache until they are used.
BLOCK_ROWS = 8 * TILE_ROWS
_HIGHEST_WEIGHT, _GROUP = 127, DOT.group


class Linear(NamedTuple):
    """Any number of layers of one shape.

    Attributes:
        panels: [layers, ...], as `pack` makes them.
        coding: [layers, 2, width]; what to multiply each input by, and then add, to get its code. For layers in float32
            the middle axis is empty.
    """

    panels: Floats
    coding: Floats


def stack(weights: FloatArray, biases: FloatArray) -> Linear:
    """Make layers in float32, of `weights` [layers, outputs, inputs] and `biases` [layers, outputs]."""
    return Linear(pack(weights, biases), np.empty((len(weights), 0, 0), np.float32))


def quantise(weights: FloatArray, biases: FloatArray, ranges: FloatArray) -> Linear:
    """Like `stack`, in integers, given each input's lowest and highest value, [layers, 2, width].

    The weights of a convolution have several times `width` inputs.
    """
    (layers, outputs, inputs), width = weights.shape, ranges.shape[2]
    low, high = np.minimum(ranges[:, 0], 0), np.maximum(ranges[:, 1], 0)
    steps = np.maximum(high - low, 1e-12) / HIGHEST_CODE
    zeros = np.rint(-low / steps)  # Whole numbers, so that a gap's zeros are exact.
    by_code = weights.reshape(layers, outputs, inputs // width, width) * steps[:, None, None]
    scales = np.maximum(np.abs(by_code).max(axis=(2, 3)), 1e-30) / _HIGHEST_WEIGHT
    whole = np.zeros((*by_code.shape[:3], width + -width % _GROUP), f"int{32 // _GROUP}")
    whole[..., :width] = np.rint(by_code / scales[..., None, None])
    starts = np.einsum("lotw,lw->lo", whole[..., :width], DOT.offset - zeros.astype(np.int64)).astype(np.int32)
    words = whole.reshape(layers, outputs, whole.shape[2] * whole.shape[3]).view(np.int32)
    return Linear(pack_words(words, starts, scales, biases), np.stack([1 / steps, zeros + 0.5], 1).astype(np.float32))


@compiled
def encode(source: Floats, linear: Linear, layer: int | np.int64) -> Floats:
    """Give the words that a layer multiplies, for `source` [rows, width]. In float32 that is `source` itself."""
    coding = linear.coding[layer]
    if not len(coding):
        return source
    codes = np.empty((len(source), (source.shape[1] + _GROUP - 1) // _GROUP), np.float32)
    for row in range(len(source)):
        encode_row(codes, source, row, coding)
    return codes


@compiled
def multiply_codes(result: Floats, codes: Floats, rows: IntArray, linear: Linear, layer: Any, dilation: Any) -> None:
    """`multiply`, on what `encode` gave, into what `room_for` did."""
    multiply_into(result, codes, rows, linear.panels[layer], dilation, np.bool_(linear.coding.shape[1]))


@compiled
def add_layer(
    target: Floats,
    places: IntArray,
    source: Floats,
    rows: IntArray,
    linear: Linear,
    layer: Any,
    dilation: Any,
    limits: tuple[float, float],
) -> None:
    """Add a layer's outputs for the `rows` of `source`, clipped, to those `places` of `target`.

    In integers, that may be the source.
    """
    codes, products = encode(source, linear, layer), room_for(min(len(rows), BLOCK_ROWS), linear.panels[layer])
    for first in range(0, len(rows), BLOCK_ROWS):
        block = rows[first : first + BLOCK_ROWS]
        multiply_codes(products, codes, block, linear, layer, dilation)
        for row in range(len(block)):
            add_clipped(target, places[first + row], products, row, limits[0], limits[1])
