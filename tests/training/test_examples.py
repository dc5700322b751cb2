import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from segcrf import Document
from segcrf.features.featurizer import Featurizer
from segcrf.training.examples import Examples, cut_down
from segcrf.training.shaping import fit_head
from tests.corpora import people_and_places
from tests.settings import resolve_config


@st.composite
def documents(draw):
    length, spans, starts = 0, [], []
    for size, is_span, new_sentence in draw(st.lists(st.tuples(st.integers(1, 9), st.booleans(), st.booleans()))):
        spans += [(length, length + size, "X")] * is_span
        starts += [length] * new_sentence
        length += size
    return Document(map(str, range(length)), spans, starts, [{"n": place} for place in range(length)])


@given(documents(), st.integers(1, 30))
def test_cutting_loses_no_token_span_feature_or_sentence_start(document, limit):
    parts = list(cut_down(document, limit))
    assert [token for part in parts for token in part.tokens] == list(document.tokens)
    assert [token for part in parts for token in part.features or ()] == list(document.features or ())
    assert [span.text for part in parts for span in part.spans] == [span.text for span in document.spans]
    assert {int(part.tokens[start]) for part in parts for start in part.sentence_starts} >= {*document.sentence_starts}
    assert all(len(part) <= limit or part.ranges[-1][1] == len(part) for part in parts)


def test_an_epoch_has_each_example_once_in_batches_of_the_given_size():
    corpus = people_and_places(95)
    config = resolve_config("grsemi-crf", None)
    examples = Examples(corpus, ["LOC", "PER"], Featurizer(fit_head(config, corpus).signature), config)
    batches = examples.shuffled(np.random.default_rng(0))
    assert list(map(len, batches)) == [10] * 9 + [5]
    assert sorted(id(each.document) for batch in batches for each in batch) == sorted(map(id, corpus))
