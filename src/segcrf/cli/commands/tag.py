from typing import Annotated

import typer

from segcrf.cli.arguments import Files, FromName, Model, Output, Rules, TaggingDevice, TaggingThreads, To, ToName
from segcrf.cli.outputs import open_output, output_or_standard
from segcrf.cli.reading import TEXT_FLAGS, with_read_options
from segcrf.cli.thresholds import Thresholds, parse_thresholds
from segcrf.formats import ReadOptions, WriteOptions
from segcrf.formats.decoding import STANDARD_INPUT
from segcrf.formats.outputs import check_outputs
from segcrf.support.garbage import rare_collections, skip_last_collections


@with_read_options(*TEXT_FLAGS, "unit", "label_names", "each_token", "overlaps", "offsets")
def command(
    model: Model,
    files: Files = None,
    output: Output = None,
    to: To = "jsonl",
    rules: Rules = None,
    on_error: Annotated[
        str, typer.Option(metavar="fail|keep", help="Stop at a bad record, or pass it through with its error.")
    ] = "fail",
    threshold: Thresholds = None,
    n_best: Annotated[int | None, typer.Option(metavar="K", min=1, help="Add the K most probable taggings.")] = None,
    threads: TaggingThreads = 1,
    device: TaggingDevice = "cpu",
    from_name: FromName = "label",
    to_name: ToName = "text",
    *,
    reading: ReadOptions,
) -> None:
    """Find spans in files or standard input, one record at a time."""
    files, output = files or [STANDARD_INPUT], output_or_standard(output)
    skip_last_collections()
    with rare_collections():
        from segcrf.tagging import load, runtime_of
        from segcrf.tagging.rules import with_term_files
        from segcrf.tagging.streams import TagOptions, tag_stream

        check_outputs([output], inputs=[*with_term_files(model, rules=rules), *files])
        writing = WriteOptions(to, from_name=from_name, to_name=to_name)
        tagger = load(model, threads=threads, rules=rules, device=device)
        options = TagOptions(
            reading, writing, on_error, parse_thresholds(threshold, runtime_of(tagger)), n_best, threads
        )
        with open_output(output, to) as write:
            tag_stream(tagger, files, write, options)
