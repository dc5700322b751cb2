"""`train`: from a corpus to a tagger."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path
from typing import Any

import segcrf
from segcrf.corpus.collecting import Corpus
from segcrf.corpus.texts import Texts, read_texts
from segcrf.errors import SegcrfError, suggest
from segcrf.formats import Reading
from segcrf.formats.options import ReadOptions, split_names
from segcrf.formats.outputs import check_outputs, paths_among
from segcrf.support.files import PathLike, is_stream
from segcrf.tagging import Tagger, load, runtime_of
from segcrf.tagging.rules import read_rules, with_term_files
from segcrf.training.bases import Offer, check_replaced
from segcrf.training.checkpoint import Checkpoint, Journal, check_earlier_run
from segcrf.training.config import Changes, Settings
from segcrf.training.data import gather
from segcrf.training.distillation import distil
from segcrf.training.environment import Environment
from segcrf.training.fitting import fit, was_interrupted
from segcrf.training.initial import open_initial
from segcrf.training.lessons import Lessons
from segcrf.training.preparation import Start, prepare
from segcrf.training.request import Request
from segcrf.training.resources import add_knowledge
from segcrf.training.shaping import fit_head
from segcrf.training.teachers import Classroom

logger = logging.getLogger(__name__)


def train(
    train: Corpus | None = None,
    dev: Corpus | None = None,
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
    unlabelled: Corpus | None = None,
    rules: PathLike | None = None,
    init: PathLike | Tagger | None = None,
    resume: bool = False,
    **read_options: Any,
) -> Tagger:
    """Train a tagger. After the first epoch, Ctrl-C ends training and gives the best model so far.

    Args:
        train: A path, several, `Document`s, or records as dicts, such as the rows of a dataset or a data frame.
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
        teacher: What labels the `unlabelled` text: a segcrf model, a Hugging Face token-classification model or a
            rules file. With one, `train` is optional. Or a bare Hugging Face encoder, which first learns `train`.
        unlabelled: Text, given as `train` is or as a pandas column. Its labels are ignored.
        rules: A rules file to store in the model, in place of any that `init` has.
        init: A model to go on from, with new data, words or labels. It keeps what it knew.
        resume: Go on from the checkpoint of an unfinished run with the same arguments.
        **read_options: As for `read`.
    """
    environment = Environment(seed, threads, device)
    sources = paths_among(train, dev, unlabelled, config, vectors, clusters, base)
    check_outputs([output], [*sources, *with_term_files(*paths_among(teacher, init), rules=rules)], "model")
    check_run(max_time, output, resume)
    _check_sources(train, teacher, unlabelled)
    request = Request(Changes.read(preset, config), epochs, tokenizer, encoder)
    initial, kept_rules = open_initial(init, request.changes.preset, bool(encoder or vectors or clusters or gazetteers))
    base = "none" if base is None else base
    offer = Offer(base, request, initial, has_vectors=vectors is not None)
    reading = read_options_of(segcrf.train, read_options)
    if rules is not None:
        kept_rules = tuple(
            replace(rule, label=reading.renaming.get(rule.label, rule.label)) for rule in read_rules(rules)
        )
    data = gather(train, dev, reading, offer.settings, initial)
    texts = Texts([]) if unlabelled is None else _read_unlabelled(unlabelled, reading, is_alone=train is None)
    sample = data.train or texts.sample(data.tokenizer)
    chosen, settings = offer.choose(sample)
    request.changes.warn_of_unused(settings)
    start = Start.of(fit_head(settings, data.train), data, initial, chosen)
    if not data.train:  # The teacher's spans will shape the head.
        start = start._replace(settings=settings)
    knowledge = vectors, clusters, gazetteers or {}
    start = start._replace(featurizer=add_knowledge(start.featurizer, settings.features, sample, *knowledge))
    fingerprint = chain(start.fingerprint(), data.fingerprint())
    lessons = None
    if teacher is not None:
        classroom = Classroom(texts.documents, data.given, data.tokenizer, reading.renaming, environment, base)
        lessons = Lessons(teacher, classroom, wanted=data.labels or split_names(reading.labels))
        fingerprint = chain(fingerprint, lessons.fingerprint())
    checkpoint = Checkpoint(output, seed, fingerprint) if output and not is_stream(Path(output)) else None
    journal, seconds = Journal(checkpoint, resume), max_time or math.inf
    remedy = " To go on, repeat the command with --resume." if checkpoint else ""
    try:
        if lessons:
            model = distil(lessons.mark(journal.entry("lessons")), data, start, environment, seconds, journal)
        else:
            model = fit(prepare(data, start), environment, seconds, journal.entry("stages"))
    except KeyboardInterrupt:
        if checkpoint and checkpoint.path.exists():
            logger.warning("Interrupted, before there was a model.%s", remedy)
        raise
    if was_interrupted(model):
        logger.warning("Interrupted. Keeping the best model so far.%s", remedy)
    tagger = Tagger(model.with_rules(kept_rules))
    if output:
        _save(tagger, Path(output), was_interrupted(model))
    if checkpoint and not was_interrupted(model):
        checkpoint.remove()
    return tagger


def _check_sources(train: object, teacher: object, unlabelled: object) -> None:
    if (teacher is None) != (unlabelled is None):
        raise SegcrfError("--teacher and --unlabelled go together: give both, or neither.")
    if train is None and teacher is None:
        raise SegcrfError("There is nothing to learn from. Give labelled files, or --teacher and --unlabelled.")


def _read_unlabelled(source: Corpus, options: ReadOptions, is_alone: bool) -> Texts:
    """With no labelled data, a corpus that stands among plain texts was most likely meant to be that."""
    texts = read_texts(source, Reading(options) if is_alone else Reading.beside(options))
    if not texts.documents:
        raise SegcrfError("The --unlabelled files have no text.")
    if is_alone and (labelled := next(filter(None, texts.labelled), None)):
        if not all(texts.labelled):
            raise SegcrfError(
                f"{labelled} has labels, unlike other files of --unlabelled. To learn them, put it before the options. "
                "To ignore them, give one folder with all the text."
            )
        logger.warning("The labels of %s are ignored. To learn them, put it before the options.", labelled)
    return texts


def _save(tagger: Tagger, target: Path, is_interrupted: bool) -> None:
    if is_interrupted and target.is_file() and target.stat().st_size and _is_finished(target):
        logger.warning("%s stays as it was, since that model's training had finished.", target)
        target = target.with_stem(f"{target.stem}.interrupted")
    tagger.save(target)
    logger.info("Saved %s.", target)


def _is_finished(path: Path) -> bool:
    try:
        return not was_interrupted(runtime_of(load(path)).model)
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
