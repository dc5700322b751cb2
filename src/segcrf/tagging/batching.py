"""Sharing a stream of texts out in batches."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from segcrf.document import Document
from segcrf.errors import brief

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_CHARACTERS = 40_000
# So that a run of empty texts also fills a batch.
_CHARACTERS_PER_DOCUMENT = 16


def as_document(text: str | Document, position: int | None = None) -> Document:
    if isinstance(text, Document):
        return text
    if isinstance(text, str):
        return Document.from_text(text)
    where = "" if position is None else f" at position {position}"
    remedy = (
        "For your own tokens, use Document(tokens)" if isinstance(text, Iterable) else 'For a missing text, give ""'
    )
    raise TypeError(f"Expected a string or a Document{where}, not {brief(text)}. {remedy}.")


def check_texts(texts: object, taker: str) -> None:
    """Refuse what is iterable, but not over texts."""
    if isinstance(texts, str | Document):
        raise TypeError(f"{taker} takes an iterable of texts. For one text, use tag.")
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns"):  # Either would give its columns' names.
        raise TypeError(f'{taker} takes an iterable of texts, not a table. Give one column, as in table["text"].')


def group_documents(texts: Iterable[str | Document]) -> Iterator[list[Document]]:
    """Group consecutive texts into batches of several thousand tokens, or one long text."""
    documents, size = [], 0
    for position, text in enumerate(texts):
        documents.append(document := as_document(text, position))
        size += len(document.text) + _CHARACTERS_PER_DOCUMENT
        if size >= _BATCH_CHARACTERS:
            yield documents
            documents, size = [], 0
    if documents:
        yield documents


def map_in_order(function: Callable[[Item], Result], items: Iterator[Item], threads: int) -> Iterator[Result]:
    """Like `map`, on threads that read only a little ahead. They end with the call, so forking stays safe."""
    first = list(islice(items, 2 if threads > 1 else 0))
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from map_ahead(pool, function, chain(first, items), 2 * threads)


def map_ahead(pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], lead: int) -> Iterator[Result]:
    """Like `pool.map`, but reading no more than `lead` items ahead."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > lead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
