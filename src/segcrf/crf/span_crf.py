"""A CRF layer that takes and gives labelled spans."""

import warnings
from collections.abc import Collection, Sequence
from itertools import pairwise
from operator import index
from typing import Literal, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor, nn

from segcrf.crf import gpu
from segcrf.crf.autograd import eager, padded_sequences, to_potentials
from segcrf.crf.backends import backend_for
from segcrf.crf.checks import require_shape
from segcrf.crf.lattice import Lattice
from segcrf.document.nesting import first_crossing, outer_first
from segcrf.document.spans import LabelledRange
from segcrf.errors import SegcrfError, brief, suggest
from segcrf.lattice import LabelCodec, NestedCodec
from segcrf.lattice.nested.conditions import count_lost
from segcrf.lattice.potentials import BoolArray, IntArray
from segcrf.network.heads import HeadConfig, HeadOutput
from segcrf.network.heads.two_ends import UNLIKELY, TwoEndsConfig
from segcrf.network.transfer import moved

_NESTED_LENGTH = 8

_AnnotatedLabels: TypeAlias = Collection[str] | Sequence[Collection[str] | None] | None


class SpanCRF(nn.Module):
    """Finds labelled spans, of any length, over word states. There are no tags to encode or repair.

    Every method takes `words` [B, T, hidden_size] and `mask` [B, T], which is true on each item's words and false on
    the padding after them; None means no padding. Ranges are half-open, in words. The loss does not read a mask that is
    on a GPU, so there a hole in it, or a span on padding, gives NaN instead of an error.

    Args:
        hidden_size: The width of a word's state.
        labels: The names of the kinds of span.
        head: `low-rank`, a chain with a constant transition matrix; `full-rank`, a chain with transitions computed at
            each word; or `pyramid`, a semi-Markov CRF over a gated pyramid of segment states.
        max_length: The pyramid's L, by default 4. A longer span is scored in pieces, so this is no limit on spans.
            With `nested` it is 8 by default, for any head, and an inner span lies within one piece of the outermost.
        nested: Whether spans may lie inside others. `low-rank` then scores a span by its two ends and each token
            between. `full-rank` has no nested form.
    """

    _gap = 1  # The masked rows after each item. A layer pickled by 0.1 has no value of its own.

    def __init__(
        self,
        hidden_size: int,
        labels: Sequence[str],
        head: str = "low-rank",
        max_length: int | None = None,
        nested: bool = False,
    ) -> None:
        super().__init__()
        _check_labels(labels)
        config = _choose_head(head, nested)
        if config.is_chain() and max_length not in (None, 1):
            raise SegcrfError(
                f"max_length={max_length} needs head='pyramid'; a chain already finds spans of any length."
            )
        if nested or config.nested:
            self._codec: LabelCodec = NestedCodec(labels, _NESTED_LENGTH if max_length is None else max_length)
        else:
            self._codec = LabelCodec(labels, config.segment_length if max_length is None else max_length)
        self._gap = max(1, config.reach.gap)
        self._label_indices = {label: number for number, label in enumerate(labels)}
        self.hidden_size = hidden_size
        self.labels = self._codec.labels
        self.head = config.build(hidden_size, self._codec, 0)
        if self._codec.nested and not config.nested:
            self.head.shift(torch.tensor(UNLIKELY * self._codec.is_inner, dtype=torch.float32))

    def extra_repr(self) -> str:
        sizes = f"hidden_size={self.hidden_size}, labels={list(self.labels)}, max_length={self._codec.max_length}"
        return sizes + ", nested=True" * self._codec.nested

    def forward(self, words: Tensor, mask: Tensor | None = None) -> Lattice:
        """Build the lattice. Its label 0 is O, and 1 + 4k to 4 + 4k are `labels[k]`'s Single, End, Begin, Inside."""
        if self._codec.nested:
            raise SegcrfError("A Lattice holds spans that do not overlap. With nested=True, use loss and decode.")
        scores, transitions, start, end = output = self._score(words, mask)
        lengths = self._lengths_for_loss(words, mask, output)
        batch, tokens, _ = words.shape

        def padded(packed: Tensor) -> Tensor:
            return torch.unflatten(packed, 0, (batch, self._stride(words)))[:, :tokens]

        transitions = padded(transitions) if len(transitions) == len(scores) else transitions[0]
        return Lattice(padded(scores), transitions, lengths, start=start[0], end=end[0])

    def loss(
        self,
        words: Tensor,
        mask: Tensor | None,
        spans: Sequence[Sequence[LabelledRange]],
        annotated_labels: _AnnotatedLabels = None,
        reduction: Literal["mean", "sum", "none"] = "mean",
    ) -> Tensor:
        """Compute the negative log-likelihood of the gold spans.

        Args:
            words: [B, T, hidden_size].
            mask: [B, T].
            spans: For each item, its `(start, end, label)` in any order. Only with `nested` may one lie in another.
            annotated_labels: The labels that were looked for; any other is unknown, not absent, wherever there is no
                gold span. Give one collection for the batch, or one for each item, where None means all labels.
            reduction: The `mean` or `sum` over the items, or `none` for [B].
        """
        if reduction not in ("mean", "sum", "none"):
            raise SegcrfError(f"There is no reduction {reduction!r}. {suggest(reduction, ['mean', 'sum', 'none'])}")
        output = self._score(words, mask)
        lengths = self._lengths_for_loss(words, mask, output)
        losses = self._losses(output, lengths, self._stride(words), spans, annotated_labels)
        return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()

    @torch.no_grad()
    def decode(
        self, words: Tensor, mask: Tensor | None = None, threshold: float | None = None
    ) -> list[list[tuple[int, int, str, float]]]:
        """Find each item's `(start, end, label, probability)`, the marginal probability of exactly that span.

        These are the spans of the best path or, with a threshold of 0.01 or more, all whose probability reaches it.
        """
        return self._decode(self._score(words, mask), self._lengths(words, mask), self._stride(words), threshold)

    def _stride(self, words: Tensor) -> int:
        """The packed rows of an item: its words, then at least one masked row and as many as the head needs."""
        return words.shape[1] + self._gap

    def _score(self, words: Tensor, mask: Tensor | None) -> HeadOutput:
        self._check_shapes(words, mask)
        gap = self._stride(words) - words.shape[1]
        present = words.new_ones(words.shape[:2], dtype=torch.bool) if mask is None else moved(mask, words.device) != 0
        states = nn.functional.pad(torch.where(present[..., None], words, 0), (0, 0, 0, gap))
        weights = nn.functional.pad(present.to(words.dtype), (0, gap))
        return cast(HeadOutput, self.head(states.flatten(0, 1), weights.flatten()))

    @eager
    def _check_shapes(self, words: Tensor, mask: Tensor | None) -> None:
        require_shape("words", words, ("B", "T", self.hidden_size))
        if mask is not None:
            require_shape("mask", mask, tuple(words.shape[:2]))

    @eager
    def _lengths_for_loss(self, words: Tensor, mask: Tensor | None, output: HeadOutput) -> list[int] | Tensor:
        """Where the GPU's kernels will take them, leave the lengths on it, with -1 for a mask that has a hole."""
        on_gpu = gpu.serves(output, self._codec.max_length) and not self._codec.nested
        if not on_gpu or mask is None or mask.device != words.device:
            return self._lengths(words, mask)
        present = mask != 0
        return torch.where((present[:, 1:] > present[:, :-1]).any(1), -1, present.sum(1))

    @eager
    def _lengths(self, words: Tensor, mask: Tensor | None) -> list[int]:
        if mask is None:
            return [words.shape[1]] * len(words)
        present = (mask != 0).numpy(force=True)
        holes = (present[:, 1:] & ~present[:, :-1]).any(axis=1)
        if holes.any():
            raise SegcrfError(
                f"The mask of item {holes.argmax()} has a hole: words must come first, and padding after them. "
                "To turn subword states into word states, use segcrf.crf.pool_words."
            )
        return cast(list[int], present.sum(axis=1).tolist())

    @eager
    def _losses(
        self,
        output: HeadOutput,
        lengths: list[int] | Tensor,
        stride: int,
        spans: Sequence[Sequence[LabelledRange]],
        annotated_labels: _AnnotatedLabels,
    ) -> Tensor:
        if len(spans) != len(lengths):
            raise SegcrfError(f"spans has {len(spans)} items; expected {len(lengths)}, a list of spans for each.")
        unread = None
        if isinstance(lengths, Tensor):
            unread, lengths = lengths, [stride - self._gap] * len(lengths)
        packed = [
            (item * stride + start, item * stride + end, label)
            for item, length in enumerate(lengths)
            for start, end, label in self._checked_spans(spans[item], item, length)
        ]
        unknown = None if annotated_labels is None else self._unknown(annotated_labels, len(lengths)).repeat(stride, 0)
        gold: IntArray = np.array(packed, np.int64).reshape(-1, 3)
        sequences = padded_sequences(np.array(lengths), stride)
        if unread is not None:
            needed = np.zeros(len(lengths), np.int64)
            np.maximum.at(needed, *np.divmod(gold[:, 1], stride))
            unread = torch.where(unread >= moved(torch.from_numpy(needed), unread.device), unread, -1)
        return backend_for(output, self._codec.max_length, sequences, unread).span_loss(self._codec, gold, unknown)

    @eager
    def _decode(
        self, output: HeadOutput, lengths: list[int], stride: int, threshold: float | None
    ) -> list[list[tuple[int, int, str, float]]]:
        sequences = padded_sequences(np.array(lengths), stride)
        potentials = to_potentials(output, self._codec.max_length, sequences, self._codec.nested)
        found = self._codec.decode(potentials, sequences, threshold, torch.get_num_threads())
        results: list[list[tuple[int, int, str, float]]] = [[] for _ in lengths]
        for start, end, label, probability in zip(*(column.tolist() for column in found), strict=True):
            item, word = divmod(start, stride)
            results[item].append((word, word + end - start, self.labels[label], probability))
        return results

    def _checked_spans(self, spans: Sequence[LabelledRange], item: int, length: int) -> list[tuple[int, int, int]]:
        try:
            ordered = sorted({(index(start), index(end), label) for start, end, label in spans})
        except (TypeError, ValueError):
            raise SegcrfError(
                f"Item {item} of spans is {brief(spans)}; expected a list of (start, end, label), in words. "
                "For tags, use (*span.token_span, span.label) of each span of Document.from_tags(tokens, tags)."
            ) from None
        for span in ordered:
            if not 0 <= span[0] < span[1] <= length:
                raise SegcrfError(
                    f"The span {span} of item {item} is not a range within its {length} words. "
                    "Ranges are half-open and count words; if the text was truncated, drop the spans that were cut."
                )
        if crossing := first_crossing(sorted(ordered, key=outer_first)):
            raise SegcrfError("The spans {} and {} of item {} overlap, and cross. Keep one.".format(*crossing, item))
        for left, right in pairwise(() if self._codec.nested else ordered):
            if left[1] > right[0]:
                raise SegcrfError(f"The spans {left} and {right} of item {item} overlap. Keep one, or use nested=True.")
        if self._codec.nested and count_lost([sorted(ordered, key=outer_first)], self._codec.max_length):
            warnings.warn("The loss leaves out an inner span that does not fit. Raise max_length.", stacklevel=1)
        return [(start, end, self._label_index(label)) for start, end, label in ordered]

    def _unknown(self, annotated_labels: Collection[str | Collection[str] | None], batch: int) -> BoolArray:
        """[B, labels]: true where an item was not annotated for a label."""
        if isinstance(annotated_labels, str):
            raise SegcrfError(f"annotated_labels must be a collection, such as [{annotated_labels!r}].")
        for_all = all(isinstance(entry, str) for entry in annotated_labels)
        entries = [annotated_labels] * batch if for_all else list(annotated_labels)
        if len(entries) != batch or any(isinstance(entry, str) for entry in entries):
            raise SegcrfError(
                f"annotated_labels is {annotated_labels}; expected labels, or {batch} collections of them."
            )
        unknown = np.zeros((batch, len(self.labels)), bool)
        for item, entry in enumerate(entries):
            if entry is not None:
                unknown[item] = True
                unknown[item, [self._label_index(cast(str, label)) for label in entry]] = False
        return unknown

    def _label_index(self, label: str) -> int:
        if label not in self._label_indices:
            raise SegcrfError(f"The layer has no label {label!r}. {suggest(str(label), self.labels)}")
        return self._label_indices[label]


def _choose_head(name: str, nested: bool) -> HeadConfig:
    if name not in HeadConfig.kinds:
        raise SegcrfError(f"There is no head {name!r}. {suggest(name, HeadConfig.kinds)}")
    config: HeadConfig = TwoEndsConfig() if nested and name == "low-rank" else HeadConfig.kinds[name]()
    if nested and (config.is_chain() or config.varying_transitions):
        raise SegcrfError(f"The {name} head has no nested form. With nested=True, use low-rank or pyramid.")
    return config


def _check_labels(labels: Sequence[str]) -> None:
    # A set's order differs between processes, which would swap the labels of a reloaded checkpoint.
    if not isinstance(labels, list | tuple) or not labels or not all(isinstance(label, str) for label in labels):
        raise SegcrfError(f"labels is {brief(labels)}; expected a list of distinct names, such as ['PER', 'LOC'].")
    if "O" in labels and any(label.startswith(("B-", "I-")) for label in labels):
        raise SegcrfError(f"labels is {brief(labels)}, which are tags; expected kinds of span, such as ['PER', 'LOC'].")
