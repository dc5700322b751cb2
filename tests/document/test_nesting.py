"""Spans in one another, against their definitions."""

from itertools import combinations

import pytest
from hypothesis import given

from segcrf import Document, SegcrfError
from segcrf.document import Tokenizer
from segcrf.document.nesting import inner_spans, layers, outermost, uncrossed
from tests.document.strategies import any_ranges, cross, nested_ranges

TOKENS = list("abcdef")


@given(any_ranges(6))
def test_a_document_takes_any_spans_that_do_not_cross_and_puts_the_outer_first(ranges):
    if any(cross(*pair) for pair in combinations(ranges, 2)):
        with pytest.raises(SegcrfError, match="cross"):
            Document(TOKENS, ranges)
    else:
        assert Document(TOKENS, ranges).ranges == sorted(ranges, key=lambda each: (each[0], -each[1], each[2]))


@given(nested_ranges(6))
def test_a_span_s_layer_is_the_number_of_those_around_it(ranges):
    ranges = Document(TOKENS, ranges).ranges
    depths = {span: sum(other[1] >= span[1] for other in ranges[:at]) for at, span in enumerate(ranges)}
    assert {span: depth for depth, layer in enumerate(layers(ranges)) for span in layer} == depths
    assert outermost(ranges) == [span for span in ranges if not depths[span]]
    assert list(inner_spans(ranges[::-1])) == [span for span in ranges if depths[span]]


@given(any_ranges(6))
def test_of_spans_that_cross_the_earlier_is_kept(ranges):
    kept = []
    for span in ranges:
        kept += [] if any(cross(span, other) for other in kept) else [span]
    assert uncrossed(ranges) == Document(TOKENS, kept).ranges


@given(nested_ranges(3), nested_ranges(3))
def test_each_sentence_keeps_its_spans(first, second):
    whole = Document(TOKENS, [*first, *((start + 3, end + 3, label) for start, end, label in second)], [0, 3])
    assert whole.sentences() == [Document(["a", "b", "c"], first), Document(["d", "e", "f"], second)]


def test_one_tag_a_token_is_refused():
    with pytest.raises(SegcrfError, match=r"'b' lies in another.*longest"):
        Document(TOKENS, [(0, 2, "X"), (1, 2, "Y")]).tags()


def test_markup_is_read_past_in_every_layer():
    document = Document.from_text("<i>Bank of <b>Osk</b></i> fell", [(3, 17, "ORG"), (14, 17, "LOC")])
    assert document.cut(Tokenizer(), keep_spans=True).plain.ranges == [(0, 3, "ORG"), (2, 3, "LOC")]


def test_only_the_span_that_crosses_a_break_is_known_to():
    text = "<b>Mira</b>\n\nVoss <i>Street</i>\n\nOsk <b>Bay</b>"
    document = Document.from_text(text, [(3, 43, "ADDRESS"), (3, 7, "PER"), (13, 17, "STREET")])
    assert {label for _, label in Tokenizer().adapted([(text, document.marks)] * 20).touched} == {"ADDRESS"}
