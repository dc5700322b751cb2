"""Train and time segcrf beside CRFsuite, and print the tables of docs/benchmarks.md.

python -m benchmarks.peers [--only timings|tagging|accuracy|tables] [--corpora A,B] [--seeds N] [--models DIR]

`--only tagging` times the models that `--only timings` kept in `--models`. The timings need an idle machine.
The accuracy runs do not, and those already recorded for today's presets are skipped.
"""

import argparse
import json
import os
import tempfile
from hashlib import sha256
from pathlib import Path
from statistics import median

from benchmarks.corpora import CORPORA, RESULTS
from benchmarks.peers import measure, tables
from benchmarks.peers.measure import CRFSUITE, Figures, in_new_process
from segcrf.bundle.config import resolve_config

SYSTEMS = (CRFSUITE, "fast", "default")
TIMED_CORPUS = "conll2003"
_REPEATS = 7
_TIMINGS, _ACCURACY = RESULTS / "timings.json", RESULTS / "accuracy.jsonl"


def time_training(folder: Path) -> None:
    corpus = CORPORA[TIMED_CORPUS]
    _record_timings({system: in_new_process(measure.train, system, corpus, 0, folder / system) for system in SYSTEMS})
    for system in SYSTEMS:
        record_accuracy(system, TIMED_CORPUS, 0, folder / system)


def time_tagging(folder: Path) -> None:
    # In turns, so that a drift in the machine's speed reaches every system alike.
    rounds = [
        {system: in_new_process(measure.tag, system, CORPORA[TIMED_CORPUS], folder / system) for system in SYSTEMS}
        for _ in range(_REPEATS)
    ]
    names = rounds[0][CRFSUITE]
    _record_timings(
        {system: {name: median(each[system][name] for each in rounds) for name in names} for system in SYSTEMS}
    )


def _record_timings(figures: dict[str, Figures]) -> None:
    earlier = json.loads(_TIMINGS.read_text()) if _TIMINGS.exists() else {}
    merged = {system: earlier.get(system, {}) | _rounded(each) for system, each in figures.items()}
    _TIMINGS.write_text(json.dumps(merged, indent=1) + "\n")


def run_accuracy(folder: Path, systems: list[str], corpora: list[str], seeds: int) -> None:
    for name in corpora:
        for system in systems:
            for seed in range(1 if system == CRFSUITE else seeds):  # CRFsuite's training draws nothing.
                if (system, name, seed) not in recorded():
                    in_new_process(measure.train, system, CORPORA[name], seed, folder / system)
                    record_accuracy(system, name, seed, folder / system)


def record_accuracy(system: str, name: str, seed: int, model: Path) -> None:
    scores = {"f1": in_new_process(measure.tag, system, CORPORA[name], model)["f1"]}
    scores |= in_new_process(measure.robustness, system, CORPORA[name], model)
    record = {"system": system, "corpus": name, "seed": seed, "settings": _settings(system), **_rounded(scores)}
    with _ACCURACY.open("a") as file:
        print(json.dumps(record), file=file)


def recorded() -> dict[tuple[str, str, int], Figures]:
    records = map(json.loads, _ACCURACY.read_text().splitlines()) if _ACCURACY.exists() else ()
    current = (each for each in records if each["settings"] == _settings(each["system"]))
    return {(each["system"], each["corpus"], each["seed"]): each for each in current}


def _settings(system: str) -> str | None:
    return None if system == CRFSUITE else sha256(resolve_config(system, None).to_toml().encode()).hexdigest()[:8]


def _rounded(figures: Figures) -> Figures:
    return {name: round(value, 4) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["timings", "tagging", "accuracy", "tables"])
    parser.add_argument("--corpora", default=",".join(CORPORA))
    parser.add_argument("--systems", default=",".join(SYSTEMS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--models", type=Path, help="a folder to keep the timed models in")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only in (None, "timings"):
            time_training(arguments.models or Path(folder))
        if arguments.only in (None, "timings", "tagging"):
            time_tagging(arguments.models or Path(folder))
        if arguments.only in (None, "accuracy"):
            run_accuracy(Path(folder), arguments.systems.split(","), arguments.corpora.split(","), arguments.seeds)
    records = list(recorded().values())
    print(tables.accuracy(records, SYSTEMS), tables.robustness(records, SYSTEMS, TIMED_CORPUS), sep="\n\n")
    if _TIMINGS.exists():
        print("\n" + tables.timings(json.loads(_TIMINGS.read_text())))


if __name__ == "__main__":
    main()
