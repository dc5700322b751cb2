"""The first half of training: from gathered data to examples, and a featuriser that knows their words."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.token_features import check_features, common_names
from segcrf.model.contents import Model
from segcrf.tagging.batching import group_documents
from segcrf.tagging.runtime import Runtime
from segcrf.training.adaptation import adapt
from segcrf.training.bases import Base, base_name
from segcrf.training.checkpoint import weight_bytes
from segcrf.training.config import Config
from segcrf.training.data import Data
from segcrf.training.distillation import teach
from segcrf.training.environment import Environment
from segcrf.training.examples import Examples
from segcrf.training.initial import inherit_featurizer
from segcrf.training.pretrained import load_subwords
from segcrf.training.teachers import Teacher

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """All that `fit` learns from. Fitting changes none of it, so one plan serves any number of runs.

    Attributes:
        settings: As given, which is how the model keeps them.
        config: The same, adapted to the data.
        initial: The model to go on from.
        base: Or else the base to start from.
        trials: A quicker plan for each of the data's trials.
        closing: The plan that goes on from this one, to learn the held-out data.
    """

    data: Data
    featurizer: Featurizer
    settings: Config
    config: Config
    examples: Examples
    initial: Model | None
    base: Base | None
    teacher: Teacher | None
    trials: tuple["Plan", ...] = ()
    closing: "Plan | None" = None

    @property
    def work(self) -> int:
        """In proportion to the time that it takes."""
        return self.config.towers * self.examples.tokens * (2 if self.examples.learnt else 1)

    def fingerprint(self) -> Iterator[bytes]:
        """Tell it from a plan with other settings, data, initial model, base or teacher."""
        yield self.settings.model_dump_json().encode()
        for table in self.featurizer.tables().values():
            yield from (table[name].tobytes() for name in sorted(table))
        for document in *self.data.train, *(example.document for example in self.examples.taught), *self.data.dev:
            marks = document.ranges, document.sentence_starts, sorted(document.annotated_labels or ())
            yield ascii((document.text, document.features, marks)).encode()
        if start := self.base.model if self.base else self.initial:
            yield from weight_bytes(start)
        if self.teacher:
            yield from self.teacher.fingerprint()


def start_featurizer(config: Config, data: Data, initial: Runtime | None, base: Base | None = None) -> Featurizer:
    """Make a featuriser that suits the data, and has not yet counted its words."""
    names = common_names(data.train)
    if missing := [name for name in config.features.expected_columns if name not in (names or ())]:
        logger.warning("The paper behind %s also used %s. Name it in --columns.", config.preset, ", ".join(missing))
    if names is not None:
        check_features(data.dev, names)
    plain = Featurizer(config.signature, names)
    if initial:
        return inherit_featurizer(plain, config, initial)
    if base:
        return base.lend_tables(plain)
    return replace(plain, subwords=load_subwords(name)) if (name := config.encoder.pretrained) else plain


def prepare(
    data: Data,
    settings: Config,
    featurizer: Featurizer,
    environment: Environment,
    initial: Runtime | None = None,
    teacher: Teacher | None = None,
    unlabelled: Sequence[Document] = (),
    base: Base | None = None,
) -> Plan:
    """Cut the data into examples, add the teacher's, and count their words.

    Its arguments are left as they were, so each fold of a corpus can be prepared from one featuriser.
    """
    model = initial.model if initial else None
    has_base = base_name(base, model) is not None
    config = adapt(settings, featurizer, data.train, sum(map(len, unlabelled)), has_base)
    examples = Examples(data.train, data.labels, featurizer, config)
    if teacher:
        if featurizer.feature_names is not None:
            raise SegcrfError("Unlabelled text has no token features, so a student cannot use them. Check --columns.")
        teacher.check_tokenizer(data.tokenizer)
        with environment.borrow_torch():
            examples.taught = teach(teacher, unlabelled, data.labels, examples.limit)
    fitted = _counted(featurizer, data.train, examples)
    plan = Plan(data, fitted, settings, config, examples, model, base, teacher)
    trials = tuple(_trial(plan, split.train, featurizer) for split in data.trials)
    return replace(plan, trials=trials, closing=_closing(plan) if data.held_out else None)


def _trial(plan: Plan, documents: list[Document], featurizer: Featurizer) -> Plan:
    """One tower is as overconfident as the mean of several."""
    config = plan.config.override({"towers": 1})
    examples = Examples(documents, plan.data.labels, featurizer, config)
    examples.taught = plan.examples.taught
    data, fitted = plan.data._replace(train=documents), _counted(featurizer, documents, examples)
    return replace(plan, data=data, featurizer=fitted, config=config, examples=examples)


def _closing(plan: Plan) -> Plan:
    """Its rates decay in any preset, since no dev data is left to choose an epoch."""
    config = plan.config.override({"training": {"batch_size": plan.examples.batch_size, "decay": True}})
    data = plan.data._replace(train=list(plan.data.held_out), dev=[])
    examples = Examples(data.train, data.labels, plan.featurizer, config)
    examples.learnt = plan.examples
    fitted = _counted(plan.featurizer, data.train, examples)
    return replace(plan, data=data, featurizer=fitted, config=config, examples=examples)


def _counted(featurizer: Featurizer, documents: list[Document], examples: Examples) -> Featurizer:
    taught = [example.document for example in examples.taught]
    return featurizer.fitted(map(Batch.of, group_documents(documents + taught)))
