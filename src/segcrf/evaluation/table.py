"""An evaluation as plain text."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len

from segcrf.evaluation.counts import Counts
from segcrf.evaluation.evaluation import Evaluation


def format_evaluation(evaluation: Evaluation, escape: Callable[[str], str]) -> str:
    """Lay out the scores and the calibration. Labels go through `escape` before their width is taken."""
    scores = _align(
        [
            ("label", "precision", "recall", "F1", "gold", "predicted", "correct"),
            *(_row(escape(label), counts) for label, counts in evaluation.scores.labels.items()),
            _row("overall", evaluation.scores),
            (),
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
