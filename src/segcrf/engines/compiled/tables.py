"""Tables of embeddings. Reading them is a wait for memory, which 16 bits for a number nearly halves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.lattice.potentials import aligned
from segcrf.matrices import Floats, add_at
from segcrf.matrices.rows import prefetch
from segcrf.support.jit import inlined, kernel

_HIGHEST = np.iinfo(np.int16).max


class Table(NamedTuple):
    """Its rows are the `integers` times the `step` or, if that is 0, the `floats`."""

    floats: Floats
    integers: NDArray[np.int16]
    step: float


def make_table(weights: Floats, in_integers: bool) -> Table:
    step = float(max(weights.max(), -weights.min())) / _HIGHEST if in_integers else 0.0
    integers = aligned(weights.shape if step else (0, 0), np.int16)
    _round(weights, step, integers)
    return Table(weights, integers, step)


@kernel
def _round(weights: Floats, step: float, integers: NDArray[np.int16]) -> None:
    """NumPy would make two more copies of the table."""
    for row in range(len(integers)):
        for column in range(integers.shape[1]):
            integers[row, column] = np.int32(np.rint(weights[row, column] / np.float32(step)))


@inlined
def add_entry(target: Floats, row: int, column: int, table: Table, entry: int, scale: float) -> None:
    if table.step:
        add_at(target, row, column, table.integers, entry, scale * table.step)
    else:
        add_at(target, row, column, table.floats, entry, scale)


@inlined
def expect_entry(table: Table, entry: int) -> None:
    if table.step:
        prefetch(table.integers, entry)
    else:
        prefetch(table.floats, entry)
