"""The results as Markdown, with a row for each system that has any."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import mean

from benchmarks.corpora import CORPORA
from benchmarks.markdown import table
from benchmarks.peers.measure import Figures
from benchmarks.peers.systems import CRFSUITE, SYSTEMS, TIMED_CORPUS, System

_TIMINGS = {
    "tokens_per_second": "Tokens a second",
    "sentence_microseconds": "One sentence, median µs",
    "training_seconds": "Seconds",
    "training_megabytes": "Peak MB",
    "tagging_megabytes": "Peak MB",
    "file_megabytes": "Model file, MB",
}
_ROBUSTNESS = {
    "f1": ("F1, by document", 1),
    "sentence_f1": ("F1, sentence by sentence", 1),
    "lower_case_f1": ("F1, lower-cased", 1),
    "calibration_error": ("Calibration error", 3),
}


def accuracy(records: Sequence[Figures]) -> str:
    def cell(system: System, corpus: str) -> str:
        scores = _values(records, system, corpus, "f1")
        if len(scores) < 2:
            return f"{scores[0]:.1f}" if scores else ""
        return f"{mean(scores):.1f} ({', '.join(f'{score:.1f}' for score in scores)})"

    return _table({name: corpus.title for name, corpus in CORPORA.items()}, cell)


def robustness(records: Sequence[Figures]) -> str:
    def cell(system: System, name: str) -> str:
        values = _values(records, system, TIMED_CORPUS, name)
        return f"{mean(values):.{_ROBUSTNESS[name][1]}f}" if values else ""

    return _table({name: title for name, (title, _) in _ROBUSTNESS.items()}, cell)


def timings(stage: Figures) -> str:
    """Show one stage's figures, each with its ratio to CRFsuite's."""
    figures = stage["systems"]

    def cell(system: System, name: str) -> str:
        if system.name not in figures:
            return ""
        value = figures[system.name][name]
        ratio = value / figures[CRFSUITE.name][name]
        shown = f"{ratio:.2f}" if 0.1 <= ratio < 10 else f"{ratio:,.0f}" if ratio >= 10 else f"1/{1 / ratio:.0f}"
        return f"{value:,.0f}" + ("" if system == CRFSUITE else f" ({shown}×)")

    return _table({name: _TIMINGS[name] for name in figures[CRFSUITE.name]}, cell)


def frontier(records: Sequence[Figures], stages: Mapping[str, Figures]) -> dict[System, tuple[float, float]]:
    """Give the speed and mean F1 of each system that has both."""
    return {
        SYSTEMS[name]: (timed["tokens_per_second"], mean(scores))
        for name, timed in stages.get("tagging", {}).get("systems", {}).items()
        if (scores := _values(records, SYSTEMS[name], TIMED_CORPUS, "f1"))
    }


def _values(records: Iterable[Figures], system: System, corpus: str, name: str) -> list[float]:
    """List one figure for each seed that was run with today's settings."""
    key = {"system": system.name, "corpus": corpus, "settings": system.fingerprint}
    by_seed = {each["seed"]: each[name] for each in records if key.items() <= each.items() and name in each}
    return [by_seed[seed] for seed in sorted(by_seed)]


def _table(titles: Mapping[str, str], cell: Callable[[System, str], str]) -> str:
    rows = ([system.title, *(cell(system, column) for column in titles)] for system in SYSTEMS.values())
    return table(["", *titles.values()], (row for row in rows if any(row[1:])))
