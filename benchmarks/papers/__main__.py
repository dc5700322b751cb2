"""Run the papers' experiments that have not finished, and redraw docs/papers.md after each."""

import argparse
import logging
import os
import sys
from pathlib import Path

from benchmarks.papers.page import redraw
from benchmarks.papers.resources import CACHE, Resources
from benchmarks.papers.results import load_results
from benchmarks.papers.runs import Run, all_runs, select
from segcrf.errors import SegcrfError

_ROOT = Path(__file__).parents[2]


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    add = parser.add_argument
    add("runs", nargs="*", default=["*"], help="names or shell patterns, done in this order (default: all)")
    add("--list", action="store_true", help="only list the runs, and which are done")
    add("--draw", action="store_true", help="only redraw the page")
    add("--again", action="store_true", help="repeat the runs even if they are finished")
    add("--threads", type=int, default=1)
    add("--data", type=Path, default=os.environ.get("SEGCRF_DATA", _ROOT.parent / "shared/data"), help="or SEGCRF_DATA")
    add("--glove", type=Path, default=os.environ.get("SEGCRF_GLOVE"), help="glove.6B.50d.txt; or SEGCRF_GLOVE")
    add("--cache", type=Path, default=CACHE, help="for gazetteers, clusters and models (default: %(default)s)")
    add("--results", type=Path, default=_ROOT / "benchmarks/results/papers.jsonl")
    add("--page", type=Path, default=_ROOT / "docs/papers.md")
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    runs, results = select(all_runs(), options.runs), load_results(options.results)
    if options.list:
        print("\n".join(f"{'done' if run.name in results else 'to do':6}{run.name}" for run in runs))
        return
    redraw(options.page, results)
    if not options.draw:
        _finish(runs, options)


def _finish(runs: list[Run], options: argparse.Namespace) -> None:
    """Go on past a run that lacks an input: hours of others may not need it."""
    from benchmarks.papers.runner import Runner

    runner = Runner(Resources(options.data, options.cache, options.glove), options.results, options.threads)
    failed = 0
    for run in runs:
        try:
            if runner.finish(run, options.again):
                results = load_results(options.results)
                print(run.name, results[run.name].get("test", "done"), flush=True)
                redraw(options.page, results)
        except SegcrfError as error:
            print(f"{run.name} failed: {error}", file=sys.stderr)
            failed += 1
    if failed:
        raise SegcrfError(f"{failed} of {len(runs)} runs failed. Mend the causes above, and start again.")


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    for name in "segcrf", "benchmarks":
        logging.getLogger(name).setLevel(logging.INFO)
    try:
        main()
    except SegcrfError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
