import gzip
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.arguments import Files, Model, Rules, TaggingDevice
from segcrf.cli.outputs import output_or_standard, show
from segcrf.cli.reading import TEXT_FLAGS, with_read_options
from segcrf.errors import SegcrfError, discreetly
from segcrf.formats import Reading, ReadOptions, Source
from segcrf.formats.catalog.text import TextReader
from segcrf.formats.decoding import STANDARD_INPUT
from segcrf.formats.detection import announce, find_files
from segcrf.formats.options import check_choice, split_names
from segcrf.formats.outputs import check_outputs
from segcrf.formats.parts import readers
from segcrf.support.files import STANDARD_OUTPUT, atomic_write

logger = logging.getLogger(__name__)


@with_read_options(*TEXT_FLAGS, "offsets")
def command(
    model: Model,
    files: Files = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PATH", help="A file, or for several inputs a folder.")
    ] = None,
    labels: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Hide only these labels.")] = None,
    style: Annotated[
        str, typer.Option("--with", metavar="label|mask|numbered", help="Write [PER], ████ or [PER 1].")
    ] = "label",
    rules: Rules = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Leave these fields as they are.")] = None,
    unit: Annotated[
        str | None, typer.Option(metavar="line|paragraph|file", help="One document of plain text; by default a file.")
    ] = None,
    device: TaggingDevice = "cpu",
    *,
    reading: ReadOptions,
) -> None:
    """Copy files in their own format, with their spans hidden."""
    from segcrf.formats.rewriting import Censor, Ledger, rewrite
    from segcrf.support.progress import no_progress, progress_bar
    from segcrf.tagging import load, runtime_of
    from segcrf.tagging.redaction import STYLES, Redactor
    from segcrf.tagging.rules import with_term_files
    from segcrf.tagging.streams import open_reader

    check_choice("with", style, STYLES)
    given, tagger = files or [STANDARD_INPUT], load(model, rules=rules, device=device)
    redactor = Redactor.of(runtime_of(tagger), _names(labels))
    if redactor.recall:
        logger.info("Hiding %s, with a promised recall of %g.", ", ".join(redactor.labels), redactor.recall)
    censor = Censor(partial(redactor.edits, style=style), Ledger(_names(keep)))
    options, columns = replace(reading, unit=unit or "line"), runtime_of(tagger).columns
    # Each record is written at once, so there is nothing to do before waiting for a pipe.
    how = Reading(options, model_columns=columns, before_waiting=lambda: None)
    found = find_files(given, how)
    targets = _targets(given, found, output)
    check_outputs(dict.fromkeys(targets.values()), inputs=[*with_term_files(model, rules=rules), *given])
    with discreetly(), nullcontext() if output and len(found) > 1 else no_progress(), progress_bar() as progress:
        for number, path in enumerate(found):
            progress("Redacting", number / len(found))
            reader = open_reader(source := Source(path, how), tagger, is_alone=len(found) == 1)
            if isinstance(reader, TextReader) and not unit:
                source.options = replace(source.options, unit="file")
                reader = TextReader(source)
            _write({targets[own]: content for own, content in rewrite(announce(reader), censor).items()})
    censor.ledger.log()
    if not redactor.reads_raw_text:
        logger.warning("This model needs token features, so other fields and comments lost only the names in the text.")


def _names(lists: list[str] | None) -> tuple[str, ...]:
    return split_names(",".join(lists)) if lists else ()


def _targets(given: Sequence[Path], found: Sequence[Path], output: str | None) -> dict[Path, Path]:
    """Name the copy of each file. A folder is made, with the layout of the input's."""
    pairs = (other for path in found if path.suffix == ".ann" for kind in readers() for other in kind.companions(path))
    sources = list(dict.fromkeys([*found, *pairs]))
    target = output_or_standard(Path(output) if output else None)
    are_several = len(sources) > 1 or any(map(Path.is_dir, given))
    if target == STANDARD_OUTPUT and len(sources) > len(found):
        raise SegcrfError("A brat document is two files. Name a folder for them with -o.")
    if target == STANDARD_OUTPUT or not (are_several or target.is_dir() or str(output).endswith(("/", "\\"))):
        return dict.fromkeys(sources, target)
    if STANDARD_INPUT in sources or (target.exists() and not target.is_dir()):
        raise SegcrfError("Several files need a folder as -o, and standard input needs a file.")
    folders = [path for path in given if path.is_dir()]
    targets: dict[Path, Path] = {}
    for source in sources:
        folder = next((folder for folder in folders if source.is_relative_to(folder)), source.parent)
        if (other := targets.setdefault(target / source.relative_to(folder), source)) != source:
            raise SegcrfError(f"{other} and {source} would have the same copy. Redact them into different folders.")
    for path in targets:
        path.parent.mkdir(parents=True, exist_ok=True)
    return {source: path for path, source in targets.items()}


def _write(contents: dict[Path, Iterable[bytes]]) -> None:
    with ExitStack() as drafts:
        for path, content in contents.items():
            write: Callable[[bytes], object] = show
            if path != STANDARD_OUTPUT:
                write = (file := drafts.enter_context(atomic_write(path))).write
                if path.suffix.lower() == ".gz":
                    write = drafts.enter_context(gzip.GzipFile("", "wb", fileobj=file, mtime=0)).write
            for piece in content:
                write(piece)
