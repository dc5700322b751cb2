from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.arguments import Files, FromName, Model, Output, Rules, TaggingDevice, TaggingThreads, To, ToName
from segcrf.cli.outputs import open_output, output_or_standard
from segcrf.cli.reading import TEXT_FLAGS, with_read_options
from segcrf.errors import SegcrfError
from segcrf.formats import Reading, ReadOptions, WriteOptions
from segcrf.formats.decoding import STANDARD_INPUT
from segcrf.formats.outputs import check_outputs
from segcrf.formats.parts import make_writer
from segcrf.support.garbage import rare_collections, skip_last_collections


@with_read_options(*TEXT_FLAGS, "unit")
def command(
    model: Model,
    files: Files = None,
    number: Annotated[int, typer.Option("-n", metavar="N", help="How many texts to choose.")] = 100,
    exclude: Annotated[
        list[Path] | None, typer.Option(metavar="CORPUS...", help="Leave out texts like these, which are labelled.")
    ] = None,
    output: Output = None,
    to: To = "jsonl",
    rules: Rules = None,
    threads: TaggingThreads = 1,
    device: TaggingDevice = "cpu",
    from_name: FromName = "label",
    to_name: ToName = "text",
    *,
    reading: ReadOptions,
) -> None:
    """Choose the texts that are most worth annotating, and write them with the model's spans."""
    files, output = files or [STANDARD_INPUT], output_or_standard(output)
    skip_last_collections()
    with rare_collections():
        from segcrf.tagging import load
        from segcrf.tagging.rules import with_term_files
        from segcrf.tagging.suggestions import suggest_records

        check_outputs([output], inputs=[*with_term_files(model, rules=rules), *files, *(exclude or ())])
        writer = make_writer(WriteOptions(to, from_name=from_name, to_name=to_name))
        tagger = load(model, threads=threads, rules=rules, device=device)
        pool = Reading(reading)
        records = suggest_records(tagger, files, number, exclude or None, pool)
        writer.prepare(records, pool)
        if error := next((record.error for record in records if record.error), None):
            raise SegcrfError(error)
        with open_output(output, to) as write:
            for content in *writer.encode(records), *writer.finish():
                write(content)
