import pytest

from segcrf import Document
from segcrf.evaluation.bootstrap import bootstrap
from segcrf.evaluation.counts import compare


def resample(documents, sentences, **options):
    """Each sentence is one gold span, and those of the first half of the test set are found."""
    gold = Document(["a"] * sentences, [(index, index + 1, "X") for index in range(sentences)], range(sentences))
    half = documents * sentences // 2
    predicted = [gold.spans[: max(half - index * sentences, 0)] for index in range(documents)]
    return bootstrap(list(compare([gold] * documents, predicted)), **options)


@pytest.mark.parametrize(("documents", "sentences", "unit"), [(400, 1, "documents"), (2, 200, "sentences")])
def test_intervals_are_the_binomial_ones(documents, sentences, unit):
    resampled = resample(documents, sentences)
    margin = 100 * 1.96 * (0.25 / 400) ** 0.5
    assert resampled.unit == unit
    assert resampled.labels == {"X": resampled.overall}
    assert resampled.overall.precision == (100, 100)
    assert resampled.overall.recall == pytest.approx((50 - margin, 50 + margin), abs=0.6)
    assert resampled.overall.f1 == pytest.approx([200 * r / (100 + r) for r in resampled.overall.recall], abs=0.01)


def test_mistakes_that_share_documents_widen_the_interval():
    assert resample(20, 20).overall.recall == pytest.approx((30, 70), abs=5)


def test_the_seed_alone_decides():
    assert resample(1000, 1) == resample(1000, 1) != resample(1000, 1, seed=1)


def test_too_little_to_resample():
    assert resample(3, 6) is None


def test_no_spans():
    assert bootstrap(list(compare([Document(["a"])] * 20, [[]] * 20))).overall.f1 == (0, 0)
