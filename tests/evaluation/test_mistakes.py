import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import Document
from segcrf.evaluation.counts import compare
from segcrf.evaluation.mistakes import find_mistakes
from tests.document.strategies import nested_ranges
from tests.evaluation.scripted import evaluation_of


def mistakes(text, gold, predicted, **options):
    return [finding.mistake for finding in evaluation_of([(text, gold, predicted)], **options).findings]


def test_a_span_cut_in_two_is_one_mistake():
    [mistake] = mistakes("Tarn Bay", [("Tarn Bay", "LOC")], [("Tarn", "PER", 0.6), ("Bay", "LOC", 0.8)])
    assert (mistake.kind, mistake.confidence, len(mistake.predicted)) == ("wrong boundary", 0.8, 2)


def test_spans_that_only_touch_are_two_mistakes():
    assert [each.kind for each in mistakes("米拉塔恩", [("米拉", "PER")], [("塔恩", "LOC", 0.6)])] == [
        "missed",
        "spurious",
    ]


@pytest.mark.parametrize(
    ("candidates", "confidence"),
    [
        ([], 0.99),
        ([("to", "LOC", 0.4), ("now", "LOC", 0.4)], 0.99),
        ([("Tarn Bay", "LOC", 0.3)], 0.7),
        ([("Tarn", "LOC", 0.3), ("Bay", "LOC", 0.2)], 0.7),
        ([("to Tarn", "LOC", 0.3), ("Tarn Bay", "PER", 0.2)], 0.5),
    ],
)
def test_the_confidence_of_a_miss_is_that_no_span_is_there(candidates, confidence):
    [mistake] = mistakes("to Tarn Bay now", [("Tarn Bay", "LOC")], candidates)
    assert mistake.confidence == pytest.approx(confidence)


@pytest.mark.parametrize(
    ("side", "kept"),
    [(" filler " * 50, "filler " + " filler " * 6), ("字" * 200, "字" * 60)],
    ids=["words", "no spaces"],
)
def test_context_is_short_and_cuts_no_word(side, kept):
    text = f"{side}Osk{side}"
    start, context = mistakes(text, [("Osk", "LOC")], [])[0].context()
    assert text.startswith(context, start)
    assert [part.split() for part in context.split("Osk")] == [kept.split()] * 2


tagged = st.lists(st.sampled_from(["O", "B-X", "I-X", "I-Y"]), min_size=8, max_size=8).map(
    lambda tags: Document.from_tags(list("abcdefgh"), tags)
)


@given(tagged, tagged)
def test_each_unmatched_span_is_in_one_mistake_of_the_right_kind(gold, predicted):
    found = list(find_mistakes(next(compare([gold], [predicted.spans])), predicted.spans))
    for side, own, other in (("gold", gold, predicted), ("predicted", predicted, gold)):
        kinds = [(span[:3], mistake.kind) for mistake in found for span in getattr(mistake, side)]
        assert kinds == [(span[:3], kind_of(span, other, side)) for span in own.spans if span not in other.spans]


def kind_of(span, other, side):
    met = [each[:2] for each in other.spans if each.start < span.end and span.start < each.end]
    if not met:
        return "missed" if side == "gold" else "spurious"
    return "wrong label" if met == [span[:2]] else "wrong boundary"


BANK, OSK = ("Bank of Osk", "ORG"), ("Osk", "LOC")


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        ([BANK], [("missed", ["Osk"], [])]),
        ([OSK], [("missed", ["Bank of Osk"], [])]),
        ([BANK, OSK, ("Bank", "PER")], [("spurious", [], ["Bank"])]),
        ([BANK, ("of Osk", "LOC")], [("wrong boundary", ["Osk"], ["of Osk"])]),
        ([BANK, ("the Bank of Osk", "ORG")], [("spurious", [], ["the Bank of Osk"]), ("missed", ["Osk"], [])]),
        ([("Osk", "PER")], [("missed", ["Bank of Osk"], []), ("wrong label", ["Osk"], ["Osk"])]),
        (
            [("the Bank of Osk", "ORG"), ("of Osk", "LOC")],
            [("wrong boundary", ["Bank of Osk"], ["the Bank of Osk"]), ("wrong boundary", ["Osk"], ["of Osk"])],
        ),
    ],
)
def test_nested_spans_are_compared_layer_by_layer(predicted, expected):
    found = mistakes("the Bank of Osk", [BANK, OSK], [(*each, 0.9) for each in predicted], nested=True)
    texts = [(each.kind, [s.text for s in each.gold], [s.text for s in each.predicted]) for each in found]
    assert sorted(texts) == sorted(expected)


def test_a_span_around_a_miss_says_nothing_of_it_unless_the_model_is_flat():
    case = "Bank of Osk", [BANK, OSK], [(*BANK, 0.7), (*OSK, 0.2)]
    assert [mistakes(*case, nested=nested)[0].confidence for nested in (True, False)] == pytest.approx([0.8, 0.1])


@given(nested_ranges(6), nested_ranges(6))
def test_each_unmatched_span_of_nested_ones_is_in_one_mistake(gold, predicted):
    gold, predicted = (Document(list("abcdef"), ranges) for ranges in (gold, predicted))
    found = list(find_mistakes(next(compare([gold], [predicted.spans])), predicted.spans, nested=True))
    assert [each.start for each in found] == sorted(each.start for each in found)
    for side, own, other in (("gold", gold, predicted), ("predicted", predicted, gold)):
        listed = [span[:3] for mistake in found for span in getattr(mistake, side)]
        assert sorted(listed) == sorted({*own.marks} - {*other.marks})
