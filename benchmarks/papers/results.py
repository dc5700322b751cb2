"""The results file: one JSON record a finished run. Of two records of one run, the later counts."""

import json
from pathlib import Path
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]
Results: TypeAlias = dict[str, Record]


def load_results(path: Path) -> Results:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {record["name"]: record for record in map(json.loads, filter(None, lines))}


def append_result(path: Path, record: Record) -> None:
    """Add a record in one write, so that runners side by side never mix their lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps(record).encode() + b"\n")


def scores(results: Results, experiment: str, metric: str = "f1", split: str = "test") -> list[float]:
    """List one score for each seed of an experiment that has been run."""
    return [
        record[split][metric]
        for name, record in results.items()
        if name.rpartition("/")[0] == experiment and "seed" in record
    ]
