"""F1 against speed."""

from collections.abc import Mapping
from pathlib import Path

from benchmarks.peers.systems import System


def draw(points: Mapping[System, tuple[float, float]], path: Path) -> None:
    """Plot each system's tokens a second and F1."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    for system, point in points.items():
        ours, title = system.preset is not None, system.title.replace("`", "")
        colour = "#0b62c4" if ours else "#555555"
        axes.scatter(*point, color=colour, marker="o" if ours else "s", zorder=3)
        label = f"segcrf {title}" if ours else title
        axes.annotate(label, point, (0, 7), textcoords="offset points", ha="center", color=colour)
    axes.set(xscale="log", xlabel="Tokens a second, on one thread", ylabel="CoNLL-2003 test F1")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.1, 0.15)
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.hashsalt": "segcrf", "svg.fonttype": "none"}):  # The same figures give the same file.
        figure.savefig(path, metadata={"Date": None, "Creator": None})
