"""From a student to the model that is saved."""

import logging
from collections.abc import Sequence
from itertools import islice
from typing import Any

from segcrf.document import Tokenizer
from segcrf.features.mentions import store_mentions
from segcrf.model.contents import Model
from segcrf.training.calibration import Trial, calibrate
from segcrf.training.config import Config
from segcrf.training.export import export
from segcrf.training.pretraining.shards import Shard
from segcrf.training.pretraining.student import Student
from segcrf.training.ranges import in_integers
from segcrf.training.validation import Validator

logger = logging.getLogger(__name__)

_MOST_HELD_OUT = 2000


def finish(student: Student, shards: Sequence[Shard], settings: Config, name: str, facts: dict[str, Any]) -> Model:
    """Fit its probabilities on the held-out passages that have its labels, and export it."""
    learner, tokenizer = student.finished(), Tokenizer()
    labels = learner.codec.labels
    passages = (passage for shard in shards if labels and shard.labels == labels for passage in shard.read())
    dev = list(islice((passage.document for passage in passages if passage.is_held_out), _MOST_HELD_OUT))
    trials = [Trial(learner, Validator(dev, tokenizer))] if any(document.marks for document in dev) else []
    _, temperature, f1 = calibrate(trials, 1.0, fits_bias=False)
    learner.network.temperature.fill_(temperature)
    if trials:
        logger.info("On held-out passages, it finds %s with F1 %.2f.", ", ".join(labels), f1)
    recipe = {
        "settings": settings.model_dump(mode="json"),
        "encoder": settings.encoder.kind,
        "base": name,
        "is_base": True,
        "summary": facts | {"dev_f1": f1},
    }
    assert settings.loops is not None
    sample = [passage.document for passage in shards[0].read()]
    member = in_integers(export(learner, settings.loops, sample[0], recipe), learner, sample)
    return Model(labels, tokenizer.to_json(), None, store_mentions([]), (member,))
