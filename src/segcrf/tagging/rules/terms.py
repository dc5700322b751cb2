"""Finding the longest term that starts at a token. A run of tokens spells a term as it does a gazetteer's entry."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.features.characters import KIND_MASK, LOWER, Characters, pack_strings
from segcrf.features.keys import (
    SEED,
    Filter,
    Indices,
    KeyIndex,
    empty_filter,
    find_key,
    index_keys,
    mark,
    may_hold,
    number_keys,
)
from segcrf.features.knowledge.gazetteers import describe_entries, spell, spellings
from segcrf.model.contents import Rule
from segcrf.support.jit import compiled, inlined

NO_RULE = np.iinfo(np.int32).max


class Terms(NamedTuple):
    """The terms of some rules, for compiled code.

    Attributes:
        terms: The distinct ones.
        rules: [terms, 2]; the first rule that has each, and the first that has it without a capital, or `NO_RULE`.
        beginnings: Holds every beginning of a term. It ends a search once no term can follow.
    """

    terms: KeyIndex
    rules: NDArray[np.int32]
    beginnings: Filter

    @classmethod
    def of(cls, rules: Sequence[Rule]) -> "Terms":
        lists = [spellings(rule.terms) for rule in rules]
        owners = np.repeat(np.arange(len(rules), dtype=np.int32), list(map(len, lists)))
        characters, ranges = pack_strings([term for terms in lists for term in terms])
        keys, capitals, _ = describe_entries(characters, ranges)
        numbers, firsts = number_keys(keys)
        first_rules = np.full((len(firsts), 2), NO_RULE, np.int32)
        first_rules[:, 0] = owners[firsts]
        np.minimum.at(first_rules[:, 1], numbers[~capitals], owners[~capitals])
        beginnings = empty_filter(len(characters))
        _mark_beginnings(characters, ranges, beginnings)
        return cls(index_keys(keys[firsts]), first_rules, beginnings)


@inlined
def longest_term(terms: Terms, characters: Characters, ranges: Indices, start: int, limit: int) -> tuple[int, int]:
    """Return the token after the longest match within the tokens [start, limit), and its rule; or 0 and `NO_RULE`."""
    index, rules, beginnings = terms
    key, end, rule = SEED, 0, NO_RULE
    column = 1 if characters[ranges[start, 0]] & KIND_MASK == LOWER else 0
    for token in range(start, limit):
        key, length = spell(key, characters, ranges[token, 0], ranges[token, 1])
        if not (length and may_hold(beginnings, key)):
            break
        term = find_key(index, key)
        if term and rules[term - 1, column] != NO_RULE:
            end, rule = token + 1, rules[term - 1, column]
    return end, rule


@compiled
def _mark_beginnings(characters: Characters, ranges: Indices, beginnings: Filter) -> None:
    for term in range(len(ranges)):
        key = SEED
        for place in range(ranges[term, 0], ranges[term, 1]):
            key, _ = spell(key, characters, place, place + 1)
            mark(beginnings, key)
