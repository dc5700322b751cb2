"""One epoch of `grsemi-crf` on CoNLL-2000 against CRFsuite's whole training there, on one thread.

python -m benchmarks.pyramid_epoch
"""

import json
import os
import tempfile
import time
from pathlib import Path

import segcrf
from benchmarks.corpora import CORPORA, RESULTS
from benchmarks.machine import peak_megabytes
from benchmarks.peers import measure
from benchmarks.peers.systems import CRFSUITE

CORPUS = CORPORA["conll2000"]


def train_one_epoch(model: Path) -> measure.Figures:
    """From the file to a saved model, with the import of torch, so the epoch itself takes less."""
    started = time.perf_counter()
    segcrf.train(CORPUS.train, "none", output=model, preset="grsemi-crf", epochs=1, threads=1, columns="token,pos,tag")
    return {"training_seconds": time.perf_counter() - started, "training_megabytes": peak_megabytes()}


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        figures = {
            "grsemi-crf": measure.in_new_process(train_one_epoch, Path(folder, "ours")),
            CRFSUITE.name: measure.in_new_process(measure.train, CRFSUITE, CORPUS, 0, Path(folder, "peer")),
        }
    text = json.dumps({name: {key: round(value, 1) for key, value in each.items()} for name, each in figures.items()})
    (RESULTS / "pyramid_epoch.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
