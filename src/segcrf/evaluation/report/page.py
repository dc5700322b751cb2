"""The report's sections, in order."""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from segcrf.document.spans import Span
from segcrf.evaluation.bootstrap import MIN_UNITS, RESAMPLES
from segcrf.evaluation.counts import Comparison, Scores
from segcrf.evaluation.cross_validation import CrossValidation
from segcrf.evaluation.curve import precision_recall_curve
from segcrf.evaluation.evaluation import Evaluation, Finding
from segcrf.evaluation.mistakes import Kind
from segcrf.evaluation.report.plots import calibration_plot, precision_recall_plot
from segcrf.evaluation.report.tables import confusion_table, curve_table, scores_table
from segcrf.evaluation.table import curve_rows, curve_verdict
from segcrf.html.highlighting import marked_text
from segcrf.html.markup import Content, asset, element, page_frame
from segcrf.html.palette import Palette

MAX_CURVES = 8
MAX_MATRIX_LABELS = 50
MAX_ERRORS = 5000


def report_page(evaluation: Evaluation, title: str) -> list[str]:
    """Give the page in pieces. The same evaluation always gives the same page."""
    palette = Palette()
    plots = element("div", _precision_recall(evaluation, palette), _calibration(evaluation), class_="plots")
    curve = [_learning(evaluation)] if isinstance(evaluation, CrossValidation) else []
    body = _scores(evaluation), *curve, _confusion(evaluation), plots, _errors(evaluation, palette)
    opening, closing = page_frame(title, asset("report.css", __package__), asset("report.js", __package__))
    return [opening, *(f"{section}\n" for section in body), closing]


def _scores(evaluation: Evaluation) -> Markup:
    resampled = evaluation.resampled
    method = (
        f"The ranges are 95% intervals from {RESAMPLES:,} bootstrap resamples of the {resampled.unit}."
        if resampled
        else f"Intervals need at least {MIN_UNITS} documents or sentences."
    )
    note = f"A span is correct if its bounds and label are. {method} Seen spans have the text of a span in training."
    if evaluation.layers:
        note += " Inner spans lie in another."
    return _section("Scores", note, scores_table(evaluation, resampled))


def _learning(audit: CrossValidation) -> Markup:
    note = f"Each document is scored by a model that has not learnt it. {curve_verdict(audit)}"
    return _section("Learning curve", note, curve_table(curve_rows(audit)))


def _confusion(evaluation: Evaluation) -> Markup:
    scores = evaluation.scores
    labels = _commonest(scores, MAX_MATRIX_LABELS)
    note = "Two labels meet where the bounds agree. Any other span overlaps one with other bounds, or no span at all."
    if len(labels) < len(scores.labels):
        note += f" Only the {len(labels)} commonest labels are shown."
    mistakes = (finding.mistake for finding in evaluation.findings)
    return _section("Confusion", note, confusion_table(scores, mistakes, labels))


def _precision_recall(evaluation: Evaluation, palette: Palette) -> Markup:
    def of_label(label: str) -> list[Comparison]:
        return [comparison.only(lambda span: span.label == label) for comparison in evaluation.candidates]

    curves = {label: precision_recall_curve(of_label(label)) for label in _commonest(evaluation.scores, MAX_CURVES)}
    plot = precision_recall_plot(precision_recall_curve(evaluation.candidates), curves, palette)
    note = "Overall and for the commonest labels, as tag --threshold rises from 0.01 to 0.999. Dots mark thresholds."
    return _section("Precision against recall", note, plot)


def _calibration(evaluation: Evaluation) -> Markup:
    note = (
        "Predicted spans in ten equal bins, with the number in each. Dots under the diagonal are overconfident. "
        f"Expected calibration error: {evaluation.calibration.error:.4f}."
    )
    return _section("Calibration", note, calibration_plot(evaluation.calibration))


def _errors(evaluation: Evaluation, palette: Palette) -> Markup:
    findings = evaluation.findings[:MAX_ERRORS]
    if not findings:
        return _section("Errors", "There are none.")
    note = (
        "The likeliest fault of the labels first."
        if isinstance(evaluation, CrossValidation)
        else "Most confident first. Where the model is sure and disagrees, check the gold label."
    )
    if len(findings) < len(evaluation.findings):
        note += f" These are the first {len(findings):,} of {len(evaluation.findings):,}; --errors writes all."
    # Labels are filtered by number, since an attribute cannot hold every string exactly.
    numbers = {label: str(number) for number, label in enumerate(evaluation.scores.labels)}
    filters = element(
        "div",
        _select("Kind", ((kind, kind) for kind in Kind)),
        _select("Label", ((number, label) for label, number in numbers.items())),
        _control("Text", element("input", id="text", type="search", dir="auto", placeholder="Whole words")),
        element("output", id="shown"),
        class_="filters",
        role="search",
    )
    items = element("ol", (_error(each, numbers, palette, bool(evaluation.layers)) for each in findings), id="errors")
    return _section("Errors", note, filters, items)


def _error(finding: Finding, numbers: Mapping[str, str], palette: Palette, nested: bool) -> Markup:
    mistake = finding.mistake
    start, context = mistake.context()
    excerpt = slice(start, start + len(context))
    agreed = [span for span in mistake.agreed if excerpt.start <= span.start and span.end <= excerpt.stop]

    def reading(name: str, spans: Sequence[Span], *, probabilities: bool) -> tuple[Markup, Markup]:
        shown = [*spans, *agreed]
        marked = marked_text(mistake.text, shown, palette, probabilities=probabilities, excerpt=excerpt, nested=nested)
        return element("dt", name), element("dd", marked)

    return element(
        "li",
        element("p", element("b", mistake.kind), f" · confidence {mistake.confidence:.3f} · {finding.place}"),
        element(
            "dl",
            reading("Gold", mistake.gold, probabilities=False),
            reading("Model", mistake.predicted, probabilities=True),
        ),
        data_kind=mistake.kind,
        data_labels=" ".join(numbers[span.label] for span in mistake.gold + mistake.predicted),
    )


def _select(name: str, options: Iterable[tuple[str, str]]) -> Markup:
    choices = (element("option", text, value=value) for value, text in [("", "all"), *options])
    return _control(name, element("select", choices, id=name.lower()))


def _control(name: str, control: Markup) -> Markup:
    return element("div", element("label", name, for_=name.lower()), control)


def _commonest(scores: Scores, limit: int) -> list[str]:
    return sorted(sorted(scores.labels, key=lambda label: -scores.labels[label].gold)[:limit])


def _section(title: str, note: str, *content: Content) -> Markup:
    return element("section", element("h2", title), element("p", note, class_="note"), content)
