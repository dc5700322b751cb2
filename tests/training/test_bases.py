"""The shipped base and tagger, and when `train` starts from a base."""

import json
import logging
import shutil
import tomllib

import numpy as np
import pytest

import segcrf
from segcrf import Document, SegcrfError
from segcrf.features.characters import pack_strings
from segcrf.features.knowledge.subword_vectors import SubwordVectors
from segcrf.features.words import describe_words
from segcrf.model.shipped import shipped_file
from segcrf.tagging import runtime_of
from tests.corpora import described, marked, people_and_places, write_columns
from tests.manual import ROOT

SAMPLE = ROOT / "src" / "segcrf" / "sample" / "sentences.conll"
ENGLISH = [
    marked("[WHO Sarah Miller] has moved to [WHERE Germany] with her family ."),
    marked("The council in [WHERE Boston] thanked [WHO David] for his work ."),
    marked("It was a quiet day in the office ."),
]
OTHER_LANGUAGES = {
    "Spanish": "[WHO Lucía] dijo que los precios subieron durante el verano en todas las ciudades de [WHERE Galicia]",
    "German": "[WHO Jonas] hat gestern mit seiner Schwester eine kleine Wohnung in [WHERE Kassel] besichtigt",
    "Russian": "[WHO Мария] вчера уехала в [WHERE Казань]",
    "Chinese words": "[WHO 王明] 研究 人工智能 在 [WHERE 北京]",
    "Letters": "[WHO A n a] v i v e e n [WHERE L u g o]",
    "Chinese": "[WHO 王 明] 昨 天 去 了 [WHERE 北 京]",
}


def train(data=ENGLISH, **options):
    return segcrf.train(data, "none", **{"epochs": 1, "threads": 1} | options)


def base_of(tagger):
    return runtime_of(tagger).describe()["base"]


def found(tagger, text):
    return [(span.text, span.label) for span in tagger.tag(text)]


def test_the_shipped_tagger_needs_no_training(cli):
    text = "Mira Voss flew from Lisbon to Nairobi on Monday, to meet the Harbour Research Institute."
    expected = [("Mira Voss", "PER"), ("Lisbon", "LOC"), ("Nairobi", "LOC"), ("Harbour Research Institute", "ORG")]
    assert found(segcrf.load("english"), text) == expected
    spans = json.loads(cli("tag", "english", stdin=text).out)["spans"]
    assert [(span["text"], span["label"]) for span in spans] == expected


def test_the_shipped_tagger_finds_most_names_of_the_sample_which_it_never_saw():
    gold = list(segcrf.read(SAMPLE))
    assert segcrf.evaluate(gold, segcrf.load("english").tag_many(gold)).f1 > 90


def test_a_file_named_english_wins_as_a_model_but_a_folder_does_not(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "english").mkdir()
    assert segcrf.load("english").labels == ["LOC", "ORG", "PER"]
    (tmp_path / "english").rmdir()
    shutil.copy(tiny_model, "english")
    assert segcrf.load("english").labels == ["LOC", "PER"]
    assert base_of(train()) == "english"


def test_the_shipped_weights_stay_within_their_budget():
    assert sum(len(shipped_file(preset).read_bytes()) for preset in ("default", "fast")) <= 20_000_000


@pytest.mark.parametrize("preset", ["default", "fast"])
def test_three_sentences_teach_names_that_they_lack(preset, caplog):
    with caplog.at_level(logging.INFO, "segcrf"):
        tagger = train(preset=preset, epochs=None)
    assert "Starting from the base english" in caplog.text
    assert found(tagger, "Brazil welcomed Laura Bennett.") == [("Brazil", "WHERE"), ("Laura Bennett", "WHO")]


