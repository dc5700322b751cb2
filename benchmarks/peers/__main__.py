"""Train, score and time segcrf's presets beside their peers. Only the stage `accuracy` suits a busy machine."""

from benchmarks.harness import Benchmark
from benchmarks.harness.data import CORPORA
from benchmarks.harness.runner import names_from
from benchmarks.peers.stages import Stages
from benchmarks.peers.systems import SYSTEMS
from benchmarks.peers.tables import charts, tables

FLAGS = {
    "--only": {"dest": "stages"} | names_from(["training", "accuracy", "tagging"]),
    "--corpora": names_from(CORPORA),
    "--systems": names_from(SYSTEMS),
    "--seeds": {"type": int, "default": 3, "help": "the most for any system"},
}
BENCHMARK = Benchmark(__doc__, lambda runner: Stages(runner).runs(), tables, FLAGS, charts)

if __name__ == "__main__":
    BENCHMARK.main()
