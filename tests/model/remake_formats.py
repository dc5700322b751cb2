"""Remake the newest format's models, until a release freezes them: `python -m tests.model.remake_formats`."""

import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import segcrf
from segcrf.model.archive import FORMAT_VERSION
from tests.corpora import PLACES, described, firms_and_places, people_and_places
from tests.model.test_formats import FOLDER, input_for
from tests.pretrained import QUICK, build

TEXTS = ["Mira Voss flew to Lisbon .", "Ines met Zoë O’Neil in Porto Novo , and Ines left", "米拉 ran to ΟΔΟΣ 🙂"]
RULES = "[LOC]\nterms = ['Porto Novo', 'οδος']\nterm_files = ['places.lst']\n[PER]\npatterns = ['O’\\w+', '米拉']"
NARROW = {"embedder": {"width": 8}, "features": {"prefixes": [], "suffixes": [2]}}


def train_each():
    corpus = people_and_places()
    Path("places.lst").write_text("\n".join(PLACES))
    options = {"dev": "none", "epochs": 30, "threads": 1}
    small = options | {"preset": "fast", "gazetteers": {"places": "places.lst"}}
    yield "compiled", segcrf.train(list(map(described, corpus)), config=NARROW | {"towers": 2}, **small)
    parts = {"encoder": {"kind": "bilstm", "width": 8}, "head": {"kind": "pyramid", "max_length": 2}}
    yield "graph", segcrf.train(corpus, config=NARROW | parts, **small)
    encoder, head = build(Path("encoder"), "bert", width=8), {"head": {"kind": "full-rank"}}
    yield "transformer", segcrf.train(corpus, encoder=encoder, config=NARROW | QUICK | head, **options)
    yield "nested", segcrf.train(firms_and_places(), preset="fast", config=NARROW, **options)
    Path("rules.toml").write_text(RULES, encoding="utf-8")
    yield "rules", segcrf.load("rules.toml")


def main():
    with TemporaryDirectory() as folder, chdir(folder):
        for name, tagger in train_each():
            tagger.save(path := FOLDER / f"{FORMAT_VERSION}-{name}.segcrf")
            found = {text: tagger.tag(input_for(tagger, text), threshold=0.05) for text in TEXTS}
            record = {text: [[*span[:3], round(span.probability, 6)] for span in found[text]] for text in TEXTS}
            path.with_suffix(".json").write_text(json.dumps(record, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
