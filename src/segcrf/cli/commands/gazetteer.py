import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from segcrf.cli.reading import CORPUS_FLAGS, with_read_options
from segcrf.corpus.collecting import read
from segcrf.errors import SegcrfError
from segcrf.formats.options import ReadOptions, split_names
from segcrf.formats.outputs import check_outputs

logger = logging.getLogger(__name__)


@with_read_options(*CORPUS_FLAGS)
def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Lists of one kind of name, an entry a line.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The list to write.")],
    reading: ReadOptions,
    exclude: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE...", help="Lists of other kinds of name: drop the entries that they share."),
    ] = None,
    corpora: Annotated[
        list[Path] | None,
        typer.Option(
            "--filter",
            metavar="CORPUS...",
            help="Drop the entries that are repeatedly and mostly wrong in this labelled corpus; --labels says which "
            "labels are right. Never give test data.",
        ),
    ] = None,
    cut_commas: Annotated[
        bool, typer.Option("--cut-commas", help="Cut entries at a comma, so that 'Tarn, Ohio' is 'Tarn'.")
    ] = False,
) -> None:
    """Join and clean lists of names, for `train --gazetteer`."""
    from segcrf.features.knowledge.cleaning import clean_gazetteer
    from segcrf.features.knowledge.gazetteers import write_gazetteer

    if not corpora and reading != ReadOptions():
        raise SegcrfError("--labels, --encoding and the other options for a corpus apply to --filter CORPUS. Give one.")
    check_outputs([output], inputs=[*files, *(exclude or ()), *(corpora or ())])
    # Spans of other labels are read too: a match inside one of them is not held against an entry.
    documents = list(read(corpora, **vars(replace(reading, labels=None)))) if corpora else None
    entries = clean_gazetteer(files, exclude or (), documents, split_names(reading.labels), cut_commas=cut_commas)
    write_gazetteer(entries, output)
    logger.info("Wrote %s entries to %s.", f"{len(entries):,}", output)
