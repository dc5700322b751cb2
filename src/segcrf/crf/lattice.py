"""A distribution over labelled segmentations."""

import copy
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from operator import index
from typing import NamedTuple, Self, TypeGuard

import numpy as np
import torch
from torch import Tensor

from segcrf.crf import gpu
from segcrf.crf.autograd import eager, padded_sequences, to_potentials, to_tensor, without_gradient
from segcrf.crf.backends import Backend, backend_for
from segcrf.crf.checks import require_shape
from segcrf.errors import SegcrfError, brief
from segcrf.lattice.counts import log_partition, zero_counts
from segcrf.lattice.potentials import IntArray, Potentials, require_paths
from segcrf.lattice.ranking import best_paths
from segcrf.lattice.sampling import entropy, sample_paths
from segcrf.lattice.threads import share_out
from segcrf.network.transfer import moved


class Segment(NamedTuple):
    """The tokens [start, end), and the index of their label."""

    start: int
    end: int
    label: int


class Lattice:
    """A batch of semi-Markov CRFs: every way to cut B sequences into segments of up to L tokens, with C labels.

    A segmentation's score is the sum of its segments' scores, the transitions between them, and the start and end
    scores of its first and last labels. A score of -inf forbids. A linear chain is the case L = 1. Whatever lies past
    an item's length is never read, and gets a zero gradient. An empty item has one segmentation, with a score of 0.

    Tensors come back on the scores' device, in float64 if any input is, and otherwise in float32.

    Args:
        scores: [B, T, L, C]; `scores[b, t, d, c]` puts label c on the tokens [t, t + d + 1).
        transitions: [C, C], where `[i, j]` scores label j after label i; or [B, T, C, C], with a matrix for each token
            at which j may start, so `[b, 0]` is unused.
        lengths: [B] integers from 0 to T; by default, all T. Those on a GPU are not read until they must be, so there a
            wrong one makes `log_partition` and `log_prob` NaN, and only the other queries raise.
        start: [C] or [B, C], the score of each label as the first; by default, 0.
        end: [C] or [B, C], the score of each label as the last; by default, 0.
    """

    @eager
    def __init__(
        self,
        scores: Tensor,
        transitions: Tensor,
        lengths: Tensor | Sequence[int] | None = None,
        *,
        start: Tensor | None = None,
        end: Tensor | None = None,
    ) -> None:
        require_shape("scores", scores, ("B", "T", "L", "C"))
        batch, tokens, max_length, labels = scores.shape
        if max_length == 0 or labels == 0:
            raise SegcrfError(f"scores has shape {tuple(scores.shape)}; expected (B, T, L, C) with L and C above 0.")
        self.scores, self.transitions = scores, transitions
        self.start = scores.new_zeros(labels) if start is None else start
        self.end = scores.new_zeros(labels) if end is None else end
        require_shape("transitions", transitions, (labels, labels), (batch, tokens, labels, labels))
        require_shape("start", self.start, (labels,), (batch, labels))
        require_shape("end", self.end, (labels,), (batch, labels))
        self._unread_lengths: Tensor | None = None
        if gpu.serves(self._tensors, max_length) and _are_lengths_beside(lengths, scores):
            self._unread_lengths = lengths.to(torch.int64, copy=True)
        else:
            self._sequences = padded_sequences(_checked_lengths(lengths, batch, tokens), tokens)

    @eager
    def log_partition(self) -> Tensor:
        """The log of the summed weight of all segmentations: [B], differentiable; -inf where none is legal."""
        if self._unread_lengths is None:
            return self._backend(self._sequences).log_partition()
        batch, tokens = self.scores.shape[:2]
        return self._backend(padded_sequences(np.full(batch, tokens), tokens), self._unread_lengths).log_partition()

    @eager
    def log_prob(self, segments: Sequence[Sequence[tuple[int, int, int]]]) -> Tensor:
        """The log probability of one segmentation for each item, given as `best` returns them: [B], differentiable."""
        batch, tokens = self.scores.shape[:2]
        if len(segments) != batch:
            raise SegcrfError(f"segments has {len(segments)} items; expected {batch}, a list of segments for each.")
        triples = [_triples(each, item) for item, each in enumerate(segments)]
        if self._unread_lengths is None:
            return self._backend(self._sequences).log_likelihood(self._path_of(triples, self._sequences))
        covered = np.array([each[-1][1] if each else 0 for each in triples]).clip(0, tokens).astype(np.int64)
        sequences, lengths = padded_sequences(covered, tokens), self._unread_lengths
        lengths = torch.where(lengths == moved(torch.from_numpy(covered), lengths.device), lengths, -1)
        return self._backend(sequences, lengths).log_likelihood(self._path_of(triples, sequences))

    @eager
    def marginals(self) -> Tensor:
        """The probability of each segment, shaped like `scores`; all 0 for an item with no legal segmentation."""
        potentials = self._potentials()
        counts = zero_counts(potentials, self._sequences)
        totals = log_partition(potentials, self._sequences, counts, threads=torch.get_num_threads())
        require_paths(np.maximum(totals, 0))
        marginals = counts.scores.clip(max=1, out=counts.scores).reshape(self.scores.shape)
        return without_gradient("marginals()", to_tensor(marginals, self.scores.device), *self._tensors)

    @eager
    def entropy(self) -> Tensor:
        """The entropy of each item's segmentations, in nats: [B]."""
        potentials = self._potentials()
        nats = entropy(potentials, self._sequences, torch.get_num_threads()).astype(potentials.scores.dtype)
        return without_gradient("entropy()", to_tensor(nats, self.scores.device), *self._tensors)

    @eager
    def best(self) -> list[list[Segment]]:
        """Each item's most probable segmentation. It is an error if an item has no legal one."""
        path = self._backend(self._sequences).best_path()
        return [_segments_of(path[first:last]) for first, last in self._sequences.tolist()]

    @eager
    def top_k(self, k: int) -> list[list[tuple[float, list[Segment]]]]:
        """For each item, its k most probable legal segmentations, or all that it has: (log probability, segments)."""
        potentials = self._potentials()
        totals = log_partition(potentials, self._sequences, threads=torch.get_num_threads())
        require_paths(totals)

        def rank(items: IntArray) -> list[list[tuple[float, IntArray]]]:
            return [best_paths(*self._item(potentials, item), k) for item in items]

        ranked = chain.from_iterable(share_out(rank, potentials, self._sequences, torch.get_num_threads()))
        return [
            [(min(score - total, 0.0), _segments_of(path)) for score, path in paths]
            for paths, total in zip(ranked, totals.tolist(), strict=True)
        ]

    @eager
    def sample(self, n: int, generator: torch.Generator | None = None) -> list[list[list[Segment]]]:
        """For each item, n independent segmentations, drawn with `generator` or else torch's global one."""
        if n < 0:
            raise SegcrfError(f"The number of samples must be 0 or more, not {n}.")
        potentials = self._potentials()
        device = "cpu" if generator is None else generator.device
        uniforms = torch.rand(n, len(potentials.scores), 2, dtype=torch.float64, generator=generator, device=device)
        paths = sample_paths(potentials, self._sequences, uniforms.numpy(force=True), torch.get_num_threads())
        return [[_segments_of(path[first:last]) for path in paths] for first, last in self._sequences.tolist()]

    def constrain(self, allowed: Tensor) -> Self:
        """A lattice with only the segments where `allowed`, which is boolean and shaped like `scores`, is true."""
        require_shape("allowed", allowed, tuple(self.scores.shape))
        if allowed.dtype != torch.bool:
            raise SegcrfError(f"allowed has type {allowed.dtype}; expected torch.bool.")
        constrained = copy.copy(self)
        constrained.scores = torch.where(moved(allowed, self.scores.device), self.scores, -torch.inf)
        return constrained

    @property
    def _tensors(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.scores, self.transitions, self.start, self.end

    @cached_property
    def _sequences(self) -> IntArray:
        """The ranges of rows. Unless `__init__` has set them, this waits for the GPU."""
        batch, tokens = self.scores.shape[:2]
        return padded_sequences(_checked_lengths(self._unread_lengths, batch, tokens), tokens)

    def _backend(self, sequences: IntArray, lengths: Tensor | None = None) -> Backend:
        return backend_for(self._tensors, self.scores.shape[2], sequences, lengths)

    def _potentials(self) -> Potentials:
        return to_potentials(self._tensors, self.scores.shape[2], self._sequences)

    def _item(self, potentials: Potentials, item: int) -> tuple[Potentials, IntArray]:
        """One item's potentials and range, as a batch of its own."""
        first, last = self._sequences[item]
        scores, transitions, start, end = potentials
        edges = (edge if len(edge) == 1 else edge[item : item + 1] for edge in (start, end))
        transitions = transitions if len(transitions) == 1 else transitions[first:last]
        return Potentials(scores[first:last], transitions, *edges), np.array([[0, last - first]])

    def _path_of(self, segments: Sequence[Sequence[tuple[int, int, int]]], sequences: IntArray) -> IntArray:
        batch, tokens, max_length, labels = self.scores.shape
        lengths, states = [0] * (batch * tokens), [0] * (batch * tokens)
        for item, (first, last) in enumerate(sequences.tolist()):
            reached = 0
            for start, end, label in segments[item]:
                if not (start == reached < end <= min(start + max_length, last - first) and 0 <= label < labels):
                    fault = _fault(start, end, label, reached, last - first, max_length, labels)
                    raise SegcrfError(f"The segment {(start, end, label)} of item {item} {fault}.")
                lengths[first + start], states[first + start], reached = end - start, label, end
            if reached < last - first:
                raise SegcrfError(f"The segments of item {item} cover {reached} of its {last - first} tokens.")
        return np.array([lengths, states], np.int64).T.copy()


def _triples(segments: Sequence[tuple[int, int, int]], item: int) -> list[tuple[int, int, int]]:
    try:
        return [(index(start), index(end), index(label)) for start, end, label in segments]
    except (TypeError, ValueError):
        raise SegcrfError(
            f"Item {item} of segments is {brief(segments)}; expected a list of (start, end, label), as best() gives. "
            "For a chain's tags, use [(t, t + 1, tag) for t, tag in enumerate(tags)]."
        ) from None


def _fault(start: int, end: int, label: int, reached: int, length: int, max_length: int, labels: int) -> str:
    if not 0 <= label < labels:
        return f"has a label outside 0 to {labels - 1}"
    if end - start > max_length:
        return f"is {end - start} tokens long, but the scores hold segments of up to L = {max_length}"
    if start != reached:
        return f"should start at {reached}: segments cover every token once, in order"
    return "is empty" if end <= start else f"ends after the item's {length} tokens"


def _are_lengths_beside(lengths: Tensor | Sequence[int] | None, scores: Tensor) -> TypeGuard[Tensor]:
    """Whether they are on the scores' device, and have nothing wrong that shows without reading them."""
    if not isinstance(lengths, Tensor) or lengths.dtype.is_floating_point or lengths.dtype == torch.bool:
        return False
    return lengths.device == scores.device and lengths.shape == scores.shape[:1]


def _checked_lengths(lengths: Tensor | Sequence[int] | None, batch: int, tokens: int) -> IntArray:
    if lengths is None:
        return np.full(batch, tokens)
    array = lengths.numpy(force=True) if isinstance(lengths, Tensor) else np.asarray(lengths)
    if array.shape != (batch,):
        raise SegcrfError(f"lengths has shape {array.shape}; expected {(batch,)}.")
    if batch and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() > tokens):
        raise SegcrfError(f"lengths is {array}; expected integers from 0 to T = {tokens}.")
    return array.astype(np.int64)


def _segments_of(path: IntArray) -> list[Segment]:
    starts = path[:, 0].nonzero()[0]
    lengths, labels = path[starts].T
    return list(map(Segment._make, zip(starts.tolist(), (starts + lengths).tolist(), labels.tolist(), strict=True)))
