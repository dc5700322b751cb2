"""What the passes read, and the tables that they fill.

Sequences are packed along one axis of rows. `sequences` is int64 [B, 2]: ascending, half-open ranges of rows. Rows
outside every sequence, and segments that overrun their sequence, are never read.

A path is int64 [rows, 2]: the length and state of the segment that starts at each row, and zeros where none does.
"""

import functools
import math
import threading
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcrf.errors import SegcrfError
from segcrf.lattice.vector import LANES, exp, largest, magnitude, maximum, read, splat, store
from segcrf.support.jit import compiled, kernel, subroutine

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.int64]
BoolArray: TypeAlias = NDArray[np.bool_]

_KEPT_ITEMS, _LINE_ITEMS = 1 << 15, 8
_MISSHAPEN, _OUT_OF_ORDER = -1, -2


class Potentials(NamedTuple):
    """The scores of a batch of lattices: contiguous, all float32 or all float64. -inf forbids.

    Attributes:
        scores: [rows, L, C]; `scores[t, d, c]` puts state c on the rows [t, t + d + 1).
        transitions: [1 or rows, C, C]; `transitions[t, i, j]` is state i, then state j starting at row t.
        start: [1 or B, C], for a sequence's first segment.
        end: [1 or B, C], for its last.
    """

    scores: FloatArray
    transitions: FloatArray
    start: FloatArray
    end: FloatArray


class Site(NamedTuple):
    """Where one sequence lies in the potentials: its first row, its length, and its rows of `start` and `end`."""

    first: int
    length: int
    start: int
    end: int


class Tables(NamedTuple):
    """Room for the passes over one sequence at a time, in float64, with C padded to W, a whole number of vectors.

    Position t is the boundary before the sequence's token t. A pass keeps either logarithms or scaled weights here.

    Attributes:
        matrices: [4, W, W]; the current transitions in each of the forms that `stage` makes.
        reaches: [4]; the largest magnitude of a score in each of those.
        entered: [T + 1, W]; all prefixes that go on to start a segment in this state here.
        ended: [T + 1, W]; all prefixes whose last segment has this state and ends here.
        leaving: [T + 1, W]; all suffixes whose first segment has this state and starts here, over the partition.
        after: [T + 1, W]; all suffixes that follow this state from here, over the partition.
        marginals: [T, L, W]; each segment's probability, once a backward pass has run.
        scales: [T + 1]; what the scaled pass multiplied `ended` by.
    """

    matrices: FloatArray
    reaches: FloatArray
    entered: FloatArray
    ended: FloatArray
    leaving: FloatArray
    after: FloatArray
    marginals: FloatArray
    scales: FloatArray


