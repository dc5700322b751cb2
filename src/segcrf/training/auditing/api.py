"""`audit`: from a corpus to an account of it."""

import inspect
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from segcrf.corpus.collecting import Corpus, collect_documents, collect_records
from segcrf.document import Document
from segcrf.errors import SegcrfError, suggest
from segcrf.evaluation import Scores, evaluate
from segcrf.evaluation.cross_validation import CrossValidation, Point
from segcrf.evaluation.outputs import write_errors, write_report, write_tasks
from segcrf.evaluation.table import format_audit
from segcrf.formats import Reading, ReadOptions, WriteOptions
from segcrf.formats.options import split_names
from segcrf.formats.outputs import check_outputs, paths_among
from segcrf.formats.parts import make_writer
from segcrf.formats.report import Report
from segcrf.model.contents import Adjustment
from segcrf.support.files import PathLike
from segcrf.support.terminal import printable
from segcrf.tagging import Tagger, runtime_of
from segcrf.tagging.rules import with_term_files
from segcrf.tagging.runtime import Runtime
from segcrf.training.adaptation import usual_temperature
from segcrf.training.api import train
from segcrf.training.auditing.folds import Fold, plan_rounds
from segcrf.training.auditing.runs import needs_trials, train_folds
from segcrf.training.calibration import Trial, calibrate
from segcrf.training.environment import Environment
from segcrf.training.initial import open_initial
from segcrf.training.validation import Validator

logger = logging.getLogger(__name__)

_MOST_DEFAULT_THREADS = 4


@dataclass(frozen=True)
class Audit(Scores):
    """What `audit` returns: the cross-validated `Scores`, and more.

    Attributes:
        interval: The 95% interval of `f1`, or None if the corpus has under 20 documents or sentences.
        curve: The learning curve, as `--json` has it.
        faults: The disagreements, as `--errors` has them, with the likeliest fault of the labels first.
        figures: All that `--json` prints.
        table: What the command prints otherwise.
    """

    interval: tuple[float, float] | None
    curve: list[dict[str, Any]]
    faults: list[dict[str, Any]]
    figures: dict[str, Any]
    table: str

    def __repr__(self) -> str:
        return f"<Audit with F1 {self.f1:.2f} and {len(self.faults):,} disagreements>"


def audit(
    corpus: Corpus,
    *,
    folds: int = 5,
    threads: int | None = None,
    errors: PathLike | None = None,
    report: PathLike | None = None,
    export: PathLike | None = None,
    to: str = "jsonl",
    n: int = 100,
    from_name: str = "label",
    to_name: str = "text",
    **options: Any,
) -> Audit:
    """Find how good a model of this corpus will be, which of its labels are wrong, and whether more would help.

    Args:
        corpus: Given as to `train`.
        folds: Into how many parts it is cut. Each is tagged by a model of the others.
        threads: How many models train at a time; by default up to four. The result does not depend on it.
        errors: Where to write the disagreements, as JSON Lines.
        report: Where to write a page of HTML.
        export: Where to write the `n` most doubtful documents, in the format `to`, for a second look.
        from_name: For Label Studio, the name of `<Labels>`; `to_name` is that of `<Text>`.
        **options: As for `train`, but for `output` and `resume`.
    """
    reading, writer = _read_options(options), make_writer(WriteOptions(to, from_name=from_name, to_name=to_name))
    if not isinstance(n, int) or n < 1:
        raise SegcrfError(f"The number of documents to export must be from 1, not {n!r}.")
    check_outputs([errors, report, export], _inputs(corpus, options))
    found = _cross_validate(corpus, folds, threads, reading, options)
    if errors:
        write_errors(found, errors)
    if report:
        names = [*dict.fromkeys(Path(record.place.file).name for record in found.records)]
        write_report(found, report, f"An audit of {', '.join(names[:3])}{', and others' * (len(names) > 3)}")
    if export:
        write_tasks(found, export, writer, n)
    figures, faults = found.to_json(), [finding.to_json() for finding in found.findings]
    others = figures["interval"], figures["curve"], faults, figures, format_audit(found, printable)
    return Audit(found.scores.gold, found.scores.predicted, found.scores.correct, found.scores.labels, *others)


