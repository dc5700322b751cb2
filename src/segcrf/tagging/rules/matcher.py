"""From a model's rules to the spans that they fix in a batch."""

from collections.abc import Sequence

import numpy as np

from segcrf.document import Document, Tokenizer
from segcrf.document.cutting import cut_all
from segcrf.features.batch import Batch
from segcrf.features.characters import Characters
from segcrf.features.keys import Indices
from segcrf.model.contents import Rule
from segcrf.support.jit import kernel
from segcrf.tagging.rules.patterns import Patterns
from segcrf.tagging.rules.terms import Terms, longest_term


class Matcher:
    """Of matches that overlap, the one that starts first wins, then the longest, then that of the first rule."""

    def __init__(self, rules: Sequence[Rule], labels: Sequence[str], tokenizer: Tokenizer) -> None:
        self._tokenizer, self._terms = tokenizer, Terms.of(rules)
        self._patterns = Patterns(rules, tokenizer) if any(rule.patterns for rule in rules) else None
        self._labels = np.array([labels.index(rule.label) for rule in rules], np.int64)

    def cut(self, documents: Sequence[Document]) -> list[Document]:
        """Settle their tokens, which a pattern's match may split. They share one time limit."""
        if self._patterns:
            return self._patterns.cut(documents)
        return cut_all(documents, self._tokenizer)

    def batch(self, documents: Sequence[Document]) -> Batch:
        """Make a batch that has its `matches`. Each document has a time limit of its own."""
        found: list[tuple[int, int, int]] = []
        if patterns := self._patterns:
            cuts = [each if each.matches(patterns) is not None else patterns.cut([each])[0] for each in documents]
            batch = Batch.of(cuts)
            for cut, first in zip(cuts, batch.document_bounds.tolist(), strict=False):
                found += ((first + start, first + end, rule) for start, end, rule in cut.matches(patterns) or ())
        else:
            batch = Batch.of(self.cut(documents))
        text = batch.characters, batch.ranges, batch.sentence_bounds
        candidates = np.array(sorted(found), np.int64).reshape(-1, 3)
        matches = np.empty((len(batch.ranges), 3), np.int64)
        return batch._replace(matches=matches[: _settle(*text, candidates, self._labels, self._terms, matches)])


@kernel
def _settle(
    characters: Characters,
    ranges: Indices,
    sentence_bounds: Indices,
    candidates: Indices,
    labels: Indices,
    terms: Terms,
    matches: Indices,
) -> int:
    """Choose among the terms and the patterns' sorted `candidates` [matches, 3], whose last column is a rule.

    Return how many `matches` it wrote.
    """
    start = count = sentence = candidate = 0
    while start < len(ranges):
        while sentence_bounds[sentence] <= start:
            sentence += 1
        end, rule = longest_term(terms, characters, ranges, start, sentence_bounds[sentence])
        while candidate < len(candidates) and candidates[candidate, 0] <= start:
            other_end, other_rule = candidates[candidate, 1], candidates[candidate, 2]
            if candidates[candidate, 0] == start and (other_end, -other_rule) > (end, -rule):
                end, rule = other_end, other_rule
            candidate += 1
        if end:
            matches[count, 0], matches[count, 1], matches[count, 2] = start, end, labels[rule]
            count += 1
        start = max(end, start + 1)
    return count
