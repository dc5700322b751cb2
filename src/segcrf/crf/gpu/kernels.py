"""The passes in Triton. One program walks one sequence, and keeps its last L positions in registers.

    entered[t, j] = log Σ over i of exp(ended[t, i] + transitions[t, i, j])
    ended[t, c]   = log Σ over d of exp(entered[t - d - 1, c] + scores[t - d - 1, d, c])

Logarithms are added in float64, so neither a long sequence nor a mask of -10000 costs precision. Only their differences
from the largest go through `exp` and `log`, in float32. Deeper scores are levelled on the way, as `lattice.levelling`
explains. The backward pass takes no logarithm: it hands each sum's probability back to its terms, by their shares.

A likelihood takes two copies of each sequence, which run side by side: copy 0 has all paths, and copy 1 those that
agree with the gold. Every tensor is contiguous. These are the arguments that the kernels share:

    sequences: [B, 2], the ranges of rows; or None, if they share the rows equally.
    lengths: [B], how much of each range is used; or None, for all of it.
    present: [rows], zero where a chain skips a row; or None.
    tables: float64 [copies, rows, 2, C]; `ended` and `entered` at the boundary before each row.
    shares: [copies, rows, L, C]; each segment's share of the `ended` that it is a term of. None for a chain.
    outcomes: float64 [B, copies, C + 3]; each last state's share of the total, the levelled total, the depth that
        levelling took out of it, and the number of tokens.
    state_count, max_length: C and L. `width` and `slots` are those, rounded up to powers of two.
    varying: Whether each row has its own transitions.
    stages: How many positions' loads are under way at a time.
"""

import triton
import triton.language as tl

_INFINITY = tl.constexpr(float("inf"))
# As in `lattice.levelling`.
_DEEP = tl.constexpr(-1e6)
_LOWEST_FLOAT32 = tl.constexpr(-3.4028234663852886e38)

# The places in an outcome, after its C shares.
_TOTAL, _DEPTH, _TOKENS = tl.constexpr(0), tl.constexpr(1), tl.constexpr(2)
SUMMARY = tl.constexpr(3)
_BLOCK = tl.constexpr(128)


