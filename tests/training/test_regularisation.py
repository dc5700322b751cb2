import numpy as np
import pytest

import segcrf
from segcrf import Document
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.knowledge.gazetteers import Gazetteers
from segcrf.features.knowledge.vectors import Vectors
from segcrf.tagging import runtime_of
from segcrf.training.adaptation import adapt
from segcrf.training.config import config_of, load_preset
from segcrf.training.noise import Noise
from segcrf.training.validation import Validator
from tests.corpora import marked, people_and_places
from tests.settings import resolve_config

DEFAULT = resolve_config("default", None)


@pytest.mark.parametrize(("setting", "change"), [("lower_case", str.lower), ("upper_case", str.upper)])
def test_a_recased_document_is_seen_as_if_it_were_typed_so(setting, change):
    tokens = ["Zoë", "McAdam", "saw", "3", "ÉLANS", "in", "東京", "."]
    config = DEFAULT.override({"noise": {"lower_case": 0.0, "upper_case": 0.0, setting: 0.999}})
    noise = Noise(config.noise, Featurizer(config.signature, None))
    recased = noise.recase(Batch.of([Document(tokens)]), np.random.default_rng(0))
    assert recased.characters.tolist() == Batch.of([Document(map(change, tokens))]).characters.tolist()


def test_some_lower_case_in_training_teaches_lower_cased_text():
    documents = people_and_places(100)
    changed = [Document(map(str.lower, each.tokens), each.ranges) for each in documents]

    def least_probability(share):
        config = {"noise": {"lower_case": share}, "training": {"adapt": False}}
        tagger = segcrf.train(documents, "none", preset="fast", config=config, epochs=6, threads=1)
        found = tagger.tag_many(changed, threshold=0.01)
        chances = [{span[:3]: span.probability for span in spans} for spans in found]
        return min(each.get(span[:3], 0) for each, gold in zip(chances, changed, strict=True) for span in gold.spans)

    assert least_probability(0.3) > 0.5 > least_probability(0.0)


