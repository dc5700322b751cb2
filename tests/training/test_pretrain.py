"""`pretrain`, with a tiny random encoder."""

import json
import logging
import shutil

import numpy as np
import pytest
import torch
import transformers

import segcrf
from segcrf import Document, SegcrfError
from segcrf.tagging.tagger import open_model
from segcrf.training.frozen import FrozenModel
from segcrf.training.integers import IntegerLinear
from segcrf.training.pretraining.imitated import load_imitated
from tests.corpora import marked, people_and_places, ranges, write_columns
from tests.pretrained import build
from tests.training.runs import same_weights

SENTENCE, SPANS = "Mira Voss flew to Lisbon.", [(0, 2, "PER"), (4, 5, "LOC")]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretraining")
    build(folder / "encoder", "bert")
    write_columns(folder / "names.conll", people_and_places(400))
    write_columns(
        folder / "weather.conll", [marked("Nobody told Mira about the [SKY rain] ."), marked("Tarn [SKY froze]")]
    )
    (folder / "text.txt").write_text("\n".join(each.text for each in people_and_places(400, seed=1)))
    return folder


@pytest.fixture(scope="module", autouse=True)
def small_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("segcrf.training.pretraining.run.BATCH_TOKENS", 100)
        patch.setattr("segcrf.training.pretraining.passages._SHARD_TOKENS", 1000)
        patch.setattr("segcrf.training.pretraining.tutor._BATCH_TOKENS", 100)
        patch.setattr("segcrf.training.pretraining.tutor._FEWEST_STEPS", 1)
        yield


def pretrain(files, output, **options):
    settings = {"encoder": files / "encoder", "preset": "fast", "epochs": 3, "threads": 1} | options
    segcrf.pretrain(files / "text.txt", output, **settings)
    return output


@pytest.fixture(scope="module")
def base(files):
    return pretrain(files, files / "base.segcrf", labelled=[files / "names.conll", files / "weather.conll"], epochs=6)


def test_a_base_tags_with_the_labels_of_its_first_corpus(base):
    tagger = segcrf.load(base)
    assert tagger.labels == ["LOC", "PER"]
    assert ranges(tagger.tag(SENTENCE)) == SPANS


def test_what_a_base_knows_reaches_a_model_with_other_labels(base):
    few = [marked("[WHO Mira Voss] flew to [WHERE Lisbon] ."), marked("Visit [WHERE Tarn]"), marked("[WHO Tomas] ran")]
    names = {"PER": "WHO", "LOC": "WHERE"}
    test = [
        Document(each.tokens, [(*span[:2], names[span[2]]) for span in each.ranges])
        for each in people_and_places(60, 2)
    ]
    taggers = [segcrf.train(few, "none", preset="fast", base=each, threads=1) for each in (base, "none")]
    with_base, without = (segcrf.evaluate(test, tagger.tag_many(test)).f1 for tagger in taggers)
    assert with_base > without + 10


def test_a_model_outlives_its_base_and_names_it(base, tmp_path, cli):
    copy = shutil.copy(base, tmp_path / "own.segcrf")
    segcrf.train(people_and_places(20), "none", base=copy, epochs=2, threads=1, output=tmp_path / "model")
    copy.unlink()
    facts = json.loads(cli("inspect", tmp_path / "model", "--json").out)
    assert (facts["base"], facts["preset"]) == ("own", "fast")
    assert ranges(segcrf.load(tmp_path / "model").tag(SENTENCE)) == SPANS


def test_text_alone_gives_a_base_that_trains_but_does_not_tag(files, tmp_path, cli):
    base = tmp_path / "base"
    assert cli("pretrain", files / "text.txt", "-o", base, "--encoder", files / "encoder", "--epochs", 1).status == 0
    assert list(tmp_path.iterdir()) == [base]
    assert json.loads(cli("inspect", base, "--json").out)["labels"] == []
    with pytest.raises(SegcrfError, match="base with no labels"):
        segcrf.load(base)
    assert ranges(segcrf.train(people_and_places(), "none", base=base, epochs=6, threads=1).tag(SENTENCE)) == SPANS


@pytest.mark.parametrize("last_words", ["Read ", "% done"])
def test_a_resumed_run_is_the_same_as_an_unbroken_one(files, tmp_path, caplog, monkeypatch, last_words):
    def stop(record):
        if last_words in record.getMessage() and seen.append(1) is None and len(seen) == 2:
            raise KeyboardInterrupt
        return True

    monkeypatch.setattr("segcrf.training.pretraining.run._REPORT_SECONDS", 0)
    labelled, seen = files / "names.conll", []
    unbroken = pretrain(files, tmp_path / "unbroken", labelled=labelled)
    with caplog.at_level(logging.INFO, "segcrf"), caplog.filtering(stop), pytest.raises(KeyboardInterrupt):
        pretrain(files, tmp_path / "resumed", labelled=labelled)
    with pytest.raises(SegcrfError, match="other data, settings or seed"):
        pretrain(files, tmp_path / "resumed", labelled=labelled, epochs=4, resume=True)
    resumed = pretrain(files, tmp_path / "resumed", labelled=labelled, resume=True)
    assert same_weights(segcrf.load(unbroken), segcrf.load(resumed))
    assert sorted(tmp_path.iterdir()) == [resumed, unbroken]


def test_a_time_limit_that_is_far_off_changes_no_weight(files, tmp_path):
    paths = (pretrain(files, tmp_path / str(limit), epochs=1, max_time=limit) for limit in (10_000, None))
    assert same_weights(*map(open_model, paths))


