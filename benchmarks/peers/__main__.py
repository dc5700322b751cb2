"""Train and time segcrf beside its peers, print the tables of docs/benchmarks.md, and draw the README's chart.

The stages `training` and `tagging` are timings, and need an idle machine. `accuracy` does not, and skips the runs that
are recorded for today's presets. Later stages use the models that earlier ones left in `--models`.
"""

import argparse
import json
import os
import tempfile
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.corpora import CORPORA, RESULTS
from benchmarks.peers import chart, measure, tables
from benchmarks.peers.measure import Figures, in_new_process
from benchmarks.peers.systems import BERT, PRESETS, TITLES, fingerprint

TIMED_CORPUS = "conll2003"
_REPEATS = 7
_TIMINGS, _ACCURACY = RESULTS / "timings.json", RESULTS / "accuracy.jsonl"
_CHART = Path(__file__).parents[2] / "docs" / "images" / "frontier.svg"


def time_training(folder: Path, systems: list[str]) -> None:
    for system in systems:
        figures = in_new_process(measure.train, system, CORPORA[TIMED_CORPUS], 0, _model(folder, system))
        if system != BERT:
            _record_timings(system, figures)


def time_tagging(folder: Path, systems: list[str]) -> None:
    runs: dict[str, list[Figures]] = {system: [] for system in systems}
    for turn in range(_REPEATS):  # In turns, so that a drift in the machine's speed reaches every system alike.
        for system in systems:
            if system != BERT or not turn:  # Its one pass is longer than all the others together.
                runs[system].append(in_new_process(measure.tag, system, CORPORA[TIMED_CORPUS], _model(folder, system)))
    for system, figures in runs.items():
        _record_timings(system, {name: median(each[name] for each in figures) for name in figures[0]})


def run_accuracy(folder: Path, systems: list[str], corpora: list[str], seeds: int) -> None:
    for seed, name, system in product(range(seeds), corpora, systems):
        if (system, name, seed) in recorded() or (seed and system not in PRESETS):
            continue
        if system == BERT and name != TIMED_CORPUS:
            continue
        model = _model(folder, system, name, seed)
        if not model.exists():
            in_new_process(measure.train, system, CORPORA[name], seed, model)
        scores = _rounded(in_new_process(measure.accuracy, system, CORPORA[name], model))
        record = {"system": system, "corpus": name, "seed": seed, "settings": fingerprint(system), **scores}
        with _ACCURACY.open("a") as file:
            print(json.dumps(record), file=file)


def _model(folder: Path, system: str, corpus: str = TIMED_CORPUS, seed: int = 0) -> Path:
    return folder / f"{system}-{fingerprint(system) or 'peer'}-{corpus}-{seed}"


def _timings() -> dict[str, Figures]:
    return json.loads(_TIMINGS.read_text()) if _TIMINGS.exists() else {}


def _record_timings(system: str, figures: Figures) -> None:
    timings = _timings()
    timings[system] = timings.get(system, {}) | _rounded(figures)
    _TIMINGS.write_text(json.dumps(timings, indent=1) + "\n")


def recorded() -> dict[tuple[str, str, int], Figures]:
    records = map(json.loads, _ACCURACY.read_text().splitlines()) if _ACCURACY.exists() else ()
    current = (each for each in records if each["settings"] == fingerprint(each["system"]))
    return {(each["system"], each["corpus"], each["seed"]): each for each in current}


def _rounded(figures: Figures) -> Figures:
    return {name: round(value, 4) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["training", "accuracy", "tagging", "tables"])
    parser.add_argument("--corpora", default=",".join(CORPORA))
    parser.add_argument("--systems", default=",".join(TITLES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--models", type=Path, help="a folder to keep the models in")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    systems = arguments.systems.split(",")
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.models or Path(temporary)
        folder.mkdir(exist_ok=True)
        if arguments.only in (None, "training"):
            time_training(folder, systems)
        if arguments.only in (None, "accuracy"):
            run_accuracy(folder, systems, arguments.corpora.split(","), arguments.seeds)
        if arguments.only in (None, "tagging"):
            time_tagging(folder, systems)
    records, timings = list(recorded().values()), _timings()
    print(tables.accuracy(records), tables.robustness(records, TIMED_CORPUS), tables.timings(timings), sep="\n\n")
    chart.draw(tables.frontier(records, timings, TIMED_CORPUS), _CHART)


if __name__ == "__main__":
    main()
