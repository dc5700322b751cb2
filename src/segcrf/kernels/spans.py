"""The compiled half of the label codec: spans to paths and back, and their probabilities.

Spans are int64 [S, 3]: first row, row after the last, and label. State 0 is outside every span. Then come each
label's states, one for each of its `roles` (all four, or Single alone), so a new label renumbers nothing.

Given that a piece starts at some position, what precedes it does not depend on what follows. So a span's probability
is the marginal of its last piece times, at each joint, the share of that piece's prefixes that end in the piece before.
"""

import math

import numpy as np

from segcrf.jit import compiled
from segcrf.kernels.counts import infer
from segcrf.kernels.potentials import FloatArray, IntArray, Place, Potentials, Tables, locate, stage_shared
from segcrf.kernels.subroutine import subroutine

OUTSIDE = 0
SINGLE, END, BEGIN, INSIDE = range(4)


@subroutine
def state_of(role: int, label: int, roles: int) -> int:
    return 1 + label * roles + role


@compiled
def write_path(spans: IntArray, sequences: IntArray, labels: int, roles: int, max_length: int, path: IntArray) -> int:
    """Fill a zeroed path. Return how many spans fitted: all, if they are sorted, apart and each within a sequence."""
    index = 0
    for item in range(len(sequences)):
        row, last = sequences[item, 0], sequences[item, 1]
        while row < last:
            if index == len(spans) or spans[index, 0] != row:
                path[row, 0] = 1
                row += 1
                continue
            end, label = spans[index, 1], spans[index, 2]
            if not (row < end <= last and 0 <= label < labels):
                return index
            opening, closing = BEGIN, SINGLE
            while end - row > max_length:
                path[row, 0], path[row, 1] = max_length, state_of(opening, label, roles)
                row, opening, closing = row + max_length, INSIDE, END
            path[row, 0], path[row, 1] = end - row, state_of(closing, label, roles)
            row, index = end, index + 1
    return index


@compiled
def read_path(path: IntArray, roles: int, spans: IntArray) -> int:
    """Write a legal path's spans, and return their number."""
    count = start = 0
    for row in range(len(path)):
        if path[row, 1] != OUTSIDE:
            label, role = divmod(path[row, 1] - 1, roles)
            if role in (SINGLE, BEGIN):
                start = row
            if role in (SINGLE, END):
                spans[count, 0], spans[count, 1], spans[count, 2] = start, row + path[row, 0], label
                count += 1
    return count


@compiled
def weigh_spans(
    potentials: Potentials, sequences: IntArray, tables: Tables, roles: int, spans: IntArray, probabilities: FloatArray
) -> None:
    """Write the probabilities of spans from legal paths, sorted by start. A sequence that has none costs nothing."""
    stage_shared(potentials.transitions, tables)
    max_length, index = potentials.scores.shape[1], 0
    for item in range(len(sequences)):
        if index == len(spans) or spans[index, 0] >= sequences[item, 1]:
            continue
        place = locate(potentials, sequences, item)
        _, in_logs = infer(potentials, place, tables, True)
        while index < len(spans) and spans[index, 0] < sequences[item, 1]:
            t, end, label = spans[index, 0] - place.first, spans[index, 1] - place.first, spans[index, 2]
            state = state_of(SINGLE if end - t <= max_length else BEGIN, label, roles)
            probability = 1.0
            while end - t > max_length:
                t += max_length
                following = state_of(END if end - t <= max_length else INSIDE, label, roles)
                probability *= _share(potentials.transitions, place, tables, in_logs, t, state, following)
                state = following
            probabilities[index] = min(probability * tables.marginals[t, end - t - 1, state], 1.0)
            index += 1


@compiled
def find_likely_spans(
    potentials: Potentials,
    sequences: IntArray,
    tables: Tables,
    roles: int,
    threshold: float,
    totals: FloatArray,
    spans: IntArray,
    probabilities: FloatArray,
) -> int:
    """Count the spans whose probability reaches the threshold, and write those that there is room for.

    Spans grow leftwards from their last piece while they are likely enough. Those that are growing over any one token
    exclude each other, so there are at most 1 / threshold of them, and the time is linear.
    """
    stage_shared(potentials.transitions, tables)
    _, max_length, states = potentials.scores.shape
    count = 0
    for item in range(len(sequences)):
        place = locate(potentials, sequences, item)
        if place.length == 0:
            continue
        totals[item], in_logs = infer(potentials, place, tables, True)
        if not math.isfinite(totals[item]):
            continue
        for t in range(place.length):
            for d in range(min(max_length, place.length - t)):
                for last in range(1, states):
                    if tables.marginals[t, d, last] >= threshold and (last - 1) % roles <= END:
                        count = _grow(
                            potentials,
                            place,
                            tables,
                            in_logs,
                            labels,
                            threshold,
                            t,
                            d,
                            last,
                            spans,
                            probabilities,
                            count,
                        )
    return count


@subroutine
def _grow(
    potentials: Potentials,
    place: Place,
    tables: Tables,
    in_logs: bool,
    roles: int,
    threshold: float,
    t: int,
    d: int,
    state: int,
    spans: IntArray,
    probabilities: FloatArray,
    count: int,
) -> int:
    """Record the likely spans whose last piece is the segment (t, d, state); return the new count."""
    transitions, max_length = potentials.transitions, potentials.scores.shape[1]
    end, label, growing = place.first + t + d + 1, (state - 1) // roles, tables.marginals[t, d, state]
    if state == state_of(SINGLE, label, roles):
        return _record(place.first + t, end, label, growing, spans, probabilities, count)
    begin, inside = state_of(BEGIN, label, roles), state_of(INSIDE, label, roles)
    while growing >= threshold and t >= max_length:
        whole = growing * _share(transitions, place, tables, in_logs, t, begin, state)
        growing *= _share(transitions, place, tables, in_logs, t, inside, state)
        t, state = t - max_length, inside
        if whole >= threshold:
            count = _record(place.first + t, end, label, whole, spans, probabilities, count)
    return count


@subroutine
def _record(
    start: int, end: int, label: int, probability: float, spans: IntArray, probabilities: FloatArray, count: int
) -> int:
    if count < len(spans):
        spans[count, 0], spans[count, 1], spans[count, 2] = start, end, label
        probabilities[count] = min(probability, 1.0)
    return count + 1


@subroutine
def _share(
    transitions: FloatArray, place: Place, tables: Tables, in_logs: bool, t: int, before: int, state: int
) -> float:
    """The probability that the segment that ends at t has the state `before`, given that `state` starts there."""
    score = np.float64(transitions[place.first + t if len(transitions) > 1 else 0, before, state])
    if in_logs:
        return math.exp(tables.ended[t, before] + score - tables.entered[t, state])
    return math.exp(score) * tables.ended[t, before] / tables.entered[t, state]