def test_a_cache_spares_the_encoder_unless_its_weights_have_changed(files, tmp_path, monkeypatch):
    encoder, reads, states = shutil.copytree(files / "encoder", tmp_path / "encoder"), [], FrozenModel.outputs
    monkeypatch.setattr(FrozenModel, "outputs", lambda *arguments: reads.append(1) or states(*arguments))
    options = {"cache": tmp_path / "cache", "encoder": encoder, "epochs": 1}
    pretrain(files, tmp_path / "fast", **options)
    first = len(reads)
    pretrain(files, tmp_path / "default", **options, preset="default")
    assert len(reads) == first > 1
    build(encoder, "bert", initializer_range=0.03)
    pretrain(files, tmp_path / "fast", **options)
    assert len(reads) == 2 * first


def test_a_time_limit_leaves_out_the_rest_of_the_text_and_says_so(files, tmp_path, cli, caplog):
    base = pretrain(files, tmp_path / "base", max_time=1e-3, epochs=10**6)
    assert "the rest of the text is left out" in caplog.text
    assert 1000 <= json.loads(cli("inspect", base, "--json").out)["tokens"] < 1100


def test_going_on_from_a_base_starts_from_what_it_knew(files, base, tmp_path):
    later = pretrain(files, tmp_path / "later", init=base, preset=None, epochs=1)
    afresh = pretrain(files, tmp_path / "afresh", epochs=1)
    name = "towers.0.encoder.layers.1.convolution.weight"
    first, *others = (
        segcrf.tagging.tagger.open_model(each)._runtime.model.members[0] for each in (base, later, afresh)
    )
    near, far = (np.linalg.norm(each.weights[name] - first.weights[name]) for each in others)
    assert near < far


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "transformer"}, "made for the default or fast preset"),
        ({"epochs": 0}, "whole number from 1"),
        ({"max_time": 0}, "positive number of seconds"),
        ({"resume": True}, "no .*checkpoint to resume from"),
        ({"labelled": "missing.conll"}, r"missing\.conll"),
    ],
)
def test_a_mistake_is_refused_and_leaves_nothing_behind(files, tmp_path, options, message):
    with pytest.raises(SegcrfError, match=message):
        pretrain(files, tmp_path / "base", **options)
    assert not list(tmp_path.iterdir())


def test_text_that_the_encoder_cannot_read_is_refused_at_once(files, base, tmp_path):
    (text := tmp_path / "text.txt").write_text("Мария вчера уехала в Казань.", encoding="utf-8")
    for options, remedy in ({}, "Give an --encoder"), ({"init": base}, "Leave out --init"):
        with pytest.raises(SegcrfError, match=f"knows none of the words.*{remedy}"):
            segcrf.pretrain(text, tmp_path / "base", encoder=files / "encoder", **options)
    assert list(tmp_path.iterdir()) == [text]


def test_its_own_files_may_lie_in_the_folder_of_text(files, tmp_path, cli):
    shutil.copy(files / "text.txt", tmp_path)
    options, tokens = {"encoder": files / "encoder", "preset": "fast", "epochs": 1, "cache": tmp_path / "cache"}, []
    for _ in range(2):
        segcrf.pretrain(tmp_path, tmp_path / "base.segcrf", **options)
        tokens.append(json.loads(cli("inspect", tmp_path / "base.segcrf", "--json").out)["tokens"])
    assert tokens[0] == tokens[1]


def test_a_trained_model_is_not_replaced(files, tiny_model, tmp_path):
    with pytest.raises(SegcrfError, match="it holds a trained model"):
        pretrain(files, shutil.copy(tiny_model, tmp_path))


def test_empty_text_and_an_output_that_is_an_input_are_refused(files, tmp_path):
    (empty := tmp_path / "empty.txt").write_text("\n\n")
    with pytest.raises(SegcrfError, match="no text to pretrain on"):
        segcrf.pretrain(empty, tmp_path / "base", encoder=files / "encoder")
    with pytest.raises(SegcrfError, match="overwrite its input"):
        pretrain(files, files / "text.txt")


def test_a_words_state_is_the_mean_of_its_subwords_whatever_is_read_with_it(files, monkeypatch):
    monkeypatch.setattr("segcrf.training.frozen.use_integers", lambda model: None)
    monkeypatch.setattr("segcrf.training.frozen.has_bfloat16", lambda device: False)
    documents = [Document(["Okafor", "Tarned", "Kyotos"]), Document(["Mira"]), Document(["Lagos", "runs"])]
    tokenizer = transformers.AutoTokenizer.from_pretrained(files / "encoder")
    model, expected = transformers.AutoModel.from_pretrained(files / "encoder"), []
    for document in documents:
        encoded = tokenizer(list(document.tokens), is_split_into_words=True, return_tensors="pt")
        hidden, owners = model(**encoded)[0][0].detach().numpy(), np.array(encoded.word_ids())
        expected += [hidden[owners == word].mean(axis=0) for word in range(len(document))]
    states = load_imitated(str(files / "encoder"), torch.device("cpu")).outputs(documents)
    np.testing.assert_allclose(states, expected, atol=1e-5)


@torch.no_grad()
def test_integers_keep_their_precision_beside_a_huge_column():
    torch.manual_seed(0)
    exact, states = torch.nn.Linear(64, 32), torch.randn(2, 4, 50, 64)
    states[..., 7] = 100 + 30 * states[..., 7]
    exact.weight[:, 7] /= 30
    integer = IntegerLinear(exact)
    integer(states[0])
    assert 0 < (integer(states[1]) - exact(states[1])).std() < 0.02 * exact(states[1]).std()
