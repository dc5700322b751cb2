"""One epoch of `grsemi-crf` on CoNLL-2000 against CRFsuite's whole training there, on one thread."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Benchmark, Record, table, times
from benchmarks.harness.data import CORPORA
from benchmarks.harness.processes import in_new_process
from benchmarks.peers.measure import train
from benchmarks.peers.systems import CRFSUITE, SYSTEMS

_ONE_EPOCH = "--dev", "none", "--epochs", "1", "--columns", "token,pos,tag"


def race() -> Record:
    with TemporaryDirectory() as folder:
        return {
            system.name: in_new_process(train, system, CORPORA["conll2000"], 0, Path(folder, system.name), *options)
            for system, options in ((SYSTEMS["grsemi-crf"], _ONE_EPOCH), (CRFSUITE, ()))
        }


def draw(record: Record) -> str:
    (ours, our_peak), (theirs, their_peak) = record["grsemi-crf"].values(), record["crfsuite"].values()
    rows = [
        ["`grsemi-crf`, one epoch", f"{ours:.0f} ({times(ours / theirs)})", f"{our_peak:.0f}"],
        ["CRFsuite, its whole training", f"{theirs:.0f}", f"{their_peak:.0f}"],
    ]
    return table(["", "Seconds", "Peak MB"], rows)


BENCHMARK = Benchmark.timing(__doc__, "pyramid_epoch", race, draw, {})

if __name__ == "__main__":
    BENCHMARK.main()
