"""Parts in combination, and the presets. tests/network/test_parts.py has the contract of each part."""

import itertools

import pytest

import segcrf
from segcrf import Document
from tests.corpora import assert_same_spans, marked, people_and_places, ranges

HEADS = ["low-rank", "full-rank", "pyramid"]
ENCODERS = ["none", "window", "convolutional", "bilstm"]
LONG_NAME = marked("We like [LOC the Old Upper Road by the Far North Harbour Gate] a lot")


def train(documents, epochs=10, preset="fast", **config):
    return segcrf.train(documents, dev="none", preset=preset, config=config, epochs=epochs, threads=1)


def assert_learnt(tagger, documents):
    assert [ranges(spans) for spans in tagger.tag_many(documents)] == [each.ranges for each in documents]


@pytest.mark.parametrize(("encoder", "head"), list(itertools.product(ENCODERS, HEADS)))
def test_any_encoder_goes_with_any_head(encoder, head):
    documents = [marked("[PER Mira Voss] ran"), marked("Visit [LOC Tarn]"), marked("rain")]
    quiet = {"rare_dropout": 0.0, "span_word_dropout": 0.0}
    tagger = train(documents * 3, 15, encoder={"kind": encoder, "width": 32}, head={"kind": head}, noise=quiet)
    assert_learnt(tagger, documents)
    assert_same_spans(list(tagger.tag_many([LONG_NAME, documents[0]]))[1], tagger.tag(documents[0]))


@pytest.mark.parametrize("preset", ["default", "grsemi-crf", "neurocrf-low-rank", "neurocrf-full-rank"])
def test_each_preset_learns(preset):
    documents = people_and_places(100)
    tagger = train(documents, epochs=12, preset=preset)
    assert segcrf.evaluate(documents, tagger.tag_many(documents)).f1 > 95


@pytest.mark.parametrize("head", ["low-rank", "pyramid"])
def test_spans_of_58_tokens_are_learnt(head):
    documents = [marked(f"{word} : [TITLE {' '.join(['very', 'long'] * 29)}] ends") for word in ("see", "read", "a b")]
    assert_learnt(train(documents * 3, head={"kind": head}), documents)


def test_only_the_papers_preset_has_a_length_limit_and_it_warns(caplog):
    tagger = train([*people_and_places(20), LONG_NAME], epochs=1, preset="grsemi-crf", head={"max_length": 3})
    assert "1 of 29 training spans are longer than 3 tokens" in caplog.text
    assert "also used pos" in caplog.text
    assert all(end - start <= 3 for start, end, _ in ranges(tagger.tag(LONG_NAME, threshold=0.01)))


@pytest.mark.parametrize("head", HEADS)
def test_windows_on_a_long_sentence_are_exact_for_a_local_encoder(head):
    tagger = train(
        people_and_places(30), epochs=2, encoder={"document_context": False}, head={"kind": head, "window": 2}
    )
    tokens = [token for document in people_and_places(220, seed=1) for token in document.tokens][:1100]
    # The two windows meet at token 550. The excerpt is short enough to be read whole.
    whole, excerpt = tagger.tag(Document(tokens), 0.01), tagger.tag(Document(tokens[:800]), 0.01)
    near_seam = [[span for span in spans if 500 < span.token_span[0] < 600] for spans in (whole, excerpt)]
    assert near_seam[0]
    assert_same_spans(*near_seam)


def test_context_reaches_across_sentences_but_not_documents():
    def story(cue, label, name):
        return Document([cue, name, "then", name], [(1, 2, label), (3, 4, label)], sentence_starts=[0, 2])

    names = ["".join(letters).title() for letters in itertools.permutations("abcd")]
    tagger = train([story(*cue, name) for name in names for cue in [("Mr", "PER"), ("in", "LOC")]], epochs=20)
    assert_learnt(tagger, [story("Mr", "PER", "Xyzw"), story("in", "LOC", "Xyzw")])
    after_person, after_place = (list(tagger.tag_many([f"{cue} Xyzw", "then Xyzw"]))[1] for cue in ("Mr", "in"))
    assert_same_spans(after_person, after_place)