@triton.jit(do_not_specialize=["rows"])
def forward(
    scores: tl.tensor,
    transitions: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    sequences: tl.tensor,
    lengths: tl.tensor,
    present: tl.tensor,
    tags: tl.tensor,
    allowed: tl.tensor,
    tables: tl.tensor,
    shares: tl.tensor,
    outcomes: tl.tensor,
    rows: tl.tensor,
    start_stride: tl.constexpr,
    end_stride: tl.constexpr,
    best: tl.constexpr,
    state_count: tl.constexpr,
    max_length: tl.constexpr,
    width: tl.constexpr,
    slots: tl.constexpr,
    varying: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    """On a grid of [B, copies], fill `outcomes`, and `tables` and `shares` if given. With `best`, sums are maxima.

    The gold is a chain's `tags` [rows], or the `allowed` segments [rows, L, C]. A bad length or tag gives NaN.
    """
    item, copy = tl.program_id(0).to(tl.int64), tl.program_id(1).to(tl.int64)
    first, length = _locate(sequences, lengths, rows)
    states = tl.arange(0, width)
    real = states < state_count
    opening, opening_depth = _lift(_read(start + item * start_stride + states, real), 0)
    if not varying:
        matrix, matrix_depth = _matrix(transitions, True, state_count, width)

    # A ring of the last positions: their `entered`, and the least depth at which each is entered.
    window = tl.full([slots, width], -_INFINITY, tl.float64)
    window_depths = tl.full([slots, 1], -_INFINITY, tl.float64)
    ended = tl.full([width], -_INFINITY, tl.float64)
    reached = tl.zeros([1], tl.float64)
    tokens = 0
    for t in tl.range(0, length, num_stages=stages):
        row = first + t
        if varying:
            matrix, matrix_depth = _matrix(transitions + row * state_count * state_count, t > 0, state_count, width)
        entered = tl.where(tokens == 0, opening, _total(ended[:, None] + matrix, best))
        if tables is not None:
            table = tables + (copy * rows + row) * 2 * state_count + states
            tl.store(table, ended, real)
            tl.store(table + state_count, entered, real)

        places, inside, newest = _segments_ending(row, t, state_count, max_length, width, slots)
        window = tl.where(newest, entered[None, :], window)
        window_depths = tl.where(newest, reached + tl.where(tokens == 0, opening_depth, matrix_depth), window_depths)
        segments, depths = _lift(_read(scores + places, inside), 1)
        if tags is not None:
            tag = tl.load(tags + row).to(tl.int64)
            segments = tl.where((copy == 0) | (states[None, :] == tag), segments, -_INFINITY)
            segments = tl.where((tag >= 0) & (tag < state_count), segments, float("nan"))
        if allowed is not None:
            segments = tl.where((copy == 0) | (tl.load(allowed + places, inside) != 0), segments, -_INFINITY)

        depths += window_depths
        least_deep = tl.max(depths, 0)
        if max_length == 1:
            sums = tl.sum(window + segments, 0)
        else:
            terms = window + (segments + (depths - _finite(least_deep)))
            sums = _total(terms, best)
            if shares is not None:
                own = shares + copy * rows * max_length * state_count
                tl.store(own + places, _share(terms, sums[None, :], best), inside)
        here = _is_present(present, row)
        ended, reached = tl.where(here, sums, ended), tl.where(here, least_deep, reached)
        tokens += here.to(tl.int32)

    closing, closing_depth = _lift(_read(end + item * end_stride + states, real), 0)
    total = _total(ended + closing, best)
    outcome = outcomes + (item * tl.num_programs(1) + copy) * (state_count + SUMMARY)
    tl.store(outcome + states, tl.where(tokens > 0, _share(ended + closing, total, best), 0.0), real)
    tl.store(outcome + state_count + _TOTAL, tl.where(length < 0, float("nan"), tl.where(tokens > 0, total, 0.0)))
    tl.store(outcome + state_count + _DEPTH, tl.where(tokens > 0, tl.sum(reached + closing_depth), 0.0))
    tl.store(outcome + state_count + _TOKENS, tokens)


@triton.jit(do_not_specialize=["batch"])
def conclude(
    outcomes: tl.tensor,
    result: tl.tensor,
    divisor: tl.tensor,
    batch: tl.tensor,
    copies: tl.constexpr,
    reduction: tl.constexpr,
    state_count: tl.constexpr,
) -> None:
    """In one program, write the log-partitions of one copy, or the log-likelihoods of two: [B], or reduced."""
    summed, tokens = tl.zeros([_BLOCK], tl.float64), tl.zeros([_BLOCK], tl.float64)
    for low in range(0, batch, _BLOCK):
        items = low + tl.arange(0, _BLOCK).to(tl.int64)
        inside = items < batch
        summary = outcomes + items * copies * (state_count + SUMMARY) + state_count
        whole = tl.load(summary + _TOTAL, inside, 0.0)
        if copies == 1:
            values = whole + tl.maximum(tl.load(summary + _DEPTH, inside, 0.0), _LOWEST_FLOAT32)
        else:
            values = tl.load(summary + state_count + SUMMARY + _TOTAL, inside, 0.0) - _finite(whole)
            values = tl.where(values > 0, 0.0, values)
        if reduction == "none":
            tl.store(result + items, values, inside)
        summed += values
        tokens += tl.load(summary + _TOKENS, inside, 0.0)
    if reduction == "token_mean":
        terms = tl.maximum(tl.sum(tokens), 1.0)
    else:
        terms = tl.full([], batch if reduction == "mean" else 1, tl.float64)
    tl.store(divisor, terms)
    if reduction != "none":
        tl.store(result, tl.sum(summed) / terms)


@triton.jit(do_not_specialize=["rows", "upstream_stride"])
def backward(
    transitions: tl.tensor,
    sequences: tl.tensor,
    lengths: tl.tensor,
    present: tl.tensor,
    tables: tl.tensor,
    shares: tl.tensor,
    outcomes: tl.tensor,
    divisor: tl.tensor,
    upstream: tl.tensor,
    by_score: tl.tensor,
    by_transition: tl.tensor,
    by_item: tl.tensor,
    rows: tl.tensor,
    upstream_stride: tl.tensor,
    state_count: tl.constexpr,
    max_length: tl.constexpr,
    width: tl.constexpr,
    slots: tl.constexpr,
    varying: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    """On a grid of [B, copies], find the gradients. Those of an item whose result is not finite are zero.

    They are added to the zeros in `by_score` and, if `varying`, `by_transition`. No place gets more than two numbers,
    so their order cannot matter. `by_item` [B, copies, C + 2, C] gets those of shared transitions, start and end.
    """
    item, copy, copies = tl.program_id(0).to(tl.int64), tl.program_id(1).to(tl.int64), tl.num_programs(1)
    first, length = _locate(sequences, lengths, rows)
    states = tl.arange(0, width)
    real = states < state_count
    pairs, real_pairs = _pairs(state_count, width)
    outcome = outcomes + item * copies * (state_count + SUMMARY)
    if not varying:
        tokens = tl.load(outcome + state_count + _TOKENS).to(tl.int32)
        matrix, _ = _matrix(transitions, tokens > 1, state_count, width)

    whole = tl.load(outcome + state_count + _TOTAL)
    part = tl.load(outcome + (copies - 1) * (state_count + SUMMARY) + state_count + _TOTAL)
    finite = tl.abs(whole + part) < _INFINITY
    weight = tl.load(upstream + item * upstream_stride) / tl.load(divisor)
    weight = tl.where(finite, tl.where(copy == copies - 1, weight, -weight), 0.0)

    # The probabilities that a segment ends after the current token, that one starts at it, and that one covers it.
    ending = tl.load(outcome + copy * (state_count + SUMMARY) + states, real, 0.0).to(tl.float32)
    ending = tl.where(finite, ending, 0.0)
    own = by_item + (item * copies + copy) * (state_count + 2) * state_count
    tl.store(own + (state_count + 1) * state_count + states, weight * ending, real)
    opening = tl.zeros([width], tl.float32)
    covering = tl.zeros([slots, width], tl.float32)
    counts = tl.zeros([width, width], tl.float32)
    for step in tl.range(0, tl.where(finite, length, 0), num_stages=stages):
        t = length - 1 - step
        row = first + t
        here = _is_present(present, row)
        places, inside, newest = _segments_ending(row, t, state_count, max_length, width, slots)
        marginals = ending[None, :]
        if max_length > 1:
            marginals *= tl.load(shares + copy * rows * max_length * state_count + places, inside, 0.0)
        covering += marginals
        # Exactly one segment covers a token. Holding the sum to that keeps rounding errors from piling up.
        correction = tl.where(here, 1 / tl.sum(covering), 0.0)
        tl.atomic_add(by_score + places, weight * correction * marginals, inside, sem="relaxed")
        starting = correction * tl.sum(tl.where(newest, covering, 0.0), 0)
        covering = tl.where(newest, 0.0, correction * covering)

        if varying:
            matrix, _ = _matrix(transitions + row * state_count * state_count, t > 0, state_count, width)
        table = tables + (copy * rows + row) * 2 * state_count + states
        ended = tl.where(real, tl.load(table, real), -_INFINITY)
        entered = tl.where(real, tl.load(table + state_count, real), -_INFINITY)
        steps = _share(ended[:, None] + matrix, entered[None, :], False) * starting[None, :]
        if varying:
            own_row = by_transition + row * state_count * state_count
            tl.atomic_add(own_row + pairs, weight * steps, real_pairs, sem="relaxed")
        else:
            counts += steps
        ending, opening = tl.where(here, tl.sum(steps, 1), ending), tl.where(here, starting, opening)
    tl.store(own + pairs, weight * counts, real_pairs)
    tl.store(own + state_count * state_count + states, weight * opening, real)


@triton.jit
def trace(
    transitions: tl.tensor,
    sequences: tl.tensor,
    tables: tl.tensor,
    shares: tl.tensor,
    outcomes: tl.tensor,
    path: tl.tensor,
    state_count: tl.constexpr,
    max_length: tl.constexpr,
    width: tl.constexpr,
    slots: tl.constexpr,
    varying: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    """On a grid of [B], after `forward` with `best`, write each best path over the zeros of `path` [rows, 2].

    Ties go to the lowest state, then the shortest segment, from the end.
    """
    first, length = _locate(sequences, None, 0)
    states, back = tl.arange(0, width), tl.arange(0, slots)
    real = states < state_count
    if not varying:
        matrix, _ = _matrix(transitions, True, state_count, width)
    outcome = outcomes + tl.program_id(0).to(tl.int64) * (state_count + SUMMARY)
    state = tl.argmax(tl.load(outcome + states, real, 0.0), 0)
    t = tl.where(tl.abs(tl.load(outcome + state_count + _TOTAL)) < _INFINITY, length, 0)
    while t > 0:
        size = 1
        if max_length > 1:
            places = ((first + t - 1 - back) * max_length + back) * state_count + state
            size += tl.argmax(tl.load(shares + places, (back < max_length) & (back < t), 0.0), 0)
        t -= size
        row = first + t
        tl.store(path + 2 * row, size)
        tl.store(path + 2 * row + 1, state)
        if varying:
            matrix, _ = _matrix(transitions + row * state_count * state_count, t > 0, state_count, width)
        ended = tl.load(tables + row * 2 * state_count + states, real, -_INFINITY)
        state = tl.argmax(ended + tl.sum(tl.where(states[None, :] == state, matrix, 0.0), 1), 0)


@triton.jit
def _locate(sequences: tl.tensor, lengths: tl.tensor, rows: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """This program's first row, and its length, which is -1 if the one given does not fit."""
    item = tl.program_id(0).to(tl.int64)
    if sequences is None:
        length = (rows // tl.num_programs(0)).to(tl.int64)
        first = item * length
    else:
        first = tl.load(sequences + 2 * item)
        length = tl.load(sequences + 2 * item + 1) - first
    if lengths is not None:
        given = tl.load(lengths + item)
        length = tl.where((given >= 0) & (given <= length), given, -1)
    return first, length.to(tl.int32)


@triton.jit
def _is_present(present: tl.tensor, row: tl.tensor) -> tl.tensor:
    return tl.full([], True, tl.int1) if present is None else tl.load(present + row) != 0


@triton.jit
def _segments_ending(
    row: tl.tensor,
    t: tl.tensor,
    state_count: tl.constexpr,
    max_length: tl.constexpr,
    width: tl.constexpr,
    slots: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Lay out, as [slots, width], the segments whose last token is t. One that starts at s has the slot s % slots.

    Returns their places in the scores, which of them exist, and which slot starts at t itself.
    """
    back, states = (t - tl.arange(0, slots)[:, None]) & (slots - 1), tl.arange(0, width)[None, :]
    places = ((row - back) * max_length + back) * state_count + states
    return places, (back < max_length) & (back <= t) & (states < state_count), back == 0


@triton.jit
def _pairs(state_count: tl.constexpr, width: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Lay out a [C, C] matrix as [width, width]: the places, and which exist."""
    earlier, later = tl.arange(0, width)[:, None], tl.arange(0, width)[None, :]
    return earlier * state_count + later, (earlier < state_count) & (later < state_count)


@triton.jit
def _matrix(
    transitions: tl.tensor, used: tl.tensor, state_count: tl.constexpr, width: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Read and lift a matrix of transitions. One that is not used may hold anything."""
    places, real = _pairs(state_count, width)
    values = _read(transitions + places, real & used)
    depth = _depth(tl.max(tl.max(values, 1), 0))
    return values.to(tl.float64) - _finite(depth), depth


@triton.jit
def _read(pointers: tl.tensor, inside: tl.tensor) -> tl.tensor:
    return tl.where(inside, tl.load(pointers, inside).to(tl.float32), -_INFINITY)


@triton.jit
def _lift(values: tl.tensor, axis: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Subtract the highest score along an axis wherever it is deep. Also give those depths."""
    depths = _depth(tl.max(values, axis, keep_dims=True))
    return values.to(tl.float64) - _finite(depths), depths


@triton.jit
def _depth(highest: tl.tensor) -> tl.tensor:
    return tl.where(highest < _DEEP, highest, 0.0).to(tl.float64)


@triton.jit
def _finite(values: tl.tensor) -> tl.tensor:
    """Make values safe to subtract: -inf minus -inf is NaN."""
    return tl.where(values == -_INFINITY, 0.0, values)


@triton.jit
def _total(terms: tl.tensor, best: tl.constexpr) -> tl.tensor:
    """Add up logarithms along the first axis, or take the best. A NaN or +inf among them is never lost."""
    if best:
        total = tl.max(tl.where(terms < _INFINITY, terms, _INFINITY), 0)
    else:
        peak = _finite(tl.max(terms, 0))
        total = peak + tl.log(tl.sum(tl.exp((terms - peak).to(tl.float32)), 0))
    return total


@triton.jit
def _share(terms: tl.tensor, total: tl.tensor, best: tl.constexpr) -> tl.tensor:
    """Each term's part in its total, in float32. With `best`, it is 1 for those that reach it."""
    return (terms == total).to(tl.float32) if best else tl.exp((terms - _finite(total)).to(tl.float32))
