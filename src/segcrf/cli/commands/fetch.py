from pathlib import Path
from typing import Annotated

import typer

from segcrf.corpus.public import CORPORA, fetch
from segcrf.support.extras import require


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(CORPORA)}.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="The folder; by default ./NAME.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Another address under which the same files are found.")
    ] = None,
) -> None:
    """Download a public corpus, check it against its SHA-256, and print the paths of its files."""
    require("pooch", None)  # An install for tagging only lacks it.
    for path in fetch(name, output, mirror):
        print(path)
