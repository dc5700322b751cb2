"""`train`: from a corpus to a tagger."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import segcrf
from segcrf.corpus.unlabelled import read_documents
from segcrf.errors import SegcrfError, suggest
from segcrf.formats.options import ReadOptions
from segcrf.formats.outputs import check_outputs, paths_among
from segcrf.support.files import PathLike, is_stream
from segcrf.tagging import Tagger, load, runtime_of
from segcrf.training.bases import Offer, base_name, check_replaced
from segcrf.training.checkpoint import Checkpoint, check_earlier_run
from segcrf.training.config import Changes, Settings
from segcrf.training.data import GivenData, fit_length, gather, set_aside
from segcrf.training.environment import Environment
from segcrf.training.fitting import fit
from segcrf.training.initial import open_initial
from segcrf.training.preparation import prepare, start_featurizer
from segcrf.training.request import Request
from segcrf.training.resources import add_knowledge
from segcrf.training.teachers import open_teacher

logger = logging.getLogger(__name__)


def train(
    train: GivenData,
    dev: GivenData | None = None,
    *,
    output: PathLike | None = None,
    preset: str | None = None,
    config: PathLike | Settings | None = None,
    base: PathLike | None = "auto",
    epochs: int | None = None,
    max_time: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    tokenizer: str | None = None,
    vectors: PathLike | None = None,
    clusters: PathLike | None = None,
    gazetteers: Mapping[str, PathLike] | None = None,
    encoder: PathLike | None = None,
    teacher: PathLike | Tagger | None = None,
    unlabelled: PathLike | Iterable[PathLike] | None = None,
    init: PathLike | Tagger | None = None,
    resume: bool = False,
    **read_options: Any,
) -> Tagger:
    """Train a tagger. After the first epoch, Ctrl-C ends training and gives the best model so far.

    Args:
        train: A path, several, or `Document`s.
        dev: The same, to choose the best epoch and fit probabilities on. By default parts of `train` serve for that,
            and are learnt too. With `"none"`, training keeps its last weights and does not fit probabilities.
        output: Where to save the model, which replaces only a model. A checkpoint lies beside it until then.
        preset: The settings to start from: `default`, `fast`, `transformer`, or a paper's.
        config: Changes to the preset, as a TOML file or a nested dict.
        base: The pretrained network to start from: `english`, `none` or None, or a file from `pretrain`. By
            default it is `english` where that suits the text and the settings.
        epochs: Passes over the data. By default the number suits its size.
        max_time: Seconds for those passes; the schedule shrinks to fit.
        seed: With the same data, settings, threads and machine, the same seed gives the same model.
        threads: For PyTorch; by default up to four.
        device: Where the network trains, such as `cuda`.
        tokenizer: How raw text is cut: `words`, `whitespace` or `chars`.
        vectors: A GloVe, word2vec or fastText file, or a Hugging Face model whose subword embeddings to use.
        clusters: A Brown `paths` file.
        gazetteers: For each name, a file with one phrase a line.
        encoder: A Hugging Face encoder's name or folder, to fine-tune. It makes `transformer` the default preset.
        teacher: A stronger segcrf model, whose spans in `unlabelled` are learnt too.
        unlabelled: Files or folders of text, in any format. Plain text has one sentence a line.
        init: A model to go on from, with new data, words or labels. It keeps what it knew.
        resume: Go on from the checkpoint of an unfinished run with the same arguments.
        **read_options: As for `read`.
    """
    environment = Environment(seed, threads, device)
    check_outputs(
        [output], paths_among(train, dev, unlabelled, config, vectors, clusters, teacher, init, base), "model"
    )
    check_run(max_time, output, resume)
    if (teacher is None) != (unlabelled is None):
        raise SegcrfError("--teacher and --unlabelled go together: give both, or neither.")
    request = Request(Changes.read(preset, config), epochs, tokenizer, encoder)
    initial = open_initial(
        init, request.changes.preset, has_knowledge=bool(encoder or vectors or clusters or gazetteers)
    )
    offer = Offer("none" if base is None else base, request, initial, has_vectors=vectors is not None)
    reading = read_options_of(segcrf.train, read_options)
    data = gather(train, dev, reading, offer.settings, initial)
    chosen, settings = offer.choose(data.train)
    if dev is None:
        data = set_aside(data, settings, base_name(chosen, initial.model if initial else None) is not None)
    settings = fit_length(settings, data.train)
    featurizer = start_featurizer(settings, data, initial, chosen)
    featurizer = add_knowledge(featurizer, settings.features, data.train, vectors, clusters, gazetteers or {})
    texts = [] if unlabelled is None else read_documents(unlabelled, data.tokenizer, reading.text_field)
    labeller = None if teacher is None else open_teacher(teacher, threads or 1, environment.device)
    plan = prepare(data, settings, featurizer, environment, initial, labeller, texts, chosen)
    checkpoint = Checkpoint(output, seed, plan.fingerprint()) if output and not is_stream(Path(output)) else None
    model = fit(plan, environment, max_time, checkpoint, resume)
    tagger = Tagger(model)
    if output:
        target = Path(output)
        if _was_interrupted(tagger) and target.is_file() and target.stat().st_size and _is_finished(target):
            target = target.with_stem(f"{target.stem}.interrupted")
            logger.warning("%s stays as it was, since that model's training had finished.", output)
        tagger.save(target)
        logger.info("Saved %s.", target)
    if checkpoint and not _was_interrupted(tagger):
        checkpoint.remove()
    return tagger


def _was_interrupted(tagger: Tagger) -> bool:
    return runtime_of(tagger).describe().get("stopped") == "interrupted"


def _is_finished(path: Path) -> bool:
    try:
        return not _was_interrupted(load(path))
    except SegcrfError:  # It may be from a later release.
        return True


def check_run(max_time: float | None, output: PathLike | None, resume: bool, makes_base: bool = False) -> None:
    if max_time is not None and not max_time > 0:
        raise SegcrfError(f"The time limit must be a positive number of seconds, not {max_time}.")
    if output is not None:
        check_replaced(output, makes_base)
        check_earlier_run(output, resume)
    elif resume:
        raise SegcrfError("To resume, give the output path, beside which the checkpoint lies.")


def read_options_of(function: Callable[..., object], options: Mapping[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in options.keys() - known:
        advice = suggest(name, [*known, *(function.__kwdefaults__ or ())])
        raise TypeError(f"{function.__name__}() has no option {name!r}. {advice}")
    return ReadOptions(**options)
