"""Train and time segcrf beside its peers, print the tables of docs/benchmarks.md, and draw the README's chart.

The stages `training` and `tagging` are timings, and need an idle machine. `accuracy` does not, and skips the runs that
are recorded for today's presets. Only `training` starts afresh: the others reuse or resume the models in `--models`.
SEGCRF_DATA names the folder of the corpora, and SEGCRF_GLOVE the student's vectors.
"""

import argparse
import os
import tempfile
from collections.abc import Collection
from functools import partial
from pathlib import Path

from benchmarks.corpora import CORPORA, RESULTS
from benchmarks.peers import chart, tables
from benchmarks.peers.stages import Benchmark
from benchmarks.peers.systems import SYSTEMS

_CHART = Path(__file__).parents[2] / "docs" / "images" / "frontier.svg"


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.peers", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", choices=["training", "accuracy", "tagging", "tables"], help="one stage; `tables` only prints")
    for flag, known in ("--corpora", CORPORA), ("--systems", SYSTEMS):
        add(flag, type=partial(_names, known), default=",".join(known), help="default: %(default)s")
    add("--models", type=Path, help="a folder to keep the models in")
    options = parser.parse_args(arguments)
    # Now, and not when a student needs them, hours after its teacher began.
    for name in options.systems if options.only in (None, "accuracy", "tagging") else ():
        if missing := [each for each in SYSTEMS[name].options if isinstance(each, Path) and not each.exists()]:
            parser.error(f"{name} needs {missing[0]}. Set SEGCRF_DATA and SEGCRF_GLOVE.")
    return options


def _names(known: Collection[str], text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in known]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
    return names


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as temporary:
        benchmark = Benchmark(
            [SYSTEMS[name] for name in options.systems], CORPORA, options.models or Path(temporary), RESULTS
        )
        benchmark.models.mkdir(parents=True, exist_ok=True)
        if options.only in (None, "training"):
            benchmark.time_training()
        if options.only in (None, "accuracy"):
            benchmark.score(options.corpora)
        if options.only in (None, "tagging"):
            benchmark.time_tagging()
    scores, timings = benchmark.scores(), benchmark.timings()
    print(tables.accuracy(scores), tables.robustness(scores), *map(tables.timings, timings.values()), sep="\n\n")
    chart.draw(tables.frontier(scores, timings), _CHART)


if __name__ == "__main__":
    main()
