"""`suggest`, for texts in Python and for the records of files."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segcrf.corpus.collecting import Corpus
from segcrf.corpus.texts import read_texts
from segcrf.document import Document
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.formats import Reading, ReadOptions, Record, Source
from segcrf.formats.detection import announce, find_files, sound_records
from segcrf.formats.labelling import OFFERED_LABELS
from segcrf.support.files import PathLike
from segcrf.support.progress import progress_bar
from segcrf.tagging.batching import check_texts, group_documents, map_in_order
from segcrf.tagging.streams import open_reader, tag_records
from segcrf.tagging.suggestions.choosing import Candidate, Doubts, Item, Shortlist
from segcrf.tagging.tagger import Tagger, load, runtime_of

logger = logging.getLogger(__name__)

MAX_SUGGESTIONS = 20_000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


class Suggestion(NamedTuple):
    """A text that is worth annotating.

    Attributes:
        position: Its place in the pool, from 0.
        text: As it was in the pool.
        spans: What the model finds in it.
        uncertainty: The mean entropy of its tokens' tags, in nats.
    """

    position: int
    text: str
    spans: list[Span]
    uncertainty: float


Suggestion.__module__ = "segcrf"  # So that pickles name its public place.


def suggest(
    tagger: Tagger | PathLike,
    pool: PathLike | Iterable[str | Document],
    n: int = 100,
    *,
    exclude: Corpus | None = None,
    **read_options: Any,
) -> list[Suggestion]:
    """Choose the `n` texts that are most worth annotating, best first, and no two nearly alike.

    Args:
        tagger: The model so far, or its path.
        pool: Texts, as for `tag_many`, or a file or folder. It is read once, and not held in memory.
        n: How many. There are fewer if the pool has no more that differ.
        exclude: What is labelled already, given as `train` takes `unlabelled`. Texts like those are left out.
        **read_options: As for `read`, if the pool is a path.
    """
    tagger, options = tagger if isinstance(tagger, Tagger) else load(tagger), ReadOptions(**read_options)
    if isinstance(pool, str | os.PathLike):
        pool = (record.document for record in _records(tagger, [Path(pool)], Reading(options)))
    check_texts(pool, "suggest")
    chosen = _choose(tagger, pool, lambda text: text, n, _excluded(exclude, options))
    return [
        Suggestion(each.position, each.item if isinstance(each.item, str) else each.item.text, spans, _mean_nats(each))
        for each, spans in zip(chosen, tagger.tag_many(each.item for each in chosen), strict=True)
    ]


def suggest_records(
    tagger: Tagger, paths: Sequence[Path], n: int, exclude: Corpus | None, reading: Reading
) -> list[Record]:
    """The same for files, of which `reading` speaks. The records come tagged, with a field `uncertainty`."""
    pool, excluded = _records(tagger, paths, reading), _excluded(exclude, reading.options)
    chosen = _choose(tagger, pool, lambda record: record.document, n, excluded)
    offered = {OFFERED_LABELS: ", ".join(tagger.labels)}
    for each in chosen:
        each.item.fields = each.item.fields_with({"uncertainty": round(_mean_nats(each), 4), **offered})
    tag_records(tagger, [each.item for each in chosen], threshold=None, n_best=None)
    return [each.item for each in chosen]


def _records(tagger: Tagger, paths: Sequence[Path], reading: Reading) -> Iterator[Record]:
    files = find_files(paths, reading)
    reading.names_files, reading.model_columns = files != list(paths[:1]), runtime_of(tagger).columns
    for path in files:
        yield from sound_records(announce(open_reader(Source(path, reading), tagger, is_alone=len(files) == 1)))
    reading.report.log()


def _choose(
    tagger: Tagger, pool: Iterable[Item], text_of: Callable[[Item], str | Document], n: int, excluded: Iterable[str]
) -> list[Candidate[Item]]:
    runtime = runtime_of(tagger)
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_SUGGESTIONS:
        raise SegcrfError(f"The number of suggestions must be from 1 to {MAX_SUGGESTIONS:,}, not {n!r}.")
    if not runtime.has_network:
        raise SegcrfError("Rules alone are never in doubt. First train a model, with them as its --teacher.")
    shortlist, (items, ahead) = Shortlist[Item](n, excluded), tee(pool)
    groups = group_documents(map(text_of, ahead))
    with progress_bar(has_end=False) as show:
        for doubts in map_in_order(lambda documents: Doubts.of(runtime, documents), groups, runtime.threads):
            shortlist.offer([next(items) for _ in doubts.batch.documents], doubts)
            show(f"Read {shortlist.seen:,} texts", None)
    if not shortlist.seen:
        raise SegcrfError("The pool has no text. On the command line, put its files before --exclude.")
    if len(chosen := list(shortlist.best())) < min(n, shortlist.seen):
        counts = f"{len(chosen):,}", f"{shortlist.seen:,}"
        logger.warning("Only %s of the %s texts can be suggested. The others are empty, alike or excluded.", *counts)
    return chosen


def _excluded(corpus: Corpus | None, options: ReadOptions) -> Iterator[str]:
    """A line of the pool may have been labelled as part of a longer document."""
    for document in () if corpus is None else read_texts(corpus, Reading.beside(options)).documents:
        yield document.text
        yield from document.text.splitlines()
        if document.has_tokens:
            yield from (sentence.text for sentence in document.sentences())
        else:
            yield from _SENTENCE_END.split(document.text)


def _mean_nats(candidate: Candidate[Any]) -> float:
    return float(candidate.nats.mean())
