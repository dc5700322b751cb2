import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import Document, SegcrfError, evaluate
from segcrf.evaluation import Counts

TOKENS = ["Mira", "Voss", "saw", "Tarn", "Bay"]
GOLD = Document(TOKENS, [(0, 2, "PER"), (3, 5, "LOC")])


def spans(*ranges):
    return Document(TOKENS, ranges).spans


def test_scores_overall_and_for_each_label():
    scores = evaluate([GOLD], [spans((0, 2, "PER"), (3, 4, "LOC"), (4, 5, "ORG"))])
    assert (scores.gold, scores.predicted, scores.correct) == (2, 3, 1)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((100 / 3, 50, 40))
    assert list(scores.labels.items()) == [("LOC", Counts(1, 1, 0)), ("ORG", Counts(0, 1, 0)), ("PER", Counts(1, 1, 1))]


def test_a_share_of_nothing_is_zero():
    scores = evaluate([], [])
    assert (scores.precision, scores.recall, scores.f1, scores.labels) == (0, 0, 0, {})


def test_text_and_tokens_meet_in_character_offsets():
    gold = Document.from_text("Mira Voss saw Tarn Bay", [(0, 9, "PER"), (14, 22, "LOC")])
    assert evaluate([gold], [GOLD.spans]).f1 == 100


def test_a_gold_span_that_no_model_could_give_is_missed():
    gold = Document.from_text("Tarnbound bus", [(0, 4, "LOC")])
    scores = evaluate([gold], [Document(["Tarnbound", "bus"], [(0, 1, "LOC")]).spans])
    assert (scores.gold, scores.predicted, scores.correct) == (1, 1, 0)


def test_a_label_that_was_not_looked_for_is_not_wrong():
    partial = Document(TOKENS, [(0, 2, "PER")], annotated_labels=["PER", "ORG"])
    scores = evaluate([partial], [spans((0, 2, "PER"), (2, 3, "ORG"), (3, 5, "LOC"))])
    assert scores.labels == {"ORG": Counts(0, 1, 0), "PER": Counts(1, 1, 1)}


def test_a_repeated_prediction_is_correct_once():
    scores = evaluate([GOLD], [GOLD.spans * 2])
    assert (scores.precision, scores.recall) == (50, 100)


@pytest.mark.parametrize(("documents", "predictions", "short"), [(1, 2, "gold documents"), (2, 1, "predictions")])
def test_unequal_numbers_are_an_error(documents, predictions, short):
    with pytest.raises(SegcrfError, match=f"The {short} end after 1"):
        evaluate(iter([GOLD] * documents), iter([[]] * predictions))


def test_predictions_for_another_text_are_an_error():
    with pytest.raises(SegcrfError, match="Document 1 has 'Mira' at 0-4, but the prediction there is 'Tarn'"):
        evaluate([GOLD], [Document(["Tarn"], [(0, 1, "LOC")]).spans])


tagged = st.lists(st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"]), min_size=5, max_size=5).map(
    lambda tags: Document.from_tags(TOKENS, tags)
)


@given(st.lists(st.tuples(tagged, tagged), max_size=4))
def test_counts_are_those_of_sets(pairs):
    gold, predicted = (
        {(index, span) for index, pair in enumerate(pairs) for span in pair[side].ranges} for side in (0, 1)
    )
    scores = evaluate((left for left, _ in pairs), (right.spans for _, right in pairs))
    assert (scores.gold, scores.predicted, scores.correct) == (len(gold), len(predicted), len(gold & predicted))


def test_importing_is_light():
    code = "import sys; from segcrf import evaluate; print({'numpy', 'numba', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_tags_or_ranges_in_place_of_spans_name_the_remedy():
    gold = Document(["Mira"], [(0, 1, "PER")])
    for documents, spans in [([gold], [["B-PER"]]), ([gold], [[(0, 1, "PER")]]), ([["B-PER"]], [gold.spans])]:
        with pytest.raises(TypeError, match="Document"):
            evaluate(documents, spans)
