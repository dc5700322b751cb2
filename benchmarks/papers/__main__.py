"""Repeat the experiments of the two papers. A run is named `model/task/knowledge/seed`."""

import sys
from collections.abc import Iterable

from benchmarks.harness import Benchmark, Run, Runner
from benchmarks.papers.measure import Experiments
from benchmarks.papers.plan import all_steps, by_name, outdated, select
from benchmarks.papers.resources import CACHE
from benchmarks.papers.tables import charts, tables


def runs(runner: Runner) -> Iterable[Run]:
    for name in outdated(by_name(runner.results)):
        print(f"{name} was run with other settings than it has now. Repeat it with --again.", file=sys.stderr)
    return [] if runner.options.draw else map(Experiments(runner).run, select(all_steps(), runner.options.runs))


FLAGS = {
    "runs": {"nargs": "*", "default": ["*"], "help": "names or shell patterns, done in this order (default: all)"},
    "--draw": {"action": "store_true", "help": "only draw the tables"},
    "--threads": {"type": int, "default": 1},
}
BENCHMARK = Benchmark(__doc__, runs, tables, FLAGS, charts, CACHE)

if __name__ == "__main__":
    BENCHMARK.main()
