"""A student's first tables and weights."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.knowledge.subword_vectors import SubwordVectors
from segcrf.features.vocabulary import Vocabulary
from segcrf.training.bases import Base, coverage
from segcrf.training.config import Config
from segcrf.training.pretrained import load_pieces
from segcrf.training.pretraining.shards import Shard
from segcrf.training.pretraining.student import Student
from segcrf.training.pretraining.targets import label_sets

logger = logging.getLogger(__name__)

# An English encoder knows about a third of Spanish.
_LOW_COVERAGE = 0.4
# The shapes and affixes that get a row, and the shards in which they are counted.
_FEATURES, _SAMPLE_SHARDS = 4000, 32


def check_language(encoder: str, initial: Base | None, sample: Sequence[Document]) -> None:
    """Say now, and not after hours of reading, if the student's pieces will not suit the text."""
    pieces = initial.pieces if initial else SubwordVectors.with_variants(*load_pieces(encoder)[:2])
    owner, remedy = (initial.name, "Leave out --init.") if initial else (encoder, "Give an --encoder for its language.")
    if not (known := coverage(pieces, sample)):
        raise SegcrfError(f"{owner} knows none of the words that the text starts with. {remedy}")
    if known < _LOW_COVERAGE:
        logger.warning("%s knows only %.0f%% of the text, so the base may be poor. %s", owner, 100 * known, remedy)


def start_student(settings: Config, encoder: str, initial: Base | None, targets: Sequence[Shard]) -> Student:
    """Take the pieces of the `initial` base, or else of the encoder."""
    sizes = label_sets(targets), len(targets[0].read()[0].steps)
    if initial:
        student = Student(settings, replace(initial.featurizer, subword_vectors=None), initial.pieces, *sizes)
        student.go_on_from(initial)
        return student
    sample = targets[:: len(targets) // _SAMPLE_SHARDS + 1]
    counted = Featurizer(settings.signature).fitted(
        Batch.of([each.document for each in shard.read()]) for shard in sample
    )
    featurizer = replace(counted, words=Vocabulary(), features=counted.features.commonest(_FEATURES))
    return Student(settings, featurizer, _pieces(encoder, targets), *sizes)


def _pieces(encoder: str, shards: Sequence[Shard]) -> SubwordVectors:
    """Leave out those in scripts that the text lacks, which are most of a multilingual encoder's."""
    alphabet = set(" ")
    for shard in shards:
        alphabet.update(*(passage.document.text.lower() for passage in shard.read()))
    texts, vectors, _ = load_pieces(encoder)
    kept = [number for number, text in enumerate(texts) if text.strip() and alphabet.issuperset(text.lower())]
    centred = vectors[kept] - vectors.mean(axis=0)
    return SubwordVectors.with_variants([texts[number] for number in kept], centred / np.std(centred))
