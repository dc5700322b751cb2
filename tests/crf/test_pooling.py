import math
import re

import pytest
import torch

from segcrf import SegcrfError
from segcrf.crf import pool_words

# The first item's word 1 has no subword; the last item has no word.
WORD_IDS = [[None, 0, 0, 2, 2, None], [None, 0, None, None, None, None], [None] * 6]


@pytest.mark.parametrize("as_tensor", [False, True])
@pytest.mark.parametrize(
    ("pooling", "states", "gradient"),
    [("first", [1, 0, 3], [0, 1, 0, 1, 0, 0]), ("mean", [1.5, 0, 3.5], [0, 0.5, 0.5, 0.5, 0.5, 0])],
)
def test_words_keep_their_places(as_tensor, pooling, states, gradient):
    ids = torch.tensor([[-100 if word is None else word for word in item] for item in WORD_IDS])
    hidden = torch.arange(18.0).view(3, 6).masked_fill(ids < 0, math.nan)[..., None].half().requires_grad_()
    words, mask = pool_words(hidden, ids if as_tensor else WORD_IDS, pooling)
    assert words.dtype == torch.float16
    assert words[..., 0].tolist() == [states, [7, 0, 0], [0, 0, 0]]
    assert mask.tolist() == [[True] * 3, [True, False, False], [False] * 3]
    words.sum().backward()
    assert hidden.grad[0, :, 0].tolist() == gradient


def test_a_batch_with_no_words():
    words, mask = pool_words(torch.zeros(1, 2, 4), [[None, None]])
    assert (words.shape, mask.shape) == ((1, 0, 4), (1, 0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[[0, 1]]], "word_ids has lists of lengths [2]; expected (1, 3)"),
        ([[None, 0, 1]], "word_ids has 3 single ids; expected (1, 3)"),
        ([torch.zeros(3)], "word_ids has shape (3,); expected (1, 3)"),
        ([[[0, 1, 0]]], "must not decrease"),
        ([[[0, 1, 2]], "max"], "no pooling 'max'"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(SegcrfError, match=re.escape(message)):
        pool_words(torch.zeros(1, 3, 4), *arguments)
