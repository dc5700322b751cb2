import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.arguments import Files, FromName, Output, To, ToName
from segcrf.cli.outputs import open_output, output_or_standard, written_suffixes
from segcrf.cli.reading import CORPUS_FLAGS, with_read_options
from segcrf.corpus import splitting
from segcrf.corpus.collecting import collect
from segcrf.corpus.summary import count_cutting_spans
from segcrf.document import TOKENIZERS, Tokenizer
from segcrf.document.schemes import SCHEMES
from segcrf.errors import SegcrfError
from segcrf.formats import Reading, ReadOptions, Record, WriteOptions, Writer
from segcrf.formats.decoding import STANDARD_INPUT
from segcrf.formats.options import check_choice
from segcrf.formats.outputs import check_outputs
from segcrf.formats.parts import make_writer
from segcrf.support.files import is_stream
from segcrf.support.interrupts import deferred_interrupt

logger = logging.getLogger(__name__)


@with_read_options(*CORPUS_FLAGS, "unit")
def command(
    files: Files = None,
    to: To = "jsonl",
    output: Output = None,
    scheme: Annotated[
        str | None, typer.Option(metavar="|".join(SCHEMES), help="The tags of --to conll; by default iob2.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="80,10,10", help="Write train, dev and test files to the folder -o, duplicates together."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the split.")] = 0,
    tokenizer: Annotated[
        str, typer.Option(metavar="|".join([*TOKENIZERS, "none"]), help="How to cut raw text; none keeps it raw.")
    ] = "words",
    from_name: FromName = "label",
    to_name: ToName = "text",
    *,
    reading: ReadOptions,
) -> None:
    """Write a corpus of any format in another."""
    writing = WriteOptions(to, scheme or "iob2", from_name, to_name)
    writer = make_writer(writing)
    _check_options(writer, scheme, tokenizer)
    files, output = files or [STANDARD_INPUT], output_or_standard(output)
    shares = {} if split is None else splitting.parse_shares(split)
    targets = _targets(shares, output, writer.suffixes[0])
    # The folder of a split is made only once the corpus has been read.
    check_outputs([path for path in targets.values() if path.exists()] if shares else [output], inputs=files)
    records = collect(files, Reading(reading), needs_labels=False)
    parts = splitting.split(records, shares, seed) if shares else {"train": records}
    if tokenizer != "none" and "tokens" in writer.holds:
        cutter = Tokenizer(tokenizer).adapted((record.text, record.document.marks) for record in records)
        for name, part in parts.items():
            _tokenize(part, cutter, is_for_scoring=name != "train", has_text="tags" not in writer.holds)
    if not shares:
        with open_output(output, to) as write:
            _write(records, writer, write)
        return
    output.mkdir(parents=True, exist_ok=True)
    # No part takes its place until all are written, since one of an earlier split would share texts with the others.
    with ExitStack() as drafts:
        for name, part in parts.items():
            _write(part, make_writer(writing), drafts.enter_context(open_output(targets[name], to)))
        with deferred_interrupt():
            drafts.close()
    for name, part in parts.items():
        logger.info("Wrote %d document(s) to %s.", len(part), targets[name])


def _check_options(writer: Writer, scheme: str | None, tokenizer: str) -> None:
    check_choice("scheme", scheme, SCHEMES)
    check_choice("tokenizer", tokenizer, (*TOKENIZERS, "none"))
    if "tags" not in writer.holds and scheme is not None:
        raise SegcrfError(f"--to {writer.name} has spans and no tags, so --scheme does nothing. Add --to conll.")
    if "tags" in writer.holds and tokenizer == "none":
        raise SegcrfError(f"--to {writer.name} needs tokens. Choose another --tokenizer, or --to jsonl.")


def _targets(names: Collection[str], folder: Path, suffix: str) -> dict[str, Path]:
    """Name the file for each part of a split."""
    if not names:
        return {}
    if is_stream(folder) or folder.is_file():
        raise SegcrfError("--split writes several files. Name a folder for them with -o.")
    others = (folder / f"{name}{each}" for name in splitting.PARTS if name not in names for each in written_suffixes())
    if stale := min(filter(Path.exists, others), default=None):
        raise SegcrfError(
            f"{stale} is no part of this split, and may share its texts. Remove it, or choose another -o."
        )
    return {name: folder / f"{name}{suffix}" for name in names}


def _tokenize(records: Sequence[Record], tokenizer: Tokenizer, is_for_scoring: bool, has_text: bool) -> None:
    """Give raw texts tokens, split at the edges of spans. For scoring, a text that would need that stays raw.

    An output that holds only tokens cannot do that. Nor has it any layout, so it gets them as a model reads them.
    """
    inside = [count_cutting_spans(record.document, tokenizer) for record in records]
    stays_raw = is_for_scoring and has_text
    if sum(inside) and not stays_raw:
        logger.warning("Tokens were split for %d span(s) with an edge inside a word.", sum(inside))
    for record, count in zip(records, inside, strict=True):
        if record.document.has_tokens or (count and stays_raw):
            continue
        record.document = record.document.cut(tokenizer, keep_spans=True)
        if not has_text:
            record.document = record.document.plain
            record.gold = record.gold and record.document.marks


def _write(records: Sequence[Record], writer: Writer, write: Callable[[bytes], object]) -> None:
    for content in writer.encode(records):
        write(content)
    for content in writer.finish():
        write(content)
