"""From a subword encoder's states to one state for each word."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from segcrf.crf.autograd import eager
from segcrf.crf.checks import require_shape
from segcrf.errors import SegcrfError, suggest
from segcrf.lattice.potentials import IntArray
from segcrf.network.transfer import moved


@eager
def pool_words(
    hidden: Tensor, word_ids: Tensor | Sequence[Sequence[int | None]], pooling: Literal["first", "mean"] = "first"
) -> tuple[Tensor, Tensor]:
    """Gather subword states into word states, leaving out special tokens and padding.

    Args:
        hidden: [B, S, H], a state of width H for each of S subwords.
        word_ids: [B, S], each subword's word, as a Hugging Face encoding's `word_ids(b)` lists them. None, or a
            negative number, is no word.
        pooling: Take each word's first subword, or the mean of them all.

    Returns:
        States [B, W, H], and a boolean mask [B, W] that is true up to each item's last word. A word for which the
        tokeniser made no subword keeps its place, with a state of zeros.
    """
    require_shape("hidden", hidden, ("B", "S", "H"))
    if pooling not in ("first", "mean"):
        raise SegcrfError(f"There is no pooling {pooling!r}. {suggest(pooling, ['first', 'mean'])}")
    batch, subwords, width = hidden.shape
    ids = _checked_ids(word_ids, batch, subwords)
    lengths = ids.max(axis=1, initial=-1) + 1
    longest = int(lengths.max(initial=0))
    sources = np.flatnonzero(ids >= 0)
    targets = (ids + longest * np.arange(batch)[:, None]).ravel()[sources]
    if (np.diff(targets) < 0).any():
        raise SegcrfError("word_ids must not decrease within an item. For a pair of texts, set one text's ids to None.")
    _, firsts, sizes = np.unique(targets, return_index=True, return_counts=True)
    if pooling == "first":
        sources, targets = sources[firsts], targets[firsts]

    def tensor(array: np.ndarray) -> Tensor:
        return moved(torch.from_numpy(array), hidden.device)

    pieces = hidden.flatten(0, 1).index_select(0, tensor(sources))
    if pooling == "mean":
        pieces = pieces / tensor(sizes.repeat(sizes)[:, None])
    words = hidden.new_zeros(batch * longest, width).index_add(0, tensor(targets), pieces)
    return words.view(batch, longest, width), tensor(np.arange(longest) < lengths[:, None])


def _checked_ids(word_ids: Tensor | Sequence[Sequence[int | None]], batch: int, subwords: int) -> IntArray:
    if isinstance(word_ids, Tensor):
        require_shape("word_ids", word_ids, (batch, subwords))
        return word_ids.numpy(force=True).astype(np.int64)
    sizes = [len(item) if hasattr(item, "__len__") else None for item in word_ids]
    if sizes != [subwords] * batch:
        found = f"{len(sizes)} single ids" if None in sizes else f"lists of lengths {sizes}"
        raise SegcrfError(f"word_ids has {found}; expected {(batch, subwords)}: `encoding.word_ids(b)` for each item.")
    ids = [-1 if word is None else word for item in word_ids for word in item]
    return np.array(ids, np.int64).reshape(batch, subwords)
