"""What labels unlabelled text for a student: one file for each kind of teacher, all of which follow `Teacher`."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

import torch

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span
from segcrf.support.files import PathLike
from segcrf.tagging import Tagger, load
from segcrf.training.teachers.tagger import TaggerTeacher


class Teacher(Protocol):
    """All that distillation knows of a teacher: it gives spans with probabilities, and says what it leaves unknown.

    Attributes:
        labels: Those that it can give.
        exhaustive_labels: Those whose every span it tries to find. Where it gives no span, a token is known not to
            have one of these, and may have any other. A model has all its labels here; a list of terms would have none.
    """

    labels: Sequence[str]
    exhaustive_labels: Collection[str]

    def check_tokenizer(self, tokenizer: Tokenizer) -> None:
        """Raise a `SegcrfError` if it cannot label the tokens of a student with this tokeniser."""

    def spans(self, documents: Sequence[Document], threshold: float) -> Iterator[list[Span]]:
        """Yield, for each document, the spans of its own tokens whose probability reaches `threshold`."""

    def fingerprint(self) -> Iterable[bytes]:
        """Tell it from any other teacher, so that a run resumes only under the same one."""


def open_teacher(source: PathLike | Tagger, threads: int, device: torch.device) -> Teacher:
    """Open what `--teacher` names."""
    return TaggerTeacher(source if isinstance(source, Tagger) else load(source, threads), device)
