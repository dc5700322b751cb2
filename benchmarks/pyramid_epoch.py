"""One epoch of `grsemi-crf` on CoNLL-2000 against CRFsuite's whole training there, on one thread."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Benchmark, Record, Results, Runner, Timing, by_processor, in_new_process, table, times
from benchmarks.harness.data import CORPORA
from benchmarks.peers import measure
from benchmarks.peers.systems import CRFSUITE, SYSTEMS

_ONE_EPOCH = "--dev", "none", "--epochs", "1", "--columns", "token,pos,tag"


def race(folder: Path) -> Record:
    return {
        system.name: in_new_process(measure.train, system, CORPORA["conll2000"], 0, folder / system.name, *options)
        for system, options in ((SYSTEMS["grsemi-crf"], _ONE_EPOCH), (CRFSUITE, ()))
    }


def runs(runner: Runner) -> Iterator[Timing]:
    yield Timing("pyramid_epoch", partial(race, runner.cache))


def tables(results: Results) -> dict[str, str]:
    def draw(record: Record) -> str:
        (ours, our_peak), (theirs, their_peak) = record["grsemi-crf"].values(), record["crfsuite"].values()
        rows = [
            ["`grsemi-crf`, one epoch", f"{ours:.0f} ({times(ours / theirs)})", f"{our_peak:.0f}"],
            ["CRFsuite, its whole training", f"{theirs:.0f}", f"{their_peak:.0f}"],
        ]
        return table(["", "Seconds", "Peak MB"], rows)

    return {"pyramid-epoch": by_processor(results.timings("pyramid_epoch"), draw)}


BENCHMARK = Benchmark(__doc__, runs, tables)

if __name__ == "__main__":
    BENCHMARK.main()
