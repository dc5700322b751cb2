"""The compiled half of the label codec: spans to paths and back, and their probabilities.

Spans are int64 [S, 3]: first row, row after the last, and label. State 0 is outside every span. Then come each
label's states, one for each of its `roles` (all four, or Single alone), so a new label renumbers nothing.

Given that a piece starts at some position, what precedes it does not depend on what follows. So a span's probability
is the marginal of its last piece times, at each joint, the share of that piece's prefixes that end in the piece before.
"""

import math
from typing import NamedTuple

import numpy as np

from segcrf.lattice.inference import Logs, infer
from segcrf.lattice.potentials import (
    FloatArray,
    IntArray,
    Potentials,
    Site,
    Tables,
    add_up,
    locate,
    measure,
    tables_for,
)
from segcrf.lattice.stretches import decode_stretches, joint_lead
from segcrf.support.jit import compiled, kernel, subroutine

OUTSIDE = 0
SINGLE, END, BEGIN, INSIDE = range(4)


class Findings(NamedTuple):
    """Room for spans and their probabilities, and a count, [1], that goes on rising when the room is full."""

    spans: IntArray
    probabilities: FloatArray
    total: IntArray


@subroutine
def state_of(role: int, label: int, roles: int) -> int:
    return 1 + label * roles + role


@kernel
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


@kernel
def fix_spans(spans: IntArray, sequences: IntArray, labels: int, roles: int, scores: FloatArray) -> None:
    """Leave one way over each span's rows: its own segments, or O if the states cannot spell it."""
    _, max_length, states = scores.shape
    item = 0
    for index in range(len(spans)):
        start, end, label = spans[index, 0], spans[index, 1], spans[index, 2]
        for row in range(max(0, start - max_length + 1), end):
            for d in range(max(0, start - row), max_length):
                for state in range(states):
                    scores[row, d, state] = -np.inf
        while item < len(sequences) - 1 and sequences[item, 1] <= start:
            item += 1
        # Every path now has the segments that are put back, so their scores do not matter, and may not be -inf.
        if label >= labels or end > sequences[item, 1] or (roles == 1 and end - start > max_length):
            for row in range(start, end):
                scores[row, 0, OUTSIDE] = 0
            continue
        opening, closing = BEGIN, SINGLE
        while end - start > max_length:
            scores[start, max_length - 1, state_of(opening, label, roles)] = 0
            start, opening, closing = start + max_length, INSIDE, END
        scores[start, end - start - 1, state_of(closing, label, roles)] = 0


@kernel
def are_in_order(spans: IntArray, rows: int) -> bool:
    """Whether the spans are sorted, apart and within the rows."""
    reached = 0
    for index in range(len(spans)):
        if not (reached <= spans[index, 0] < spans[index, 1] <= rows and spans[index, 2] >= 0):
            return False
        reached = spans[index, 1]
    return True


@compiled
def merge_spans(found: IntArray, probabilities: FloatArray, fixed: IntArray) -> tuple[IntArray, FloatArray]:
    """Put the `fixed` spans in order among those `found` around them, [3, S], each once and with probability 1."""
    spans, chances = np.empty((3, len(probabilities) + len(fixed)), np.int64), np.ones(len(probabilities) + len(fixed))
    count = index = 0
    for other in range(len(fixed) + 1):
        while index < len(probabilities) and (other == len(fixed) or found[0, index] <= fixed[other, 0]):
            if other == len(fixed) or found[0, index] < fixed[other, 0]:
                for field in range(3):
                    spans[field, count] = found[field, index]
                chances[count] = probabilities[index]
                count += 1
            index += 1
        if other < len(fixed):
            for field in range(3):
                spans[field, count] = fixed[other, field]
            count += 1
    return spans[:, :count], chances[:count]


@kernel
def read_path(path: IntArray, first: int, last: int, roles: int, spans: IntArray, count: int) -> int:
    """Write the spans on the rows [first, last) of a legal path after `count` others, and return the new count."""
    start = first
    for row in range(first, last):
        if path[row, 1] != OUTSIDE:
            label, role = divmod(path[row, 1] - 1, roles)
            if role in (SINGLE, BEGIN):
                start = row
            if role in (SINGLE, END):
                spans[count, 0], spans[count, 1], spans[count, 2] = start, row + path[row, 0], label
                count += 1
    return count


@kernel
def weigh_spans(
    logs: Logs,
    potentials: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    roles: int,
    spans: IntArray,
    owned: IntArray,
    probabilities: FloatArray,
) -> None:
    """Write the probabilities of spans that the states can spell. `owned` [B, 2] is each sequence's range of them."""
    for item in items:
        low, high = owned[item, 0], owned[item, 1]
        site = locate(potentials, sequences, item)
        totals[item] = infer(logs, potentials, site, tables, True) if low < high else 0.0
        for index in range(low, high):
            probabilities[index] = span_probability(logs, potentials, site, tables, roles, spans, index)


