"""What a text's form costs: its speed beside ready-cut tokens, and whether its time grows with runs of symbols."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import segcrf
from benchmarks.harness import Benchmark, Record, dress, product, table
from benchmarks.harness.data import CONLL_2003
from benchmarks.harness.processes import MEGABYTE, in_turns, seconds
from benchmarks.harness.text import Spacer, news

_REPEATS = 9
_SYMBOLS = {"`<`": "<", "`&`": "&", "`*`": "*", "Line breaks": "\n", "`<b>a`": "<b>a", "One-letter lines": "a\n"}


def measure(model: Path) -> Record:
    tagger, documents = segcrf.load(model), CONLL_2003.read("dev")
    articles = Spacer(documents).texts(documents)

    def timer(texts: list[str] | list[segcrf.Document]) -> Callable[[], float]:
        return partial(seconds, product.tag_all, tagger, texts, clock=time.process_time)

    def dressed(name: str) -> list[str]:
        return [dress.apply(article, dress.DRESSES[name](article)).text for article in articles]

    forms = {
        "Tokens": documents,
        "A sentence to a text": news(by_sentence=True),
        "An article to a text": [article.text for article in articles],
        **{name: dressed(name) for name in ("Wrapped at 72 columns", "Names in `<b>`")},
    }
    runs = {
        name: [[unit * (size // len(unit))] for size in (MEGABYTE // 10, MEGABYTE)] for name, unit in _SYMBOLS.items()
    }
    return {
        "preset": product.describe(model)["preset"],
        "forms": dict(zip(forms, in_turns(_REPEATS, min, *map(timer, forms.values())), strict=True)),
        "symbols": {name: in_turns(3, min, *map(timer, texts)) for name, texts in runs.items()},
    }


def draw(record: Record) -> str:
    (_, tokens), *forms = record["forms"].items()
    speeds = ([name, f"{tokens / each:.2f}"] for name, each in forms)
    growth = ([name, f"{long:.2f} s", f"{long / short:.1f}"] for name, (short, long) in record["symbols"].items())
    return "\n\n".join(
        [
            table([f"CoNLL-2003's dev set, with `{record['preset']}`", "Speed, against its tokens"], speeds),
            table(["One text of nothing but", "Time for 1 MB", "Against 0.1 MB"], growth),
        ]
    )


BENCHMARK = Benchmark.timing(__doc__, "text-speed", measure, draw, product.MODEL_FLAG)

if __name__ == "__main__":
    BENCHMARK.main()
