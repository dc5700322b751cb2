"""`pretrain`: from text and a large encoder to a base."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from segcrf.errors import SegcrfError
from segcrf.formats.outputs import check_outputs, paths_among
from segcrf.network.encoders.transformer import TransformerConfig
from segcrf.support.files import PathLike, is_stream
from segcrf.tagging import Tagger
from segcrf.training.api import check_run, read_options_of
from segcrf.training.bases import Base
from segcrf.training.checkpoint import Checkpoint, weight_bytes
from segcrf.training.config import Config, has_own_base, load_preset, preset_for
from segcrf.training.environment import Environment
from segcrf.training.pretraining.passages import Sources
from segcrf.training.pretraining.run import Job, Run

logger = logging.getLogger(__name__)


def pretrain(
    text: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    encoder: PathLike | None = None,
    labelled: PathLike | Iterable[PathLike] = (),
    preset: str | None = None,
    init: PathLike | None = None,
    epochs: int | None = None,
    max_time: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    cache: PathLike | None = None,
    resume: bool = False,
    **read_options: Any,
) -> None:
    """Make a base for `train` to start from: a small network that imitates a large encoder.

    Args:
        text: Files or folders of text, in any format. Plain text has a sentence or a paragraph on each line.
        output: Where to save the base, which replaces only a model. A checkpoint lies beside it until then.
        encoder: The name or folder of the Hugging Face encoder to imitate; by default, RoBERTa's base size.
        labelled: Corpora to learn from too, each with its own labels. The base also tags, with those of the first.
        preset: The one that the base is for: `default` or `fast`.
        init: A base to go on from.
        epochs: The small network's passes over the text. By default 10, or up to 40 for under a million tokens.
        max_time: Seconds for it all. The encoder reads for half of them at most, and the rest of the text is left out.
        seed: Fixes all that is random.
        threads: By default up to four.
        device: Where the networks run, such as `cuda`.
        cache: A folder in which to keep what the encoder has read, for other runs. By default that is deleted.
        resume: Go on from the checkpoint of an unfinished run with the same arguments.
        **read_options: As for `read`.
    """
    environment = Environment(seed, threads, device)
    sources = Sources(text, labelled, read_options_of(pretrain, read_options))
    check_outputs([output], paths_among(sources.text, sources.labelled, init), "model")
    if is_stream(Path(output)):
        raise SegcrfError("Pretraining keeps its work beside the output, so that must be a file. Give a file name.")
    check_run(max_time, output, resume, makes_base=True)
    if epochs is not None and (not isinstance(epochs, int) or epochs < 1):
        raise SegcrfError(f"The number of epochs must be a whole number from 1, not {epochs!r}.")
    settings = _settings(preset)
    initial = None if init is None else Base.open(init, settings.preset)
    if initial and preset not in (None, initial.config.preset):
        raise SegcrfError(f"{init} was made for the {initial.config.preset} preset. Leave out --preset.")
    settings = preset_for(initial.config) if initial else settings
    folder = Path(f"{output}.cache" if cache is None else cache)
    if folder.exists() and not folder.is_dir():
        raise SegcrfError(f"The cache {folder} is not a folder. Move it away, or give another with --cache.")
    imitated = TransformerConfig().name if encoder is None else str(encoder)
    job = Job(Path(output).stem, sources, imitated, settings, initial, epochs, max_time, folder)
    fingerprint = [job.describe().encode(), *(weight_bytes(initial.model) if initial else ())]
    run = Run(job, environment, checkpoint := Checkpoint(output, seed, fingerprint), resume)
    try:
        with environment.borrow_torch():
            model = run.pretrain()
    except KeyboardInterrupt:
        logger.warning("Interrupted. To go on, repeat the command with --resume.")
        raise
    Tagger(model).save(output)
    logger.info("Saved %s.", output)
    checkpoint.remove()
    if cache is None:
        run.clear_folder()


def _settings(preset: str | None) -> Config:
    if not has_own_base(name := preset or "default"):
        raise SegcrfError(f"A base is made for the default or fast preset, not for {name}.")
    return load_preset(name, with_base=True)
