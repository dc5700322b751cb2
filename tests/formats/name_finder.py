from types import SimpleNamespace

from segcrf import SegcrfError, Span
from segcrf.document import Tokenizer


class NameFinder:
    """Tags two known names, so that a test of reading and writing depends on no training run."""

    tokenizer = Tokenizer()
    labels = ("LOC", "PER")
    lattice = SimpleNamespace(nested=False)

    def __init__(self, columns=None, feature_names=()):
        self.columns, self.feature_names = columns, feature_names
        self._runtime = self

    def cut(self, documents):
        return [document.cut(self.tokenizer, keep_spans=False) for document in documents]

    def knows_features(self, document):
        return all(token["pos"].isupper() for token in document.features)

    def tag_many(self, documents, threshold=None):
        for document in documents:
            if self.feature_names and document.features is None:
                raise SegcrfError("the model needs features.")
            edges = document.offsets
            yield [
                Span(edges[2 * index], edges[2 * index + 1], label, token, (index, index + 1), 0.75)
                for index, token in enumerate(document.tokens)
                if (label := {"Mira": "PER", "Osk": "LOC"}.get(token))
            ]


class NestingFinder(NameFinder):
    """Also takes each text that has a name for an ORG, which is less likely."""

    labels = ("LOC", "ORG", "PER")
    lattice = SimpleNamespace(nested=True)

    def tag_many(self, documents, threshold=None):
        for document, names in zip(documents, super().tag_many(documents), strict=True):
            yield [Span(0, len(document.text), "ORG", document.text, (0, len(document)), 0.6), *names] if names else []
