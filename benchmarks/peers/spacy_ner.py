"""spaCy's `ner`, with its default network and no vectors, trained on the same sentences and tokens."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import spacy
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from benchmarks.harness.data import Corpus
from benchmarks.harness.product import with_dev
from segcrf import Document

_EPOCHS, _FEWEST_STEPS = 10, 400
_BATCH_SENTENCES = 32
_DROPOUT = 0.1


def train(corpus: Corpus, seed: int, model: Path) -> None:
    fit(*with_dev(corpus.splits())[:2], seed, model)


def fit(documents: Sequence[Document], dev: Sequence[Document], seed: int, model: Path) -> None:
    """Keep the epoch that does best on dev data, or else the last."""
    fix_random_seed(seed)
    nlp = spacy.blank("xx")
    nlp.add_pipe("ner")
    examples, scored = (
        [_example(nlp, each) for document in split for each in document.sentences()] for split in (documents, dev)
    )
    optimizer, best, weights = nlp.initialize(lambda: examples), -1.0, b""
    for _ in range(max(_EPOCHS, _FEWEST_STEPS * _BATCH_SENTENCES // len(examples))):
        random.shuffle(examples)
        for batch in minibatch(examples, _BATCH_SENTENCES):
            nlp.update(batch, drop=_DROPOUT, sgd=optimizer)
        if scored and (score := nlp.evaluate([example.copy() for example in scored])["ents_f"]) > best:
            best, weights = score, nlp.to_bytes()
    (nlp.from_bytes(weights) if scored else nlp).to_disk(model)


def load(model: Path) -> Callable[[Sequence[Sequence[str]]], list[list[str]]]:
    nlp = spacy.load(model)

    def tag(sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        docs = nlp.pipe((Doc(nlp.vocab, words=list(tokens)) for tokens in sentences), batch_size=256)
        return [[f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type else "O" for token in doc] for doc in docs]

    return tag


def _example(nlp: spacy.Language, sentence: Document) -> Example:
    words = list(sentence.tokens)
    return Example(Doc(nlp.vocab, words=words), Doc(nlp.vocab, words=words, ents=sentence.tags()))
