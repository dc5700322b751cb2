"""Going on from a model keeps what it knew, however little or one-sided the new data is."""

import random

import pytest

import segcrf
from segcrf import Document
from segcrf.tagging import runtime_of
from tests.corpora import marked, people_and_places


@pytest.fixture(scope="module")
def news(data, news_model):
    """A model, documents to score it on, and other sentences to go on with."""
    tagger, dev = segcrf.load(news_model), list(segcrf.read(data / "conll2003" / "eng.testa"))
    sentences = [sentence for document in dev[::4] for sentence in document.sentences()]
    return tagger, [document for number, document in enumerate(dev) if number % 4], sentences


def worst_loss(news, tagger):
    initial, scored, _ = news
    before, after = (segcrf.evaluate(scored, each.tag_many(scored)).labels for each in (initial, tagger))
    return max(before[label].f1 - after[label].f1 for label in initial.labels)


def prescriptions(drugs, count):
    draw = random.Random(0)
    return [marked(f"Take {draw.choice([5, 10, 50])} mg of [DRUG {draw.choice(drugs)}] daily .") for _ in range(count)]


def test_one_sentence_costs_nothing_and_is_learnt(news):
    sentence = marked("Fans cheered as [PER Jordan] scored twice for [LOC Zorblatt] .")
    tagger = segcrf.train([sentence], init=news[0], threads=1)
    assert worst_loss(news, tagger) <= 0.5
    assert [segcrf.evaluate([sentence], [each.tag(sentence)]).f1 == 100 for each in (news[0], tagger)] == [False, True]
    assert worst_loss(news, segcrf.train([marked("[PER Mira Voss] left .")], init=tagger, threads=1)) <= 0.5


def test_nor_do_forty(news):
    assert worst_loss(news, segcrf.train(news[2][:40], init=news[0], threads=1)) <= 1


def test_one_sided_data_teaches_a_new_label_and_leaves_the_old(news):
    tagger = segcrf.train(prescriptions(["aspirin", "insulin", "codeine", "warfarin"], 40), init=news[0], threads=1)
    assert worst_loss(news, tagger) <= 3
    new = prescriptions(["aspirin", "heparin", "digoxin"], 12)
    assert segcrf.evaluate(new, tagger.tag_many(new)).labels["DRUG"].f1 > 90
    assert (
        sum(span.label == "DRUG" for spans in tagger.tag_many(news[1]) for span in spans)
        < sum(map(len, news[1])) / 1000
    )


@pytest.mark.parametrize("dev", [None, "none"])
def test_easy_new_data_makes_a_model_no_surer_of_the_old(dev):
    corpus = people_and_places(60)
    doubtful = [Document(each.tokens) if number % 3 == 0 else each for number, each in enumerate(corpus)]
    first = segcrf.train(corpus, doubtful, preset="fast", epochs=8, threads=1)
    second = segcrf.train(prescriptions(["aspirin", "insulin"], 40), dev, init=first, epochs=8, threads=1)
    before, after = (runtime_of(each).model.members[0].weights["temperature"] for each in (first, second))
    assert after >= before > 1


def test_the_columns_are_inherited(tmp_path):
    rows = "1 Mira x B-PER O\n2 left y O B-NOISE\n\n" * 8
    (tmp_path / "a.conll").write_text(rows)
    first = segcrf.train(tmp_path / "a.conll", "none", columns="_,token,pos,tag,_", preset="fast", epochs=1)
    second = segcrf.train(tmp_path / "a.conll", tmp_path / "a.conll", init=first, epochs=1)
    assert (second.labels, runtime_of(second).columns) == (["PER"], "_,token,pos,tag,_")


@pytest.mark.parametrize(("sure", "looked_for"), [(False, None), (True, ["ORG", "PER", "LOC", "MISC"])])
def test_a_false_span_can_be_corrected_though_its_label_is_nowhere_in_the_new_data(news, sure, looked_for):
    initial, scored, sentences = news
    sentences = [*sentences, *(sentence for document in scored for sentence in document.sentences())]
    wrong = next(
        sentence
        for sentence, spans in zip(sentences, initial.tag_many(sentences), strict=True)
        if not sentence.spans and len(spans) == 1 and (spans[0].probability >= 0.9) == sure
    )
    tagger = segcrf.train([Document(wrong.tokens, annotated_labels=looked_for)], init=initial, threads=1)
    assert tagger.tag(wrong) == []
    assert worst_loss(news, tagger) <= 0.5
