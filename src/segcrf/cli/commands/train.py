from pathlib import Path
from typing import Annotated, Any

import typer

import segcrf
from segcrf.cli.arguments import Resume, TrainingThreads
from segcrf.cli.reading import CORPUS_FLAGS, with_read_options
from segcrf.cli.training import with_training_options
from segcrf.formats.options import ReadOptions

_INTERRUPTED = 130


@with_read_options(*CORPUS_FLAGS, "unit")
@with_training_options
def command(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TRAIN", help="Labelled files or folders; - is standard input. Optional with --teacher."
        ),
    ] = None,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")],
    reading: ReadOptions,
    threads: TrainingThreads = None,
    resume: Resume = False,
    training: dict[str, Any],
) -> None:
    """Train a tagger. Ctrl-C saves the best model so far."""
    tagger = segcrf.train(files or None, output=output, threads=threads, resume=resume, **training, **vars(reading))
    from segcrf.tagging import runtime_of

    if runtime_of(tagger).describe()["stopped"] == "interrupted":
        raise typer.Exit(_INTERRUPTED)
