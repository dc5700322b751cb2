import json
from pathlib import Path
from typing import Annotated

import typer

import segcrf
from segcrf.cli.reading import with_columns_of, with_read_options
from segcrf.cli.terminal import printable
from segcrf.corpus.options import ReadOptions


@with_read_options
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model with a pyramid head.")],
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="The corpus to search.")],
    phrase: Annotated[
        str, typer.Argument(metavar="PHRASE", help="It is read at its first place in the corpus, if it has one.")
    ],
    reading: ReadOptions,
    count: Annotated[int, typer.Option("-k", metavar="K", help="How many to list.")] = 10,
    metric: Annotated[str, typer.Option(metavar="euclidean|cosine", help="The distance.")] = "euclidean",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """List the segments of a corpus whose pyramid vectors are nearest to a phrase's."""
    from segcrf.tagging.neighbours import find_neighbours

    tagger = segcrf.load(model)
    reading = with_columns_of(tagger, reading)
    neighbours = find_neighbours(tagger, segcrf.read(corpus, **vars(reading)), phrase, count, metric)
    if as_json:
        print(json.dumps([neighbour._asdict() for neighbour in neighbours], indent=2))
    else:
        for text, distance in neighbours:
            print(f"{distance:8.4f}  {printable(' '.join(text.split()))}")
