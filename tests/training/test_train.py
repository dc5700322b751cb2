import logging
import math
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import segcrf
from segcrf import Document, SegcrfError
from segcrf.tagging import runtime_of
from segcrf.training.checkpoint import Checkpoint
from segcrf.training.data import Data
from segcrf.training.environment import Environment
from segcrf.training.fitting import fit
from segcrf.training.learner import Learner
from segcrf.training.preparation import Start, prepare
from tests.corpora import marked, people_and_places, ranges, write_columns
from tests.settings import resolve_config
from tests.training.runs import raising_after_epoch, same_weights

CORPUS = people_and_places(60)


def train(documents=CORPUS, **options):
    return segcrf.train(documents, **{"dev": "none", "preset": "fast", "epochs": 2, "threads": 1} | options)


def test_the_seed_decides_the_weights_and_torchs_own_state_is_left_alone():
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    assert same_weights(train(seed=1), train(seed=1))
    assert not same_weights(train(seed=1), train(seed=2, threads=threads + 1))
    assert torch.get_num_threads() == threads
    assert torch.get_rng_state().equal(state)


def test_a_time_limit_that_is_far_off_changes_no_weight():
    assert same_weights(train(max_time=10_000), train())


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, caplog):
    options = {"epochs": 4, "dev": people_and_places(20, seed=1), "output": tmp_path / "model"}
    with raising_after_epoch(caplog, 2, SystemExit), pytest.raises(SystemExit):
        train(**options)
    assert [path.name for path in tmp_path.iterdir()] == ["model.checkpoint"]
    with pytest.raises(SegcrfError, match="other data, settings or seed"):
        train(**options, resume=True, seed=5)
    with caplog.at_level(logging.INFO, "segcrf"):
        resumed = train(**options, resume=True)
    assert "Resuming after epoch 2" in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert same_weights(resumed, train(**options))
    with pytest.raises(SegcrfError, match=r"no .*checkpoint to resume from"):
        train(**options, resume=True)


def test_forgetting_to_resume_loses_no_checkpoint(tmp_path, caplog):
    options = {"epochs": 3, "output": tmp_path / "model"}
    (tmp_path / "model.checkpoint").write_text("Another program's")
    for seed in 1, 2, 2:
        with raising_after_epoch(caplog, 2, SystemExit), pytest.raises(SystemExit):
            train(**options, seed=seed)
    assert "stop and add --resume" in caplog.text
    train(**options, seed=3)
    for seed in 1, 2:
        caplog.clear()
        with caplog.at_level(logging.INFO, "segcrf"):
            assert same_weights(train(**options, seed=seed, resume=True), train(epochs=3, seed=seed))
        assert "Resuming after epoch 2" in caplog.text
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "model.checkpoint"]
    assert (tmp_path / "model.checkpoint").read_text() == "Another program's"


def test_a_checkpoint_that_does_not_fit_on_the_disk_only_warns(tmp_path, caplog):
    expected = train(epochs=3, base="none", output=tmp_path / "model")  # With a base, the model is the larger.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "model").stat().st_size + 1000, limits[1]))
    try:
        train(epochs=3, base="none", output=tmp_path / "again")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caplog.text.count("again.checkpoint: File too large. Training goes on") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["again", "model"]
    assert same_weights(segcrf.load(tmp_path / "again"), expected)


def test_one_plan_can_be_fitted_with_several_seeds():
    expected = [train(seed=seed, base="none") for seed in (0, 1)]
    data = Data(CORPUS, [], runtime_of(expected[0]).tokenizer, ("LOC", "PER"))
    config = resolve_config("fast", {"training": {"epochs": 2}})
    plan = prepare(data, Start.of(config, data))
    for seed, tagger in enumerate(expected):
        assert same_weights(segcrf.Tagger(fit(plan, Environment(seed, threads=1))), tagger)


def test_ctrl_c_saves_the_best_model_so_far(tmp_path, caplog):
    dev = people_and_places(20, seed=1)
    with raising_after_epoch(caplog, 3, KeyboardInterrupt):
        train(epochs=50, dev=dev, output=tmp_path / "model")
    tagger = segcrf.load(tmp_path / "model")
    summary = runtime_of(tagger).describe()
    assert (summary["stopped"], summary["epochs"]) == ("interrupted", 3)
    assert segcrf.evaluate(dev, tagger.tag_many(dev)).f1 == summary["dev_f1"] > 50


