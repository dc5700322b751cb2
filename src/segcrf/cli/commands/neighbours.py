import json
from pathlib import Path
from typing import Annotated

import typer

import segcrf
from segcrf.cli.reading import CORPUS_FLAGS, with_read_options
from segcrf.corpus.collecting import collect
from segcrf.formats import Reading, ReadOptions
from segcrf.formats.outputs import check_outputs
from segcrf.support.files import STANDARD_OUTPUT
from segcrf.support.terminal import printable


@with_read_options(*CORPUS_FLAGS)
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model with a pyramid head.")],
    corpus: Annotated[list[Path], typer.Argument(metavar="CORPUS", help="The files or folders to search.")],
    phrase: Annotated[
        str, typer.Argument(metavar="PHRASE", help="It is read at its first place in the corpus, if it has one.")
    ],
    reading: ReadOptions,
    count: Annotated[int, typer.Option("-k", metavar="K", help="How many to list.")] = 10,
    metric: Annotated[str, typer.Option(metavar="euclidean|cosine", help="The distance.")] = "euclidean",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """List the segments of a corpus whose pyramid vectors are nearest to a phrase's."""
    from segcrf.tagging import runtime_of
    from segcrf.tagging.neighbours import find_neighbours

    check_outputs([STANDARD_OUTPUT], inputs=[model, *corpus])
    tagger = segcrf.load(model)
    records = collect(corpus, Reading(reading, model_columns=runtime_of(tagger).columns), needs_labels=False)
    neighbours = find_neighbours(tagger, (record.document for record in records), phrase, count, metric)
    if as_json:
        print(json.dumps([neighbour._asdict() for neighbour in neighbours], indent=2))
    else:
        for text, distance in neighbours:
            print(f"{distance:8.4f}  {printable(' '.join(text.split()))}")
