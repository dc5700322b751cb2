"""The encoder's states on disk, so that it reads each passage once and memory stays flat."""

import json
import math
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.features.keys import key_of
from segcrf.matrices import Floats
from segcrf.support.files import atomic_write

# Shards are shuffled, and then the passages of this many together.
_MIXED_SHARDS = 16
_HELD_OUT_ONE_IN = 32


class Passage(NamedTuple):
    """A document of a shard, with its part of the shard's rows. `rows_of` unpacks those."""

    document: Document
    codes: NDArray[np.uint8]
    steps: Floats
    lowest: Floats
    labels: tuple[str, ...]

    @property
    def is_held_out(self) -> bool:
        """Whether it is among the few labelled passages that no network learns from. Copies go together."""
        return bool(self.labels) and not key_of(self.document.text) % _HELD_OUT_ONE_IN


class Shard(NamedTuple):
    """A file of passages, with a row of numbers for each token.

    Attributes:
        labels: Those of the corpus that it comes from. Plain text has none.
    """

    path: Path
    tokens: int
    labels: tuple[str, ...]

    @classmethod
    def name(cls, folder: Path, encoder: str, passages: Sequence[Document], labels: tuple[str, ...]) -> Self:
        """Name it by its contents, so that any run that needs these states finds them."""
        digest = sha256(encoder.encode() + _dumps(passages)).hexdigest()
        return cls(folder / f"{digest[:32]}.states", sum(map(len, passages)), labels)

    def write(self, passages: Sequence[Document], rows: Floats) -> None:
        """Store `rows` [tokens, width] in a byte for each number."""
        lowest = rows.min(0)
        steps = np.maximum(rows.max(0) - lowest, 1e-12) / 255
        codes = np.rint((rows - lowest) / steps).astype(np.uint8)
        arrays = {"passages": np.frombuffer(_dumps(passages), np.uint8), "codes": codes}
        with atomic_write(self.path) as file:
            file.write(safetensors.numpy.save(arrays | {"lowest": lowest, "steps": steps}))

    def read(self) -> list[Passage]:
        try:
            arrays = safetensors.numpy.load_file(self.path)
        except SafetensorError as error:
            raise SegcrfError(f"{self.path} is damaged. Delete it, and repeat the command.") from error
        fields = json.loads(arrays["passages"].tobytes())
        documents = [Document(*each, annotated_labels=looked_for) for *each, looked_for in fields]
        codes = np.split(arrays["codes"], np.cumsum(list(map(len, documents)))[:-1])
        return [
            Passage(*each, arrays["steps"], arrays["lowest"], self.labels)
            for each in zip(documents, codes, strict=True)
        ]


def draw_rounds(shards: Sequence[Shard], epochs: int, random: np.random.Generator) -> Iterator[list[Shard]]:
    """Yield the shards in groups that fit in memory, each once in an epoch."""
    for _ in range(epochs):
        for group in np.array_split(random.permutation(len(shards)), math.ceil(len(shards) / _MIXED_SHARDS)):
            yield [shards[index] for index in group]


def draw_batches(shards: Sequence[Shard], tokens: int, random: np.random.Generator) -> Iterator[list[Passage]]:
    """Yield the batches of a round, each of about so many `tokens`."""
    passages = [passage for shard in shards for passage in shard.read() if not passage.is_held_out]
    shuffled = [passages[index] for index in random.permutation(len(passages))]
    ends = accumulate(len(passage.document) for passage in shuffled)
    for _, batch in groupby(shuffled, lambda _: next(ends) // tokens):
        yield list(batch)


def rows_of(passages: Sequence[Passage]) -> Floats:
    """Return [tokens, width], for the passages end to end."""
    return np.concatenate([passage.codes * passage.steps + passage.lowest for passage in passages])


def _dumps(passages: Sequence[Document]) -> bytes:
    fields = [(each.tokens, each.ranges, each.sentence_starts, each.annotated_labels) for each in passages]
    return json.dumps(fields, default=sorted).encode()
