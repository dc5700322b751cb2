"""The second half of training: from a plan to a model."""

import torch

from segcrf.features.mentions import store_mentions
from segcrf.model.contents import Model
from segcrf.training.checkpoint import Checkpoint
from segcrf.training.environment import Environment
from segcrf.training.export import export, trace
from segcrf.training.learner import Learner
from segcrf.training.loop import Trainer
from segcrf.training.preparation import Plan
from segcrf.training.pretrained import load_weights


def fit(
    plan: Plan,
    environment: Environment,
    max_time: float | None = None,
    checkpoint: Checkpoint | None = None,
    resume: bool = False,
) -> Model:
    """Train a network and export it. It reads no corpus, and writes nothing but the checkpoint."""
    data, encoder = plan.data, plan.config.encoder
    with environment.borrow_torch():
        cpu = torch.device("cpu")
        engine = plan.config.loops or trace(Learner(plan.featurizer, data.labels, plan.config, cpu), data.train[0])
    with environment.borrow_torch():
        learner = Learner(plan.featurizer, data.labels, plan.config, environment.device)
        if plan.initial:
            learner.network.adopt(plan.initial.members[0].weights)
            learner.network.temperature.fill_(1)  # That was fitted to the earlier weights.
        elif encoder.pretrained and (transformer := learner.network.transformer):
            transformer.load_state_dict(load_weights(encoder.pretrained))
        recipe = {
            "settings": plan.settings.model_dump(mode="json"),
            "encoder": encoder.pretrained or encoder.kind,
            "summary": Trainer(learner, plan, checkpoint, environment.seed, max_time).run(resume),
        }
        member = export(learner, engine, data.train[0], recipe)
    texts = (span.text for document in data.train for span in document.spans)
    mentions = store_mentions(texts, [plan.initial.mentions] if plan.initial else [])
    return Model(data.labels, data.tokenizer.to_json(), data.columns, mentions, (member,))
