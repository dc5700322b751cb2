"""The folder of results: `NAME.jsonl` has a line for each run, and `PROCESSOR/NAME.json` has one timing."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Results:
    folder: Path = Path(__file__).parents[1] / "results"

    def runs(self, name: str, /, by: tuple[str, ...] = (), **where: object) -> list[Record]:
        """List the records that have the values in `where`. Of those that agree in the fields `by`, the last counts."""
        path = self.folder / f"{name}.jsonl"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        records = [record for record in map(json.loads, filter(None, lines)) if where.items() <= record.items()]
        return list({tuple(record[field] for field in by): record for record in records}.values())

    def run(self, name: str, /, **where: object) -> Record | None:
        """Give the last record that has these values."""
        return next(iter(self.runs(name, **where)), None)

    def add_run(self, name: str, record: Record) -> None:
        """In one write, so that runners side by side never mix their lines."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{name}.jsonl").open("ab", buffering=0) as file:
            file.write(json.dumps(record).encode() + b"\n")

    def timings(self, name: str) -> dict[str, Record]:
        """Give each processor's record. A record holds both sides of its ratios, so none spans two runs."""
        paths = sorted(self.folder.glob(f"*/{name}.json"), reverse=True)
        return {path.parent.name: json.loads(path.read_text(encoding="utf-8")) for path in paths}

    def set_timing(self, name: str, processor: str, record: Record) -> None:
        (self.folder / processor).mkdir(parents=True, exist_ok=True)
        (self.folder / processor / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
