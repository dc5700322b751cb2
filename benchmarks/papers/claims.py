"""The papers' claims as comparisons between experiments, and how each comparison is judged."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, variance
from typing import Literal, NamedTuple

import numpy as np

from benchmarks.papers import published
from benchmarks.papers.plan import ENSEMBLES, OWN_CLUSTERS, Records, scores

LEVEL = 0.05

Verdict = Literal["held", "failed", "within the noise", "noise not yet measured", "not run"]


class Comparison(NamedTuple):
    """`first` scores higher than `second`; or, without `gain`, lower."""

    first: str
    second: str
    metric: str = "f1"
    split: str = "test"
    gain: bool = True


class Judgement(NamedTuple):
    verdict: Verdict
    difference: float | None = None
    evidence: str = ""


def _against_grsemi(experiment: str) -> Comparison:
    return Comparison(f"grsemi/{experiment.partition('/')[2]}", experiment)


CLAIMS = {
    "grSemi-CRF beats the window CRF": [_against_grsemi(name) for name in published.BASELINES if "window" in name],
    "grSemi-CRF beats the BiLSTM-CRF": [_against_grsemi(name) for name in published.BASELINES if "bilstm" in name],
    "Vector gates beat scalar ones": [_against_grsemi(name) for name in published.SCALAR_GATES],
    "Each kind of knowledge helps": [
        Comparison(name, f"{name.rpartition('/')[0]}/none")
        for name in sorted(published.GRSEMI)
        if "+" not in name and "none" not in name
    ],
    "Clusters from the task's own domain help most": [
        Comparison(name, name.replace(own, other))
        for task, own, other in [("chunking", "nyt", "rcv1"), ("ner", "rcv1", "nyt")]
        for name in published.GRSEMI
        if task in name and own in name
    ],
    "Full rank helps chunking, by precision": [
        Comparison("full-rank/chunking/emb", "low-rank/chunking/emb", metric) for metric in ("f1", "precision")
    ],
    "Full rank does not help NER": [Comparison("full-rank/ner/emb", "low-rank/ner/emb", gain=False)],
    "Dropout rescues full rank": [
        Comparison("low-rank-no-dropout/ner/emb", "full-rank-no-dropout/ner/emb"),
        Comparison("full-rank/ner/emb", "full-rank-no-dropout/ner/emb"),
    ],
    "Clusters from `segcrf clusters` help (our claim)": [Comparison(OWN_CLUSTERS, "grsemi/ner/none", split="dev")],
}


def judge(records: Records, comparison: Comparison) -> Judgement:
    """Test the difference of the means: exactly where the seeds allow it, or else by Student's t."""
    first, second = (scores(records, name, comparison.metric, comparison.split) for name in comparison[:2])
    if not first or not second:
        return Judgement("not run")
    difference, runs = fmean(first) - fmean(second), f"{len(first)} v. {len(second)} runs"
    repeated = min(len(first), len(second)) > 1
    if repeated and 2 / math.comb(len(first) + len(second), len(first)) < LEVEL:
        chance = permutation_test(first, second)
    elif groups := [first, second] if repeated else _repeated_runs(records, comparison):
        chance = student_test(first, second, groups)
    else:
        return Judgement("noise not yet measured", difference, runs)
    verdict: Verdict = "held" if (difference > 0) == comparison.gain else "failed"
    return Judgement(verdict if chance < LEVEL else "within the noise", difference, f"{runs}, p = {chance:.2g}")


def permutation_test(first: Sequence[float], second: Sequence[float]) -> float:
    """Give the share of all ways to deal the runs into two such groups whose means lie at least as far apart."""
    centre = fmean([*first, *second])
    centred = [score - centre for score in (*first, *second)]
    observed = abs(sum(centred[: len(first)])) - 1e-9  # Rounding must not break a tie.
    return fmean(abs(sum(group)) >= observed for group in combinations(centred, len(first)))


def student_test(first: Sequence[float], second: Sequence[float], groups: Sequence[Sequence[float]]) -> float:
    """Give the two-sided p of the difference of two means, with the variance between seeds pooled over `groups`."""
    freedom = [len(group) - 1 for group in groups]
    error = math.sqrt(fmean(map(variance, groups), freedom) * (1 / len(first) + 1 / len(second)))
    # As an angle, arctan(t / √n), Student's t with n degrees of freedom has a density in proportion to cos^(n - 1).
    angle = math.atan2(abs(fmean(first) - fmean(second)), error * math.sqrt(sum(freedom)))
    tail, whole = (np.linspace(start, math.pi / 2, 10_000) for start in (angle, 0))
    return float(np.divide(*(np.trapezoid(np.cos(each) ** (sum(freedom) - 1), each) for each in (tail, whole))))


def _repeated_runs(records: Records, comparison: Comparison) -> list[list[float]]:
    """List the scores of the same paper's repeated experiments on the same task."""
    model, task, _ = comparison.first.split("/")
    repeated = ENSEMBLES if model == "grsemi" else (*published.NEUROCRF, *published.WITHOUT_DROPOUT)
    groups = [scores(records, name, comparison.metric, comparison.split) for name in repeated if f"/{task}/" in name]
    return [group for group in groups if len(group) > 1]
