"""The second half of training: from a plan to a model."""

import logging
import math
from dataclasses import replace
from typing import Any

import torch

from segcrf.features.mentions import store_mentions
from segcrf.model.contents import Model
from segcrf.training.adaptation import usual_temperature
from segcrf.training.bases import base_name
from segcrf.training.calibration import Calibration, Trial, calibrate
from segcrf.training.checkpoint import Entry
from segcrf.training.environment import Environment
from segcrf.training.export import export, trace
from segcrf.training.learner import Learner, restore
from segcrf.training.loop import State, Trainer
from segcrf.training.preparation import Plan
from segcrf.training.pretrained import load_weights
from segcrf.training.ranges import in_integers
from segcrf.training.rehearsal import NEW_LABEL_HIDING, Rehearsal
from segcrf.training.validation import Validator

logger = logging.getLogger(__name__)

_NO_ENTRY = Entry()


def fit(plan: Plan, environment: Environment, max_time: float = math.inf, entry: Entry = _NO_ENTRY) -> Model:
    """Train a network, calibrate it and export it. It reads no corpus, and writes nothing but the checkpoint."""
    data, encoder, last = plan.data, plan.config.encoder, plan.closing or plan
    with environment.borrow_torch():
        cpu = torch.device("cpu")
        engine = plan.config.loops or trace(Learner(last.featurizer, data.labels, plan.config, cpu), data.train[0])
    with environment.borrow_torch():
        learner, summary = _Run(plan, environment, max_time, entry).train()
        settings = plan.settings.model_dump(mode="json")
        recipe = {"settings": settings, "encoder": encoder.pretrained or encoder.kind, "summary": summary}
        if base := base_name(plan.base, plan.initial):
            recipe["base"] = base
        member = in_integers(export(learner, engine, data.train[0], recipe), learner, data.train, plan.initial)
    texts = (span.text for document in (*data.train, *data.held_out) for span in document.spans)
    mentions = store_mentions(texts, [plan.initial.mentions] if plan.initial else [])
    return Model(data.labels, data.tokenizer.to_json(), data.columns, mentions, (member,))


def was_interrupted(model: Model) -> bool:
    return any(member.recipe.get("summary", {}).get("stopped") == "interrupted" for member in model.members)


class _Run:
    """Trains a plan, then its trials or its closing. These stages share the time limit and the checkpoint.

    The checkpoint has the state of every stage that has begun, so on resuming those that had ended end at once.
    """

    def __init__(self, plan: Plan, environment: Environment, max_time: float, entry: Entry) -> None:
        self._plan, self._environment, self._entry = plan, environment, entry
        self._time_for_work = max_time / sum(each.work for each in (plan, *plan.trials, plan.closing) if each)
        self._saved: list[State] = list(entry.earlier or ())
        self._ended: list[State] = []
        self._initial = restore(plan.initial, environment.device, plan.config.head) if plan.initial else None
        if self._initial:  # It must read the new data, which may lack a feature of the old.
            self._initial.featurizer = replace(self._initial.featurizer, feature_names=plan.featurizer.feature_names)

    def train(self) -> tuple[Learner, dict[str, Any]]:
        """Also return the recipe's `summary`, which docs/model-file.md describes."""
        plan = self._plan
        tokens, labels = f"{plan.examples.tokens:,}", ", ".join(plan.data.labels)
        logger.info("Training the %s preset on %s tokens, for %s.", plan.config.preset, tokens, labels)
        main = self._trainer(plan, self._initial)
        learner, summary = main.learner, self._run(main)
        calibration = Calibration(0.0, self._earlier_temperature or 1.0, summary["dev_f1"])
        try:  # There is a model by now, and Ctrl-C must not lose it.
            if plan.config.training.calibrate and plan.data.calibrates:
                trials = [Trial(learner, main.validator)] if main.validator else self._run_trials(summary["stopped"])
                calibration = self._calibrate(trials)
            if plan.closing and summary["stopped"] != "interrupted":
                logger.info("Learning the held-out data too.")
                closing = self._trainer(plan.closing, learner, summary["best_epoch"])
                learner = closing.learner
                self._run(closing, "Held-out data")
        except KeyboardInterrupt:
            summary["stopped"] = "interrupted"
        if plan.closing and learner is main.learner:  # A graph was traced for the closing plan's larger tables.
            learner = self._trainer(plan.closing, learner).learner
        learner.favour_spans(calibration.bias)
        learner.network.temperature.fill_(calibration.temperature)
        learnt = [each.examples for each in (plan, plan.closing) if each]
        sizes = {"sentences": sum(each.sentences for each in learnt), "tokens": sum(each.tokens for each in learnt)}
        return learner, {"seed": self._environment.seed, **sizes, **summary, "dev_f1": calibration.f1}

    @property
    def _earlier_temperature(self) -> float | None:
        return self._initial.network.temperature.item() if self._initial else None

    def _run_trials(self, stopped: str) -> list[Trial]:
        plans, data, trials = self._plan.trials, self._plan.data, list[Trial]()
        if plans and stopped != "interrupted":
            logger.info("Calibrating: short trials each leave out a part of the data. To skip them, use --dev none.")
            for number, (plan, split) in enumerate(zip(plans, data.trials, strict=True), 1):
                trainer = self._trainer(plan, self._initial)
                self._run(trainer, f"Trial {number} of {len(plans)}")
                trials.append(Trial(trainer.learner, Validator(split.dev, data.tokenizer)))
        return trials

    def _calibrate(self, trials: list[Trial]) -> Calibration:
        plan, earlier = self._plan, self._earlier_temperature
        # New data speaks only for its own kind of text. Unless the user gave it as dev data, it makes no model bolder.
        floor = earlier if plan.closing or not plan.data.dev else None
        # Trials have too few spans to choose a bias by.
        fits_bias = bool(plan.data.dev) and not floor
        bias, temperature, f1 = calibrate(trials, earlier or usual_temperature(plan.examples.tokens), fits_bias)
        if trials and not plan.data.dev:
            logger.info("On the data that they left out, the trials have dev F1 %.2f.", f1)
        return Calibration(bias, max(temperature, floor or 0), f1)

    def _trainer(self, plan: Plan, earlier: Learner | None, epochs: int | None = None) -> Trainer:
        torch.manual_seed(self._environment.seed)
        learner = Learner(plan.featurizer, plan.data.labels, plan.config, self._environment.device)
        if earlier:
            learner.network.adopt(earlier.network.state_dict())
            learner.network.temperature.fill_(1)  # Training fits the scores themselves.
        elif plan.base:
            learner.network.adopt(plan.base.weights_for(plan.config, learner.codec))
        elif (name := plan.config.encoder.pretrained) and (transformer := learner.network.transformer):
            transformer.load_state_dict(load_weights(name))
        if not self._initial:
            return Trainer(learner, plan, earlier, epochs=epochs)
        learner.hiding[len(self._initial.codec.labels) :] = NEW_LABEL_HIDING
        return Trainer(learner, plan, earlier, Rehearsal(self._initial, plan.data.train), epochs)

    def _run(self, trainer: Trainer, title: str | None = None) -> dict[str, Any]:
        """Run a stage. Those after the first have a `title`, and pass Ctrl-C on."""
        if self._saved:
            trainer.resume(self._saved.pop(0))
        summary = trainer.run(self._environment.seed, self._time_for_work * trainer.plan.work, self._save, title)
        if title and summary["stopped"] == "interrupted":
            raise KeyboardInterrupt
        self._ended.append(trainer.state | {"optimizer": None})
        return summary

    def _save(self, state: State) -> None:
        self._entry.save([*self._ended, state])
