from segcrf.evaluation import Counts
from segcrf.evaluation.cross_validation import CrossValidation
from segcrf.evaluation.curve import precision_recall_curve
from segcrf.evaluation.table import format_evaluation
from tests.evaluation.scripted import CASES, NESTED_CASES, evaluation_of


def test_the_table():
    assert format_evaluation(evaluation_of(CASES, seen={"Mira", "Tarn"}), str).splitlines() == [
        "label             precision  recall     F1  gold  predicted  correct",
        "LOC                    0.00    0.00   0.00     2          1        0",
        "PER                   33.33   50.00  40.00     2          3        1",
        "overall               25.00   25.00  25.00     4          4        1",
        "",
        "seen in training      50.00  100.00  66.67     1          2        1",
        "unseen                 0.00    0.00   0.00     3          2        0",
        "",
        "probability  spans   mean  correct",
        "0.5-0.6          1  0.550    0.000",
        "0.7-0.8          1  0.750    0.000",
        "0.9-1.0          2  0.930    0.500",
        "expected calibration error: 0.5400",
    ]


def test_outer_and_inner_spans_are_scored_apart():
    evaluation = evaluation_of(NESTED_CASES, nested=True)
    figures = evaluation.to_json()
    counts = [[figures[part][name] for name in ("gold", "predicted", "correct")] for part in ("outer", "inner")]
    assert counts == [[3, 2, 1], [3, 2, 1]]
    assert figures["inner"]["labels"]["LOC"]["correct"] == figures["outer"]["labels"]["ORG"]["correct"] == 1
    assert "inner spans 50.00 33.33 40.00 3 2 1" in " ".join(format_evaluation(evaluation, str).split())


def test_that_is_done_if_either_the_gold_spans_or_the_model_s_nest():
    evaluations = evaluation_of(CASES), evaluation_of(CASES, nested=True), evaluation_of(NESTED_CASES[1:])
    assert ["inner" in each.to_json() for each in evaluations] == [False, True, True]


def test_an_audit_suspects_most_a_label_that_the_models_which_learnt_it_still_resist():
    def case(name, chance):
        return f"Bank of {name}", [(f"Bank of {name}", "ORG")], [(f"Bank of {name}", "ORG", 0.9), (name, "LOC", chance)]

    scored, other = (
        evaluation_of([case("Tarn", tarn), case("Osk", osk), case("Vik", 0.1)], nested=True)
        for tarn, osk in ((0.95, 0.9), (0.1, 0.8))
    )
    models = [*scored._models[:2], other._models[0]]
    first, second = CrossValidation(models, scored.records, (), (2, 6, 2), []).findings
    assert first.describe() == 'the labels have no span; the model has LOC "Osk"'
    assert first.suspicion > second.suspicion


def test_wide_characters_keep_the_columns_straight():
    header, row, *_ = format_evaluation(evaluation_of([("米拉", [("米拉", "人名")], [])]), str).splitlines()
    assert len(row) == len(header) - 2


def test_findings_come_most_confident_first_with_their_places():
    records = [finding.to_json() for finding in evaluation_of(CASES).findings]
    assert [(record["kind"], record["confidence"], record["line"]) for record in records] == [
        ("spurious", 0.91, 5),
        ("wrong label", 0.75, 2),
        ("missed", 0.625, 4),
        ("wrong boundary", 0.55, 3),
    ]
    assert records[1] == {
        "kind": "wrong label",
        "confidence": 0.75,
        "gold": [{"start": 0, "end": 3, "label": "LOC", "text": "Osk", "probability": 0.2}],
        "predicted": [{"start": 0, "end": 3, "label": "PER", "text": "Osk", "probability": 0.75}],
        "context": "Osk froze",
        "context_start": 0,
        "file": "test.jsonl",
        "document": 2,
        "line": 2,
    }


def test_the_curve_counts_spans_off_the_best_path():
    curve = precision_recall_curve(evaluation_of(CASES).candidates)
    assert (curve[0.01], curve[0.25], curve[0.26]) == (Counts(4, 7, 3), Counts(4, 5, 2), Counts(4, 4, 1))
    assert max(curve) == 0.95


def test_labels_that_do_not_match_are_warned_of(caplog):
    cases = [("Mira saw Osk", [("Mira", "PERSON"), ("Osk", "LOC")], [("Mira", "PER", 0.9), ("Osk", "LOC", 0.9)])]
    assert evaluation_of(cases).scores.f1 == 50
    assert "count as missed: PERSON." in caplog.text
    assert "count as wrong: PER." in caplog.text


def test_labels_that_match_are_not(caplog):
    evaluation_of(CASES)
    assert not caplog.records


def test_a_test_set_without_spans_is_warned_of(caplog):
    evaluation_of(CASES[-1:])
    assert "no gold spans" in caplog.text
