"""A tagger that Spark's Python workers can import, and that leaves a trace of what they do with it."""

import os
import tempfile
from pathlib import Path

from segcrf import Tagger
from segcrf.tagging import runtime_of


class WatchedTagger(Tagger):
    """Makes a file in `folder` for each load. At the text `fatal`, the first process to meet it exits."""

    def __init__(self, tagger, folder, fatal=None):
        super().__init__(runtime_of(tagger).model)
        self._arguments = tagger, folder, fatal

    def tag_many(self, texts, threshold=None):
        _, folder, fatal = self._arguments
        texts = list(texts)
        if fatal in texts and not Path(folder, "exited").exists():
            Path(folder, "exited").touch()
            os._exit(1)
        return super().tag_many(texts, threshold)

    def __reduce__(self):
        return _load, self._arguments


def _load(tagger, folder, fatal):
    os.close(tempfile.mkstemp(prefix=f"load-{os.getpid()}-", dir=folder)[0])
    return WatchedTagger(tagger, folder, fatal)
