from typing import Annotated

import typer

from segcrf.cli.arguments import Files
from segcrf.cli.reading import with_read_options
from segcrf.formats import Reading, ReadOptions, Source
from segcrf.formats.detection import find_files
from segcrf.formats.outputs import check_outputs
from segcrf.support.files import STANDARD_OUTPUT
from segcrf.support.terminal import printable


@with_read_options("encoding")
def command(
    files: Files = None,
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
    *,
    reading: ReadOptions,
) -> None:
    """Score a column of predicted tags, as conlleval.pl does.

    Each line ends in a token's gold and predicted tags, as in the output of `segcrf tag --to conll`.
    """
    from segcrf.evaluation.conlleval import format_latex, format_text, score_columns

    check_outputs([STANDARD_OUTPUT], inputs=files or ["-"])
    asked = Reading(reading, is_corpus=True)
    sources = (Source(path, asked) for path in find_files(files or "-", asked))
    result = score_columns(sources, delimiter=delimiter, raw=raw, outside=outside)
    print(printable(format_latex(result) if latex else format_text(result)))
