"""With no dev data, training sets parts of its data aside to calibrate on, and still learns all of it."""

import random
from itertools import count

import numpy as np
import pytest

import segcrf
from segcrf import Document
from segcrf.document import Tokenizer
from segcrf.evaluation.calibration import measure_calibration
from segcrf.evaluation.counts import compare
from segcrf.tagging import runtime_of
from segcrf.training.checkpoint import Checkpoint
from segcrf.training.holding import hold_out, trial_splits
from segcrf.training.validation import Validator
from tests.corpora import people_and_places
from tests.training.runs import same_weights

# A preset that does not adapt holds a tenth out, as any does of plenty of data.
WAYS = pytest.mark.parametrize("adapt", [True, False], ids=["trials", "a tenth"])


def train(documents, adapt, **options):
    config = {"training": {"adapt": adapt}, "noise": {"span_word_dropout": 0.0, "rare_dropout": 0.0}}
    return segcrf.train(documents, **{"preset": "fast", "config": config, "epochs": 3, "threads": 1} | options)


def arbitrary_names(count, seed=0):
    """Nothing but having seen a name tells its label."""
    draw = random.Random(seed)
    names = ("".join(draw.choices("abcdefghijklmnop", k=7)).title() for _ in range(count))
    return [Document(["see", name, "now"], [(1, 2, draw.choice("AB"))]) for name in names]


def test_copies_of_a_text_are_held_out_together():
    corpus = people_and_places(400)
    train, dev = hold_out(corpus, Tokenizer())
    assert sorted(each.text for each in train + dev) == sorted(each.text for each in corpus)
    assert {each.text for each in train}.isdisjoint(each.text for each in dev)
    assert 0.08 < sum(map(len, dev)) / sum(map(len, corpus)) <= 0.1


def test_no_label_is_held_out_whole():
    corpus = [Document([str(number)], [(0, 1, "COMMON" if number % 2 else f"RARE{number}")]) for number in range(400)]
    _, dev = hold_out(corpus, Tokenizer())
    assert {span.label for each in dev for span in each.spans} == {"COMMON"}


def test_a_share_of_one_long_document_is_held_out():
    book = Document(map(str, range(4000)), [(start, start + 2, "X") for start in range(0, 4000, 5)])
    train, dev = hold_out([book], Tokenizer())
    assert 200 <= sum(map(len, dev)) <= 400
    assert sum(len(each.spans) for each in train + dev) == 800


def test_trials_leave_out_different_texts_until_they_have_enough_spans():
    corpus = arbitrary_names(200)
    splits = list(trial_splits(corpus, Tokenizer()))
    assert [len(split.dev) for split in splits] == [40, 40, 40]
    assert len({document for split in splits for document in split.dev}) == 120
    assert all({*split.train} == {*corpus} - {*split.dev} for split in splits)
    assert len(list(trial_splits(arbitrary_names(1000), Tokenizer()))) == 1


@WAYS
@pytest.mark.parametrize("texts", [120, 2], ids=["short", "long enough to be cut"])
def test_held_out_raw_text_is_scored_without_sight_of_its_spans(adapt, texts):
    lines, size = [f"Tarnbound bus {number:03} " for number in range(120)], 120 // texts
    spans = [(18 * line, 18 * line + 4, "LOC") for line in range(size)]
    documents = [Document.from_text("".join(lines[at : at + size]), spans) for at in range(0, 120, size)]
    documents += [Document.from_text(f"<b>{each.text}</b>", [(3, 7, "LOC")]) for each in documents]
    assert runtime_of(train(documents, adapt)).describe()["dev_f1"] == 0


@WAYS
def test_all_the_data_is_learnt_and_probabilities_are_true_of_new_text(monkeypatch, adapt):
    monkeypatch.setattr(Validator, "f1", lambda *_: 50)  # It is that but for luck, which must not choose the epoch.
    corpus, new = arbitrary_names(400), arbitrary_names(400, seed=1)
    tagger = train(corpus, adapt, epochs=8)
    summary = runtime_of(tagger).describe()
    assert (summary["sentences"], summary["tokens"]) == (400, 1200)
    assert 25 < summary["dev_f1"] < 75
    assert segcrf.evaluate(corpus, tagger.tag_many(corpus)).f1 > 99
    assert all(runtime_of(tagger).has_seen(document.tokens[1]) for document in corpus)

    def confidence(tagger):
        return np.mean([span.probability for spans in tagger.tag_many(new) for span in spans])

    assert confidence(tagger) < 0.7 < confidence(train(corpus, adapt, epochs=8, dev="none"))


@pytest.mark.parametrize("size", [1, 5])
def test_too_little_to_hold_out_is_still_made_less_sure(size):
    corpus = arbitrary_names(size)
    tempered, plain = (train(corpus, True, dev=dev, epochs=20).tag("see Zed now") for dev in (None, "none"))
    assert tempered[0].probability < plain[0].probability - 0.05


@WAYS
@pytest.mark.parametrize("saves", [2, 4, 6])
@pytest.mark.parametrize("stop", [SystemExit, KeyboardInterrupt])
def test_a_run_that_is_stopped_at_any_stage_resumes_to_the_same_model(tmp_path, monkeypatch, adapt, saves, stop):
    corpus, path, save, calls = people_and_places(150), tmp_path / "model", Checkpoint.save, count(1)

    def save_and_stop(*arguments):
        save(*arguments)
        if next(calls) == saves:
            raise stop

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    if stop is SystemExit:
        with pytest.raises(SystemExit):
            train(corpus, adapt, output=path)
    else:
        train(corpus, adapt, output=path)
        assert runtime_of(segcrf.load(path)).describe()["stopped"] == "interrupted"
        assert segcrf.evaluate(corpus, segcrf.load(path).tag_many(corpus)).f1 > 80
    assert same_weights(train(corpus, adapt, output=path, resume=True), train(corpus, adapt))
    assert [each.name for each in tmp_path.iterdir()] == ["model"]


def test_a_network_with_a_graph_learns_its_held_out_words_too():
    corpus = arbitrary_names(150)
    tagger = segcrf.train(corpus, preset="neurocrf-low-rank", epochs=2, threads=1)
    assert runtime_of(tagger).describe()["sentences"] == 150


def test_a_few_hundred_real_sentences_give_true_probabilities(data):
    tagger = segcrf.train(data / "few" / "restaurant-1.conll", preset="fast", threads=1)
    dev = list(segcrf.read(data / "mit-restaurant" / "dev.conll.gz"))
    assert measure_calibration(compare(dev, tagger.tag_many(dev))).error < 0.07
