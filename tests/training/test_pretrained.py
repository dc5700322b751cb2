"""Hugging Face models, on tiny random ones."""

import itertools
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import transformers
from safetensors.torch import load_file, save_file

import segcrf
from segcrf import Document, SegcrfError
from segcrf.features.batch import Batch
from segcrf.features.characters import pack_strings
from segcrf.features.knowledge.subword_vectors import SubwordVectors
from segcrf.features.layout import lay_out
from segcrf.features.words import describe_words
from segcrf.network.encoders import transformer
from segcrf.tagging import runtime_of
from segcrf.training import export, pretrained
from segcrf.training.loop import Trainer
from tests.corpora import assert_same_spans, people_and_places, ranges, write_columns
from tests.pretrained import QUICK, SPECIAL, build
from tests.training.runs import marked_by

CORPUS = people_and_places(40)


@pytest.fixture(scope="module", autouse=True)
def trace_each_network_once():
    """Tracing is most of these tests' time. Training still checks each graph against its network."""
    graphs, trace = {}, export._trace

    def remembered(learner, sample):
        key = repr(learner.network), *(weight.shape for weight in learner.network.parameters())
        if key not in graphs:
            graphs[key] = trace(learner, sample)
        return graphs[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, "_trace", remembered)
        yield


@pytest.fixture(scope="module", params=["bert", "roberta"])
def encoder(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    """A model whose encoder's folder has gone."""
    folder = tmp_path_factory.mktemp("model")
    copy = shutil.copytree(encoder, folder / "encoder")
    segcrf.train(CORPUS, dev="none", encoder=copy, config=QUICK, epochs=12, threads=1, output=folder / "model")
    shutil.rmtree(copy)
    return folder / "model"


def test_a_transformer_learns_and_tags_the_same_batched_or_alone(model):
    tagger = segcrf.load(model)
    assert segcrf.evaluate(CORPUS, tagger.tag_many(CORPUS)).f1 > 95
    texts = [*CORPUS[:5], " ".join(document.text for document in CORPUS * 8)]
    for text, batched in zip(texts, tagger.tag_many(texts), strict=True):
        assert_same_spans(batched, tagger.tag(text))
    assert batched[-1].start > len(texts[-1]) - 30


def test_a_transformer_tags_without_torch_or_transformers(model):
    program = (
        "import segcrf, sys; segcrf.load(sys.argv[1]).tag('Mira'); print({'torch', 'transformers'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program, model], text=True) == "set()\n"


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_transformer_teaches_the_spans_that_it_tags(model, monkeypatch, bfloat16):
    monkeypatch.setattr(transformer, "has_bfloat16", lambda device: bfloat16)
    teacher = segcrf.load(model)
    taught = marked_by(teacher, [*CORPUS, Document.from_text("")])[:-1]
    for marks, document in zip(taught, CORPUS, strict=True):
        surely, possibly = ({span[:3] for span in teacher.tag(document, threshold)} for threshold in (0.55, 0.1))
        assert surely <= set(marks) <= possibly
    assert sum(map(len, taught)) > len(CORPUS)


def test_init_rebuilds_a_transformer_from_the_model_file(model):
    tagger = segcrf.train(CORPUS[:4], dev="none", init=model, epochs=1, threads=1, max_time=1e-3)
    assert segcrf.evaluate(CORPUS, tagger.tag_many(CORPUS)).f1 > 90


def test_training_starts_from_the_pretrained_weights(cli, encoder, tmp_path):
    corpus = write_columns(tmp_path / "corpus", CORPUS[:4])
    assert cli("train", corpus, "-o", tmp_path / "model", "--encoder", encoder, "--epochs", 1).status == 0
    weights = runtime_of(segcrf.load(tmp_path / "model")).model.members[0].weights
    for name, weight in transformers.AutoModel.from_pretrained(encoder).state_dict().items():
        np.testing.assert_allclose(weights[f"towers.0.encoder.layers.0.transformer.{name}"], weight, atol=1e-3)


@pytest.mark.parametrize("length", [1, 14, 30, 31, 54, 55, 200])
def test_each_token_takes_its_own_first_subword_whatever_the_length(encoder, length):
    odd = ["\u200b", "\ud800", "[SEP]", "x" * 5000, " "]
    tokens = list(
        itertools.islice(itertools.cycle(["Mira", *odd, "Okafor", "ran"] if length == 200 else "ab."), length)
    )
    batch = Batch.of([Document(["Tarn"]), Document(tokens)])
    (layout,) = lay_out(batch, gap=1, overlap=0)
    inputs = pretrained.load_subwords(str(encoder)).inputs(batch, layout)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, split_special_tokens=True)
    encoded = (
        tokenizer.encode(" " + token[:200].replace("\ud800", "?"), add_special_tokens=False)
        for token in ["Tarn", *tokens]
    )
    assert inputs["subwords"].ravel()[inputs["subword_places"][layout.kept]].tolist() == [
        (ids or [1])[0] for ids in encoded
    ]
    assert inputs["subwords"].shape[1] <= 32
    assert (inputs["subwords"] == 3).sum() == len(inputs["subwords"])


def test_a_model_too_large_for_the_file_is_refused_before_its_weights_are_read(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "large")
    transformers.AutoConfig.from_pretrained(folder, vocab_size=20_000_000).save_pretrained(folder)
    with pytest.raises(SegcrfError, match="parameters, and a model file holds"):
        segcrf.train(CORPUS, encoder=folder)


def test_a_folder_that_is_no_model_and_a_preset_with_no_transformer_are_clear_errors(tmp_path):
    with pytest.raises(SegcrfError, match=r"Cannot load .* as a Hugging Face model"):
        segcrf.train(CORPUS, encoder=tmp_path)
    with pytest.raises(SegcrfError, match="needs --preset transformer"):
        segcrf.train(CORPUS, encoder=tmp_path, preset="fast")
    with pytest.raises(SegcrfError, match="needs --preset transformer"):
        segcrf.train(CORPUS, encoder=tmp_path, config={"preset": "fast"})
    with pytest.raises(SegcrfError, match="there is no such folder"):
        segcrf.train(CORPUS, encoder=tmp_path / "absent")
    with pytest.raises(SegcrfError, match="Give its folder"):
        segcrf.train(CORPUS, vectors=tmp_path / "model.safetensors")
    with pytest.raises(SegcrfError, match=r"Cannot read absent\.txt"):
        segcrf.train(CORPUS, vectors="absent.txt")


def remove_tokenizer(folder):
    for path in folder.glob("*token*"):
        path.unlink()


def rename_weights(folder):
    path = folder / "model.safetensors"
    save_file({f"wrapper.inner.{name}": weight.clone() for name, weight in load_file(path).items()}, path)


def leave_pointer(folder):
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")


@pytest.mark.parametrize("option", ["encoder", "vectors"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [(remove_tokenizer, "no tokeniser files"), (rename_weights, "would be random"), (leave_pointer, "Git LFS")],
)
def test_an_incomplete_folder_is_refused(encoder, tmp_path, option, spoil, message):
    spoil(folder := shutil.copytree(encoder, tmp_path / "spoilt"))
    with pytest.raises(SegcrfError, match=message):
        segcrf.train(CORPUS[:4], epochs=1, **{option: folder})


def test_a_tokeniser_that_has_outgrown_its_table_is_refused(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "grown")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens([f"term{number}" for number in range(120)])
    tokenizer.save_pretrained(folder)
    with pytest.raises(SegcrfError, match="subwords with no embedding"):
        segcrf.train(CORPUS, encoder=folder)


def test_an_encoder_that_does_not_export_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.delattr(Trainer, "run")
    with pytest.raises(SegcrfError, match="does not export to ONNX"):
        segcrf.train(CORPUS, encoder=build(tmp_path, "longformer", attention_window=8))


@pytest.mark.parametrize(
    ("family", "settings"),
    [("deberta", {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}), ("xlnet", {})],
    ids=["deberta", "xlnet"],
)
def test_encoders_with_habits_of_their_own_learn_where_there_is_bfloat16(tmp_path, monkeypatch, family, settings):
    monkeypatch.setattr(transformer, "has_bfloat16", lambda device: True)
    folder = build(tmp_path, family, **settings)
    tagger = segcrf.train(CORPUS, dev="none", encoder=folder, config=QUICK, epochs=12, threads=1)
    assert segcrf.evaluate(CORPUS, tagger.tag_many(CORPUS)).f1 > 95
    long = " ".join(document.text for document in CORPUS * 8)
    assert tagger.tag(long)[-1].start > len(long) - 30


def with_own_code(folder, monkeypatch, file="config.json", **changes):
    """Give a model a module of its own, and say yes to any prompt. Return the file that the module would make."""
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(folder / "modules"))
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))
    return folder / "ran"


