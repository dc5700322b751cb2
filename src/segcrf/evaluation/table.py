"""An evaluation as plain text."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len

from segcrf.evaluation.counts import Counts
from segcrf.evaluation.cross_validation import CrossValidation
from segcrf.evaluation.evaluation import Evaluation

_FAULTS_SHOWN = 10
_TELLING_GAIN, _TELLING_SPANS = 0.5, 30


def format_evaluation(evaluation: Evaluation, escape: Callable[[str], str]) -> str:
    """Lay out the scores and the calibration. Labels go through `escape` before their width is taken."""
    scores = _align(
        [
            ("label", "precision", "recall", "F1", "gold", "predicted", "correct"),
            *(_row(escape(label), counts) for label, counts in evaluation.scores.labels.items()),
            _row("overall", evaluation.scores),
            (),
            *(_row(f"{name} spans", scores) for name, scores in evaluation.layers.items()),
            _row("seen in training", evaluation.seen),
            _row("unseen", evaluation.unseen),
        ]
    )
    bins = [
        (f"{group.lower:.1f}-{group.upper:.1f}", str(group.spans), f"{group.probability:.3f}", f"{group.accuracy:.3f}")
        for group in evaluation.calibration.bins
    ]
    if not bins:
        return scores
    calibration = _align([("probability", "spans", "mean", "correct"), *bins])
    return f"{scores}\n\n{calibration}\nexpected calibration error: {evaluation.calibration.error:.4f}"


def format_audit(audit: CrossValidation, escape: Callable[[str], str]) -> str:
    """Add the interval, the learning curve and the likeliest faults."""
    parts = [format_evaluation(audit, escape)]
    if resampled := audit.resampled:
        low, high = resampled.overall.f1
        parts.append(
            f"Expect an F1 of {audit.scores.f1:.1f} on text like this (95% interval: {low:.1f} to {high:.1f})."
        )
    rows = [(escape(name), *figures) for name, *figures in curve_rows(audit)]
    parts.append(f"{_align(rows)}\n{curve_verdict(audit, escape)}")
    if findings := audit.findings:
        lines = (escape(f"{finding.place}: {finding.describe()}") for finding in findings[:_FAULTS_SHOWN])
        parts.append("\n".join([f"Labels to check first, of {len(findings):,} disagreements:", *lines]))
    return "\n\n".join(parts)


def curve_rows(audit: CrossValidation) -> list[tuple[str, ...]]:
    """The headings, a row for each label, and the overall one."""

    def row(name: str, label: str | None) -> tuple[str, ...]:
        return name, *(f"{point.f1(label):.1f}" for point in audit.curve), f"{audit.gain(label):+.1f}"

    headings = "F1, by documents learnt", *(f"{point.documents:,}" for point in audit.curve), "each doubling"
    return [headings, *(row(label, label) for label in audit.by_need()), row("overall", None)]


def curve_verdict(audit: CrossValidation, escape: Callable[[str], str] = str) -> str:
    gain, labels = audit.gain(), audit.by_need()
    if audit.scores.correct < _TELLING_SPANS:
        return "The models have found too few spans for these figures to say much. Label more."
    if gain < _TELLING_GAIN:
        return "More data has added little. Mending the labels may add more."
    neediest = f", most of all for {escape(labels[0])}" * (len(labels) > 1)
    return f"Each doubling of the data has added {gain:.1f} F1{neediest}. The next will likely add somewhat less."


def _row(name: str, counts: Counts) -> tuple[str, ...]:
    shares = (f"{share:.2f}" for share in (counts.precision, counts.recall, counts.f1))
    return name, *shares, str(counts.gold), str(counts.predicted), str(counts.correct)


def _align(rows: Sequence[Sequence[str]]) -> str:
    """Set the first column to the left and the others to the right. An empty row is an empty line."""
    widths = [max(map(cell_len, column)) for column in zip(*filter(None, rows), strict=True)]

    def line(row: Sequence[str]) -> str:
        figures = (cell.rjust(width + 2) for cell, width in zip(row[1:], widths[1:], strict=True))
        return row[0] + " " * (widths[0] - cell_len(row[0])) + "".join(figures)

    return "\n".join(line(row) if row else "" for row in rows)
