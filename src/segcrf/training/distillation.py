"""Training with a teacher: first on the text that it has marked, and then on any labelled data."""

import logging
import math
from dataclasses import replace

from segcrf.document import Document
from segcrf.document.nesting import is_flat, outermost
from segcrf.errors import SegcrfError
from segcrf.features.vocabulary import Vocabulary
from segcrf.model.contents import Model
from segcrf.tagging.runtime import Runtime
from segcrf.training.checkpoint import Journal
from segcrf.training.data import Data, check_dev
from segcrf.training.environment import Environment
from segcrf.training.fitting import fit, was_interrupted
from segcrf.training.holding import count_labels
from segcrf.training.initial import check_shape
from segcrf.training.preparation import Start, prepare
from segcrf.training.shaping import fit_head

logger = logging.getLogger(__name__)

# When a model goes on, its weights are held by how much data stands behind them. A teacher's text counts this much.
_TRUST = 0.02


def distil(
    taught: list[Document], data: Data, start: Start, environment: Environment, max_time: float, journal: Journal
) -> Model:
    """`data` is the user's own, and may have no training documents."""
    if not data.train:
        return _learn_alone(taught, data, start, environment, max_time, journal)
    if not count_labels(taught):
        logger.warning("The teacher has found nothing, so it is left out. Check that the text is like its own.")
        return fit(prepare(data, start), environment, max_time, journal.entry("stages"))
    if not start.settings.head.nested and not all(is_flat(document.marks) for document in taught):
        logger.info("The labelled data has no inner span, so the teacher's are left out.")
        taught = [document.with_spans(outermost(document.marks)) for document in taught]
    # A batch grows with the root of the data, and so does the time for a preset's steps.
    theirs, own = (math.sqrt(sum(len(each.text) for each in documents)) for documents in (taught, data.train))
    share = theirs / (theirs + own)
    taught_data = data._replace(dev=[], calibrates=False).learning(taught, start.initial)
    plan = prepare(taught_data, start._replace(settings=start.settings.override({"training": {"epochs": "auto"}})))
    student = _as_taught(fit(plan, environment, share * max_time, journal.entry("taught stages")), start)
    if was_interrupted(student):  # It has seen none of the user's own data, and may lack its labels.
        raise KeyboardInterrupt
    logger.info("Going on with the labelled data.")
    labels = tuple(dict.fromkeys([*student.labels, *data.labels]))
    plan = prepare(
        data._replace(labels=labels, tokenizer=taught_data.tokenizer), start.after(Runtime(student, threads=1))
    )
    return fit(plan, environment, (1 - share) * max_time, journal.entry("stages"))


def _learn_alone(
    taught: list[Document], data: Data, start: Start, environment: Environment, max_time: float, journal: Journal
) -> Model:
    if not count_labels(taught):
        raise SegcrfError("The teacher has found no span, so there is nothing to learn. Check it, and the text.")
    taught_data = data.learning(taught, start.initial)
    if taught_data.dev:
        check_dev(taught_data)
    elif taught_data.calibrates:
        logger.info("With no --dev, scores and probabilities say only how well the model agrees with its teacher.")
    settings = fit_head(start.settings, taught_data.train)
    if start.initial:
        check_shape(settings, start.initial)
    start = start._replace(settings=settings, featurizer=replace(start.featurizer, signature=settings.signature))
    student = fit(prepare(taught_data, start), environment, max_time, journal.entry("stages"))
    return _as_taught(student, start, keeps_score=bool(taught_data.dev))


def _as_taught(student: Model, start: Start, keeps_score: bool = False) -> Model:
    """Let people's labels outweigh the teacher's. And agreement with a teacher is no dev score."""
    (member,), tables = student.members, {}
    for name, earlier in ("words", start.featurizer.words), ("features", start.featurizer.features):
        tables[name] = Vocabulary(member.tables[name]).discounted(earlier, _TRUST).arrays
    summary = member.recipe["summary"] | ({} if keeps_score else {"dev_f1": None})
    member = replace(member, tables=member.tables | tables, recipe=member.recipe | {"summary": summary})
    return replace(student, members=(member,))
