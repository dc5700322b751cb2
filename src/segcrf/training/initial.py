"""Going on from a trained model."""

import logging
from collections import Counter
from dataclasses import replace

from segcrf.document import Document
from segcrf.document.nesting import apart, outermost, uncrossed
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.features.featurizer import Featurizer
from segcrf.model.contents import Rule
from segcrf.model.shipped import is_shipped
from segcrf.support.files import PathLike
from segcrf.tagging import Tagger, load, runtime_of
from segcrf.tagging.runtime import Runtime
from segcrf.tagging.tagger import open_model
from segcrf.training.config import Config, config_of, has_own_base
from segcrf.training.holding import count_labels

logger = logging.getLogger(__name__)

_SURE, _SEVERAL = 0.9, 5


def open_initial(
    source: PathLike | Tagger | None, preset: str | None, has_knowledge: bool
) -> tuple[Runtime | None, tuple[Rule, ...]]:
    """Return its network, and apart from that its rules. `preset` chooses among the shipped models."""
    if source is None:
        return None, ()
    if has_knowledge:
        raise SegcrfError(
            "With --init a model keeps its own encoder, vectors, clusters and gazetteers. Leave those out."
        )
    if not isinstance(source, Tagger):
        if preset and is_shipped(source) and has_own_base(preset):
            source = open_model(source, preset=preset)
        else:
            source = load(source)
    initial = runtime_of(source)
    if not initial.has_network:
        raise SegcrfError("--init needs a trained model. To learn from rules, give them as --teacher.")
    if len(initial.model.members) > 1:
        raise SegcrfError("--init cannot take an ensemble. Go on from each member, then join them again.")
    rules = initial.model.rules
    return Runtime(replace(initial.model, rules=()), initial.threads) if rules else initial, rules


def check_shape(config: Config, initial: Runtime) -> None:
    if not (difference := config.difference(config_of(initial.model.members[0]))):
        return
    if config.head.nested and not initial.lattice.nested and difference.startswith("head"):
        raise SegcrfError(
            f"The initial model's {initial.lattice.head} head cannot learn nested spans. Add --overlaps longest."
        )
    raise SegcrfError(f"--init cannot change {difference}. Leave out any setting that shapes the network.")


def inherit_featurizer(plain: Featurizer, config: Config, initial: Runtime) -> Featurizer:
    """Give a new featuriser the initial model's tables, once it is clear that the two networks have one shape."""
    check_shape(config, initial)
    member = initial.model.members[0]
    if (member.feature_names is None) != (plain.feature_names is None):
        earlier = f", which was {initial.columns}" if initial.columns else ""
        raise SegcrfError(
            f"The initial model was trained {'without' if member.feature_names is None else 'with'} token features, "
            f"and the new data must match. Check --columns{earlier}."
        )
    if lost := sorted(set(member.feature_names or ()).difference(plain.feature_names or ())):
        logger.warning("The initial model relies on %s, which the new data lacks. Check --columns.", ", ".join(lost))
    old, new = config_of(member).tokenizer, config.tokenizer
    if (old == "chars") != (new == "chars"):
        logger.warning("The tokeniser changes from %s to %s, so little that the model learnt may carry over.", old, new)
    return Featurizer.from_tables(plain.signature, plain.feature_names, member.tables)


def mark_old_labels(
    initial: Runtime, train: list[Document], dev: list[Document]
) -> tuple[list[Document], list[Document]]:
    """Have the initial model mark those of its labels that the new data never has, so that it does not unlearn them.

    Leaving them unknown instead would let it give them to any word, since nothing would ever count against that.
    """
    missing = _never_marked(set(initial.labels), train)
    return _mark(initial, train, missing), _mark(initial, dev, _never_marked(missing, dev))


def _never_marked(labels: set[str], documents: list[Document]) -> set[str]:
    return labels.difference(count_labels(documents), *(document.annotated_labels or () for document in documents))


def _mark(initial: Runtime, documents: list[Document], labels: set[str]) -> list[Document]:
    if not labels:
        return documents
    found = [[span for span in spans if span.label in labels] for spans in initial.tag_many(documents)]
    # A label that is surely there several times over was not looked for. Otherwise this may be a correction.
    sure = Counter(label for label, _ in {span[2:4] for spans in found for span in spans if span.probability >= _SURE})
    found = [[span for span in spans if span.probability >= _SURE or sure[span.label] >= _SEVERAL] for spans in found]
    if sure:
        logger.info("The new data never has %s, so the initial model marks those in it.", ", ".join(sorted(sure)))
    nests = initial.lattice.nested
    return [_with_spans(document, spans, labels, nests) for document, spans in zip(documents, found, strict=True)]


def _with_spans(document: Document, found: list[Span], labels: set[str], nests: bool) -> Document:
    """Add the spans that overlap none of its own or, if the model `nests`, that neither cross nor relabel one."""
    own, taken = document.marks, {mark[:2] for mark in document.marks}
    marks = [span[:3] for span in found if span[:2] not in taken]
    kept = uncrossed([*own, *marks]) if nests else {*own, *apart([*outermost(own), *marks])}
    looked_for = document.annotated_labels
    return document.with_spans(kept, None if looked_for is None else looked_for | labels)
