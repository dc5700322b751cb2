"""The best path of a chain, searched for only where it may leave O.

Take a run of other states between two O's, and put O in its place. That loses at most each token's lead over O, and
at each joint the most by which any transition leads O's own. So where that sum is negative for every run through a
token, the best path has O there. It has O there too in any part of the sequence, which has only fewer runs. The
stretches between such tokens can therefore be decoded apart, each with one of them at either end.
"""

import numpy as np

from segcrf.lattice.potentials import IntArray, Potentials, Site, Tables
from segcrf.lattice.vector import LANES, largest, magnitude, maximum, read, splat
from segcrf.lattice.viterbi import decode_one
from segcrf.support.jit import subroutine


@subroutine
def joint_lead(potentials: Potentials) -> float:
    """The most by which a transition, start or end leads O's. It is not finite for a lattice that cannot be cut."""
    scores, transitions, start, end = potentials
    if scores.shape[1] > 1 or len(transitions) > 1:
        return np.inf
    lead = 0.0
    for i in range(scores.shape[2]):
        for j in range(scores.shape[2]):
            lead = np.maximum(lead, transitions[0, i, j] - transitions[0, 0, 0])  # Unlike `max`, it keeps a NaN.
        for edges in start, end:
            for row in range(len(edges)):
                lead = np.maximum(lead, edges[row, i] - edges[row, 0])
    return lead


@subroutine
def decode_stretches(potentials: Potentials, site: Site, tables: Tables, joint: float, path: IntArray) -> float:
    """`decode_one`, but the path's O's may stay zeros, and all that the result tells is whether it is finite."""
    if not (joint < np.inf and _measure_runs(potentials, site, tables, joint)):
        return decode_one(potentials, site, tables, path)
    total, onward, last = 0.0, 0.0, 0
    for t in range(site.length - 1, -1, -1):
        is_outside = tables.scales[t] + onward + joint < 0
        onward = np.maximum(onward + tables.leaving[t, 0], 0.0)
        if not (is_outside or last):
            last = min(t + 2, site.length)
        if last and (is_outside or t == 0):
            total += decode_one(potentials, Site(site.first + t, last - t, site.start, site.end), tables, path)
            last = 0
    return total


@subroutine
def _measure_runs(potentials: Potentials, site: Site, tables: Tables, joint: float) -> bool:
    """Write each token's lead in `leaving`, and that of the best run up to it in `scales`, which Viterbi leaves alone.

    Return False if any score is NaN or +inf.
    """
    scores, run, taint = potentials.scores, 0.0, splat(0.0)
    for t in range(site.length):
        peak, outside = splat(-np.inf), np.float64(scores[site.first + t, 0, 0])
        for c in range(1, scores.shape[2], LANES):
            others = read(scores, (site.first + t, 0, c))
            peak, taint = maximum(peak, others), taint + maximum(others, 0.0)
        taint = taint + maximum(splat(outside), 0.0)
        tables.leaving[t, 0] = lead = largest(peak) - outside + joint
        tables.scales[t] = run = np.maximum(run, 0.0) + lead
    return bool(largest(magnitude(taint)) < np.inf)
