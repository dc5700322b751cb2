import pytest

from segcrf import Document
from segcrf.evaluation.calibration import Bin, measure_calibration
from segcrf.evaluation.counts import Comparison
from tests.evaluation.scripted import span


def calibration(correct, incorrect):
    sides = ([span("a", "a", "X", probability) for probability in side] for side in (correct, incorrect))
    return measure_calibration([Comparison(Document(["a"]), *sides, unfound=[span("a", "a", "Y")])])


def test_bins_weigh_by_their_spans():
    measured = calibration(correct=[0.75, 0.75, 0.75, 0.25], incorrect=[0.75])
    assert measured.bins == (Bin(0.2, 0.3, 1, 0.25, 1.0), Bin(0.7, 0.8, 4, 0.75, 0.75))
    assert measured.error == pytest.approx(0.75 / 5)


def test_overconfidence_and_underconfidence_do_not_cancel():
    assert calibration(correct=[0.25], incorrect=[0.75]).error == 0.75


def test_a_bin_holds_its_lower_edge_and_the_last_holds_one():
    bins = calibration(correct=[step / 10 for step in range(11)], incorrect=[]).bins
    assert [group.spans for group in bins] == [1] * 9 + [2]


def test_no_predictions():
    assert calibration([], []).to_json() == {"error": 0, "bins": []}