def allocate(potentials: Potentials, sequences: IntArray) -> Tables:
    """Get tables for the longest sequence, with shared transitions staged; passes stage any others as they go.

    Small tables are reused, since making them takes longer than tagging a sentence. So a thread may use only the
    tables that it got last.
    """
    size = _longest(potentials, sequences) + 1
    _, max_length, states = potentials.scores.shape
    width = -(-states // LANES) * LANES
    if (4 * width + (4 + max_length) * size) * width <= _KEPT_ITEMS:
        tables = _kept_tables(threading.get_ident(), 1 << (size - 1).bit_length(), max_length, width)
    else:
        tables = _new_tables(size, max_length, width)
    _stage_shared(potentials.transitions, tables.matrices, tables.reaches)
    return tables


@functools.lru_cache(maxsize=32)
def _kept_tables(thread: int, size: int, max_length: int, width: int) -> Tables:
    return _new_tables(size, max_length, width)


@compiled
def tables_for(potentials: Potentials, longest: int) -> Tables:
    """`allocate`, for compiled code, given what `measure` did."""
    _, max_length, states = potentials.scores.shape
    tables = _new_tables(longest + 1, max_length, (states + LANES - 1) // LANES * LANES)
    _stage_shared(potentials.transitions, tables.matrices, tables.reaches)
    return tables


@compiled
def _new_tables(size: int, max_length: int, width: int) -> Tables:
    block = np.empty((4 * width + (4 + max_length) * size) * width + _LINE_ITEMS)
    first = -np.int64(block.ctypes.data) // 8 % _LINE_ITEMS
    rows = block[first : first - _LINE_ITEMS].reshape(-1, width)
    matrices, rest = rows[: 4 * width].reshape(4, width, width), rows[4 * width :].reshape(4 + max_length, size, width)
    marginals = rest[4:].reshape(size, max_length, width)
    return Tables(matrices, np.empty(4), rest[0], rest[1], rest[2], rest[3], marginals, np.empty(size))


def aligned(shape: tuple[int, ...], kind: type = np.float64) -> NDArray[Any]:
    """Like `numpy.empty`, but on a cache line: a vector that straddles two loads at half the speed."""
    block: NDArray[Any] = np.empty(math.prod(shape) + 64, kind)
    return np.ndarray(shape, kind, buffer=block, offset=-block.ctypes.data % 64)


def is_contiguous(potentials: Potentials) -> bool:
    scores, transitions, start, end = potentials
    return (
        scores.flags.c_contiguous
        and transitions.flags.c_contiguous
        and start.flags.c_contiguous
        and end.flags.c_contiguous
    )


def _longest(potentials: Potentials, sequences: IntArray) -> int:
    """Measure the longest sequence. The kernels check no index, so the shapes are checked here."""
    longest = measure(potentials, sequences) if is_contiguous(potentials) else _MISSHAPEN
    if longest == _MISSHAPEN:
        raise ValueError(f"potentials must be contiguous and agree in shape: {[array.shape for array in potentials]}")
    if longest == _OUT_OF_ORDER:
        raise ValueError(f"sequences must be ascending ranges within the {len(potentials.scores)} rows")
    return longest


@kernel
def measure(potentials: Potentials, sequences: IntArray) -> int:
    """Return the longest length, or a negative number if the shapes or the sequences do not fit."""
    scores, transitions, start, end = potentials
    rows, max_length, states = scores.shape
    if not (
        max_length > 0
        and 0 < states == transitions.shape[1] == transitions.shape[2] == start.shape[1] == end.shape[1]
        and len(transitions) in (1, rows)
        and len(start) in (1, len(sequences))
        and len(end) in (1, len(sequences))
    ):
        return _MISSHAPEN
    longest = reached = 0
    for item in range(len(sequences)):
        first, last = sequences[item, 0], sequences[item, 1]
        if not reached <= first <= last <= rows:
            return _OUT_OF_ORDER
        longest, reached = max(longest, last - first), last
    return longest


@subroutine
def locate(potentials: Potentials, sequences: IntArray, item: int) -> Site:
    first = sequences[item, 0]
    start = 0 if len(potentials.start) == 1 else item
    end = 0 if len(potentials.end) == 1 else item
    return Site(first, sequences[item, 1] - first, start, end)


# The forms of a transition matrix. Add the last two for a backward pass over weights.
LOGS, WEIGHTS, BACKWARD = 0, 1, 2


@kernel
def _stage_shared(transitions: FloatArray, matrices: FloatArray, reaches: FloatArray) -> None:
    for form in range(4 if len(transitions) == 1 else 0):
        stage(transitions, 0, form, matrices, reaches)


@subroutine
def stage(transitions: FloatArray, row: int, form: int, matrices: FloatArray, reaches: FloatArray) -> None:
    """Copy a row's transitions to `matrices[form]`: padded, and exponentiated or transposed as the form asks."""
    _, states, _ = transitions.shape
    _, width, _ = matrices.shape
    reach = splat(0.0)
    for i in range(width):
        for j in range(0, width, LANES):
            scores = read(transitions, (row, i, j)) if i < states else splat(-np.inf)
            reach = maximum(reach, magnitude(scores))
            store(matrices, (form, i, j), exp(scores) if form & WEIGHTS else scores)
    reaches[form] = largest(reach)
    if form & BACKWARD:
        for i in range(states):
            for j in range(i):
                matrices[form, i, j], matrices[form, j, i] = matrices[form, j, i], matrices[form, i, j]


@kernel
def add_up(totals: FloatArray) -> float:
    """Like `totals.sum()`, whose fixed cost is that of a pass over a short sentence."""
    total = 0.0
    for item in range(len(totals)):
        total += totals[item]
    return total


def require_paths(totals: FloatArray) -> None:
    """Refuse a batch unless each sequence's log-partition, or best score, is finite."""
    if not math.isfinite(add_up(totals)):
        for item, total in enumerate(totals):
            if total == -np.inf:
                raise SegcrfError(f"Item {item} has no legal path: every segmentation has a score of -inf.")
            if not math.isfinite(total):
                raise SegcrfError(f"Item {item} has a score that is NaN or +inf. Only -inf may be used, to forbid.")
