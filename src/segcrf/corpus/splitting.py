"""Dividing a corpus into training, dev and test parts that share no text."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.formats import Record

PARTS = ("train", "dev", "test")


def parse_shares(shares: str) -> dict[str, float]:
    """Name the parts of `80,10,10` or `80,20`. One whose share is 0 is left out."""
    try:
        numbers = [float(share.strip().removesuffix("%")) for share in shares.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or min(numbers) < 0 or not any(math.isclose(sum(numbers), all_) for all_ in (1, 100)):
        raise SegcrfError(f"--split {shares} must be two or three shares that add up to 100, such as 80,10,10.")
    names = PARTS if len(numbers) == 3 else ("train", "test")
    return {name: share for name, share in zip(names, numbers, strict=True) if share}


def split(records: Sequence[Record], shares: dict[str, float], seed: int) -> dict[str, list[Record]]:
    """Deal out whole documents at random, the copies of a text together. Each part keeps the corpus's order."""
    groups = shuffled_copies([record.document for record in records], seed)
    if len(groups) < len(shares):
        raise SegcrfError(
            f"The corpus has {len(groups)} different document(s), too few for {len(shares)} parts: "
            "a document is never divided."
        )
    parts = zip(shares, deal(groups, list(shares.values())), strict=True)
    return {name: [records[index] for index in sorted(chain(*own))] for name, own in parts}


def shuffled_copies(documents: Sequence[Document], seed: int) -> list[list[int]]:
    """Group the indices of the documents whose texts differ only in case and white space."""
    copies = defaultdict(list)
    for index, document in enumerate(documents):
        copies["".join(document.text.split()).casefold()].append(index)
    groups = list(copies.values())
    random.Random(seed).shuffle(groups)
    return groups


def deal(groups: Iterable[list[int]], shares: Sequence[float]) -> list[list[list[int]]]:
    """Give each group in turn to the part that is furthest from its share."""
    parts: list[list[list[int]]] = [[] for _ in shares]
    sizes = [0] * len(shares)
    for group in groups:
        emptiest = min(range(len(shares)), key=lambda part: sizes[part] / shares[part])
        parts[emptiest].append(group)
        sizes[emptiest] += len(group)
    return parts
