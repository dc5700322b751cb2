from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.reading import TEXT_FLAGS, with_read_options
from segcrf.formats import Reading, ReadOptions
from segcrf.formats.outputs import check_outputs


@with_read_options(*TEXT_FLAGS)
def command(
    text: Annotated[
        list[Path],
        typer.Argument(metavar="TEXT", help="Files or folders, in any format. Plain text has a sentence a line."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PATHS", help="The file to write.")],
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many clusters.")] = 1000,
    min_count: Annotated[int, typer.Option(metavar="N", min=1, help="Leave out words that occur less often.")] = 1,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="whitespace|words|chars", help="How to cut lines. By default it is detected.")
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Induce Brown clusters from unlabelled text, for `train --clusters`."""
    from rich.console import Console
    from rich.progress import track

    from segcrf.corpus.unlabelled import read_sentences
    from segcrf.document import Tokenizer
    from segcrf.features.knowledge.brown import induce_clusters
    from segcrf.features.knowledge.clusters import write_clusters

    check_outputs([output], inputs=text)
    console = Console(stderr=True)
    progress = partial(track, description="Clustering", console=console, disable=not console.is_terminal)
    sentences = filter(None, read_sentences(text, Tokenizer(tokenizer) if tokenizer else None, Reading(reading)))
    write_clusters(induce_clusters(sentences, k, min_count, progress), output)
