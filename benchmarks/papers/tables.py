"""The tables and the chart of docs/papers.md."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import zip_longest
from statistics import fmean, stdev

from matplotlib.figure import Figure

from benchmarks.harness import Results, table
from benchmarks.harness.pages import processor_title
from benchmarks.papers import published
from benchmarks.papers.claims import CLAIMS, Comparison, judge
from benchmarks.papers.plan import ENSEMBLES, NEIGHBOURS, OWN_CLUSTERS, WITH_BASE, Records, all_steps, by_name, scores

NOT_RUN = "not run"

_TASKS = {"chunking": "CoNLL-2000", "ner": "CoNLL-2003"}
_STATISTICS = {"Mean F1": fmean, "Minimum": min, "Maximum": max, "Standard deviation": stdev}
_ROWS = {knowledge: row for row, knowledge, *_ in published.TABLE_3}


def progress(records: Records) -> str:
    names = [step.name for step in all_steps()]
    done = [records[name] for name in names if name in records]
    if not done:
        return f"None of the {len(names)} runs has finished."
    hours = sum(record["cpu_seconds"] for record in done) / 3600
    processors = " or ".join(sorted({processor_title(record["processor"]) for record in done}))
    return f"{len(done)} of the {len(names)} runs have finished, in {hours:.1f} core-hours on {processors}."


def ensembles(records: Records) -> str:
    rows = [
        [_title(name), _figure(name), _score(records, f"{name}/ensemble"), _spread(scores(records, name))]
        for name in ENSEMBLES
    ]
    return table(["Test F1", "Published, ensemble of ten", "Ours, ensemble of ten", "Ours, single runs"], rows)


def knowledge(records: Records) -> str:
    rows = [[row, *_pairs(records, [f"grsemi/{task}/{name}" for task in _TASKS])] for name, row in _ROWS.items()]
    return table(["Knowledge", "CoNLL-2000, published", "Ours", "CoNLL-2003, published", "Ours"], rows)


def gates(records: Records) -> str:
    rows = [
        [_title(name), *_pairs(records, [name, name.replace("scalar", "grsemi")])] for name in published.SCALAR_GATES
    ]
    return table(["Test F1", "Scalar gates, published", "Ours", "Vector gates, published", "Ours"], rows)


def baselines(records: Records) -> str:
    rows = [
        [_title(name), *_pairs(records, [name.replace("window", model) for model in ("window", "bilstm", "grsemi")])]
        for name in published.BASELINES
        if "window" in name
    ]
    models = ("Window CRF", "BiLSTM-CRF", "grSemi-CRF")
    return table(["Test F1", *(title for model in models for title in (f"{model}, published", "Ours"))], rows)


def neighbours(records: Records) -> str:
    if not (record := records.get(f"{NEIGHBOURS}/neighbours")):
        return "The queries are not run."
    return "\n\n".join(
        f"By {metric} distance:\n\n"
        + table(list(found), (list(map(_literal, row)) for row in zip_longest(*found.values(), fillvalue="")))
        for metric, found in record["neighbours"].items()
    )


def ranks(records: Records) -> str:
    def row(title: str, cell: Callable[[str], str]) -> list[str]:
        return [title, *map(cell, published.NEUROCRF)]

    def beside(place: int, statistic: Callable[[list[float]], float], name: str) -> str:
        runs = scores(records, name)
        ours = f"{statistic(runs):.2f}" if len(runs) >= (2 if statistic is stdev else 1) else NOT_RUN
        return f"{ours} ({published.NEUROCRF[name][place]:.2f})"

    def without_dropout(name: str) -> str:
        name = name.replace("-rank", "-rank-no-dropout")
        return f"{_spread(scores(records, name))} ({_figure(name)})" if name in published.F1 else ""

    rows = [
        row("Runs", lambda name: f"{len(scores(records, name))} (10)"),
        *(row(title, partial(beside, place, each)) for place, (title, each) in enumerate(_STATISTICS.items())),
        row("Mean precision", lambda name: _mean(scores(records, name, "precision"))),
        row("Mean recall", lambda name: _mean(scores(records, name, "recall"))),
        row("F1 without dropout", without_dropout),
    ]
    return table(["Ours (published)", "Chunking, low", "Chunking, full", "NER, low", "NER, full"], rows)


def with_base(records: Records) -> str:
    def ours(name: str, metric: str = "f1") -> str:
        if name.startswith("grsemi"):
            return _score(records, f"{name}/ensemble", metric)
        return _spread(scores(records, name, metric))

    rows = []
    for name, original in WITH_BASE.items():
        model, task, _ = name.split("/")
        title = f"grSemi-CRF, {_title(original)}" if original in ENSEMBLES else f"NeuroCRF, {model}, {_TASKS[task]}"
        rows.append([title, _figure(original), ours(original), ours(name), ours(name, "sentence_f1")])
    return table(["Test F1", "Published", "Ours, with GloVe", "With the base", "The same, sentence by sentence"], rows)


def own_clusters(records: Records) -> str:
    experiments = {"None": "grsemi/ner/none", "From `segcrf clusters`": OWN_CLUSTERS}
    rows = [[title, _spread(scores(records, name, split="dev"))] for title, name in experiments.items()]
    return table(["Clusters", "CoNLL-2003 dev F1"], rows)


def claims(records: Records) -> str:
    summary, details = [], []
    for claim, comparisons in CLAIMS.items():
        judgements = [judge(records, comparison) for comparison in comparisons]
        verdicts = Counter(judgement.verdict for judgement in judgements)
        counted = "; ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common())
        summary.append([claim, str(len(comparisons)), judgements[0].verdict if len(verdicts) == 1 else counted])
        for comparison, (verdict, difference, evidence) in zip(comparisons, judgements, strict=True):
            ours = "" if difference is None else f"{difference:+.2f}"
            details.append([_describe(comparison), _published_difference(comparison), ours, evidence, verdict])
    header = ["Comparison", "Published difference", "Ours", "Evidence", "Claim"]
    return f"{table(['Claim', 'Comparisons', 'Here'], summary)}\n\n{table(header, details)}"


def tables(results: Results) -> dict[str, str]:
    records = by_name(results)
    parts = progress, ensembles, knowledge, gates, baselines, neighbours, ranks, with_base, own_clusters, claims
    return {f"papers-{part.__name__.replace('_', '-')}": part(records) for part in parts}


def charts(results: Results) -> dict[str, Figure]:
    records, figure = by_name(results), Figure(figsize=(8, 3.6), layout="constrained")
    for axes, (task, title) in zip(figure.subplots(1, 2), [("chunking", "Chunking"), ("ner", "NER")], strict=True):
        for rank, marker in ("low", "o"), ("full", "^"):
            recall, precision = (scores(records, f"{rank}-rank/{task}/emb", name) for name in ("recall", "precision"))
            axes.scatter(recall, precision, marker=marker, alpha=0.8, label=f"{rank} rank")
        axes.set(title=title, xlabel="Test recall", ylabel="Test precision")
        axes.ticklabel_format(useOffset=False)
        axes.legend()
    return {"neurocrf-precision-recall": figure}


def _describe(comparison: Comparison) -> str:
    first, second, metric, split, gain = comparison
    measure = "" if (metric, split) == ("f1", "test") else f", {split} {metric.replace('f1', 'F1')}"
    return f"`{first}` {'above' if gain else 'not above'} `{second}`{measure}"


def _published_difference(comparison: Comparison) -> str:
    known = (comparison.metric, comparison.split) == ("f1", "test")
    return f"{published.F1[comparison.first] - published.F1[comparison.second]:+.2f}" if known else ""


def _pairs(records: Records, names: Iterable[str]) -> list[str]:
    """Give the published figure and that of our first seed, for each experiment that the paper has."""
    pairs = ([_figure(name), _score(records, f"{name}/1")] if name in published.F1 else ["", ""] for name in names)
    return [cell for pair in pairs for cell in pair]


def _title(experiment: str) -> str:
    _, task, name = experiment.split("/")
    return f"{_TASKS[task]}, {_ROWS[name]}"


def _figure(experiment: str) -> str:
    return f"{published.F1[experiment]:.2f}"


def _score(records: Records, run: str, metric: str = "f1") -> str:
    return f"{records[run]['test'][metric]:.2f}" if run in records else NOT_RUN


def _mean(runs: list[float]) -> str:
    return f"{fmean(runs):.2f}" if runs else NOT_RUN


def _spread(runs: list[float]) -> str:
    if len(runs) < 2:
        return f"{runs[0]:.2f}, one run" if runs else NOT_RUN
    return f"{fmean(runs):.2f} ± {stdev(runs):.2f}, {len(runs)} runs"


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)
