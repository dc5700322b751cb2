"""CRFsuite with the usual features: words and shapes in a window of five, and the middle word's affixes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import pycrfsuite

from benchmarks.harness.data import Corpus
from segcrf import Document

_OFFSETS = range(-2, 3)
_SETTINGS = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}


def train(corpus: Corpus, seed: int, model: Path) -> None:
    fit(corpus.read("train"), [], seed, model)


def fit(documents: Sequence[Document], dev: Sequence[Document], seed: int, model: Path) -> None:
    """Nothing is random, and nothing is chosen."""
    trainer = pycrfsuite.Trainer(params=_SETTINGS, verbose=False)
    for document in documents:
        for sentence in document.sentences():
            trainer.append(features(sentence.tokens), sentence.tags("bioes"))
    trainer.train(str(model))


def load(model: Path) -> Callable[[Sequence[Sequence[str]]], list[list[str]]]:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    return lambda sentences: [tagger.tag(features(tokens)) for tokens in sentences]


def features(tokens: Sequence[str]) -> list[list[str]]:
    padded = [_contributions(word) for word in ("<s>", "<s>", *tokens, "</s>", "</s>")]
    windows = zip(padded, padded[1:], padded[2:], padded[3:], padded[4:], strict=False)
    return [a[0] + b[1] + c[2] + d[3] + e[4] for a, b, c, d, e in windows]


@lru_cache(maxsize=100_000)
def _contributions(word: str) -> list[list[str]]:
    """The features that a word gives from each place in the window."""
    lower = word.lower()
    shape = "".join(kind for kind, _ in groupby(map(_kind, word)))
    places = [[f"{offset}w={lower}", f"{offset}s={shape}"] for offset in _OFFSETS]
    places[2] += ["bias", f"p={lower[:2]}", f"p={lower[:3]}", f"x={lower[-2:]}", f"x={lower[-3:]}", f"x={lower[-4:]}"]
    return places


def _kind(character: str) -> str:
    return "X" if character.isupper() else "x" if character.islower() else "d" if character.isdigit() else character
