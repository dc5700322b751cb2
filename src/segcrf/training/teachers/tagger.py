"""A segcrf model as a teacher."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import torch

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.tagging import Tagger, runtime_of
from segcrf.tagging.batching import group_documents
from segcrf.tagging.results import spans_by_document
from segcrf.training.checkpoint import weight_bytes
from segcrf.training.learner import restore


class TaggerTeacher:
    """A `Teacher` whose probabilities are its lattice's marginals."""

    def __init__(self, tagger: Tagger, device: torch.device) -> None:
        self._runtime, self._device = runtime_of(tagger), device
        if needed := self._runtime.feature_names:
            raise SegcrfError(
                f"The teacher needs token features ({', '.join(needed)}), and unlabelled text has none. "
                "Train it without them."
            )
        self.labels: Sequence[str] = tagger.labels
        self.exhaustive_labels: Collection[str] = tagger.labels

    def check_tokenizer(self, tokenizer: Tokenizer) -> None:
        own = self._runtime.tokenizer.name
        if (own == "chars") != (tokenizer.name == "chars"):
            raise SegcrfError(
                f"The teacher's tokeniser is {own} and the student's is {tokenizer.name}, so it would "
                "be given tokens unlike any that it has seen. Train both with the same --tokenizer."
            )

    def spans(self, documents: Sequence[Document], threshold: float) -> Iterator[list[Span]]:
        """Run a transformer in torch, which unlike tagging can use a GPU or bfloat16."""
        member, *others = self._runtime.model.members
        if others or "subwords" not in member.signature.inputs:
            yield from self._runtime.tag_many(documents, threshold)
            return
        learner = restore(self._runtime.model, self._device)
        for batch in map(Batch.of, group_documents(documents)):
            found = learner.codec.decode(learner.score(batch), batch.sentences, threshold)
            yield from spans_by_document(batch, found, self.labels)

    def fingerprint(self) -> Iterable[bytes]:
        """Its weights and not its spans, which a GPU need not repeat exactly."""
        return weight_bytes(self._runtime.model)
