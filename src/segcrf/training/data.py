"""Gathering the training and dev data, and what follows from them: the tokeniser, the labels and L."""

import logging
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from segcrf.corpus.collecting import Corpus, collect_documents
from segcrf.document import Document, Tokenizer
from segcrf.document.characters import UNSPACED, simplify
from segcrf.document.offsets import tokens_at
from segcrf.errors import SegcrfError
from segcrf.formats import Reading
from segcrf.formats.options import ReadOptions, split_names
from segcrf.tagging.runtime import Runtime
from segcrf.training.adaptation import scarcity_of
from segcrf.training.checkpoint import document_bytes
from segcrf.training.config import Config
from segcrf.training.holding import Split, count_labels, hold_out, trial_splits
from segcrf.training.initial import mark_old_labels

logger = logging.getLogger(__name__)


# The lattice's cost grows with the square of this. More usually means that the wrong column was read as tags.
MAX_LABELS = 500
# Separate sets share some short sentences by chance.
_MOST_REPEATED = 0.2


class Data(NamedTuple):
    """What a model learns from.

    Attributes:
        train: With their tokens settled, and none empty.
        columns: The layout of their files, if it was given.
        given: The documents of `train` as they came, with raw text uncut.
        held_out: The `dev` data in the form of `train`, if it was taken from that and is to be learnt at the end.
        trials: Other splits of `train`, to calibrate on where there is no `dev` data.
        calibrates: False if the user has asked for neither.
    """

    train: list[Document]
    dev: list[Document]
    tokenizer: Tokenizer
    labels: tuple[str, ...]
    columns: str | None = None
    given: Sequence[Document] = ()
    held_out: Sequence[Document] = ()
    trials: Sequence[Split] = ()
    calibrates: bool = False

    def learning(self, given: list[Document], initial: Runtime | None) -> "Data":
        """Take these as the training documents, with their labels after any of the initial model."""
        tokenizer = self.tokenizer.adapted((document.text, document.marks) for document in given)
        labels, dev = _labels(given, initial.labels if initial else ()), self.dev
        if initial:
            given, dev = mark_old_labels(initial, given, dev)
        return self._replace(train=_settled(given, tokenizer), dev=dev, tokenizer=tokenizer, labels=labels, given=given)

    def fingerprint(self) -> Iterator[bytes]:
        yield ascii((len(self.train), self.calibrates)).encode()
        yield from map(document_bytes, (*self.train, *self.dev))


def gather(
    train: Corpus | None, dev: Corpus | None, options: ReadOptions, config: Config, initial: Runtime | None
) -> Data:
    """With no `train`, a teacher has yet to provide the documents and the labels."""
    inherited_columns = initial.columns if initial else None
    given = [] if train is None else _documents(train, options, inherited_columns)
    calibrates = not (isinstance(dev, str) and dev == "none")  # A data frame cannot be compared.
    dev_documents = None if dev is None or not calibrates else _documents(dev, options, inherited_columns)
    if initial and initial.tokenizer.name == config.tokenizer:
        tokenizer = initial.tokenizer
    else:
        tokenizer = Tokenizer.fit(config.tokenizer, _given_sentences(given))
    data = Data([], dev_documents or [], tokenizer, (), calibrates=calibrates)
    if train is None:
        return data._replace(columns=inherited_columns)
    data = data._replace(columns=",".join(split_names(options.columns)) or inherited_columns).learning(given, initial)
    if dev_documents is not None:
        check_dev(data)
    return data


def set_aside(data: Data, config: Config, has_base: bool) -> Data:
    """Little data cannot spare a tenth, and is quick to learn again in trials. Plenty of data is the reverse."""
    tokens, tokenizer, given = sum(map(len, data.train)), data.tokenizer, data.given
    is_little = config.training.adapt and scarcity_of(tokens)
    if not is_little and (split := hold_out(given, tokenizer)):
        held_out = _settled(split.dev, tokenizer)
        counts = f"{sum(map(len, held_out)):,}", f"{tokens:,}"
        logger.info("Holding out %s of %s tokens as dev data, until the end. Give your own with --dev.", *counts)
        return data._replace(train=_settled(split.train, tokenizer), dev=split.dev, held_out=held_out)
    splits = trial_splits(given, tokenizer, has_base) if config.training.calibrate else ()
    return data._replace(trials=[Split(_settled(train, tokenizer), dev) for train, dev in splits])


def _documents(source: Corpus, options: ReadOptions, model_columns: str | None) -> list[Document]:
    return collect_documents(source, Reading(options, model_columns=model_columns))


def _settled(documents: Sequence[Document], tokenizer: Tokenizer) -> list[Document]:
    settled = [cut for document in documents if len(cut := document.cut(tokenizer, keep_spans=True).plain)]
    return settled + [_by_character(each, tokenizer) for each in settled if _is_segmented(each, tokenizer)]


def _is_segmented(document: Document, tokenizer: Tokenizer) -> bool:
    """Whether its tokens are whole words of a script without spaces, which in raw text are cut into characters."""
    if document.text.isascii() or document.features or tokenizer.name == "whitespace":
        return False
    return 10 * sum(simplify(token).count(UNSPACED) > 1 for token in document.tokens) > len(document)


def _by_character(document: Document, tokenizer: Tokenizer) -> Document:
    pieces = [tokens_at(token, tokenizer.offsets(token)) or [token] for token in document.tokens]
    places = list(accumulate(map(len, pieces), initial=0))
    return Document(
        chain.from_iterable(pieces),
        [(places[start], places[end], label) for start, end, label in document.ranges],
        [places[start] for start in document.sentence_starts],
        annotated_labels=document.annotated_labels,
    )


def _labels(documents: Sequence[Document], inherited: Sequence[str]) -> tuple[str, ...]:
    if not (marked := set(count_labels(documents))) and not (
        inherited and any(each.text.strip() for each in documents)
    ):
        raise SegcrfError("The training data has no spans. See how it is read with `segcrf inspect`.")
    labels = (*inherited, *sorted(marked.difference(inherited)))
    if len(labels) > MAX_LABELS:
        raise SegcrfError(f"There are {len(labels):,} labels, and the limit is {MAX_LABELS}. Check --columns.")
    return labels


def _given_sentences(documents: Sequence[Document]) -> Iterator[Sequence[str]]:
    for document in documents:
        if document.has_tokens:
            for start, end in pairwise((*document.sentence_starts, len(document))):
                yield document.tokens[start:end]


def check_dev(data: Data) -> None:
    documents, labels = data.dev, data.labels
    present = set(count_labels(documents))
    if present.isdisjoint(labels):
        raise SegcrfError(
            f"The dev data has no span with a label of the training data ({', '.join(labels)}), so it cannot score "
            "a model. See how it is read with `segcrf inspect`."
        )
    trained = {document.text for document in data.given}
    repeated = sum(document.text in trained for document in documents) / len(documents)
    if repeated > _MOST_REPEATED:
        logger.warning("%.0f%% of the dev texts are also training texts, which flatters the score.", 100 * repeated)
    if extra := sorted(present.difference(labels)):
        logger.warning("Only the dev data has %s, so those spans count as missed.", ", ".join(extra))
