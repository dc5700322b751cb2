"""The indices by which encoders pool and reorder packed rows. `Featurizer` lists them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.features.keys import Indices, Keys, extend, number_keys
from segcrf.features.layout import Layout
from segcrf.model.contents import Arrays
from segcrf.support.jit import compiled


class MentionGroups(NamedTuple):
    mentions: Indices
    mention_sizes: NDArray[np.float32]
    mention_passages: Indices
    passage_sizes: NDArray[np.float32]


@compiled
def group_mentions(tokens: Indices, passages: Indices, words: Indices, folded: Keys) -> MentionGroups:
    """Group a layout's rows by passage and word, given the word in each row and each word's key without its case."""
    owners, keys = np.empty(len(words), np.int64), np.empty(len(words), np.uint64)
    for row, word in enumerate(words):
        owners[row] = passages[row] + 1 if tokens[row] >= 0 else 0  # The gaps are a passage of their own.
        keys[row] = extend(extend(folded[word], 0), owners[row])
    mentions, firsts = number_keys(keys)
    mention_sizes, passage_sizes = np.zeros(len(firsts), np.float32), np.zeros(passages[-1] + 2, np.float32)
    mention_passages = np.empty(len(firsts), np.int64)
    for row, mention in enumerate(mentions):
        mention_passages[mention] = owners[row]
        mention_sizes[mention] += 1
        passage_sizes[owners[row]] += 1
    return MentionGroups(mentions, mention_sizes, mention_passages, passage_sizes)


def recurrent_inputs(layout: Layout) -> Arrays:
    """Pad the pieces to one length, forwards and backwards, with the padding last in both so that it has no effect."""
    starts, ends = layout.pieces.T
    steps = np.arange((ends - starts).max())[:, None]
    inside = steps < ends - starts
    inputs: Arrays = {}
    for direction, rows in ("forward", starts + steps), ("backward", ends - 1 - steps):
        places = np.zeros(len(layout.tokens), np.int64)
        places[rows[inside]] = np.flatnonzero(inside)
        inputs |= {f"{direction}_rows": rows * inside, f"{direction}_places": places}
    return inputs
