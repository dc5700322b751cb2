import copy
import json
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import Document, SegcrfError, Span
from segcrf.document import TOKENIZERS, Tokenizer
from tests.document.strategies import texts

TOKENS = ["Mira", "Voss", "ran", "Port Osk", "froze"]


@pytest.fixture
def document():
    features = [{"place": place} for place in range(5)]
    return Document(TOKENS, [(3, 4, "LOC"), (0, 2, "PER")], [3], features, annotated_labels=["PER", "LOC"])


def test_tokens_make_the_text_and_the_offsets(document):
    assert document.text == "Mira Voss ran Port Osk froze"
    assert list(document.tokens) == TOKENS
    assert document.spans == (Span(0, 9, "PER", "Mira Voss", (0, 2)), Span(14, 22, "LOC", "Port Osk", (3, 4)))
    assert document.sentence_starts == (0, 3)
    assert document.tags() == ["B-PER", "I-PER", "O", "B-LOC", "O"]


def test_sentences_keep_their_spans_features_and_labels(document):
    first, second = document.sentences()
    assert first.ranges == [(0, 2, "PER")]
    features = [{"place": 3}, {"place": 4}]
    assert second == Document(TOKENS[3:], [(0, 1, "LOC")], features=features, annotated_labels=["LOC", "PER"])


@pytest.mark.parametrize("empty", [Document([]), Document.from_text(""), Document.from_text(" \n")])
def test_a_document_may_be_empty(empty):
    assert (len(empty), empty.tokens, empty.sentence_starts, empty.sentences()) == (0, (), (), [])


def test_a_document_is_a_value(document):
    for original in (document, Document.from_text("Mira ran", [(0, 4, "PER")])):
        twin = pickle.loads(pickle.dumps(original))
        assert original.spans  # What has been worked out so far makes no difference.
        assert twin == original == copy.deepcopy(original)
        assert hash(twin) == hash(original)
    assert Document(["a"]) != Document(["a"], [(0, 1, "X")])
    assert Document(["a"]) != Document.from_text("a")


def test_a_document_is_immutable():
    row = {"pos": "NN"}
    document = Document(["a"], features=[row])
    row["pos"] = "VB"
    assert document.features == ({"pos": "NN"},)
    with pytest.raises(AttributeError):
        document.text = "b"
    with pytest.raises(TypeError, match="immutable"):
        document.features[0]["pos"] = "VB"


def test_spans_of_one_document_can_make_another(document):
    assert Document(TOKENS, document.spans).spans == document.spans
    assert [span.text for span in Document.from_text(document.text, document.spans).spans] == ["Mira Voss", "Port Osk"]


def test_numpy_values_become_plain_ones():
    features = [{"flag": np.True_, "count": np.int64(2), "share": np.float32(0.5)}]
    document = Document(np.array(["a"]), [(np.int64(0), np.int64(1), "X")], np.array([0]), features)
    assert json.dumps([document.features, document.ranges]) == (
        '[[{"flag": true, "count": 2, "share": 0.5}], [[0, 1, "X"]]]'
    )
    assert Document.from_text("a b", np.array([[0, 1, "X"]], dtype=object)).ranges == [(0, 1, "X")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tokens": ["a", ""]}, "Token 1 is ''"),
        ({"tokens": ["a", float("nan")]}, "Token 1 is nan"),
        ({"tokens": {"a", "b"}}, "must be a list"),
        ({"spans": [(1, 1, "X")]}, "is empty"),
        ({"spans": [(2, 1, "X")]}, "is reversed"),
        ({"spans": [(2, 4, "X")]}, "outside the 3 tokens"),
        ({"spans": [(-1, 1, "X")]}, "outside the 3 tokens"),
        ({"spans": [(0, 2, "X"), (1, 3, "Y")]}, r"\(0, 2, 'X'\) and \(1, 3, 'Y'\) cross"),
        ({"spans": [(0, 1.5, "X")]}, "whole numbers"),
        ({"spans": (0, 1, "X")}, "must be \\(start, end, label\\)"),
        ({"spans": [(0, 1, 7)]}, "has no label"),
        ({"spans": [(0, 2, "X")], "sentence_starts": [1]}, "crosses the sentence start at token 1"),
        ({"sentence_starts": [3]}, "outside the 3 tokens"),
        ({"sentence_starts": [True, False, True]}, "token indices"),
        ({"features": [{}]}, "features for 1 tokens, but 3"),
        ({"features": [{}, {}, ["pos=NN"]]}, "token 2 must be a dict"),
        ({"features": [{}, {"x": None}, {}]}, "'x' of token 1"),
        ({"features": [{}, {"x": float("inf")}, {}]}, "finite number"),
        ({"features": [{}, {"x": 10**400}, {}]}, "finite number"),
        ({"annotated_labels": "PER"}, "must be a list"),
    ],
)
def test_bad_parts_are_refused(arguments, message):
    with pytest.raises(SegcrfError, match=message):
        Document(**{"tokens": ["a", "b", "c"], **arguments})


