"""The report's two plots, as inline SVG."""

from collections.abc import Iterable, Mapping

from markupsafe import Markup

from segcrf.evaluation.calibration import Bin, Calibration
from segcrf.evaluation.counts import Counts
from segcrf.html.markup import Content, element, join
from segcrf.html.palette import Palette

_SIDE, _LEFT, _TOP = 300, 52, 20
_MARKED_THRESHOLDS = (0.1, 0.5, 0.9)


def precision_recall_plot(
    overall: Mapping[float, Counts], labels: Mapping[str, Mapping[float, Counts]], palette: Palette
) -> Markup:
    """Draw one curve for all spans and one for each of `labels`, from counts by threshold."""
    styles = _line_styles(labels, palette)
    curves = [_curve(curve, label, class_="label", style=styles[label]) for label, curve in labels.items()]
    marks = [_threshold(threshold, overall[threshold]) for threshold in _MARKED_THRESHOLDS if threshold in overall]
    legend = [element("li", element("bdi", label), class_="label", style=styles[label]) for label in labels]
    return join(
        _axes("Recall (%)", "Precision (%)", 100, curves, _curve(overall, "overall", class_="overall"), marks),
        element("ul", element("li", "overall"), legend, class_="legend"),
    )


def calibration_plot(calibration: Calibration) -> Markup:
    diagonal = element("line", x1=_x(0), y1=_y(0), x2=_x(1), y2=_y(1), class_="ideal")
    return _axes("Probability", "Share correct", 1, diagonal, map(_bin, calibration.bins))


def _line_styles(labels: Iterable[str], palette: Palette) -> dict[str, str]:
    """Give each label its colour, with dashes that tell it from earlier labels of much the same colour."""
    patterns: dict[str, int] = {}
    for label in labels:
        taken = {pattern for other, pattern in patterns.items() if palette.alike(label, other)}
        patterns[label] = min(set(range(len(taken) + 1)) - taken)
    return {
        label: palette.style(label) + (f";--dash:{8 / pattern**2:.1f}px;--gap:4px" if pattern else "")
        for label, pattern in patterns.items()
    }


def _curve(curve: Mapping[float, Counts], name: str, **attributes: str) -> Markup:
    points = [f"{_x(counts.recall / 100):.1f},{_y(counts.precision / 100):.1f}" for counts in curve.values()]
    # The first point is doubled, so that a curve of one point shows as a dot.
    return element("polyline", element("title", name), points=" ".join(points[:1] + points), **attributes)


def _threshold(threshold: float, counts: Counts) -> Markup:
    title = f"Threshold {threshold}: precision {counts.precision:.2f}, recall {counts.recall:.2f}"
    return _dot(counts.recall / 100, counts.precision / 100, str(threshold), title, shift=(-14, 14))


def _bin(group: Bin) -> Markup:
    title = f"Spans: {group.spans:,}; mean probability {group.probability:.3f}; share correct {group.accuracy:.3f}"
    return _dot(group.probability, group.accuracy, f"{group.spans:,}", title, shift=(0, -8))


def _dot(x: float, y: float, note: str, title: str, shift: tuple[int, int]) -> Markup:
    return join(
        element("circle", element("title", title), cx=_x(x), cy=_y(y), r=4),
        element("text", note, x=_x(x) + shift[0], y=_y(y) + shift[1], class_="note"),
    )


def _axes(x_name: str, y_name: str, maximum: int, *content: Content) -> Markup:
    grid = []
    for share in (step / 5 for step in range(6)):
        grid += [
            element("path", d=f"M{_x(share):g} {_y(0):g}V{_y(1):g}M{_x(0):g} {_y(share):g}H{_x(1):g}", class_="grid"),
            element("text", f"{share * maximum:g}", x=_x(share), y=_y(0) + 17),
            element("text", f"{share * maximum:g}", x=_x(0) - 16, y=_y(share) + 4),
        ]
    return element(
        "svg",
        grid,
        element("text", x_name, x=_x(0.5), y=_y(0) + 37),
        element("text", y_name, transform=f"translate(12 {_y(0.5):g}) rotate(-90)"),
        *content,
        viewBox=f"0 0 {_x(1) + 24:g} {_y(0) + 44:g}",
        role="img",
        aria_label=f"{y_name} against {x_name.lower()}",
    )


def _x(share: float) -> float:
    return _LEFT + _SIDE * share


def _y(share: float) -> float:
    return _TOP + _SIDE * (1 - share)