def adapted(tokens, new=0, config=DEFAULT, vectors=None):
    """The settings for so many tokens with a hundred names, of which `new` occur once."""
    names = [f"Name{number}" for number in range(new)] + ["Mira", "MIRA"] * ((100 - new) // 2)
    documents = [marked(f"[PER {name}]") for name in names] + [Document(["ran"] * (tokens - 100))]
    return adapt(config, Featurizer(config.signature, vectors=vectors), documents)


def test_span_words_are_hidden_less_where_few_of_them_are_new():
    assert [adapted(50_000, new).noise.span_word_dropout for new in (0, 4, 50)] == pytest.approx([0.05, 0.13, 0.25])


def test_training_is_shorter_where_many_span_words_are_new():
    assert [adapted(50_000, new).training.steps for new in (0, 30, 50, 100)] == pytest.approx(
        [6000, 2940, 1500, 1500], abs=1
    )


def test_rare_features_take_smaller_steps_only_on_scarce_data_or_among_many_new_names():
    cases = (50_000, 20), (50_000, 40), (4_000, 0), (4_000, 100)
    starts = [adapted(*case).training.initial_accumulator for case in cases]
    assert starts == pytest.approx([DEFAULT.training.initial_accumulator, 1e-4, 1e-3, 1e-3])
    given = DEFAULT.override({"training": {"initial_accumulator": 0.1}})
    assert adapted(4_000, 100, given).training.initial_accumulator == 0.1


def test_the_more_data_there_is_the_less_new_names_hold_rare_features_back():
    starts = [adapted(tokens, 40).training.initial_accumulator for tokens in (50_000, 125_000, 200_000, 400_000)]
    assert starts == pytest.approx([1e-4, 5e-5, *[DEFAULT.training.initial_accumulator] * 2])


def test_a_name_that_recurs_through_one_long_document_is_not_new():
    book = Document(["Mira", "ran"] * 25_000, [(start, start + 1, "PER") for start in range(0, 50_000, 2)])
    assert adapt(DEFAULT, Featurizer(DEFAULT.signature), [book]).training == DEFAULT.training


def test_words_own_rows_learn_slowly_only_where_vectors_can_stand_in_for_new_ones():
    vectors = Vectors.build(["mira"], np.ones((1, 4), np.float32), 1)
    cases = (0, vectors), (50, None), (50, vectors)
    rates = [adapted(50_000, new, vectors=given).training.table_learning_rate for new, given in cases]
    assert rates == [0.25, 0.25, 0.0625]


def test_a_pair_never_gives_away_a_hidden_word():
    batch = Batch.of([marked("we met [PER Mira] in May")] * 200)
    featurizer = Featurizer(DEFAULT.signature).fitted([batch])
    (inputs,) = featurizer.passes(batch, by_passage=True)
    hiding = np.tile([0, 0, DEFAULT.noise.span_word_dropout, 0, 0], 200)
    noisy = Noise(DEFAULT.noise, featurizer).drop_features(inputs, hiding, np.random.default_rng(0))
    words, pairs = (rows[inputs["kept"]] for rows in (noisy["word_rows"][inputs["words"]], noisy["pair_rows"]))
    hidden = words[2::5] == 0
    assert 30 < hidden.sum() < 90
    assert not pairs[2::5][hidden].any()
    assert not pairs[3::5][hidden].any()
    assert pairs[2::5][~hidden].astype(bool).mean() > 0.5
    assert inputs["pair_rows"][inputs["kept"]].all()


def test_outside_knowledge_is_hidden_a_whole_word_or_token_at_a_time():
    batch = Batch.of([marked("we met [PER Mira] in May")] * 200)
    featurizer = Featurizer(
        DEFAULT.signature,
        vectors=Vectors.build(["we", "met", "mira", "in", "may"], np.ones((5, 4), np.float32), 1),
        gazetteers=Gazetteers.build([["we", "met", "Mira", "in", "May"]] * 2),
    ).fitted([batch])
    (inputs,) = featurizer.passes(batch, by_passage=True)
    noisy = Noise(DEFAULT.noise, featurizer).drop_features(
        inputs, np.zeros(len(inputs["kept"])), np.random.default_rng(0)
    )
    for name in "vectors", "flags":
        given = inputs[name].any(axis=1)
        hidden = given & ~noisy[name].any(axis=1)
        assert hidden.sum() / given.sum() == pytest.approx(DEFAULT.noise.knowledge_dropout, abs=0.04)
        np.testing.assert_array_equal(noisy[name][~hidden], inputs[name][~hidden], strict=True)


def test_less_data_gets_more_dropout_and_no_disguise():
    plenty, some, scarce, tiny = (adapted(tokens, new=50) for tokens in (50_000, 15_000, 4_000, 100))
    assert (plenty.embedder, plenty.encoder, plenty.noise) == (DEFAULT.embedder, DEFAULT.encoder, DEFAULT.noise)
    assert plenty.embedder.dropout < some.embedder.dropout < scarce.embedder.dropout == pytest.approx(1 - 0.75**2.5)
    for name in "lower_case", "span_word_dropout", "knowledge_dropout", "adversarial":
        assert getattr(plenty.noise, name) > getattr(some.noise, name) > getattr(scarce.noise, name) == 0
    assert tiny == scarce


def test_no_dropout_stays_none_and_adapting_can_be_turned_off():
    assert adapted(100, config=DEFAULT.override({"encoder": {"dropout": 0.0}})).encoder.dropout == 0
    fixed = DEFAULT.override({"training": {"adapt": False}})
    assert adapted(100, config=fixed) == fixed


@pytest.mark.parametrize("base", ["english", "none"])
def test_a_model_keeps_the_settings_that_it_was_given(base):
    tagger = segcrf.train(people_and_places(10), "none", preset="fast", base=base, epochs=1, threads=1)
    given = load_preset("fast", with_base=base != "none").override({"training": {"epochs": 1}})
    assert config_of(runtime_of(tagger).model.members[0]) == given


@pytest.mark.parametrize(
    ("scores", "adapts", "kept"),
    [([80, 78, 77, 60], True, 3), ([80, 78, 77, 60], False, 1), ([80, 77, 74, 71], True, 2), ([70, 70, 70], False, 3)],
)
def test_the_last_epoch_within_a_standard_error_of_the_peak_is_kept(monkeypatch, scores, adapts, kept):
    dev = [marked("[PER Mira] ran")] * 100  # So the error at 80 is 4.
    scripted = iter(scores)
    monkeypatch.setattr(Validator, "f1", lambda *_: next(scripted))
    config = {"training": {"adapt": adapts, "epochs": len(scores), "calibrate": False}}
    summary = runtime_of(segcrf.train(people_and_places(10), dev, preset="fast", config=config, threads=1)).describe()
    assert (summary["best_epoch"], summary["dev_f1"]) == (kept, scores[kept - 1])
