"""`train`: from a corpus to a tagger."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from segcrf.corpus.options import ReadOptions, split_names
from segcrf.errors import SegcrfError, suggest
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.mentions import Mentions
from segcrf.features.token_features import check_features, common_names
from segcrf.model.config import Config, Settings, resolve_config
from segcrf.model.contents import Member, Model
from segcrf.records.unlabelled import read_documents
from segcrf.support.files import PathLike, check_writable, is_stream
from segcrf.tagging import Tagger, load, runtime_of
from segcrf.tagging.batching import group_documents
from segcrf.training.adaptation import adapt
from segcrf.training.checkpoint import Checkpoint, check_resumable, warn_of_unfinished_run
from segcrf.training.data import Data, GivenData, fit_length, gather
from segcrf.training.distillation import check_teacher, teach
from segcrf.training.environment import borrow_torch, find_device
from segcrf.training.examples import Examples
from segcrf.training.export import check_exportable, export
from segcrf.training.initial import inherit_featurizer, open_initial
from segcrf.training.learner import Learner
from segcrf.training.loop import Trainer
from segcrf.training.pretrained import load_subwords, load_weights
from segcrf.training.resources import add_knowledge
from segcrf.training.validation import Validator

logger = logging.getLogger(__name__)


def train(
    train: GivenData,
    dev: GivenData | None = None,
    *,
    output: PathLike | None = None,
    preset: str | None = None,
    config: PathLike | Settings | None = None,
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
        dev: The same, to choose the best epoch and fit probabilities on. By default a share of `train` is held out;
            with `"none"`, training uses everything and keeps its last weights.
        output: Where to save the model. A checkpoint lies beside it until then.
        preset: The settings to start from: `default`, `fast`, `transformer`, or a paper's.
        config: Changes to the preset, as a TOML file or a nested dict.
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
        unlabelled: Files or folders with one sentence a line, and a blank line after each document.
        init: A model to go on from, with new data, words or labels.
        resume: Go on from the checkpoint of an unfinished run with the same arguments.
        **read_options: As for `read`.
    """
    _check_arguments(seed, threads, max_time, output, resume)
    if (teacher is None) != (unlabelled is None):
        raise SegcrfError("--teacher and --unlabelled go together: give both, or neither.")
    place = find_device(device)
    initial = open_initial(init, has_knowledge=bool(encoder or vectors or clusters or gazetteers), output=output)
    settings = _settings(preset, config, epochs, tokenizer, encoder, initial)
    reading = _read_options(read_options)
    data = gather(train, dev, reading, settings, initial)
    featurizer = _featurizer(settings, data, initial)
    featurizer = add_knowledge(featurizer, data.train, vectors, clusters, gazetteers or {})
    texts = [] if unlabelled is None else read_documents(unlabelled, data.tokenizer)
    adapted = adapt(featurizer, data.train, sum(map(len, texts)))
    examples = Examples(data.train, data.labels, featurizer, adapted)
    if teacher is not None:
        if featurizer.feature_names is not None:
            raise SegcrfError("Unlabelled text has no token features, so a student cannot use them. Check --columns.")
        teacher = teacher if isinstance(teacher, Tagger) else load(teacher, threads or 1)
        check_teacher(teacher, data.labels, data.tokenizer)
        with borrow_torch(seed, threads, place):
            examples.taught = teach(teacher, texts, data.labels, examples.limit, place)
    documents = data.train + [example.document for example in examples.taught]
    featurizer = featurizer.fitted(map(Batch.of, group_documents(documents)))
    if featurizer.subwords and not initial:
        with borrow_torch(seed, threads, place):
            check_exportable(Learner(featurizer, data.labels, adapted, place), data.train[0])
    checkpoint = None
    if output and not is_stream(Path(output)):
        checkpoint = Checkpoint(output, featurizer, documents + data.dev, seed, filter(None, (initial, teacher)))
    with borrow_torch(seed, threads, place):
        learner = Learner(featurizer, data.labels, adapted, place)
        _initialize(learner, initial)
        validator = Validator(data.dev, data.tokenizer) if data.dev else None
        trainer = Trainer(learner, examples, validator, checkpoint, seed, max_time or math.inf)
        member = export(learner, data.train[0], trainer.run(resume))
    tagger = Tagger(_assemble(member, data, reading, initial))
    if output:
        tagger.save(output)
        logger.info("Saved %s.", output)
    if checkpoint and member.summary.stopped != "interrupted":
        checkpoint.remove()
    return tagger


def _check_arguments(
    seed: int, threads: int | None, max_time: float | None, output: PathLike | None, resume: bool
) -> None:
    if not 0 <= seed < 1 << 63:
        raise SegcrfError(f"The seed must be from 0 to 2^63 - 1, not {seed}.")
    if threads is not None and not 1 <= threads <= 1024:
        raise SegcrfError(f"The number of threads must be from 1 to 1024, not {threads}.")
    if max_time is not None and not max_time > 0:
        raise SegcrfError(f"The time limit must be a positive number of seconds, not {max_time}.")
    if resume:
        check_resumable(output)
    elif output is not None:
        warn_of_unfinished_run(output)
    if output is not None:
        check_writable(output)


def _settings(
    preset: str | None,
    config: PathLike | Settings | None,
    epochs: int | None,
    tokenizer: str | None,
    encoder: PathLike | None,
    initial: Tagger | None,
) -> Config:
    if encoder is None:
        settings = resolve_config(preset, config, _inherited(runtime_of(initial).config) if initial else None)
    else:
        settings = resolve_config(preset, config, resolve_config("transformer", None))
        if settings.encoder.kind != "transformer":
            raise SegcrfError(f"--encoder needs --preset transformer, not {settings.preset}.")
        settings = settings.override({"encoder": {"name": str(encoder)}})
    if epochs is not None:
        settings = settings.override({"training": {"epochs": epochs}}, "the options")
    return settings if tokenizer is None else settings.override({"tokenizer": tokenizer}, "the options")


def _inherited(config: Config) -> Config:
    """An initial model's settings, but for its number of epochs, which suited other data."""
    return config.override({"training": {"epochs": resolve_config(config.preset, None).training.epochs}})


def _read_options(options: Mapping[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in options.keys() - known:
        raise TypeError(f"train() has no option {name!r}. {suggest(name, [*known, *(train.__kwdefaults__ or ())])}")
    return ReadOptions(**options)


def _featurizer(config: Config, data: Data, initial: Tagger | None) -> Featurizer:
    names = common_names(data.train)
    if missing := [name for name in config.features.expected_columns if name not in (names or ())]:
        logger.warning("The paper behind %s also used %s. Name it in --columns.", config.preset, ", ".join(missing))
    if names is not None:
        check_features(data.dev, names)
    plain = Featurizer(fit_length(config, data.train), names)
    if initial:
        return inherit_featurizer(plain, initial)
    return (
        replace(plain, subwords=load_subwords(config.encoder.name)) if config.encoder.kind == "transformer" else plain
    )


def _initialize(learner: Learner, initial: Tagger | None) -> None:
    if initial:
        learner.adopt(runtime_of(initial).model)
    elif transformer := learner.network.transformer:
        transformer.load_state_dict(load_weights(learner.config.encoder.name))


def _assemble(member: Member, data: Data, reading: ReadOptions, initial: Tagger | None) -> Model:
    mentions = Mentions.of(span.text for document in data.train for span in document.spans)
    if initial:
        mentions = mentions.union(Mentions(runtime_of(initial).model.mentions))
    columns = ",".join(split_names(reading.columns)) or None
    return Model(data.labels, data.tokenizer.to_json(), columns, mentions.arrays, (member,))