def test_ctrl_c_while_calibrating_keeps_the_model(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("segcrf.training.validation.Validator.log_losses", interrupt)
    tagger = train(dev=CORPUS, epochs=4)
    assert runtime_of(tagger).describe()["stopped"] == "interrupted"
    assert segcrf.evaluate(CORPUS, tagger.tag_many(CORPUS)).f1 > 80


def test_an_interrupted_model_replaces_only_another_such(tmp_path, caplog):
    def interrupted(epoch):
        with raising_after_epoch(caplog, epoch, KeyboardInterrupt):
            return train(epochs=5, output=tmp_path / "ner.segcrf")

    interrupted(1)
    assert same_weights(interrupted(2), segcrf.load(tmp_path / "ner.segcrf"))
    finished = train(output=tmp_path / "ner.segcrf")
    assert same_weights(interrupted(1), segcrf.load(tmp_path / "ner.interrupted.segcrf"))
    assert same_weights(finished, segcrf.load(tmp_path / "ner.segcrf"))


@pytest.mark.usefixtures("ctrl_c_raises")
@pytest.mark.parametrize(("owner", "name"), [(Learner, "loss"), (Checkpoint, "save")])
@pytest.mark.parametrize("presses", [1, 2])
def test_only_a_second_ctrl_c_breaks_into_a_step_or_a_checkpoint(tmp_path, monkeypatch, owner, name, presses):
    original, survived = getattr(owner, name), []

    def interrupted(*arguments):
        if (tmp_path / "model.checkpoint").exists():
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            survived.append(name)
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
    summary = runtime_of(train(epochs=5, output=tmp_path / "model")).describe()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert (summary["stopped"], summary["epochs"]) == ("interrupted", 2)
    assert survived == ([name] if presses == 1 else [])


def test_training_needs_no_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert same_weights(pool.submit(train).result(), train())


def test_ctrl_c_in_the_first_epoch_leaves_an_earlier_model(tiny_model, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(torch.Tensor, "backward", interrupt)
    (tmp_path / "model").write_bytes(tiny_model.read_bytes())
    with pytest.raises(KeyboardInterrupt):
        train(output=tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == tiny_model.read_bytes()


def test_training_stops_when_the_dev_score_stops_rising():
    summary = runtime_of(train(dev=CORPUS, epochs=40, config={"training": {"patience": 2}})).describe()
    assert (summary["stopped"], summary["dev_f1"]) == ("no improvement", 100)
    assert summary["epochs"] < 20


def test_a_time_limit_ends_training():
    summary = runtime_of(train(epochs=1_000_000, max_time=0.2)).describe()
    assert summary["stopped"] == "time limit"


def test_the_temperature_makes_probabilities_match_how_often_spans_are_right():
    def relabelled(document):
        return Document(
            document.tokens, [(*span[:2], "LOC" if span[2] == "PER" else "PER") for span in document.ranges]
        )

    dev = [relabelled(each) if index % 7 == 0 else each for index, each in enumerate(people_and_places(140, seed=1))]
    confidence = {}
    for calibrate in False, True:
        tagger = train(dev=dev, epochs=3, config={"training": {"calibrate": calibrate, "adapt": False}})
        confidence[calibrate] = np.mean([span.probability for spans in tagger.tag_many(dev) for span in spans])
    precision = segcrf.evaluate(dev, tagger.tag_many(dev)).precision / 100
    assert abs(confidence[True] - precision) < 0.06 < confidence[False] - precision


def test_raw_text_is_split_at_span_edges_for_training_only():
    documents = [
        Document.from_text("Tarnbound bus", [(0, 4, "LOC")]),
        Document.from_text("see Tarn now", [(4, 8, "LOC")]),
    ]
    tagger = train(documents * 5, epochs=10)
    assert ranges(tagger.tag(Document(["Tarn", "bound", "bus"]))) == [(0, 1, "LOC")]
    assert all(span.text != "Tarn" for span in tagger.tag(documents[0]))


@pytest.mark.parametrize("head", ["low-rank", "pyramid"])
def test_corpora_with_different_labels_can_be_merged(head):
    def only(label, document, declare):
        spans = [span for span in document.ranges if span[2] == label]
        return Document(document.tokens, spans, annotated_labels=[label] if declare else None)

    def recall(declare):
        merged = [only(label, document, declare) for label in ("PER", "LOC", "LOC") for document in CORPUS]
        tagger = train(merged, epochs=5, config={"head": {"kind": head}})
        return segcrf.evaluate(CORPUS, tagger.tag_many(CORPUS)).labels["PER"].recall

    assert recall(declare=True) > 95
    assert recall(declare=False) < 50


@pytest.mark.parametrize("head", ["low-rank", "full-rank", "pyramid"])
def test_init_adds_words_and_labels_and_keeps_the_old(head):
    first = train(epochs=8, config={"head": {"kind": head}})
    news = [marked(f"[BANK {name} Credit] fell {word}") for name in ("Nordic", "Apex") for word in ("again", "today")]
    # Nobody has marked the people and places in the new data.
    news = news * 3 + [Document(document.tokens) for document in people_and_places(20, seed=2)]
    second = segcrf.train(news, dev="none", init=first, epochs=6, threads=1)
    assert second.labels == ["LOC", "PER", "BANK"]
    assert ranges(second.tag("Apex Credit fell today")) == [(0, 2, "BANK")]
    assert ranges(second.tag("Mira Voss flew to Lisbon.")) == [(0, 2, "PER"), (4, 5, "LOC")]
    assert runtime_of(second).has_seen("Lisbon")


def test_init_warns_of_a_feature_that_the_new_data_lacks(caplog):
    def described(name):
        return [Document(["Mira"], [(0, 1, "PER")], features=[{name: "NNP"}])]

    first = segcrf.train(described("pos"), dev="none", preset="fast", epochs=1)
    segcrf.train(described("pos"), dev="none", init=first, epochs=1)
    assert "relies on" not in caplog.text
    segcrf.train(described("chunk"), dev="none", init=first, epochs=1)
    assert "relies on pos, which the new data lacks" in caplog.text


def test_a_run_resumes_only_from_the_same_initial_model(tiny_model, unsure_tagger, tmp_path, caplog):
    options = {"dev": "none", "epochs": 2, "output": tmp_path / "model"}
    with raising_after_epoch(caplog, 1, SystemExit), pytest.raises(SystemExit):
        segcrf.train(CORPUS, init=tiny_model, **options)
    with pytest.raises(SegcrfError, match="from a run with other data"):
        segcrf.train(CORPUS, init=unsure_tagger, resume=True, **options)
    assert runtime_of(segcrf.train(CORPUS, init=tiny_model, resume=True, **options)).describe()["epochs"] == 2


def test_init_with_the_models_own_preset_keeps_every_setting():
    config = {"features": {"prefixes": [1, 2, 3]}, "training": {"learning_rate": 0.0005}, "noise": {"lower_case": 0.0}}
    earlier = train(base="none", config=config, tokenizer="whitespace")
    assert runtime_of(train(init=earlier, preset="fast")).settings == runtime_of(earlier).settings


def test_init_keeps_the_length_that_auto_has_settled():
    config = {"head": {"kind": "pyramid", "max_length": "auto"}}
    earlier = train([marked("[ORG The Bank of Tarn] fell")], config=config)
    later = train([marked("[ORG Apex] fell")], init=earlier, config=config)
    assert runtime_of(later).settings["head"]["max_length"] == 4


def test_init_does_not_ask_for_a_column_that_it_would_refuse(caplog):
    earlier = train(preset="grsemi-crf", epochs=1)
    assert "also used pos" in caplog.text
    caplog.clear()
    train(init=earlier, preset=None, epochs=1)
    assert "also used" not in caplog.text


def test_init_refuses_another_shape_of_network(tiny_model):
    with pytest.raises(SegcrfError, match=r"cannot change features.prefixes from \(1, 3, 4, 5\) to \(1, 3\)"):
        train(init=tiny_model, config={"features": {"prefixes": [1, 3]}})
    with pytest.raises(SegcrfError, match="cannot change the preset from fast to default"):
        train(init=tiny_model, preset="default")
    with pytest.raises(SegcrfError, match="keeps its own encoder, vectors"):
        train(init=tiny_model, vectors="vectors.txt")
    with pytest.raises(SegcrfError, match="would overwrite"):
        train(init=tiny_model, output=tiny_model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"documents": []}, "no spans"),
        ({"documents": [marked("no names here")]}, "no spans"),
        ({"documents": [marked(f"[L{number} a]") for number in range(501)]}, "limit is 500"),
        ({"dev": [marked("[ORG Apex] fell")]}, "dev data has no span"),
        ({"documents": [Document(["a"], [(0, 1, "PER")], features=[{"pos": "X"}])], "dev": CORPUS}, "features: pos"),
        ({"epochs": 0}, "training.epochs"),
        ({"max_time": math.nan}, "time limit"),
        ({"threads": 0}, "threads"),
        ({"seed": -1}, "seed"),
        ({"device": "gpu"}, "Cannot train on the device 'gpu'"),
        ({"tokenizer": "spaces"}, "'words', 'whitespace' or 'chars'"),
        ({"resume": True}, "output path"),
    ],
)
def test_a_mistake_is_a_clear_error(options, message):
    with pytest.raises(SegcrfError, match=message):
        train(**options)


def test_the_wrong_kind_of_argument_is_a_type_error():
    with pytest.raises(TypeError, match=r"Document\.from_tags"):
        train([(["Mira"], ["B-PER"])])
    with pytest.raises(TypeError, match="Did you mean 'max_time'"):
        train(maxtime=3)


def test_paths_take_the_options_for_reading(tmp_path):
    paths = [write_columns(tmp_path / name, CORPUS) for name in ("a.conll", "b.conll")]
    tagger = train(paths, labels="PER")
    assert (tagger.labels, runtime_of(tagger).describe()["sentences"]) == (["PER"], 120)


def test_init_warns_that_words_do_not_carry_over_to_characters(tiny_model, caplog):
    segcrf.train(CORPUS[:4], dev="none", init=tiny_model, tokenizer="chars", epochs=1)
    assert "tokeniser changes from words to chars" in caplog.text


def test_data_frames_serve_as_training_and_dev_data():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"text": each.text, "spans": list(each.spans)} for each in CORPUS)
    assert runtime_of(segcrf.train(frame, dev=frame, preset="fast", epochs=3)).describe()["dev_f1"] > 90
