"""The files that an evaluation is written to."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from segcrf.evaluation.evaluation import Evaluation, Finding
from segcrf.evaluation.report.page import report_page
from segcrf.formats import Record, Writer
from segcrf.support.files import PathLike, atomic_write

_MOST_DOUBTS = 10


def write_errors(evaluation: Evaluation, path: PathLike) -> None:
    _write(path, (json.dumps(finding.to_json(), ensure_ascii=False) + "\n" for finding in evaluation.findings))


def write_report(evaluation: Evaluation, path: PathLike, title: str) -> None:
    _write(path, report_page(evaluation, title))


def write_tasks(evaluation: Evaluation, path: PathLike, writer: Writer, count: int) -> None:
    """Write the documents of the first findings with their own labels, and say in each what is doubted."""
    with atomic_write(path) as file:
        file.writelines([*writer.encode(list(_tasks(evaluation, count))), *writer.finish()])


def _tasks(evaluation: Evaluation, count: int) -> Iterator[Record]:
    doubts: dict[int, list[Finding]] = {}
    for finding in evaluation.findings:
        if finding.document not in doubts and len(doubts) == count:
            break
        doubts.setdefault(finding.document, []).append(finding)
    for number, findings in doubts.items():
        record = evaluation.records[number - 1]
        notes = {"source": str(record.place), "doubt": " | ".join(map(Finding.describe, findings[:_MOST_DOUBTS]))}
        # Prodigy shows only `meta`, and Label Studio lists only the other fields.
        meta = record.fields.get("meta", {})
        yield replace(record, fields=record.fields | notes | ({"meta": meta | notes} if isinstance(meta, dict) else {}))


def _write(path: PathLike, pieces: Iterable[str]) -> None:
    with atomic_write(path) as file:
        # In JSON, the escape that a lone surrogate becomes is the one that it was read from.
        file.writelines(piece.encode(errors="backslashreplace") for piece in pieces)