@pytest.mark.parametrize("language", OTHER_LANGUAGES)
def test_another_language_trains_as_it_does_with_no_base(language, caplog):
    data = [marked(OTHER_LANGUAGES[language])]
    with caplog.at_level(logging.INFO, "segcrf"):
        automatic = train(data)
    assert "Training without the base english, since it knows only" in caplog.text
    assert automatic.__getstate__() == train(data, base=None).__getstate__()
    assert base_of(train(data, base="english")) == "english"
    assert "Check its language" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"config": {"towers": 3}}, "towers from 1 to 3"),
        ({"config": {"embedder": {"width": 32}}}, "embedder.width from"),
        ({"config": {"features": {"suffixes": [2]}}}, "features.suffixes from"),
        ({"tokenizer": "chars"}, "not characters"),
        ({"vectors": "vectors.txt"}, "--vectors would take the place"),
    ],
)
def test_settings_that_the_base_does_not_fit_go_without_it_unless_it_was_named(options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vectors.txt").write_text("boston 1 0\ndavid 0 1")
    assert train(**options).__getstate__() == train(**options, base="none").__getstate__()
    with pytest.raises(SegcrfError, match=cause):
        train(**options, base="english")


@pytest.mark.parametrize(
    ("options", "head"),
    [
        ({"config": {"head": {"kind": "pyramid"}}}, "pyramid"),
        ({"preset": "grsemi-crf", "base": "english"}, "pyramid"),
        ({"preset": "neurocrf-full-rank", "base": "english"}, "full-rank"),
    ],
)
def test_any_head_learns_from_the_base_and_goes_on(options, head):
    sample = list(segcrf.read(SAMPLE))
    seen, unseen = sample[::2], sample[1::2]
    tagger, alone = (train(seen, **options | base, epochs=10) for base in ({}, {"base": "none"}))
    assert (base_of(tagger), runtime_of(tagger).settings["head"]["kind"]) == ("english", head)
    with_base, without = (segcrf.evaluate(unseen, each.tag_many(unseen)).f1 for each in (tagger, alone))
    assert with_base > without + 5
    later = train(init=tagger, preset=options.get("preset"))
    assert runtime_of(later).settings["head"] == runtime_of(tagger).settings["head"]


def test_a_model_with_a_base_cannot_go_on_as_a_transformer():
    initial = train()
    with pytest.raises(SegcrfError, match="--init cannot change"):
        train(init=initial, preset="transformer")


def test_a_setting_of_a_part_that_the_base_replaces_is_a_warning(caplog):
    train(preset="neurocrf-low-rank", base="english", config={"encoder": {"width": 100}})
    assert caplog.text.count("encoder.width has no effect") == 1


def test_a_papers_preset_takes_the_network_of_a_fast_base(tmp_path):
    (path := tmp_path / "fast.segcrf").write_bytes(shipped_file("fast").read_bytes())
    papers, fast = (runtime_of(train(preset=preset, base=path)).settings for preset in ("grsemi-crf", "fast"))
    assert (papers["head"]["kind"], papers["encoder"]["dilations"]) == ("pyramid", fast["encoder"]["dilations"])


def test_a_papers_preset_takes_a_base_only_if_it_is_named():
    assert base_of(train(preset="neurocrf-low-rank")) == "none"


def test_other_settings_apply_on_top_of_the_base():
    tagger = train(config={"embedder": {"dropout": 0.4}, "training": {"learning_rate": 0.01}})
    settings = runtime_of(tagger).settings
    assert (base_of(tagger), settings["embedder"]["dropout"], settings["training"]["learning_rate"]) == (
        "english",
        0.4,
        0.01,
    )


@pytest.mark.parametrize("base", ["english", "none"])
@pytest.mark.parametrize("preset", ["default", "fast"])
def test_a_models_printed_settings_train_the_same_model(base, preset, tmp_path, cli):
    first = train(base=base, preset=preset, output=tmp_path / "model")
    settings = tomllib.loads(cli("inspect", tmp_path / "model", "--config").out)
    assert train(config=settings).__getstate__() == first.__getstate__()


def test_a_base_takes_token_features_clusters_and_gazetteers(tmp_path):
    (tmp_path / "paths").write_text("01\tBoston\t2")
    (tmp_path / "places").write_text("Boston\nGermany")
    tagger = train(
        list(map(described, ENGLISH)),
        clusters=tmp_path / "paths",
        gazetteers={"places": tmp_path / "places"},
        epochs=None,
    )
    assert base_of(tagger) == "english"
    assert [span[:-1] for span in tagger.tag(described(ENGLISH[0]))] == [span[:-1] for span in ENGLISH[0].spans]


@pytest.mark.parametrize("preset", [None, "default"])
def test_going_on_keeps_the_base(preset):
    assert base_of(train(people_and_places(5), init=train(), preset=preset)) == "english"


@pytest.mark.parametrize("preset", [None, "fast"])
def test_going_on_from_the_shipped_tagger_keeps_its_labels(preset):
    tagger = train([marked("Take [DRUG aspirin] twice a day .")], init="english", preset=preset, epochs=None)
    assert found(tagger, "Laura Bennett took aspirin in Brazil.") == [
        ("Laura Bennett", "PER"),
        ("aspirin", "DRUG"),
        ("Brazil", "LOC"),
    ]


def test_a_base_that_cannot_serve_is_refused_before_the_data_is_read(tiny_model, tmp_path):
    (fast := tmp_path / "fast.segcrf").write_bytes(shipped_file("fast").read_bytes())
    for options, message in [
        ({"base": tiny_model}, "is a trained model, not a base"),
        ({"base": "englsh"}, "There is no base englsh"),
        ({"base": "english", "init": tiny_model}, "keeps the base that it has"),
        ({"base": "none", "init": tiny_model}, "keeps the base that it has"),
        ({"output": fast}, "it holds a base"),
        ({"base": "english", "preset": "transformer"}, "takes no base"),
        ({"base": "english", "preset": "grsemi-crf", "vectors": "glove.txt"}, "--vectors would take the place"),
        ({"base": fast, "preset": "default"}, "made for the fast preset"),
    ]:
        with pytest.raises(SegcrfError, match=message):
            train("missing.conll", **options)


def test_a_base_is_not_overwritten_by_its_own_model(tmp_path, cli):
    (base := tmp_path / "base.segcrf").write_bytes(shipped_file("fast").read_bytes())
    status, _, messages = cli("train", write_columns(tmp_path / "train", ENGLISH), "--base", base, "-o", base)
    assert (status, "overwrite its input" in messages) == (2, True)


def test_pieces_are_found_in_any_case_and_a_variant_only_in_its_own():
    pieces = [" bush", " Bush", " London", "er", " Lo"]
    table = SubwordVectors.with_variants(pieces, np.eye(len(pieces), dtype=np.float32))
    words = ["bush", "BUSH", "Bush", "london", "LONDONER", "Busher", "?"]
    vectors = table.lookup(describe_words(*pack_strings(words)))
    assert [np.flatnonzero(vector).tolist() for vector in vectors] == [[0], [0], [1], [2], [2, 3], [1, 3], []]
    np.testing.assert_allclose(np.linalg.norm(vectors[:-1], axis=1), 1, atol=1e-6)


def test_a_text_of_numbers_alone_goes_without_the_base():
    assert base_of(train([Document(["12", "-", "7"], [(0, 1, "CODE")])])) == "none"
