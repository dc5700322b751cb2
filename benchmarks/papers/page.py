"""Redrawing the generated parts of docs/papers.md: each lies between `<!-- NAME -->` and `<!-- /NAME -->`."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.papers import published
from benchmarks.papers.results import Results, scores
from benchmarks.papers.tables import TABLES
from segcrf.errors import SegcrfError
from segcrf.support.files import atomic_write

PLOT = "images/neurocrf-precision-recall.svg"


def redraw(page: Path, results: Results) -> None:
    text = page.read_text(encoding="utf-8")
    parts = {name: table(results) for name, table in TABLES.items()} | {"plot": _plot(page.parent / PLOT, results)}
    for name, part in parts.items():
        place = re.search(f"<!-- {name} -->(.*?)<!-- /{name} -->", text, re.DOTALL)
        if place is None:
            raise SegcrfError(f"{page} lacks the markers <!-- {name} --> and <!-- /{name} -->. Put them back.")
        text = f"{text[: place.start(1)]}\n\n{part}\n\n{text[place.end(1) :]}"
    with atomic_write(page) as file:
        file.write(text.encode())


def _plot(path: Path, results: Results) -> str:
    if not any(scores(results, name) for name in published.NEUROCRF):
        return "The runs for the plot are not run."
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    for axes, (task, title) in zip(figure.subplots(1, 2), [("chunking", "Chunking"), ("ner", "NER")], strict=True):
        for rank, marker in ("low", "o"), ("full", "^"):
            recall, precision = (scores(results, f"{rank}-rank/{task}/emb", name) for name in ("recall", "precision"))
            axes.scatter(recall, precision, marker=marker, alpha=0.8, label=f"{rank} rank")
        axes.set(title=title, xlabel="Test recall", ylabel="Test precision")
        axes.ticklabel_format(useOffset=False)
        axes.legend()
    path.parent.mkdir(exist_ok=True)
    # With no date and fixed ids, the file changes only when the results do.
    with mpl.rc_context({"svg.hashsalt": "segcrf", "svg.fonttype": "none"}), atomic_write(path) as file:
        figure.savefig(file, format="svg", metadata={"Date": None})
    return f"![Precision against recall for each NeuroCRF run]({PLOT})"
