"""The trained tagger."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span, Threshold
from segcrf.errors import SegcrfError, is_out_of_memory
from segcrf.features.mentions import store_mentions
from segcrf.model.archive import altered
from segcrf.model.contents import Model, Rule
from segcrf.model.shipped import locate
from segcrf.model.storage import read_model, write_model
from segcrf.support.files import PathLike, atomic_write
from segcrf.tagging.batching import as_document, check_texts
from segcrf.tagging.redaction import Redactor
from segcrf.tagging.rules import is_rules_file, read_rules
from segcrf.tagging.runtime import Runtime

MAX_ALTERNATIVES = 100


class Tagger:
    """Finds labelled spans in text. Get one from `train` or `load`.

    A text's result never depends on the others in a call. Threads may share a tagger, and it can be pickled.
    """

    __module__ = "segcrf"  # So that pickles name its public place.

    def __init__(self, model: Model, threads: int = 1, device: str = "cpu") -> None:
        if not isinstance(threads, int | np.integer) or threads < 1:
            raise SegcrfError(f"threads must be a whole number from 1, not {threads!r}.")
        self._runtime = Runtime(model, threads, device)

    @property
    def labels(self) -> list[str]:
        """The labels that it can give."""
        return list(self._runtime.labels)

    def tag(self, text: str | Document, threshold: Threshold = None) -> list[Span]:
        """Find the spans of the most probable reading.

        Args:
            text: Raw text, or a `Document` with your own tokens.
            threshold: Give instead every span whose probability reaches this, from 0.01. Below 0.5 they may overlap.
                `{"PER": 0.1}` does so for some labels, and leaves the others as they were.
        """
        self._runtime.check_threshold(threshold)
        return self._runtime.tag_batch([as_document(text)], threshold)[0]

    def tag_many(self, texts: Iterable[str | Document], threshold: Threshold = None) -> Iterator[list[Span]]:
        """Tag each text, in order, and much faster than one by one. It reads only a few batches ahead."""
        check_texts(texts, "tag_many")
        self._runtime.check_threshold(threshold)
        return self._runtime.tag_many(texts, threshold)

    def alternatives(self, text: str | Document, k: int = 3) -> list[tuple[float, list[Span]]]:
        """Find up to `k` readings of the whole text, each with its probability, best first."""
        if not isinstance(k, int | np.integer) or not 1 <= k <= MAX_ALTERNATIVES:
            raise SegcrfError(f"The number of alternatives must be from 1 to {MAX_ALTERNATIVES}, not {k!r}.")
        return self._runtime.alternatives(as_document(text), k)

    def redactions(self, text: str | Document, labels: str | Sequence[str] | None = None) -> list[Span]:
        """Find the spans that `redact` hides. The probability of each is that of its likeliest token.

        Args:
            text: As for `tag`.
            labels: Those to hide. By default they are all, or with a promise, its own and those of any rules.
        """
        return self._redactor(labels).redactions(as_document(text))

    def redact(self, text: str | Document, labels: str | Sequence[str] | None = None, with_: str = "label") -> str:
        """Return the text with its `redactions` replaced.

        Args:
            with_: `label` gives `[PER]`, `numbered` gives `[PER 1]` for one name throughout, and `mask` gives `████`.
        """
        return next(self._redactor(labels).redact([as_document(text)], with_))

    def _redactor(self, labels: str | Sequence[str] | None) -> Redactor:
        return Redactor.of(
            self._runtime, [*map(str.strip, labels.split(","))] if isinstance(labels, str) else labels or ()
        )

    def save(self, path: PathLike) -> None:
        """Write the model as one self-contained file. It replaces only a model, which stays whole if this fails."""
        from segcrf.formats.outputs import check_outputs  # Only now, since tagging a text needs no format.

        check_outputs([path], kind="model")
        with atomic_write(path) as file:
            file.write(to_bytes(self))  # A zip goes back over what it has written, which a stream cannot.

    def __getstate__(self) -> tuple[bytes, int, str]:
        return to_bytes(self), self._runtime.threads, self._runtime.device

    def __setstate__(self, state: tuple[bytes, int, str]) -> None:
        self._runtime = runtime_of(from_bytes(*state))

    def __repr__(self) -> str:
        kind = repr(self._runtime.settings.get("preset")) if self._runtime.has_network else "of rules"
        return f"<Tagger {kind} for {', '.join(self.labels)}>"


def runtime_of(tagger: Tagger) -> Runtime:
    """The way in for the project's own code, which needs more of a model than the manual promises."""
    return tagger._runtime


def load(path: PathLike, threads: int = 1, *, rules: PathLike | None = None, device: str = "cpu") -> Tagger:
    """Open a model file, the shipped tagger `"english"`, or a rules file whose name ends in `.toml`.

    Args:
        threads: `tag_many` spreads its batches over these.
        rules: A rules file to add to the model. Its matches are spans of probability 1.
        device: Where a network such as `transformer`'s runs: `cpu`, `cuda`, or one GPU of several, as in `cuda:1`.
    """
    tagger = open_model(path, threads, rules=() if rules is None else read_rules(rules), device=device)
    if not tagger.labels:
        raise SegcrfError(f"{path} is a base with no labels, so it cannot tag. Give it to `segcrf train` as --base.")
    return tagger


def open_model(
    path: PathLike, threads: int = 1, preset: str = "default", rules: tuple[Rule, ...] = (), device: str = "cpu"
) -> Tagger:
    """`load`, for any base too. `preset` chooses among the shipped ones."""
    if is_rules_file(path):
        model = Model((), Tokenizer().to_json(), None, store_mentions(()), (), read_rules(path))
        return Tagger(model.with_rules(rules), threads, device)
    try:
        file = locate(path, preset).open("rb")
    except OSError as error:
        raise SegcrfError(f"Cannot read the model {path}: {error.strerror}.") from error
    with file:
        return _open(file, str(path), threads, rules, device)


def to_bytes(tagger: Tagger) -> bytes:
    write_model(runtime_of(tagger).model, file := io.BytesIO())
    return file.getvalue()


def from_bytes(content: bytes, threads: int = 1, device: str = "cpu") -> Tagger:
    """The pickles of 0.1 name this function, so it keeps its name and first arguments."""
    return _open(io.BytesIO(content), "The stored model", threads, device=device)


def _open(file: IO[bytes], name: str, threads: int, rules: tuple[Rule, ...] = (), device: str = "cpu") -> Tagger:
    model = read_model(file, name).with_rules(rules)
    try:
        return Tagger(model, threads, device)
    except SegcrfError:
        raise
    except Exception as error:  # ONNX Runtime's exceptions have no narrower base.
        if is_out_of_memory(error):
            raise
        raise altered(name, "its network is not valid, or refers to another file") from error
