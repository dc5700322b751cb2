"""Starting from a base: a network that `pretrain` has made."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.features.featurizer import Featurizer
from segcrf.features.knowledge.subword_vectors import SubwordVectors
from segcrf.lattice import LabelCodec
from segcrf.model.contents import Model
from segcrf.model.shipped import ENGLISH, is_shipped, shipped_file
from segcrf.support.files import PathLike, is_stream
from segcrf.tagging.runtime import Runtime
from segcrf.tagging.tagger import from_bytes, open_model, runtime_of
from segcrf.training.config import Config, config_of, first_change, has_own_base
from segcrf.training.request import Request, base_of, is_base

logger = logging.getLogger(__name__)

_LEAST_COVERAGE = 0.5
_SAMPLE_WORDS = 50_000
_HEAD = "towers.0.head."


class Base(NamedTuple):
    """An opened base."""

    name: str
    model: Model
    featurizer: Featurizer

    @classmethod
    def open(cls, path: PathLike, preset: str) -> Self:
        """`preset` chooses among the shipped ones."""
        if not is_shipped(path) and not Path(path).exists():
            raise SegcrfError(f"There is no base {path}. Give {ENGLISH}, or a file that `segcrf pretrain` has made.")
        return cls._of(runtime_of(open_model(path, preset=preset)), path)

    @classmethod
    def english(cls, preset: str) -> Self:
        """The shipped one, whatever files the user has."""
        return cls._of(runtime_of(from_bytes(shipped_file(preset).read_bytes())), ENGLISH)

    @classmethod
    def _of(cls, runtime: Runtime, path: PathLike) -> Self:
        if not is_base(runtime.model):
            raise SegcrfError(f"{path} is a trained model, not a base. To go on from it, use `segcrf train --init`.")
        return cls(Path(path).stem, runtime.model, runtime.engines[0].featurizer)

    @property
    def config(self) -> Config:
        return config_of(self.model.members[0])

    @property
    def pieces(self) -> SubwordVectors:
        assert self.featurizer.subword_vectors is not None
        return self.featurizer.subword_vectors

    def lend_tables(self, plain: Featurizer) -> Featurizer:
        """A model's counts are of its own training data."""
        features = self.featurizer.features.uncounted()
        return replace(plain, features=features, subword_vectors=self.pieces)

    def weights_for(self, config: Config, codec: LabelCodec) -> dict[str, Tensor]:
        """Return its weights, with a head for other labels. Those that it has under the same name keep their rows.

        Only its own kind of head, or one for nested spans, gets any.
        """
        weights = {name: torch.tensor(weight) for name, weight in self.model.members[0].weights.items()}
        body = {name: weight for name, weight in weights.items() if name.startswith("towers") and _HEAD not in name}
        body["temperature"] = torch.ones(1)
        if config.difference(self.config):
            return body
        shared = [label for label in codec.labels if label in self.model.labels]
        chain = LabelCodec(codec.labels)
        new, old = ([0, *each.states_of(shared)] for each in (chain, LabelCodec(self.model.labels)))
        for name in f"{_HEAD}states.weight", f"{_HEAD}states.bias":
            body[name] = torch.zeros(chain.state_count, *weights[name].shape[1:])
            body[name][new] = weights[name][old]
        return body


def coverage(pieces: SubwordVectors, documents: Sequence[Document]) -> float:
    """Of the letters of the text, the share in words that are known whole. Short words match in any language."""
    words = [token for document in documents for token in document.tokens if token.isalpha()]
    words = words[:: len(words) // _SAMPLE_WORDS + 1]
    known = (word for word in compress(words, pieces.has_whole(words)) if len(word) > 1 or not word.isascii())
    return sum(map(len, known)) / max(sum(map(len, words)), 1)


def base_name(base: Base | None, initial: Model | None) -> str | None:
    """That of the base which a run starts from, itself or by way of its initial model."""
    return base.name if base else base_of(initial) if initial else None


def check_replaced(output: PathLike, by_base: bool) -> None:
    """A base and a trained model are files of different kinds, so neither replaces the other."""
    try:
        if (
            is_stream(Path(output))
            or not Path(output).is_file()
            or is_base(runtime_of(open_model(output)).model) == by_base
        ):
            return
    except SegcrfError:  # It is empty, or damaged, or from a later release.
        return
    held = "a trained model" if by_base else "a base"
    raise SegcrfError(f"Cannot write {output}: it holds {held}. Move it away, or choose another path.")


class Offer:
    """The base that `--base` asks for. One that is named is used or refused; `auto` also waits to see the text.

    Attributes:
        settings: Those to train with, unless `choose` finds others.
    """

    def __init__(self, choice: PathLike, request: Request, initial: Runtime | None, has_vectors: bool) -> None:
        self._request, self._has_vectors = request, has_vectors
        self.settings = request.going_on(initial.model) if initial else request.afresh()
        self._named: Base | None = None
        preset = self.settings.preset
        self._is_open = choice == "auto" and not initial and has_own_base(preset)
        if choice == "auto" or (choice == "none" and not (initial and base_of(initial.model))):
            return
        if initial:
            raise SegcrfError("With --init a model keeps the base that it has, if any. Leave out --base.")
        if self.settings.encoder.pretrained:
            raise SegcrfError(f"The {preset} preset takes no base. Leave out --base, or choose another preset.")
        self._named = Base.open(choice, preset if has_own_base(preset) else "default")
        if obstacle := self._obstacle(self._named):
            raise SegcrfError(f"Cannot start from the base {os.fspath(choice)}, since {obstacle}.")
        self.settings = request.starting_from(self._named.config)

    def choose(self, documents: Sequence[Document]) -> tuple[Base | None, Config]:
        """Say which base to start from, and return it with the settings for that."""
        base = Base.english(self.settings.preset) if self._is_open else self._named
        if not base:
            return None, self.settings
        known = coverage(base.pieces, documents)
        doubt = f"it knows only {known:.0%} of the text" if known < _LEAST_COVERAGE else None
        if self._is_open and (obstacle := self._obstacle(base) or doubt):
            logger.info("Training without the base %s, since %s.", base.name, obstacle)
            return None, self.settings
        if doubt:
            logger.warning("Starting from the base %s, though %s. Check its language.", base.name, doubt)
        else:
            remedy = " For none, use --base none." if self._is_open else ""
            logger.info("Starting from the base %s, which knows %.0f%% of the text.%s", base.name, 100 * known, remedy)
        return base, self._request.starting_from(base.config)

    def _obstacle(self, base: Base) -> str | None:
        config, preset = base.config, self._request.changes.preset
        if preset and preset != config.preset and has_own_base(preset):
            return f"it was made for the {config.preset} preset"
        if self._has_vectors:
            return "--vectors would take the place of its own"
        if self.settings.tokenizer == "chars":
            return "it reads words, not characters"
        difference = first_change(config.body, self._request.starting_from(config).body)
        return difference and f"the settings change its {difference}"
