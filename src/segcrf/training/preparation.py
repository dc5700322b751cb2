"""The first half of training: from gathered data to examples, and a featuriser that knows their words."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from segcrf.document import Document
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
from segcrf.training.data import Data, set_aside
from segcrf.training.examples import Examples
from segcrf.training.initial import inherit_featurizer
from segcrf.training.pretrained import load_subwords

logger = logging.getLogger(__name__)


class Start(NamedTuple):
    """What a network has before it meets its data.

    Attributes:
        featurizer: With any outside knowledge. It has not counted the data's words.
        initial: The model to go on from.
        base: Or else the base to start from.
    """

    settings: Config
    featurizer: Featurizer
    initial: Runtime | None = None
    base: Base | None = None

    @classmethod
    def of(cls, settings: Config, data: Data, initial: Runtime | None = None, base: Base | None = None) -> Self:
        """Make a featuriser that suits the data's token features."""
        names, preset = common_names(data.train), settings.preset
        missing = [name for name in settings.features.expected_columns if name not in (names or ())]
        if missing and not initial:  # A model that goes on cannot gain a column.
            logger.warning("The paper behind %s also used %s. Name it in --columns.", preset, ", ".join(missing))
        if names is not None:
            check_features(data.dev, names)
        featurizer = Featurizer(settings.signature, names)
        if initial:
            featurizer = inherit_featurizer(featurizer, settings, initial)
        elif base:
            featurizer = base.lend_tables(featurizer)
        elif name := settings.encoder.pretrained:
            featurizer = replace(featurizer, subwords=load_subwords(name))
        return cls(settings, featurizer, initial, base)

    def fingerprint(self) -> Iterator[bytes]:
        yield self.settings.model_dump_json().encode()
        for table in self.featurizer.tables().values():
            yield from (table[name].tobytes() for name in sorted(table))
        if earlier := self.base or self.initial:
            yield from weight_bytes(earlier.model)

    def after(self, trained: Runtime) -> "Start":
        """Go on from a model that was trained from here."""
        return Start(self.settings, trained.engines[0].featurizer, trained)


@dataclass(frozen=True)
class Plan:
    """All that `fit` learns from. Fitting changes none of it, so one plan serves any number of runs.

    Attributes:
        settings: As given, which is how the model keeps them.
        config: The same, adapted to the data.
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
    trials: tuple["Plan", ...] = ()
    closing: "Plan | None" = None

    @property
    def work(self) -> int:
        """In proportion to the time that it takes."""
        return self.config.towers * self.examples.tokens * (2 if self.examples.learnt else 1)


def prepare(data: Data, start: Start) -> Plan:
    """Set data aside to calibrate on if that is needed, cut the rest into examples, and count their words.

    Its arguments are left as they were, so each fold of a corpus can be prepared from one start.
    """
    model, featurizer = start.initial.model if start.initial else None, start.featurizer
    has_base = base_name(start.base, model) is not None
    if data.calibrates and not data.dev:
        data = set_aside(data, start.settings, has_base)
    config = adapt(start.settings, featurizer, data.train, has_base)
    examples = Examples(data.train, data.labels, featurizer, config)
    plan = Plan(data, _counted(featurizer, data.train), start.settings, config, examples, model, start.base)
    trials = tuple(_trial(plan, split.train, featurizer) for split in data.trials)
    return replace(plan, trials=trials, closing=_closing(plan) if data.held_out else None)


def _trial(plan: Plan, documents: list[Document], featurizer: Featurizer) -> Plan:
    """One tower is as overconfident as the mean of several."""
    config = plan.config.override({"towers": 1})
    examples = Examples(documents, plan.data.labels, featurizer, config)
    data, fitted = plan.data._replace(train=documents), _counted(featurizer, documents)
    return replace(plan, data=data, featurizer=fitted, config=config, examples=examples)


def _closing(plan: Plan) -> Plan:
    """Its rates decay in any preset, since no dev data is left to choose an epoch."""
    config = plan.config.override({"training": {"batch_size": plan.examples.batch_size, "decay": True}})
    data = plan.data._replace(train=list(plan.data.held_out), dev=[])
    examples = Examples(data.train, data.labels, plan.featurizer, config)
    examples.learnt = plan.examples
    fitted = _counted(plan.featurizer, data.train)
    return replace(plan, data=data, featurizer=fitted, config=config, examples=examples)


def _counted(featurizer: Featurizer, documents: Sequence[Document]) -> Featurizer:
    return featurizer.fitted(map(Batch.of, group_documents(documents)))
