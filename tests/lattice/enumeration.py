"""The oracles: every segmentation written out, and the plain recurrence for lattices too large for that."""

import math
from collections import defaultdict

import numpy as np
from hypothesis import strategies as st

generators = st.integers(0, 2**32).map(np.random.default_rng)

# Deviations of scores: the first two suit the scaled passes, the third is at their edge, the last needs log space.
deviations = st.sampled_from([1.0, 20.0, 70.0, 1e4])


def segmentations(scores, transitions, start, end):
    """Map each legal tuple of (start, end, label) to its score. Scores are [T, L, C], and transitions [T, C, C]."""
    length, max_length, labels = scores.shape
    found = {}

    def extend(path, total):
        position = path[-1][1] if path else 0
        if position == length:
            found[path] = total + float(end[path[-1][2]]) if path else 0.0
            return
        for size in range(1, min(max_length, length - position) + 1):
            for label in range(labels):
                entry = transitions[position, path[-1][2], label] if path else start[label]
                score = total + float(entry) + float(scores[position, size - 1, label])
                if score > -math.inf:
                    extend((*path, (position, position + size, label)), score)

    extend((), 0.0)
    return {path: score for path, score in found.items() if score > -math.inf}


def log_sum(scores):
    return float(np.logaddexp.reduce(np.array([-np.inf, *scores])))


def normalised(scored):
    total = log_sum(scored.values())
    return {key: math.exp(score - total) for key, score in scored.items()}


def marginals(probabilities):
    """Map each member of the keys to the summed probability of the keys that have it."""
    totals = defaultdict(float)
    for members, probability in probabilities.items():
        for member in members:
            totals[member] += probability
    return totals


def recurrence(scores, transitions, start, end, total=np.logaddexp.reduce):
    """The log-partition, or with `total=np.max` the best score, for constant transitions."""
    entered = [start.astype(float)]
    for t in range(len(scores)):
        ended = total([entered[t - d] + scores[t - d, d] for d in range(min(scores.shape[1], t + 1))], axis=0)
        entered.append(total(ended[:, None] + transitions, axis=0))
    return float(total(ended + end, axis=0))
