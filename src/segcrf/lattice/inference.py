"""Choosing between the scaled passes and the log-space ones.

A kernel that needs marginals works on the sequences whose total is NaN. It runs first with the scaled passes, which
leave NaN where they decline, and then, if need be, in log space. Its first argument says which, by its type, so that
Numba compiles the log-space passes only for a program that comes to need them.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from segcrf.lattice import logspace, scaled
from segcrf.lattice.potentials import FloatArray, IntArray, Place, Potentials, Tables, add_up
from segcrf.support.jit import inlined

Logs: TypeAlias = Literal[True] | None


def pending(sequences: IntArray) -> FloatArray:
    """Totals for a batch on which no kernel has run."""
    totals = np.empty(len(sequences))
    totals.fill(np.nan)
    return totals


def run_exactly(
    kernel: Callable[..., None],
    potentials: Potentials,
    sequences: IntArray,
    tables: Tables,
    totals: FloatArray,
    *arguments: Any,
) -> None:
    """Run a kernel with scaled weights, and again with logarithms for the sequences that it declined."""
    kernel(None, potentials, sequences, tables, totals, *arguments)
    if math.isnan(add_up(totals)):
        kernel(True, potentials, sequences, tables, totals, *arguments)


@inlined
def infer(logs: Logs, potentials: Potentials, place: Place, tables: Tables, marginals: bool) -> float:
    """Return a sequence's log-partition. If that is finite and `marginals` are wanted, run the backward pass too."""
    if place.length == 0:
        return 0.0
    if logs is None:
        total = scaled.forward(potentials, place, tables)
        if marginals and math.isfinite(total):
            scaled.backward(potentials, place, tables)
    else:
        total = logspace.forward(potentials, place, tables)
        if marginals and math.isfinite(total):
            logspace.backward(potentials, place, tables, total)
    return total
