"""`PyramidHead`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from segcrf.engines.compiled.gates import mix
from segcrf.engines.compiled.head import Head, masked
from segcrf.engines.compiled.weights import FIRST, Weights
from segcrf.features.keys import Indices
from segcrf.lattice import Potentials
from segcrf.matrices import NO_DILATION, Floats, Linear, add_at, add_row, encode, multiply_codes, room_for
from segcrf.matrices.linear import BLOCK_ROWS
from segcrf.support.jit import compiled

NEIGHBOURS = np.int64(1)


class Pyramid(NamedTuple):
    """A tower's weights. Every level's nodes have one range, so that the two layers read the same codes.

    Attributes:
        merging: From two children to the logits that `mix` takes.
        scoring: For each level, from a node to its share of the scores at `places` rows around it, in their order.
    """

    merging: Linear
    scoring: Linear
    places: int


class PyramidHead(Head):
    def lattice(self, outputs: Floats, segments: Floats) -> Potentials:
        _add_boundaries(segments, outputs, self._bias)
        return Potentials(segments, self._transitions, *self._edges)

    def add_matches(self, segments: Floats, matches: Floats) -> None:
        """Add U c to the scores, given the gazetteers' `matches` [L, tokens, lists]."""
        level, token, entry = matches.nonzero()
        weights = self._mean("segment_weights", len(matches), matches.shape[2], self._codec.state_count)
        np.add.at(segments, (token, level), weights[level, entry])

    def _read(self) -> Mapping[str, int]:
        levels, count = self._codec.allowed_segments.shape
        self._read_transitions()
        self._bias = masked(self._mean("bias", levels, 1, count)[:, 0], self._codec.allowed_segments)
        self.pyramids = tuple(map(self._read_pyramid, self._towers))
        return {f"boundaries.{part}": count for part in range(3) if self._towers[0].has("boundaries.0.weight")}

    def _read_pyramid(self, tower: Weights) -> Pyramid:
        width, (levels, count), places = self._width, self._codec.allowed_segments.shape, tower.shape("weights")[2]
        gate_width = 1 if tower.shape("pyramid.gates.bias") == (3,) else width
        merges = tower.read(["pyramid.merge"], 2 * width, width)
        joined = []
        for merge, gates in zip(merges, tower.read(["pyramid.gates"], 2 * width, 3 * gate_width), strict=True):
            left, right, merged = np.split(gates, 3, axis=1)
            joined.append(np.concatenate(np.broadcast_arrays(merge, left - merged, right - merged), axis=1))
        windows = tower.get("weights", levels, width, places, count)[:, :, ::-1].reshape(levels, width, -1)
        scoring = windows.swapaxes(1, 2) * self._scale, np.zeros((levels, places * count))
        merging = tower.linear(joined[0], joined[1], ["pyramid"], width)
        return Pyramid(merging, tower.linear(*scoring, ["pyramid"] * levels, width), places)


@compiled
def add_segments(
    scores: Floats,
    nodes: Floats,
    states: Floats,
    tokens: Indices,
    kept: Indices,
    pyramids: list[Pyramid] | None,
    tower: int,
) -> None:
    """Add to the first rows of `scores` [tokens, L, C], and to a tower's part of any `nodes` [tokens, L, widths].

    The `states` are overwritten.
    """
    if pyramids is None:  # Then none of the rest is compiled.
        return
    pyramid = pyramids[tower]
    (_, levels, count), places = scores.shape, pyramid.places
    factors, shares = room_for(BLOCK_ROWS, pyramid.merging.panels[0]), room_for(BLOCK_ROWS, pyramid.scoring.panels[0])
    by_level = scores.reshape(len(scores) * levels, count)
    all_nodes = nodes.reshape(len(nodes) * levels, nodes.shape[2])
    starts, token_in = tokens, np.full(len(states), -1)
    for token, row in enumerate(kept):
        token_in[row] = token
    for level in range(levels):
        codes, padded = encode(states, pyramid.merging, FIRST), np.zeros((len(states) + places, count), np.float32)
        for first in range(0, len(starts), BLOCK_ROWS):
            block = starts[first : first + BLOCK_ROWS]
            multiply_codes(shares, codes, block, pyramid.scoring, level, NO_DILATION)
            add_runs(shares, block, places, padded)
        for token, row in enumerate(kept):
            add_row(by_level, token * levels + level, padded, row + places // 2, 1)
        for row in starts if len(nodes) else starts[:0]:
            if token_in[row] >= 0:
                add_at(all_nodes, token_in[row] * levels + level, tower * states.shape[1], states, row, 1)
        parents = _with_neighbours(starts) if level + 1 < levels else starts[:0]
        for first in range(0, len(parents), BLOCK_ROWS):
            block = parents[first : first + BLOCK_ROWS]
            multiply_codes(factors, codes, block + 1, pyramid.merging, FIRST, NEIGHBOURS)
            mix(states, block, factors, states)  # Each takes the place of its left child.
        starts = parents


@compiled
def _with_neighbours(rows: Indices) -> Indices:
    """Of ascending rows, keep those whose next is among them."""
    kept, count = np.empty(len(rows), np.int64), 0
    for index in range(len(rows) - 1):
        kept[count] = rows[index]
        count += rows[index + 1] == rows[index] + 1
    return kept[:count]


@compiled
def _add_boundaries(scores: Floats, outputs: Floats, bias: Floats) -> None:
    """Add `bias` [L, C], and any `outputs` [tokens, 3C] for a segment's first token, its last, and each of them."""
    tokens, levels, count = scores.shape
    total = np.zeros(count, np.float32)
    for token in range(tokens):
        for level in range(levels):
            for state in range(count):
                scores[token, level, state] += bias[level, state]
        for level in range(min(levels, tokens - token) if outputs.shape[1] else 0):
            last = outputs[token + level]
            for state in range(count):
                total[state] = (total[state] if level else last[state]) + last[2 * count + state]
                scores[token, level, state] += total[state] + last[count + state]


@compiled
def add_runs(source: Floats, rows: Indices, length: int, target: Floats) -> None:
    """Add each row of `source` to a run of `length` rows of `target`, which begins at its place in `rows`."""
    for node, row in enumerate(rows):
        add_row(target[row : row + length].reshape(1, length * target.shape[1]), 0, source, node, 1)
