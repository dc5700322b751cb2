import json
from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.arguments import AsJson, Errors, Model, Report, Rules, TaggingDevice
from segcrf.cli.reading import CORPUS_FLAGS, with_read_options
from segcrf.cli.thresholds import Thresholds, parse_thresholds
from segcrf.formats import Reading, ReadOptions
from segcrf.formats.decoding import display_name
from segcrf.formats.options import split_names
from segcrf.formats.outputs import check_outputs
from segcrf.support.files import STANDARD_OUTPUT
from segcrf.support.terminal import printable


@with_read_options(*CORPUS_FLAGS)
def command(
    model: Model,
    test: Annotated[list[Path], typer.Argument(metavar="TEST", help="Labelled files or folders; - is standard input.")],
    *,
    rules: Rules = None,
    threshold: Thresholds = None,
    as_json: AsJson = False,
    errors: Errors = None,
    report: Report = None,
    threads: Annotated[int, typer.Option(metavar="N", min=1, help="Threads to tag with.")] = 1,
    device: TaggingDevice = "cpu",
    reading: ReadOptions,
) -> None:
    """Score a model on labelled data."""
    from segcrf.corpus.collecting import collect
    from segcrf.evaluation.evaluation import Evaluation
    from segcrf.evaluation.outputs import write_errors, write_report
    from segcrf.evaluation.table import format_evaluation
    from segcrf.tagging import load, runtime_of
    from segcrf.tagging.rules import with_term_files

    check_outputs([errors, report, STANDARD_OUTPUT], inputs=[*with_term_files(model, rules=rules), *test])
    runtime = runtime_of(load(model, threads=threads, rules=rules, device=device))
    thresholds = parse_thresholds(threshold, runtime)
    records = collect(test, Reading(reading, model_columns=runtime.columns))
    evaluation = Evaluation([runtime] * len(records), records, split_names(reading.labels), thresholds)
    if errors:
        write_errors(evaluation, errors)
    if report:
        names = ", ".join(display_name(Path(path.name or path)) for path in test)
        write_report(evaluation, report, title=f"{model.name} on {names}")
    print(json.dumps(evaluation.to_json(), indent=2) if as_json else format_evaluation(evaluation, printable))