@pytest.mark.parametrize("option", ["encoder", "vectors"])
@pytest.mark.parametrize("model_type", ["unheard-of", "bert"])
def test_a_model_that_needs_its_own_code_is_refused_without_running_it(tmp_path, monkeypatch, option, model_type):
    rename_weights(build(tmp_path, "bert"))
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    trace = with_own_code(tmp_path, monkeypatch, model_type=model_type, auto_map=classes)
    with pytest.raises(SegcrfError, match="needs code of its own, which segcrf never runs"):
        segcrf.train(CORPUS[:4], epochs=1, **{option: tmp_path})
    assert not trace.exists()


def test_a_built_in_model_that_also_offers_code_trains_without_it(tmp_path, monkeypatch):
    trace = with_own_code(build(tmp_path, "bert"), monkeypatch, auto_map={"AutoModel": "own.Model"})
    with_own_code(tmp_path, monkeypatch, "tokenizer_config.json", auto_map={"AutoTokenizer": [None, "own.Tokenizer"]})
    assert segcrf.train(CORPUS[:4], epochs=1, encoder=tmp_path).labels == ["LOC", "PER"]
    assert not trace.exists()


def test_init_keeps_its_encoder_and_a_model_names_it(model, encoder):
    assert runtime_of(segcrf.load(model)).describe()["encoder"] == str(model.parent / "encoder")
    with pytest.raises(SegcrfError, match="keeps its own encoder"):
        segcrf.train(CORPUS, init=model, encoder=encoder)


