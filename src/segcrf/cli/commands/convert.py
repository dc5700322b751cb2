import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.outputs import check_outputs, warn_of_suffix
from segcrf.cli.reading import with_read_options
from segcrf.corpus import splitting, writing
from segcrf.corpus.context import Entry
from segcrf.corpus.options import ReadOptions, check_choice
from segcrf.corpus.reader import read_entries
from segcrf.corpus.report import Report
from segcrf.corpus.source import STANDARD_INPUT, find_files
from segcrf.document import TOKENIZERS, Tokenizer
from segcrf.document.schemes import SCHEMES
from segcrf.errors import SegcrfError
from segcrf.support.files import atomic_write

logger = logging.getLogger(__name__)


@with_read_options
def command(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Files or folders; by default standard input.")
    ] = None,
    to: Annotated[str, typer.Option(metavar="jsonl|conll", help="The format to write.")] = "jsonl",
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="PATH", help="A file, or with --split a folder; by default standard output."
        ),
    ] = None,
    scheme: Annotated[
        str | None, typer.Option(metavar="|".join(SCHEMES), help="The tags of --to conll; by default iob2.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="80,10,10", help="Write train, dev and test files, keeping duplicate texts together."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the split.")] = 0,
    tokenizer: Annotated[
        str, typer.Option(metavar="|".join([*TOKENIZERS, "none"]), help="How to cut raw text; none keeps it raw.")
    ] = "words",
    *,
    reading: ReadOptions,
) -> None:
    """Write a corpus of any format as JSON Lines or as a column file."""
    _check_options(to, scheme, tokenizer)
    files = files or [STANDARD_INPUT]
    shares = {} if split is None else splitting.parse_shares(split)
    output = None if output == Path("-") else output
    targets = _targets(shares, output, to)
    # The folder of a split is made only once the corpus has been read.
    existing = [target for target in targets.values() if target.exists()]
    check_outputs(existing if shares else [output], inputs=find_files(files))
    warn_of_suffix(output, to)
    entries = read_entries(files, reading, Report())
    if tokenizer != "none":
        entries = writing.tokenize(entries, Tokenizer(tokenizer))

    def lines(part: Sequence[Entry]) -> Iterable[bytes]:
        return writing.jsonl_lines(part) if to == "jsonl" else writing.conll_lines(part, scheme or "iob2")

    if not shares:
        _write(lines(entries), output)
        return
    for name, part in splitting.split(entries, shares, seed).items():
        targets[name].parent.mkdir(parents=True, exist_ok=True)
        _write(lines(part), targets[name])
        logger.info("Wrote %d document(s) to %s.", len(part), targets[name])


def _check_options(to: str, scheme: str | None, tokenizer: str) -> None:
    check_choice("to", to, ("jsonl", "conll"))
    check_choice("scheme", scheme, SCHEMES)
    check_choice("tokenizer", tokenizer, (*TOKENIZERS, "none"))
    if to == "jsonl" and scheme is not None:
        raise SegcrfError("JSON Lines has spans and no tags, so --scheme does nothing. Add --to conll.")
    if to == "conll" and tokenizer == "none":
        raise SegcrfError("A column file needs tokens. Choose another --tokenizer, or --to jsonl.")


def _targets(names: Iterable[str], folder: Path | None, suffix: str) -> dict[str, Path]:
    """Name the file for each part of a split."""
    if not names:
        return {}
    if folder is None or folder.is_file():
        raise SegcrfError("--split writes several files. Name a folder for them with -o.")
    return {name: folder / f"{name}.{suffix}" for name in names}


def _write(lines: Iterable[bytes], path: Path | None) -> None:
    if path is None:
        sys.stdout.buffer.writelines(lines)
        return
    with atomic_write(path) as file:
        file.writelines(lines)
