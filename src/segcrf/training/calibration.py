"""Fitting a span bias and a temperature, on data that networks did not learn from."""

import logging
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from segcrf.evaluation import evaluate
from segcrf.lattice.potentials import FloatArray
from segcrf.training.validation import Scorer, Validator, standard_error

logger = logging.getLogger(__name__)

_SPAN_BIASES = np.linspace(-2, 4, 13).tolist()
_TEMPERATURES = np.geomspace(0.5, 8, 33)
# How far a temperature's logarithm is expected to stray from the usual one's. A few dozen spans outweigh that.
_DEVIATION = 0.35


class Trial(NamedTuple):
    """A trained network, and data that it has not seen."""

    scorer: Scorer
    validator: Validator


class Calibration(NamedTuple):
    """What to add to every span's score, what then to divide all scores by, and the trials' F1 with that."""

    bias: float
    temperature: float
    f1: float | None


def calibrate(trials: Sequence[Trial], usual: float, fits_bias: bool) -> Calibration:
    """With few spans to go by, the temperature stays near the `usual` one."""
    if not trials:
        return Calibration(0.0, usual, None)
    bias, f1 = _span_bias(trials) if fits_bias else (0.0, _pooled_f1(trials, [0.0])[0])
    losses = np.log(_TEMPERATURES / usual) ** 2 / (2 * _DEVIATION**2)
    for scorer, validator in trials:
        losses += validator.log_losses(scorer, bias, _TEMPERATURES.tolist())
    return Calibration(bias, float(np.exp(_lowest(np.log(_TEMPERATURES), losses))), f1)


def _lowest(places: FloatArray, losses: FloatArray) -> float:
    """Find the minimum between evenly spaced `places`, by a parabola. One step can double the calibration error."""
    best = int(losses.argmin())
    if not 0 < best < len(losses) - 1:
        return float(places[best])
    before, after = losses[best - 1] - losses[best], losses[best + 1] - losses[best]
    return float(places[best] + (places[1] - places[0]) * (before - after) / (2 * (before + after)))


def _span_bias(trials: Sequence[Trial]) -> tuple[float, float]:
    """Find what to add to every span's score, and the F1 with that.

    A network that knows its training names by heart is too shy of new ones. Where that costs no more than chance
    could explain, the bias is 0.
    """
    unbiased, *scores = _pooled_f1(trials, [0.0, *_SPAN_BIASES])
    best = np.convolve(scores, [1, 2, 1], "same").argmax()  # The middle of a peak, not a spike on its side.
    gold = [document for trial in trials for document in trial.validator.gold]
    if scores[best] <= unbiased + standard_error(scores[best], gold):
        return 0.0, unbiased
    logger.info("A bias of %+.1f on every span raises dev F1 to %.2f.", _SPAN_BIASES[best], scores[best])
    return _SPAN_BIASES[best], scores[best]


def _pooled_f1(trials: Sequence[Trial], biases: Sequence[float]) -> list[float]:
    """Score all the trials as one, with each span bias."""
    gold = [document for trial in trials for document in trial.validator.gold]
    predicted = zip(*(validator.predict(scorer, biases) for scorer, validator in trials), strict=True)
    return [evaluate(gold, list(chain(*spans))).f1 for spans in predicted]
