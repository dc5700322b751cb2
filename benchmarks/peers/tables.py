"""The tables and the chart, with each system that has any results."""

from collections.abc import Callable, Mapping
from statistics import mean

from matplotlib.figure import Figure

from benchmarks.harness import Record, Results, table, times
from benchmarks.harness.data import CORPORA
from benchmarks.harness.pages import HEADLINE_PROCESSOR, by_processor, processor_title
from benchmarks.peers.systems import CRFSUITE, SYSTEMS, TIMED_CORPUS, System

_CORPORA = {name: corpus.title for name, corpus in CORPORA.items()}
_TIMINGS = {
    "tokens_per_second": "Tokens a second",
    "sentence_microseconds": "One sentence, median µs",
    "training_seconds": "Seconds",
    "training_megabytes": "Peak MB",
    "tagging_megabytes": "Peak MB",
    "file_megabytes": "Model file, MB",
}
_HEADLINE = {"tokens_per_second": "Tagging speed, in batches", "sentence_microseconds": "Time for one sentence"}
_ROBUSTNESS = {"f1": "By document", "sentence_f1": "Sentence by sentence", "lower_case_f1": "Lower-cased"}


def tables(results: Results) -> dict[str, str]:
    def accuracy(system: System, corpus: str) -> str:
        scores = _scores(results, system, corpus)
        return _mean(scores) + (f" ({', '.join(f'{score:.1f}' for score in scores)})" if len(scores) > 1 else "")

    def robustness(system: System, name: str) -> str:
        return _mean(_scores(results, system, TIMED_CORPUS, name))

    def calibration(system: System, corpus: str) -> str:
        return _mean(_scores(results, system, corpus, "calibration_error"), 3)

    def rounding(system: System, corpus: str) -> str:
        f1, error = (_scores(results, system, corpus, f"rounding_{name}") for name in ("f1", "calibration_error"))
        return f"{mean(f1):+.2f}, {mean(error):+.4f}" if f1 else ""

    return {
        "rounding": _table(_CORPORA, rounding),
        "accuracy": _table(_CORPORA, accuracy),
        "robustness": _table(_ROBUSTNESS, robustness),
        "calibration-by-corpus": _table(_CORPORA, calibration),
        "tagging": by_processor(results.timings("tagging"), _timings),
        "training": by_processor(results.timings("training"), _timings),
        "headline": _headline(results),
    }


def charts(results: Results) -> dict[str, Figure]:
    """F1 against speed."""
    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    points = {
        system: (timed["tokens_per_second"], mean(scores))
        for system, timed in _headline_timings(results).items()
        if (scores := _scores(results, system, TIMED_CORPUS))
    }
    for system, (rate, f1) in points.items():
        title = system.title.replace("`", "")
        label, colour, marker = (f"segcrf {title}", "#0b62c4", "o") if system.preset else (title, "#555555", "s")
        is_covered = any(0.5 < other / rate < 2 and 0 < above - f1 < 2 for other, above in points.values())
        offset = 0, -14 if is_covered else 7
        axes.scatter(rate, f1, color=colour, marker=marker, zorder=3)
        axes.annotate(label, (rate, f1), offset, textcoords="offset points", ha="center", color=colour)
    speed = f"Tokens a second, on one thread of {processor_title(HEADLINE_PROCESSOR)}"
    axes.set(xscale="log", xlabel=speed, ylabel="CoNLL-2003 test F1")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.14, 0.15)
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    return {"frontier": figure}


def _timings(record: Record) -> str:
    """Show each figure with its ratio to CRFsuite's."""
    figures = record["systems"]

    def cell(system: System, name: str) -> str:
        if system.name not in figures:
            return ""
        ratio = "" if system == CRFSUITE else f" ({_ratio(figures[system.name], figures[CRFSUITE.name], name)})"
        return f"{figures[system.name][name]:,.0f}{ratio}"

    return _table({name: _TIMINGS[name] for name in figures[CRFSUITE.name]}, cell)


def _ratio(figures: Record, latest_peer: Record, name: str) -> str:
    """A system that an earlier run timed has CRFsuite's figures from that run."""
    return times(figures[name] / figures.get("peer", latest_peer)[name])


def _headline(results: Results) -> str:
    if not (timed := _headline_timings(results)):
        return ""
    rows = [
        [f"{title} test F1{note}", *(_mean(_scores(results, system, corpus)) for system in timed)]
        for corpus, title, note in (("conll2003", "CoNLL-2003", ""), ("conll2000", "CoNLL-2000", ", words only"))
    ]
    for name, title in _HEADLINE.items():
        rows.append([title, *(_ratio(figures, timed[CRFSUITE], name) for figures in timed.values())])
    return table([f"One thread of {processor_title(HEADLINE_PROCESSOR)}", *(system.title for system in timed)], rows)


def _headline_timings(results: Results) -> dict[System, Record]:
    record = results.timings("tagging").get(HEADLINE_PROCESSOR, {})
    timed = record.get("systems", {})
    return {system: timed[name] for name, system in SYSTEMS.items() if name in timed and system.is_headline}


def _scores(results: Results, system: System, corpus: str, name: str = "f1") -> list[float]:
    """List one figure for each seed."""
    records = results.runs("accuracy", by=("seed",), system=system.name, corpus=corpus)
    return [record[name] for record in sorted(records, key=lambda record: record["seed"]) if name in record]


def _mean(values: list[float], decimals: int = 1) -> str:
    return f"{mean(values):.{decimals}f}" if values else ""


def _table(titles: Mapping[str, str], cell: Callable[[System, str], str]) -> str:
    rows = ([system.title, *(cell(system, column) for column in titles)] for system in SYSTEMS.values())
    return table(["", *titles.values()], (row for row in rows if any(row[1:])))