def test_text_and_tokens_are_not_mistaken_for_each_other():
    with pytest.raises(TypeError, match="from_text"):
        Document("Mira ran")
    with pytest.raises(TypeError, match="must be a string"):
        Document.from_text(["Mira", "ran"])


def test_spans_in_text_lose_their_edge_spaces_and_duplicates():
    document = Document.from_text("see Mira now", [(3, 9, "PER"), (4, 8, "PER")])
    assert document.spans == (Span(4, 8, "PER", "Mira", (1, 2)),)
    with pytest.raises(SegcrfError, match="only white space"):
        Document.from_text("a  b", [(1, 3, "X")])


def test_only_training_splits_a_token_at_a_span():
    document = Document.from_text("Tarnbound bus", [(0, 4, "LOC")])
    trained, scored = (document.cut(Tokenizer(), keep_spans=keep) for keep in (True, False))
    assert (trained.tokens, trained.ranges) == (("Tarn", "bound", "bus"), [(0, 1, "LOC")])
    assert (scored.tokens, scored.spans) == (("Tarnbound", "bus"), ())


def test_given_tokens_are_kept(document):
    assert document.cut(Tokenizer("chars"), keep_spans=False) is document


def test_given_tokens_are_aligned_to_their_text():
    document = Document.from_text(" Mira,\n hi", [(0, 5, "PER")], tokens=["Mira", ",", "\n ", "hi"])
    assert list(document.offsets) == [1, 5, 5, 6, 6, 8, 8, 10]
    assert document.spans == (Span(1, 5, "PER", "Mira", (0, 1)),)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tokens": ["ran"]}, "does not match"),
        ({"tokens": ["Mira"]}, "end before the text"),
        ({"tokens": ["Mira", "ran"], "spans": [(0, 2, "X")]}, "inside a token"),
        ({"features": [{}, {}]}, "Give the tokens"),
        ({"sentence_starts": [0, 1]}, "Give the tokens"),
    ],
)
def test_parts_must_fit_the_text(arguments, message):
    with pytest.raises(SegcrfError, match=message):
        Document.from_text("Mira ran", **arguments)


def test_sloppy_tags_are_read_with_a_warning(caplog):
    assert Document.from_tags(["a", "b", "c"], ["b-per", "I_PER", "0"]).tags() == ["B-PER", "I-PER", "O"]
    assert "'b-per' as 'B-PER'" in caplog.text


def test_tags_must_match_tokens():
    with pytest.raises(SegcrfError, match="1 tags for 2 tokens"):
        Document.from_tags(["a", "b"], ["O"])


@given(texts, st.lists(st.integers(0, 30), unique=True), st.sampled_from(TOKENIZERS))
def test_any_range_of_any_text_survives_as_tokens(text, edges, name):
    edges = sorted(edge for edge in edges if edge <= len(text))
    spans = [(start, end, "X") for start, end in pairwise(edges) if text[start:end].strip()]
    document = Document.from_text(text, spans).cut(Tokenizer(name), keep_spans=True)
    assert [span.text for span in document.spans] == [text[start:end].strip() for start, end, _ in spans]
    for span in document.spans:
        assert text[span.start : span.end] == span.text
        assert "".join(document.tokens[slice(*span.token_span)]) == "".join(span.text.split())
    assert Document.from_text(text, document.spans, tokens=document.tokens) == document
