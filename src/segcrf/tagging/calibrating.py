"""`calibrate`: from a tagger and a labelled sample to a tagger whose probabilities suit such text."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from segcrf.corpus.collecting import Corpus, collect_documents
from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.evaluation.calibration import measure_calibration
from segcrf.evaluation.counts import compare
from segcrf.formats import Reading, ReadOptions
from segcrf.formats.options import split_names
from segcrf.model.contents import Adjustment, Promise
from segcrf.tagging.adjustment import fit_adjustment
from segcrf.tagging.redaction import Redactor
from segcrf.tagging.redaction.chances import Chances, token_chances
from segcrf.tagging.redaction.promise import check_sample, threshold_for
from segcrf.tagging.runtime import Runtime
from segcrf.tagging.tagger import Tagger, runtime_of

logger = logging.getLogger(__name__)

_CONTEXT = 200


def calibrate(
    tagger: Tagger,
    corpus: Corpus,
    *,
    recall: float | None = None,
    labels: str | Sequence[str] | None = None,
    **read_options: Any,
) -> Tagger:
    """Return a tagger whose probabilities are fitted to a sample of the text that it will tag. This needs no torch.

    Args:
        tagger: It stays as it is.
        corpus: The sample, labelled, and given as to `read`. The model must not have learnt from it.
        recall: Also promise that `redact` hides this share of spans, such as 0.99, in text like the sample.
        labels: Those to fit, and to promise. By default they are all that both the model and the sample have.
        **read_options: As for `read`.
    """
    runtime = runtime_of(tagger)
    if not runtime.has_network:
        raise SegcrfError("Rules alone have no probabilities to fit. Calibrate a model that holds them.")
    if recall is not None and not 0 < recall < 1:
        raise SegcrfError(f"The recall is a share between 0 and 1, such as 0.99, and not {recall!r}.")
    named = runtime.known(split_names(labels))
    documents = collect_documents(corpus, Reading(ReadOptions(**read_options), model_columns=runtime.columns))
    chosen = _choose_labels(runtime, documents, named)
    adjustment = _adjustment(runtime, documents, chosen)
    promise = None if recall is None else _promise(runtime, documents, chosen, recall)
    if runtime.model.promise and not promise:
        logger.warning("Its promise of a recall was for an earlier sample, and is dropped. To renew it, give --recall.")
    return Tagger(replace(runtime.model, adjustment=adjustment, promise=promise), runtime.threads, runtime.device)


def span_scores(document: Document, chances: Chances, labels: Sequence[str]) -> list[float]:
    """For each of its spans of these labels, the highest threshold that hides all of it."""
    return [chances.least_within(start, end) for start, end, label in document.marks if label in labels]


def _choose_labels(runtime: Runtime, documents: Sequence[Document], named: Sequence[str]) -> tuple[str, ...]:
    marked = {label for document in documents for _, _, label in document.marks}
    if absent := [label for label in named if label not in marked]:
        raise SegcrfError(
            f"The sample has no span of {', '.join(absent)}. Label some, or rename its labels with --map."
        )
    if not (chosen := tuple(named or filter(marked.__contains__, runtime.labels))):
        raise SegcrfError(
            f"The sample has no span with a label of the model ({', '.join(runtime.labels)}). Rename with --map."
        )
    if not named and (others := sorted(marked.symmetric_difference(runtime.labels))):
        logger.warning("Leaving out %s, which the model or the sample lacks.", ", ".join(others))
    return chosen


def _adjustment(runtime: Runtime, documents: Sequence[Document], labels: Sequence[str]) -> Adjustment | None:
    """Keep a fit only if it also lowers the error of the spans that `tag` gives."""

    def error(adjustment: Adjustment | None) -> float:
        found = Runtime(replace(runtime.model, adjustment=adjustment), runtime.threads, runtime.device).tag_many(
            documents
        )
        chosen = ([span for span in spans if span.label in labels] for spans in found)
        return measure_calibration(compare(documents, chosen)).error

    own = error(None)
    if (adjustment := fit_adjustment(runtime, documents, labels)) and (fitted := error(adjustment)) < own:
        logger.info("On the sample, the calibration error falls from %.3f to %.3f.", own, fitted)
        return adjustment
    logger.info("On the sample, the network's own calibration error is %.3f. No fit does better, so it stays.", own)
    return None


def _promise(runtime: Runtime, documents: Sequence[Document], labels: tuple[str, ...], recall: float) -> Promise:
    # Copies say no more of the next span than one of them does.
    marks = ((each.text, start, end) for each in documents for start, end, label in each.marks if label in labels)
    check_sample(
        len({text[max(start - _CONTEXT, 0) : end + _CONTEXT] + text[start:end] for text, start, end in marks}), recall
    )
    chances = list(token_chances(runtime, documents, labels))
    scores = [span_scores(*pair, labels) for pair in zip(documents, chances, strict=True)]
    redactor = Redactor(runtime, labels, threshold_for(scores, recall))
    hidden = sum(_printed(span.text) for each in chances for span in redactor.redactions_from(each))
    share = hidden / sum(_printed(document.text) for document in documents)
    logger.info(
        "On text like this sample, redaction is expected to hide at least %g%% of the spans of %s, "
        "and %.1f%% of the text.",
        *(100 * recall, ", ".join(labels), 100 * share),
    )
    return Promise(recall, labels, redactor.threshold, sum(map(len, scores)), share)


def _printed(text: str) -> int:
    return sum(map(len, text.split()))
