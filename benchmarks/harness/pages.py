"""Drawing the manual's tables and charts. A table's place is between `<!-- NAME -->` and `<!-- /NAME -->`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from benchmarks.harness.data import ROOT
from benchmarks.harness.results import Record, Results
from segcrf import SegcrfError

if TYPE_CHECKING:
    from benchmarks.harness.runner import Benchmark

# The README shows the timings of this processor alone. It is the one on which every peer was timed.
HEADLINE_PROCESSOR = "znver3"

_PROCESSOR_WORDS = {"znver": "AMD Zen ", "icelake-server": "Intel Ice Lake", "-as-haswell": ", held to AVX2"}
_PLACE = re.compile(r"^<!-- ([\w-]+) -->$.*?^<!-- /\1 -->$", re.DOTALL | re.MULTILINE)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Write a table in Markdown, or nothing if it has no rows."""
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join(lines) if lines[2:] else ""


def table_of(records: Iterable[Record], columns: Mapping[str, str]) -> str:
    """Write a row for each record. A column is a title, and a template over the record's fields."""
    return table(list(columns), ([cell.format_map(record) for cell in columns.values()] for record in records))


def times(ratio: float) -> str:
    return (f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}" if ratio >= 0.1 else f"1/{1 / ratio:.0f}") + "×"


def processor_title(processor: str) -> str:
    for name, title in _PROCESSOR_WORDS.items():
        processor = processor.replace(name, title)
    return processor


def by_processor(timings: Mapping[str, Record], draw: Callable[[Record], str]) -> str:
    """Draw each processor's record under its name."""
    return "\n\n".join(f"On {processor_title(name)}:\n\n{draw(record)}" for name, record in timings.items())


def benchmarks() -> Iterator["Benchmark"]:
    """Find the `BENCHMARK` of each module, and of each package's `__main__`."""
    for found in iter_modules([str(ROOT / "benchmarks")]):
        if found.name not in ("harness", "__main__"):
            module = import_module(f"benchmarks.{found.name}{'.__main__' * found.ispkg}")
            if hasattr(module, "BENCHMARK"):
                yield module.BENCHMARK


def drawn_pages(results: Results, root: Path = ROOT) -> dict[Path, str]:
    """Give the text that each page should have."""
    tables = {name: text for benchmark in benchmarks() for name, text in benchmark.tables(results).items()}
    pages = {page: page.read_text(encoding="utf-8") for page in [root / "README.md", *root.glob("docs/*.md")]}
    if odd := tables.keys() ^ {name for text in pages.values() for name in _PLACE.findall(text)}:
        raise SegcrfError(f"A table needs both a benchmark and markers in a page. One is missing for {sorted(odd)}.")

    def fill(place: re.Match[str]) -> str:
        return f"<!-- {place[1]} -->\n\n{tables[place[1]] or 'Not measured.'}\n\n<!-- /{place[1]} -->"

    return {page: _PLACE.sub(fill, text) for page, text in pages.items()}


def redraw(results: Results, root: Path = ROOT) -> None:
    import matplotlib as mpl

    for page, text in drawn_pages(results, root).items():
        page.write_text(text, encoding="utf-8")
    # With no date and fixed ids, a chart's file changes only when the results do.
    with mpl.rc_context({"svg.hashsalt": "segcrf", "svg.fonttype": "none"}):
        for benchmark in benchmarks():
            for name, figure in benchmark.charts(results).items() if benchmark.charts else ():
                figure.savefig(root / "docs" / "images" / f"{name}.svg", metadata={"Date": None, "Creator": None})