def _cross_validate(
    corpus: Corpus, folds: int, threads: int | None, reading: ReadOptions, options: Mapping[str, Any]
) -> CrossValidation:
    environment = Environment(options.get("seed", 0), threads, options.get("device", "cpu"))
    initial, _ = open_initial(options.get("init"), None, has_knowledge=False)
    how = Reading(reading, model_columns=initial.columns if initial else None)
    records = collect_records(corpus, how)
    documents = [record.document for record in records]
    rounds = plan_rounds(documents, folds, environment.seed)
    options = _for_every_fold(options, how)
    at_once = threads or (min(os.cpu_count() or 1, _MOST_DEFAULT_THREADS) if environment.device.type == "cpu" else 1)
    logger.info("Training %d models, %d at a time: a fold each, and then the curve.", sum(map(len, rounds)), at_once)
    labels = split_names(reading.labels)
    with closing(train_folds(documents, [*chain(*rounds)], options, at_once)) as taggers:
        runtimes = list(map(runtime_of, islice(taggers, folds)))
        smaller = [_point(documents, own, islice(taggers, len(own)), labels) for own in rounds[1:]]
    size = _size(documents, rounds[0])
    if needs_trials(documents, options):
        runtimes = _calibrated(runtimes, rounds[0], documents, usual=1 if initial else usual_temperature(size[1]))
    scorers = {index: runtime for runtime, fold in zip(runtimes, rounds[0], strict=True) for index in fold.scored}
    return CrossValidation([scorers[index] for index in range(len(records))], records, labels, size, smaller[::-1])


def _read_options(options: Mapping[str, Any]) -> ReadOptions:
    reading = {field.name for field in fields(ReadOptions)}
    known = inspect.signature(train).parameters.keys() - {"train", "output", "resume", "read_options"} | reading
    for name in options.keys() - known:
        raise TypeError(f"audit() has no option {name!r}. {suggest(name, [*known, *(audit.__kwdefaults__ or ())])}")
    return ReadOptions(**{name: options[name] for name in reading & options.keys()})


def _inputs(corpus: Corpus, options: Mapping[str, Any]) -> list[PathLike | None]:
    names = ("dev", "unlabelled", "config", "vectors", "clusters", "base")
    files = paths_among(corpus, *map(options.get, names), *(options.get("gazetteers") or {}).values())
    models = with_term_files(*paths_among(options.get("teacher"), options.get("init")), rules=options.get("rules"))
    return [*files, *models]


def _for_every_fold(options: Mapping[str, Any], reading: Reading) -> Mapping[str, Any]:
    """Take in once what can be read only once."""
    dev, unlabelled = options.get("dev"), options.get("unlabelled")
    if dev is not None and not (isinstance(dev, str) and dev == "none"):
        dev = collect_documents(dev, replace(reading, report=Report()))
    return {**options, "dev": dev, "unlabelled": list(unlabelled) if isinstance(unlabelled, Iterator) else unlabelled}


def _size(documents: Sequence[Document], folds: Sequence[Fold]) -> tuple[int, int, int]:
    learnt = [documents[index] for fold in folds for index in fold.learnt]
    tokens, spans = sum(map(len, learnt)), sum(len(document.marks) for document in learnt)
    return round(len(learnt) / len(folds)), round(tokens / len(folds)), round(spans / len(folds))


def _point(documents: Sequence[Document], folds: list[Fold], taggers: Iterable[Tagger], labels: Sequence[str]) -> Point:
    parts = [[documents[index] for index in fold.scored] for fold in folds]
    found = chain.from_iterable(tagger.tag_many(part) for tagger, part in zip(taggers, parts, strict=True))
    chosen = ([span for span in spans if span.label in labels or not labels] for spans in found)
    return Point(*_size(documents, folds), evaluate(chain(*parts), chosen))


def _calibrated(runtimes: list[Runtime], folds: list[Fold], documents: list[Document], usual: float) -> list[Runtime]:
    """Fit one temperature for all, which changes no span."""
    scored = ([documents[index] for index in fold.scored] for fold in folds)
    trials = [Trial(each, Validator(own, each.tokenizer)) for each, own in zip(runtimes, scored, strict=True)]
    temperature = calibrate(trials, usual, fits_bias=False).temperature
    models = (each.model for each in runtimes)
    return [Runtime(replace(each, adjustment=Adjustment(temperature, (0.0,) * len(each.labels))), 1) for each in models]
