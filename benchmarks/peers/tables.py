"""The results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import mean

from benchmarks.corpora import CORPORA
from benchmarks.peers.measure import CRFSUITE, Figures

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


def accuracy(records: Sequence[Figures], systems: Sequence[str]) -> str:
    def cell(system: str, corpus: str) -> str:
        scores = _values(records, system, corpus, "f1")
        if len(scores) < 2:
            return f"{scores[0]:.1f}" if scores else "not run"
        return f"{mean(scores):.1f} ({', '.join(f'{score:.1f}' for score in scores)})"

    return _table(
        systems, ([corpus.title, *(cell(each, name) for each in systems)] for name, corpus in CORPORA.items())
    )


def robustness(records: Sequence[Figures], systems: Sequence[str], corpus: str) -> str:
    def cell(system: str, name: str, digits: int) -> str:
        values = _values(records, system, corpus, name)
        return f"{mean(values):.{digits}f}" if values else ""

    rows = ([title, *(cell(each, name, digits) for each in systems)] for name, (title, digits) in _ROBUSTNESS.items())
    return _table(systems, rows)


def timings(figures: dict[str, Figures]) -> str:
    def cell(system: str, name: str) -> str:
        value = figures[system][name]
        return f"{value:,.0f}" + ("" if system == CRFSUITE else f" ({value / figures[CRFSUITE][name]:.2f}×)")

    return _table(list(figures), ([title, *(cell(each, name) for each in figures)] for name, title in _TIMINGS.items()))


def _values(records: Sequence[Figures], system: str, corpus: str, name: str) -> list[float]:
    matching = (each for each in records if (each["system"], each["corpus"]) == (system, corpus) and name in each)
    return [each[name] for each in sorted(matching, key=lambda each: each["seed"])]


def _table(systems: Sequence[str], rows: Iterable[list[str]]) -> str:
    header = ["", *("CRFsuite" if system == CRFSUITE else f"`{system}`" for system in systems)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
