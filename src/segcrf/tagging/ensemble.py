"""Joining models into one that decodes over their mean scores."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from segcrf.errors import SegcrfError
from segcrf.features.mentions import Mentions
from segcrf.tagging.tagger import Tagger, runtime_of

_HINTS = {"head.max_length": ', with a number for that setting, since "auto" depends on the data'}


def combine(taggers: Sequence[Tagger], names: Sequence[str] = ()) -> Tagger:
    """Make an ensemble, which cuts text as the first member does. `names` are for errors."""
    if len(taggers) < 2:
        raise SegcrfError("An ensemble needs at least two models.")
    names = names or [f"model {number}" for number in range(1, len(taggers) + 1)]
    expected = _shared_properties(taggers[0])
    for tagger, name in zip(taggers, names, strict=True):
        for what, value in _shared_properties(tagger).items():
            if value != expected[what]:
                raise SegcrfError(
                    f"The members of an ensemble must have the same {what}, but {names[0]} has {expected[what]} and "
                    f"{name} has {value}. Train them alike{_HINTS.get(what, '')}."
                )
    models = [runtime_of(tagger).model for tagger in taggers]
    neediest_first = sorted(taggers, key=lambda tagger: -len(runtime_of(tagger).feature_names))
    return Tagger(
        replace(
            models[0],
            columns=next((runtime_of(tagger).columns for tagger in neediest_first if runtime_of(tagger).columns), None),
            mentions=reduce(Mentions.union, (Mentions(model.mentions) for model in models)).arrays,
            members=tuple(member for model in models for member in model.members),
        )
    )


def _shared_properties(tagger: Tagger) -> dict[str, object]:
    config = runtime_of(tagger).config
    return {
        "labels, in the same order": tagger.labels,
        "tokeniser": runtime_of(tagger).tokenizer.name,
        "head": config.head.kind,
        "head.max_length": config.segment_length,
        "head.long_spans": config.head.long_spans,
    }
