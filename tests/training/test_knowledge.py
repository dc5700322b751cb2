"""Outside knowledge. Each test has labels that only the knowledge can tell apart, on words that training lacks."""

import itertools

import pytest

import segcrf
from segcrf import Document, SegcrfError
from segcrf.tagging import runtime_of
from tests.corpora import people_and_places, ranges, write_columns

NAMES = ["".join(letters).title() for letters in itertools.permutations("abcde")]
LABELS = {name: "PER" if index % 2 else "LOC" for index, name in enumerate(NAMES[:60])} | {"Qq": "PER", "Zz": "LOC"}
PRESETS = ["fast", "grsemi-crf", "neurocrf-full-rank"]


def sentence(name, features=None):
    return Document(["see", name, "now"], [(1, 2, LABELS[name])], features=features and [{}, features, {}])


def train(documents, preset, **options):
    return segcrf.train(documents, dev="none", preset=preset, epochs=30, threads=1, **options)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kind", ["vectors", "clusters", "gazetteers"])
def test_knowledge_covers_new_words_and_travels_in_the_model(kind, preset, tmp_path):
    lines = {
        "vectors": lambda name, person: f"{name.lower()} {1 if person else -1} 0.5 {-1 if person else 1}\n",
        "clusters": lambda name, person: f"{'0110' if person else '10'}\t{name}\t1\n",
        "gazetteers": lambda name, person: f"{name}\n" * person,
    }
    source = tmp_path / "source.txt"
    source.write_text("".join(lines[kind](name, label == "PER") for name, label in LABELS.items()))
    option = {"people": source} if kind == "gazetteers" else source
    train([sentence(name) for name in NAMES[:60]], preset, output=tmp_path / "model", **{kind: option})
    source.unlink()
    tagger = segcrf.load((tmp_path / "model").rename(tmp_path / "moved"))
    assert [ranges(spans) for spans in tagger.tag_many(["see Qq now", "see Zz now"])] == [
        [(1, 2, "PER")],
        [(1, 2, "LOC")],
    ]


@pytest.mark.parametrize("preset", PRESETS[:2])
@pytest.mark.parametrize(
    "values", [{"PER": "x", "LOC": "y"}, {"PER": True, "LOC": False}, {"PER": 2_000_000, "LOC": -0.5}], ids=str
)
def test_users_own_features_are_learnt(values, preset):
    tagger = train([sentence(name, {"hint": values[LABELS[name]]}) for name in NAMES[:60]], preset)
    for name in "Qq", "Zz":
        document = sentence(name, {"hint": values[LABELS[name]], "new": "ignored"})
        assert ranges(tagger.tag(document)) == document.ranges


def test_low_coverage_is_a_warning(tmp_path, caplog):
    (tmp_path / "vectors.txt").write_text("mira 1 0\nautre 0 1\n")
    segcrf.train(people_and_places(20), dev="none", preset="fast", epochs=1, vectors=tmp_path / "vectors.txt")
    assert "vectors.txt covers only" in caplog.text


def test_a_column_is_a_feature_only_when_named_and_is_then_needed(tmp_path):
    corpus = write_columns(tmp_path / "corpus.conll", people_and_places(20), pos=True)
    options = {"dev": "none", "preset": "fast", "epochs": 1}
    assert runtime_of(segcrf.train(corpus, **options)).feature_names == ()
    tagger = segcrf.train(corpus, columns="token,pos,tag", **options)
    assert (runtime_of(tagger).feature_names, runtime_of(tagger).columns) == (("pos",), "token,pos,tag")
    for text in "Mira ran", Document(["Mira"], features=[{"POS": "NNP"}]):
        with pytest.raises(SegcrfError, match="trained with token features: pos"):
            tagger.tag(text)


def test_features_on_only_some_documents_are_refused():
    with pytest.raises(SegcrfError, match="Only 1 of 2"):
        train([sentence("Qq", {"hint": "x"}), sentence("Zz")], "fast")
