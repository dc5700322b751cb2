import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import Document, SegcrfError
from segcrf.document.schemes import SCHEMES, spans_from_tags, tags_from_spans

LABELS = ["LOC", "PER", "E-MAIL", "geo", "I"]


@st.composite
def labelled_lengths(draw):
    spans, length = [], 0
    for size, label in draw(st.lists(st.tuples(st.integers(1, 4), st.sampled_from([None, *LABELS])), max_size=8)):
        if label:
            spans.append((length, length + size, label))
        length += size
    return spans, length


@pytest.mark.parametrize("scheme", SCHEMES)
@given(labelled_lengths())
def test_every_scheme_round_trips(scheme, case):
    spans, length = case
    tags = tags_from_spans(spans, length, scheme)
    assert len(tags) == length
    assert spans_from_tags(tags) == spans


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("iob1", "I-X B-X I-X I-X O I-X I-Y"),
        ("iob2", "B-X B-X I-X I-X O B-X B-Y"),
        ("bioes", "S-X B-X I-X E-X O S-X S-Y"),
        ("bilou", "U-X B-X I-X L-X O U-X U-Y"),
        ("bmes", "S-X B-X M-X E-X O S-X S-Y"),
    ],
)
def test_tags_of_each_scheme(scheme, expected):
    assert tags_from_spans([(0, 1, "X"), (1, 4, "X"), (5, 6, "X"), (6, 7, "Y")], 7, scheme) == expected.split()


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("I-LOC B-LOC I-LOC", [(0, 1, "LOC"), (1, 3, "LOC")]),
        ("S-LOC S-LOC", [(0, 1, "LOC"), (1, 2, "LOC")]),
        ("B-PER I-LOC", [(0, 1, "PER"), (1, 2, "LOC")]),
        ("M-ORG E-ORG E-ORG B-ORG", [(0, 2, "ORG"), (2, 3, "ORG"), (3, 4, "ORG")]),
        ("CITY CITY E-MAIL", [(0, 2, "CITY"), (2, 3, "E-MAIL")]),
    ],
)
def test_a_tag_that_cannot_continue_a_span_starts_one(tags, expected):
    assert Document.from_tags(tags.split(), tags.split()).ranges == expected


@pytest.mark.parametrize("spans", [[(0, 2, "X"), (1, 3, "Y")], [(1, 1, "X")], [(2, 4, "X")], [(-1, 1, "X")]])
def test_spans_that_tags_cannot_hold_are_refused(spans):
    with pytest.raises(SegcrfError, match="Cannot write the span"):
        tags_from_spans(spans, 3)


def test_an_unknown_scheme_suggests_one():
    with pytest.raises(SegcrfError, match="Did you mean 'bioes'"):
        tags_from_spans([], 1, "biose")
