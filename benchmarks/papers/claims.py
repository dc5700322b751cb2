"""The papers' claims as comparisons between experiments, and how each comparison is judged."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, variance
from typing import Literal, NamedTuple

from benchmarks.papers import published
from benchmarks.papers.results import Results, scores
from benchmarks.papers.runs import ENSEMBLES, OWN_CLUSTERS

LEVEL = 0.05
_LEAST_FREEDOM = 4

Verdict = Literal["held", "failed", "within the noise", "noise not yet measured", "not run"]


class Comparison(NamedTuple):
    """`first` scores higher than `second`; or, without `gain`, it does not."""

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


def judge(results: Results, comparison: Comparison) -> Judgement:
    """Test the difference of the means: exactly where the seeds allow it, or else against the noise of like runs."""
    first, second = (scores(results, name, comparison.metric, comparison.split) for name in comparison[:2])
    if not first or not second:
        return Judgement("not run")
    difference, runs = fmean(first) - fmean(second), f"{len(first)} v. {len(second)} runs"
    if min(len(first), len(second)) > 1 and 2 / math.comb(len(first) + len(second), len(first)) < LEVEL:
        chance = permutation_test(first, second)
        clear, evidence = chance < LEVEL, f"{runs}, p = {chance:.2g}"
    elif (deviation := _seed_deviation(results, comparison)) is not None:
        noise = 2 * deviation * math.sqrt(1 / len(first) + 1 / len(second))
        clear, evidence = abs(difference) > noise, f"{runs}, noise ±{noise:.2f}"
    else:
        return Judgement("noise not yet measured", difference, runs)
    if not comparison.gain:
        return Judgement("failed" if clear and difference > 0 else "held", difference, evidence)
    return Judgement(("held" if difference > 0 else "failed") if clear else "within the noise", difference, evidence)


def permutation_test(first: Sequence[float], second: Sequence[float]) -> float:
    """Give the share of all ways to deal the runs into two such groups whose means lie at least as far apart."""
    centre = fmean([*first, *second])
    centred = [score - centre for score in (*first, *second)]
    observed = abs(sum(centred[: len(first)])) - 1e-9  # Rounding must not break a tie.
    return fmean(abs(sum(group)) >= observed for group in combinations(centred, len(first)))


def _seed_deviation(results: Results, comparison: Comparison) -> float | None:
    """Pool the deviation between seeds over the same paper's repeated experiments on the same task."""
    model, task, _ = comparison.first.split("/")
    repeated = ENSEMBLES if model == "grsemi" else (*published.NEUROCRF, *published.WITHOUT_DROPOUT)
    groups = [scores(results, name, comparison.metric, comparison.split) for name in repeated if f"/{task}/" in name]
    groups = [group for group in groups if len(group) > 1]
    freedom = [len(group) - 1 for group in groups]
    return math.sqrt(fmean(map(variance, groups), freedom)) if sum(freedom) >= _LEAST_FREEDOM else None
