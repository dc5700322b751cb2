from pathlib import Path
from typing import Annotated

import typer

import segcrf
from segcrf.cli.arguments import Model, TaggingDevice
from segcrf.cli.reading import CORPUS_FLAGS, with_read_options
from segcrf.formats import ReadOptions
from segcrf.formats.outputs import check_outputs


@with_read_options(*CORPUS_FLAGS)
def command(
    model: Model,
    sample: Annotated[
        list[Path], typer.Argument(metavar="CORPUS", help="Labelled text like that which the model will tag.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the new model.")],
    recall: Annotated[
        float | None, typer.Option(metavar="R", help="Also promise that redaction hides this share of spans.")
    ] = None,
    device: TaggingDevice = "cpu",
    *,
    reading: ReadOptions,
) -> None:
    """Fit a model's probabilities to a labelled sample, without training."""
    check_outputs([output], inputs=[model, *sample], kind="model")
    segcrf.calibrate(segcrf.load(model, device=device), sample, recall=recall, **vars(reading)).save(output)
