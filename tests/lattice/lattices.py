"""Lattices of one sequence, and which passes they take."""

import numpy as np

from segcrf.lattice import Potentials
from segcrf.lattice.potentials import allocate
from segcrf.lattice.spans import weigh_spans


def random_potentials(generator, rows, max_length, states, deviation=1.0):
    shapes = (rows, max_length, states), (1, states, states), (1, states), (1, states)
    return Potentials(*(generator.normal(0, deviation, shape) for shape in shapes))


def whole(potentials):
    return np.array([[0, len(potentials.scores)]])


def takes_the_scaled_passes(potentials):
    sequences = whole(potentials)
    totals, tables = np.zeros(1), allocate(potentials, sequences)
    spans, owned = np.array([[0, 1, 0]]), np.array([[0, 1]])
    weigh_spans(None, potentials, sequences, np.arange(1), tables, totals, 1, spans, owned, np.empty(1))
    return not np.isnan(totals[0])