@subroutine
def span_probability(
    logs: Logs, potentials: Potentials, site: Site, tables: Tables, roles: int, spans: IntArray, index: int
) -> float:
    max_length = potentials.scores.shape[1]
    t, end, label = spans[index, 0] - site.first, spans[index, 1] - site.first, spans[index, 2]
    state = state_of(SINGLE if end - t <= max_length else BEGIN, label, roles)
    probability = 1.0
    while end - t > max_length:
        t += max_length
        following = state_of(END if end - t <= max_length else INSIDE, label, roles)
        probability *= _share(logs, potentials.transitions, site, tables, t, state, following)
        state = following
    probability *= tables.marginals[t, end - t - 1, state]
    return min(probability, 1.0)


@kernel
def find_best_spans(
    logs: Logs,
    potentials: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    roles: int,
    path: IntArray,
    findings: Findings,
) -> None:
    """Record the spans of the best paths, given a zeroed `path` and room for a span in each row."""
    (spans, probabilities, total), joint = findings, joint_lead(potentials)
    for item in items:
        site = locate(potentials, sequences, item)
        totals[item] = decode_stretches(potentials, site, tables, joint, path)
        count = read_path(path, site.first, site.first + site.length, roles, spans, total[0])
        if count > total[0]:
            totals[item] = infer(logs, potentials, site, tables, True)
            if math.isfinite(totals[item]):
                for index in range(total[0], count):
                    probabilities[index] = span_probability(logs, potentials, site, tables, roles, spans, index)
                total[0] = count


@compiled
def try_best_spans(potentials: Potentials, sequences: IntArray, roles: int) -> tuple[bool, IntArray, FloatArray]:
    """Run the scaled `find_best_spans` in room of its own. Return whether that served every sequence, and the spans."""
    longest = measure(potentials, sequences)
    if longest < 0:
        return False, np.empty((0, 3), np.int64), np.empty(0)
    tables = tables_for(potentials, longest)
    rows, items, totals = len(potentials.scores), np.arange(len(sequences)), np.zeros(len(sequences))
    findings = Findings(np.empty((rows, 3), np.int64), np.empty(rows), np.zeros(1, np.int64))
    find_best_spans(None, potentials, sequences, items, tables, totals, roles, np.zeros((rows, 2), np.int64), findings)
    count = findings.total[0]
    return math.isfinite(add_up(totals)), findings.spans[:count], findings.probabilities[:count]


@kernel
def starts_rise(spans: IntArray) -> bool:
    for index in range(1, len(spans)):  # noqa: SIM110
        if spans[index, 0] <= spans[index - 1, 0]:
            return False
    return True


@kernel
def find_likely_spans(
    logs: Logs,
    potentials: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    roles: int,
    threshold: float,
    findings: Findings,
) -> None:
    """Record every span whose probability reaches the threshold."""
    _, max_length, states = potentials.scores.shape
    for item in items:
        site = locate(potentials, sequences, item)
        totals[item] = infer(logs, potentials, site, tables, True)
        for t in range(site.length if math.isfinite(totals[item]) else 0):
            for d in range(min(max_length, site.length - t)):
                for state in range(1, states):
                    if tables.marginals[t, d, state] >= threshold:
                        _grow(logs, potentials, site, tables, roles, threshold, (t, d, state), findings)


@subroutine
def _grow(
    logs: Logs,
    potentials: Potentials,
    site: Site,
    tables: Tables,
    roles: int,
    threshold: float,
    last_piece: tuple[int, int, int],
    findings: Findings,
) -> None:
    """Record the likely spans that end in a piece, growing them leftwards for as long as they stay likely.

    Spans that are growing over any one token exclude each other, so at most 1 / threshold are, and time is linear.
    """
    transitions, max_length = potentials.transitions, potentials.scores.shape[1]
    t, d, state = last_piece
    label, role = divmod(state - 1, roles)
    end, growing = site.first + t + d + 1, tables.marginals[t, d, state]
    if role == SINGLE:
        _record(findings, site.first + t, end, label, growing)
    begin, inside = state_of(BEGIN, label, roles), state_of(INSIDE, label, roles)
    while role == END and growing >= threshold and t >= max_length:
        whole = growing * _share(logs, transitions, site, tables, t, begin, state)
        growing *= _share(logs, transitions, site, tables, t, inside, state)
        t, state = t - max_length, inside
        if whole >= threshold:
            _record(findings, site.first + t, end, label, whole)


@subroutine
def _record(findings: Findings, start: int, end: int, label: int, probability: float) -> None:
    spans, probabilities, total = findings
    index = total[0]
    if index < len(spans):
        spans[index, 0], spans[index, 1], spans[index, 2] = start, end, label
        probabilities[index] = min(probability, 1.0)
    total[0] += 1


@subroutine
def _share(logs: Logs, transitions: FloatArray, site: Site, tables: Tables, t: int, before: int, state: int) -> float:
    """The probability that the segment that ends at t has the state `before`, given that `state` starts there."""
    score = np.float64(transitions[site.first + t if len(transitions) > 1 else 0, before, state])
    ended: float = tables.ended[t, before]
    entered: float = tables.entered[t, state]
    if logs is None:
        return math.exp(score) * ended / entered if entered > 0 else 0.0
    return math.exp(ended + score - entered) if entered > -math.inf else 0.0
