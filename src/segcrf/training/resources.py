"""Loading outside knowledge into a featuriser."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.knowledge.clusters import Clusters, read_clusters
from segcrf.features.knowledge.gazetteers import Gazetteers, read_gazetteer
from segcrf.features.knowledge.subword_vectors import SubwordVectors
from segcrf.features.knowledge.vector_files import read_vectors
from segcrf.features.knowledge.vectors import Vectors
from segcrf.features.words import describe_words
from segcrf.network.config import FeatureConfig
from segcrf.support.files import PathLike
from segcrf.tagging.batching import group_documents
from segcrf.training.pretrained import load_pieces

logger = logging.getLogger(__name__)

_LOW_COVERAGE = 0.7
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".zip")


def add_knowledge(
    featurizer: Featurizer,
    settings: FeatureConfig,
    documents: Sequence[Document],
    vectors: PathLike | None,
    clusters: PathLike | None,
    gazetteers: Mapping[str, PathLike],
) -> Featurizer:
    """Read the files that are given, and report how much of the training data each covers."""
    if vectors is not None and _names_a_model(vectors):
        pieces = SubwordVectors.build(*load_pieces(str(vectors)), settings.vector_deviation)
        _report_coverage(vectors, pieces, documents)
        featurizer = replace(featurizer, subword_vectors=pieces)
    elif vectors is not None:
        table = Vectors.build(*read_vectors(vectors), settings.vector_deviation)
        _report_coverage(vectors, table, documents)
        featurizer = replace(featurizer, vectors=table)
    if clusters is not None:
        paths = Clusters.build(read_clusters(clusters), settings.cluster_prefixes)
        _report_coverage(clusters, paths, documents)
        featurizer = replace(featurizer, clusters=paths)
    if not isinstance(gazetteers, Mapping):
        raise TypeError(f"Expected gazetteers as a dict of names and files, not {gazetteers!r}.")
    if gazetteers:
        lists = Gazetteers.build([read_gazetteer(path) for path in gazetteers.values()])
        _report_matches(list(gazetteers), lists, documents)
        featurizer = replace(featurizer, gazetteers=lists)
    return featurizer


def _names_a_model(vectors: PathLike) -> bool:
    """Whether this is a folder or a hub name, such as `google-bert/bert-base-cased`. A mistyped file is neither."""
    path = Path(vectors)
    looks_like_a_file = path.is_absolute() or path.suffix.lower() in _FILE_SUFFIXES or len(path.parts) > 2
    return path.is_dir() or not (path.exists() or looks_like_a_file)


def _report_coverage(
    path: PathLike, lexicon: Vectors | SubwordVectors | Clusters, documents: Sequence[Document]
) -> None:
    batches = map(Batch.of, group_documents(documents))
    found = sum(lexicon.covers(describe_words(batch.characters, batch.ranges)).sum() for batch in batches)
    share = found / sum(map(len, documents))
    if share < _LOW_COVERAGE:
        logger.warning("%s covers only %.1f%% of the training tokens. Check its language.", path, 100 * share)
    else:
        logger.info("%s covers %.1f%% of the training tokens.", path, 100 * share)


def _report_matches(names: list[str], gazetteers: Gazetteers, documents: Sequence[Document]) -> None:
    matches = [gazetteers.match(batch.characters, batch.ranges) for batch in map(Batch.of, group_documents(documents))]
    for index, name in enumerate(names):
        if count := sum((each[:, 2] == index).sum() for each in matches):
            logger.info("The gazetteer %s matches the training text in %s places.", name, f"{count:,}")
        else:
            logger.warning("The gazetteer %s matches nothing in the training text, so it can teach nothing.", name)
