"""A transformer's inputs: the subwords of each passage, in overlapping windows."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from segcrf.features.batch import Batch
from segcrf.features.keys import Indices
from segcrf.features.layout import Layout
from segcrf.model.contents import Arrays
from segcrf.support.extras import require

# A word is known by its first subword. More of a very long one would only crowd its neighbours out of the window.
_MOST_SUBWORDS, _MOST_CHARACTERS = 16, 200
_CONTEXT_SHARE = 8


class Subwords:
    """A Hugging Face tokeniser, with the architecture of its transformer so that training can rebuild that.

    Its arrays are the `tokenizer` and the `architecture`, as the bytes of JSON; the special subwords `opening` and
    `closing` each window; and three `numbers`: the padding subword, the unknown one, and the longest window.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._tokenizer = require("tokenizers", "transformer").Tokenizer.from_buffer(arrays["tokenizer"].tobytes())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A text's own `[SEP]` is text.
        self._opening, self._closing = arrays["opening"].tolist(), arrays["closing"].tolist()
        self._padding, self._unknown, self.positions = arrays["numbers"].tolist()
        self._encode = lru_cache(maxsize=1 << 16)(self._encode_word)

    @property
    def architecture(self) -> str:
        return self.arrays["architecture"].tobytes().decode()

    def counts(self, batch: Batch) -> Indices:
        """Return the number of subwords in each token."""
        return np.array(list(map(len, self._encode_tokens(batch.text, batch.ranges))), np.int64)

    def inputs(self, batch: Batch, layout: Layout) -> Arrays:
        """Return `subwords` and `subword_mask` [windows, positions], and each row's place in those, flattened."""
        rows = np.flatnonzero(layout.tokens >= 0)
        words = self._encode_tokens(batch.text, layout.ranges[rows])
        bounds = np.cumsum([0, *map(len, words)])
        stream, opening, closing = list(chain.from_iterable(words)), self._opening, self._closing
        passage_bounds = bounds[[0, *np.flatnonzero(np.diff(layout.passages[rows])) + 1, len(rows)]]
        windows = [window for start, end in pairwise(passage_bounds.tolist()) for window in self._windows(start, end)]
        width = max(end - start for start, end, _, _ in windows) + len(opening) + len(closing)
        subwords, mask = np.full((len(windows), width), self._padding), np.zeros((len(windows), width), np.int64)
        places: Indices = np.empty(len(stream), np.int64)
        for index, (start, end, keep_start, keep_end) in enumerate(windows):
            window = [*opening, *stream[start:end], *closing]
            subwords[index, : len(window)], mask[index, : len(window)] = window, 1
            places[keep_start:keep_end] = index * width + len(opening) - start + np.arange(keep_start, keep_end)
        row_places = np.zeros(len(layout.tokens), np.int64)
        row_places[rows] = places[bounds[:-1]]
        return {"subwords": subwords, "subword_mask": mask, "subword_places": row_places}

    def _windows(self, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
        """Cover a passage: yield the subwords that each window reads, and those whose states are taken from it."""
        room = self.positions - len(self._opening) - len(self._closing)
        context = room // _CONTEXT_SHARE
        count = max(1, -((2 * context - (end - start)) // (room - 2 * context)))
        # The first and last windows need context on one side only.
        inner = [start + context + (end - start - 2 * context) * index // count for index in range(1, count)]
        for keep_start, keep_end in pairwise([start, *inner, end]):
            yield max(start, keep_start - context), min(end, keep_end + context), keep_start, keep_end

    def _encode_tokens(self, text: str, ranges: Indices) -> list[list[int]]:
        return [self._encode(text[start:end][:_MOST_CHARACTERS]) for start, end in ranges.tolist()]

    def _encode_word(self, word: str) -> list[int]:
        # The space makes it the start of a word for byte-level tokenisers. They take no lone surrogate.
        encoding = self._tokenizer.encode(" " + word.encode(errors="replace").decode(), add_special_tokens=False)
        return encoding.ids[:_MOST_SUBWORDS] or [self._unknown]
