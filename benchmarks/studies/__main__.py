"""Run the studies that are not recorded for today's presets, and print their tables for docs/benchmarks.md."""

import argparse
import json
from collections import defaultdict
from itertools import product
from statistics import mean
from typing import Any

from benchmarks.corpora import RESULTS
from benchmarks.markdown import table
from benchmarks.peers.systems import SYSTEMS
from benchmarks.studies.runs import STUDIES

_RECORDS = RESULTS / "studies.jsonl"


def recorded(study: str) -> list[dict[str, Any]]:
    records = map(json.loads, _RECORDS.read_text().splitlines()) if _RECORDS.exists() else ()
    ours = (each for each in records if each["study"] == study)
    return [each for each in ours if each["settings"] == SYSTEMS[each["system"]].fingerprint]


def finish(study: str, seed: int) -> None:
    for run in STUDIES[study](seed):
        key = {"study": study, "row": run.row, "name": run.name, "seed": seed}
        if not any(key.items() <= each.items() for each in recorded(study)):
            cells = {column: round(value, 4) for column, value in run.measure().items()}
            record = key | {"system": run.system.name, "settings": run.system.fingerprint, "cells": cells}
            with _RECORDS.open("a") as file:
                print(json.dumps(record), file=file)


def summarise(study: str) -> str:
    """The mean over the recorded seeds."""
    rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in recorded(study):
        for column, value in record["cells"].items():
            rows[record["row"]][column].append(value)
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    return table(["", *columns], ([row, *(_cell(cells[each]) for each in columns)] for row, cells in rows.items()))


def _cell(values: list[float]) -> str:
    return f"{mean(values):.{3 if max(values) < 1 else 1}f}" if values else "not run"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", default=",".join(STUDIES))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    studies = arguments.studies.split(",")
    for seed, study in product(range(arguments.seeds), studies):
        finish(study, seed)
    print(*map(summarise, studies), sep="\n\n")


if __name__ == "__main__":
    main()
