"""Training an audit's models, several at a time."""

import logging
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from logging.handlers import BufferingHandler
from typing import Any

import torch

from segcrf.document import Document
from segcrf.support.progress import no_progress, progress_bar
from segcrf.tagging import Tagger, runtime_of
from segcrf.tagging.workers import map_in_workers
from segcrf.training.adaptation import scarcity_of
from segcrf.training.api import train
from segcrf.training.auditing.folds import Fold
from segcrf.training.fitting import was_interrupted

logger = logging.getLogger(__name__)


def train_folds(
    documents: Sequence[Document], folds: Sequence[Fold], options: Mapping[str, Any], threads: int
) -> Generator[Tagger, None, None]:
    """Yield each one's model. Each trains on one thread, so none depends on how many train at a time."""
    train_one, learnt = partial(_train, documents, options), [fold.learnt for fold in folds]
    # Where there is a GPU, PyTorch's autograd does not survive a fork.
    outcomes = (
        map_in_workers(train_one, learnt, min(threads, len(folds)), may_fork=not torch.cuda.is_available())
        if threads > 1
        else (train_one(each) for each in learnt)
    )
    total, done = sum(map(len, learnt)), 0
    with closing(outcomes), progress_bar() as show:
        for number, fold in enumerate(folds, 1):
            show(f"Model {number} of {len(folds)}", done / total)
            tagger, warnings = next(outcomes)
            done += len(fold.learnt)
            for warning in warnings if number == 1 else ():  # The others' are much the same.
                logger.warning("%s", warning)
            yield tagger


def needs_trials(documents: Sequence[Document], options: Mapping[str, Any]) -> bool:
    """Whether `train` would fit probabilities by further trainings, for which the folds themselves can stand."""
    return options.get("dev") is None and scarcity_of(sum(map(len, documents))) > 0


def _train(documents: Sequence[Document], options: Mapping[str, Any], learnt: list[int]) -> tuple[Tagger, list[str]]:
    with no_progress(), _held_logs() as held:
        changes = {"dev": "none"} if needs_trials(documents, options) else {}
        tagger = train([documents[index] for index in learnt], **{**options, **changes}, threads=1)
    if was_interrupted(runtime_of(tagger).model):
        raise KeyboardInterrupt
    return tagger, [each.getMessage() for each in held if each.name.startswith("segcrf.training")]


@contextmanager
def _held_logs() -> Iterator[list[logging.LogRecord]]:
    """Keep the warnings of the block, and show nothing."""
    library, holder = logging.getLogger("segcrf"), BufferingHandler(capacity=1000)
    holder.setLevel(logging.WARNING)
    before = library.handlers, library.propagate
    library.handlers, library.propagate = [holder], False
    try:
        yield holder.buffer
    finally:
        library.handlers, library.propagate = before
