"""The arithmetic of a small network, for compiled code: products of matrices, and sums of rows.

Numba has no matrix product without SciPy, and a BLAS would bring threads of its own and round a row's result
differently in batches of different sizes. This one sums each output in one fixed order.

The inner loops are written in LLVM's own terms. Left to itself, it would neither keep a tile of sums in registers, nor
add two short rows without first spending longer on checking that they do not overlap.
"""

from segcrf.matrices.code import Floats
from segcrf.matrices.linear import Linear, add_layer, encode, multiply_codes, quantise, stack
from segcrf.matrices.products import NO_DILATION, multiply, multiply_all, pack, room_for
from segcrf.matrices.rows import add_at, add_row

__all__ = [
    "NO_DILATION",
    "Floats",
    "Linear",
    "add_at",
    "add_layer",
    "add_row",
    "encode",
    "multiply",
    "multiply_all",
    "multiply_codes",
    "pack",
    "quantise",
    "room_for",
    "stack",
]
