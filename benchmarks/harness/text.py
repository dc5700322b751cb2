"""Turning tokenised corpora back into text as people write it, with character offsets."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice

from benchmarks.harness.data import CONLL_2003
from segcrf import Document

SENTENCES_A_TEXT = 10

_LETTERS = str.maketrans("0123456789", "abdeiklmor")
_CLOSES = re.compile(r"[,.;:!?)\]}%']|\.\.\.|n't|'(s|re|ve|ll|d|m)", re.IGNORECASE)
_OPENS = frozenset("([{$")
# Marks that may have stood inside a word, between two of the given kind of character.
_INNER_MARKS = {"-": r"\w", "/": r"\w", "'": r"[^\W\d]", ".": r"\d"}


class Spacer:
    """Puts the spaces back between the tokens of one corpus. It shares no rule with segcrf's tokeniser."""

    def __init__(self, training: Sequence[Document]) -> None:
        words = " ".join({token for document in training for token in document.tokens})
        # A corpus with no hyphen inside a token has split them all; in any other, a lone hyphen is a dash.
        self._split_marks = {
            mark: re.compile(kind)
            for mark, kind in _INNER_MARKS.items()
            if not re.search(kind + re.escape(mark) + kind, words)
        }
        self._unspaced = all(len(word) == 1 for word in words.split())

    def texts(self, documents: Sequence[Document]) -> list[Document]:
        """Join each document's sentences, or ten at a time where no document has several, by one space."""
        return [self.join(sentences)[0] for sentences in group_sentences(documents)]

    def join(self, sentences: Sequence[Document]) -> tuple[Document, list[tuple[int, int]]]:
        """Give the raw text with its spans, and where each original token lies in it."""
        text, spans, places = "", [], []
        for sentence in sentences:
            first = len(places)
            for token, spaced in zip(sentence.tokens, self._spaces_before(sentence.tokens), strict=True):
                text += " " * bool(text and spaced) + token
                places.append((len(text) - len(token), len(text)))
            for span in sentence.spans:
                start, end = span.token_span
                spans.append((places[first + start][0], places[first + end - 1][1], span.label))
        return Document.from_text(text, spans), places

    def _spaces_before(self, tokens: Sequence[str]) -> Iterator[bool]:
        in_quotes = holds_next = False
        for index, token in enumerate(tokens):
            in_quotes ^= token == '"'
            inner = self._is_inner(tokens, index)
            closes = inner or _CLOSES.fullmatch(token) or (token == '"' and not in_quotes)
            yield index == 0 or not (closes or holds_next or self._unspaced)
            holds_next = inner or token in _OPENS or (token == '"' and in_quotes)

    def _is_inner(self, tokens: Sequence[str], index: int) -> bool:
        kind = self._split_marks.get(tokens[index])
        if kind is None or not 0 < index < len(tokens) - 1:
            return False
        return bool(kind.match(tokens[index - 1][-1]) and kind.match(tokens[index + 1]))


def group_sentences(documents: Sequence[Document]) -> list[list[Document]]:
    if any(len(document.sentence_starts) > 1 for document in documents):
        return [document.sentences() for document in documents]
    remaining = iter(documents)
    return list(iter(lambda: list(islice(remaining, SENTENCES_A_TEXT)), []))


def news(*, by_sentence: bool) -> list[str]:
    """CoNLL-2003's dev set as raw text: its sentences, or its articles."""
    documents = CONLL_2003.read("dev")
    spacer = Spacer(documents)
    if by_sentence:
        return [spacer.join([sentence])[0].text for document in documents for sentence in document.sentences()]
    return [document.text for document in spacer.texts(documents)]


def new_word(number: int) -> str:
    """A word of its own for each number, so that a cache of words would grow."""
    return f"Z{str(number).translate(_LETTERS)}"


def with_new_words(sentences: list[str], size: float) -> Iterator[str]:
    """Repeat the sentences up to `size` bytes, each time with a word that has not been seen."""
    for number, sentence in zip(count(), cycle(sentences)):
        line = f"{new_word(number)} {sentence}"
        yield line
        size -= len(line) + 1
        if size <= 0:
            return
