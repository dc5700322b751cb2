"""The results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import mean

from benchmarks.corpora import CORPORA
from benchmarks.markdown import table
from benchmarks.peers.measure import Figures
from benchmarks.peers.systems import BERT, CRFSUITE, TITLES

_TIMINGS = {
    "tokens_per_second": "Tagging, tokens a second",
    "sentence_microseconds": "One sentence, median µs",
    "training_seconds": "Training, seconds",
    "training_megabytes": "Training, peak MB",
    "tagging_megabytes": "Tagging, peak MB",
    "file_megabytes": "Model file, MB",
}
_ROBUSTNESS = {
    "f1": ("F1, by document", 1),
    "sentence_f1": ("F1, sentence by sentence", 1),
    "lower_case_f1": ("F1, lower-cased", 1),
    "calibration_error": ("Calibration error", 3),
}


def accuracy(records: Sequence[Figures]) -> str:
    def cell(system: str, corpus: str) -> str:
        scores = _values(records, system, corpus, "f1")
        if len(scores) < 2:
            return f"{scores[0]:.1f}" if scores else "" if system == BERT else "not run"
        return f"{mean(scores):.1f} ({', '.join(f'{score:.1f}' for score in scores)})"

    return _table([corpus.title, *(cell(each, name) for each in TITLES)] for name, corpus in CORPORA.items())


def robustness(records: Sequence[Figures], corpus: str) -> str:
    def cell(system: str, name: str, digits: int) -> str:
        values = _values(records, system, corpus, name)
        return f"{mean(values):.{digits}f}" if values else ""

    rows = ([title, *(cell(each, name, digits) for each in TITLES)] for name, (title, digits) in _ROBUSTNESS.items())
    return _table(rows)


def timings(figures: dict[str, Figures]) -> str:
    def cell(system: str, name: str) -> str:
        if (value := figures.get(system, {}).get(name)) is None:
            return ""
        ratio = value / figures[CRFSUITE][name]
        shown = f"{ratio:.2f}" if 0.1 <= ratio < 10 else f"{ratio:,.0f}" if ratio >= 10 else f"1/{1 / ratio:.0f}"
        return f"{value:,.0f}" + ("" if system == CRFSUITE else f" ({shown}×)")

    return _table([title, *(cell(each, name) for each in TITLES)] for name, title in _TIMINGS.items())


def frontier(records: Sequence[Figures], figures: dict[str, Figures], corpus: str) -> dict[str, tuple[float, float]]:
    """The speed and mean F1 of each system that has both."""
    return {
        system: (timed["tokens_per_second"], mean(scores))
        for system, timed in figures.items()
        if "tokens_per_second" in timed and (scores := _values(records, system, corpus, "f1"))
    }


def _values(records: Sequence[Figures], system: str, corpus: str, name: str) -> list[float]:
    matching = (each for each in records if (each["system"], each["corpus"]) == (system, corpus) and name in each)
    return [each[name] for each in sorted(matching, key=lambda each: each["seed"])]


def _table(rows: Iterable[list[str]]) -> str:
    return table(["", *TITLES.values()], rows)
