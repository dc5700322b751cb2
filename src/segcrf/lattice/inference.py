"""Choosing between the scaled passes and the log-space ones.

A kernel that needs marginals runs first with the scaled passes, which leave a total of NaN where they decline, and then
on those sequences in log space. Its first argument says which, by its type, so that Numba compiles the log-space passes
only for a program that comes to need them.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from segcrf.lattice import logspace, scaled
from segcrf.lattice.potentials import FloatArray, IntArray, Potentials, Site, Tables, add_up
from segcrf.support.jit import inlined

Logs: TypeAlias = Literal[True] | None


def run_exactly(
    kernel: Callable[..., None],
    potentials: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    *arguments: Any,
) -> None:
    """Run a kernel with scaled weights, and again with logarithms for the sequences that it declined."""
    kernel(None, potentials, sequences, items, tables, totals, *arguments)
    if math.isnan(add_up(totals)) and len(declined := items[np.isnan(totals[items])]):
        kernel(True, potentials, sequences, declined, tables, totals, *arguments)


@inlined
def infer(logs: Logs, potentials: Potentials, site: Site, tables: Tables, marginals: bool) -> float:
    """Return a sequence's log-partition. If that is finite and `marginals` are wanted, run the backward pass too."""
    if site.length == 0:
        return 0.0
    if logs is None:
        total = scaled.forward(potentials, site, tables)
        if marginals and math.isfinite(total):
            scaled.backward(potentials, site, tables)
    else:
        total = logspace.forward(potentials, site, tables)
        if marginals and math.isfinite(total):
            logspace.backward(potentials, site, tables, total)
    return total
