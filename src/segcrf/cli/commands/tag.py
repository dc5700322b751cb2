import sys
from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.outputs import check_outputs, warn_of_suffix
from segcrf.cli.terminal import printable
from segcrf.records.options import TagOptions
from segcrf.support.files import atomic_write
from segcrf.support.garbage import rare_collections, skip_last_collections


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model file.")],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Text, JSON Lines, CSV or columns; - is standard input.")
    ] = Path("-"),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="jsonl, conll, html, doccano or label-studio.")] = "jsonl",
    unit: Annotated[str, typer.Option(metavar="line|paragraph|file", help="One record of plain text.")] = "line",
    text_field: Annotated[str, typer.Option(metavar="NAME", help="The JSON field or CSV column to tag.")] = "text",
    on_error: Annotated[
        str, typer.Option(metavar="fail|keep", help="Stop at a bad record, or pass it through with its error.")
    ] = "fail",
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="Give every span this probable; below 0.5 they may overlap.")
    ] = None,
    n_best: Annotated[int | None, typer.Option(metavar="K", min=1, help="Add the K most probable taggings.")] = None,
    threads: Annotated[int, typer.Option(metavar="N", min=1, help="How many cores to tag with.")] = 1,
    format: Annotated[
        str | None, typer.Option(metavar="text|jsonl|csv|conll", help="The input format, if not the detected one.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="The input's encoding, if not UTF-8.")] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="What each column of a column file holds, such as token,pos.")
    ] = None,
    from_name: Annotated[str, typer.Option(metavar="NAME", help="Label Studio: the name of <Labels>.")] = "label",
    to_name: Annotated[str, typer.Option(metavar="NAME", help="Label Studio: the name of <Text>.")] = "text",
) -> None:
    """Find spans in a file or standard input, one record at a time."""
    options = TagOptions(
        format=format,
        encoding=encoding,
        columns=columns,
        unit=unit,
        text_field=text_field,
        to=to,
        from_name=from_name,
        to_name=to_name,
        on_error=on_error,
        threshold=threshold,
        n_best=n_best,
        threads=threads,
    )
    if output == Path("-"):
        output = None
    check_outputs([output], inputs=[model, file])
    warn_of_suffix(output, to)

    skip_last_collections()
    with rare_collections():
        from segcrf.records.pipeline import tag_stream
        from segcrf.tagging import load

        tagger = load(model, threads=threads)
        if output is None:
            tag_stream(tagger, file, _show, options)
        else:
            with atomic_write(output) as stream:
                tag_stream(tagger, file, stream.write, options)


def _show(data: bytes) -> None:
    sys.stdout.buffer.write(printable(data.decode()).encode() if sys.stdout.isatty() else data)
    sys.stdout.buffer.flush()
