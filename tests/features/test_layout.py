from itertools import accumulate

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import Document
from segcrf.features.batch import Batch
from segcrf.features.layout import PASSAGE_TOKENS, lay_out

sentence_lengths = st.integers(1, 40) | st.sampled_from([700, PASSAGE_TOKENS, PASSAGE_TOKENS + 1, 3000])


def document(lengths):
    return Document(["w"] * sum(lengths), sentence_starts=list(accumulate([0, *lengths]))[:-1])


def passages(documents, gap, overlap):
    """The tokens of each passage's rows."""
    return [
        layout.tokens[layout.passages == passage]
        for layout in lay_out(Batch.of(documents), gap, overlap)
        for passage in range(layout.passages[-1] + 1)
    ]


@settings(max_examples=30)
@given(st.lists(st.lists(sentence_lengths, max_size=6), min_size=1, max_size=4), st.integers(1, 3), st.integers(0, 9))
def test_each_token_is_scored_once_with_the_context_that_it_has_alone(corpus, gap, overlap):
    documents = [document(lengths) for lengths in corpus]
    batch = Batch.of(documents)
    layouts = list(lay_out(batch, gap, overlap))
    assert [token for layout in layouts for token in layout.tokens[layout.kept]] == list(range(len(batch.ranges)))

    for layout in layouts:
        assert np.bincount(layout.passages[layout.kept]).max() <= PASSAGE_TOKENS
        for start, end in layout.pieces:
            assert layout.tokens[end : end + gap].tolist() == [-1] * gap
            first, last = np.searchsorted(batch.sentence_bounds, layout.tokens[[start, end - 1]], side="right")
            assert first == last

    alone = [
        np.where(tokens < 0, -1, tokens + first).tolist()
        for each, first in zip(documents, batch.document_bounds, strict=False)
        for tokens in passages([each], gap, overlap)
    ]
    assert [tokens.tolist() for tokens in passages(documents, gap, overlap)] == alone
