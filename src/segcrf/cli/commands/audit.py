import json
from pathlib import Path
from typing import Annotated, Any

import typer

import segcrf
from segcrf.cli.arguments import AsJson, Errors, FromName, Report, To, ToName
from segcrf.cli.reading import CORPUS_FLAGS, with_read_options
from segcrf.cli.training import with_training_options
from segcrf.formats import ReadOptions
from segcrf.formats.outputs import check_outputs
from segcrf.support.files import STANDARD_OUTPUT


@with_read_options(*CORPUS_FLAGS, "unit")
@with_training_options
def command(
    files: Annotated[
        list[str], typer.Argument(metavar="TRAIN", help="Labelled files or folders; - is standard input.")
    ],
    *,
    folds: Annotated[int, typer.Option(metavar="N", help="Each is tagged by a model of the others.")] = 5,
    as_json: AsJson = False,
    errors: Errors = None,
    report: Report = None,
    export: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write the most doubtful documents, for a second look.")
    ] = None,
    number: Annotated[int, typer.Option("-n", metavar="N", help="How many documents to export.")] = 100,
    to: To = "jsonl",
    from_name: FromName = "label",
    to_name: ToName = "text",
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="How many models train at a time; by default up to four.")
    ] = None,
    training: dict[str, Any],
    reading: ReadOptions,
) -> None:
    """Cross-validate: how good a model will be, which labels are wrong, and whether more would help."""
    check_outputs([errors, report, export, STANDARD_OUTPUT], inputs=files)
    options = {"to": to, "n": number, "from_name": from_name, "to_name": to_name, **training, **vars(reading)}
    audit = segcrf.audit(files, folds=folds, threads=threads, errors=errors, report=report, export=export, **options)
    print(json.dumps(audit.figures, indent=2) if as_json else audit.table)
