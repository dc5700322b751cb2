from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.terminal import printable


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A token a line, ending in its gold and predicted tags.")
    ] = Path("-"),
    delimiter: Annotated[
        str | None,
        typer.Option(
            "--delimiter", "-d", metavar="REGEX", help="A regular expression between columns, if not the detected one."
        ),
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", "-r", help="Take each tag as written, for a span of one token.")
    ] = False,
    outside: Annotated[
        str, typer.Option("--outside", "-o", metavar="TAG", help="The tag of tokens outside every span.")
    ] = "O",
    latex: Annotated[bool, typer.Option("--latex", "-l", help="Print the rows of a LaTeX table.")] = False,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")] = None,
) -> None:
    """Score a column of predicted tags, as conlleval.pl does.

    Reads FILE or standard input, such as the output of `segcrf tag --to conll`.
    """
    from segcrf.corpus.source import load_source
    from segcrf.evaluation.conlleval import format_latex, format_text, score_columns

    result = score_columns(load_source(file, encoding), delimiter=delimiter, raw=raw, outside=outside)
    print(printable(format_latex(result) if latex else format_text(result)))