def test_subword_vectors_keep_the_geometry_of_the_table(encoder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    table = transformers.AutoModel.from_pretrained(encoder).get_input_embeddings().weight.detach().numpy()
    table = table - table[len(SPECIAL) : len(tokenizer)].mean(axis=0)
    words = ["Mira", "Tarn", "Tarned"]  # Byte-pair encoding cuts these greedily too.
    pieces = [tokenizer.encode(f" {word}", add_special_tokens=False) for word in words]
    expected = np.stack([table[numbers].sum(axis=0) / len(numbers) ** 0.5 for numbers in pieces])
    found = SubwordVectors.build(*pretrained.load_pieces(str(encoder)), 0.6).lookup(
        describe_words(*pack_strings(words))
    )
    products, expected_products = found @ found.T, expected @ expected.T
    np.testing.assert_allclose(products / products[0, 0], expected_products / expected_products[0, 0], atol=0.01)


def test_subword_vectors_travel_in_the_model(encoder, tmp_path):
    segcrf.train(CORPUS, dev="none", preset="fast", epochs=8, vectors=encoder, threads=1, output=tmp_path / "model")
    tagger = segcrf.load(tmp_path / "model")
    assert runtime_of(tagger).describe()["knowledge"] == ["subword_vectors"]
    assert ranges(tagger.tag("Mira Voss flew to Lisbon.")) == [(0, 2, "PER"), (4, 5, "LOC")]


def test_a_transformer_pads_little_however_the_lengths_are_mixed(model):
    batch = Batch.of([Document(["Okafor"] * length) for length in (2, 3, 60, 2, 2, 2, 2, 60, 61, 1)])
    featurizer = runtime_of(segcrf.load(model)).engines[0].featurizer
    layouts = list(lay_out(batch, 1, 0, featurizer.subwords.counts(batch)))
    assert [token for layout in layouts for token in layout.tokens[layout.kept]] == list(range(len(batch.ranges)))
    assert [len(layout.pieces) for layout in layouts] == [2, 1, 4, 2, 1]
