import json
import pickle
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import Document, SegcrfError
from segcrf.document import MAX_TOKENS, TOKENIZERS, Tokenizer
from segcrf.document.habits import SHAPES, Habits
from tests.document.strategies import texts

EVERY_HABIT = Tokenizer("words", Habits(SHAPES, Habits().clitics | {"l'"}))
ALL = [*map(Tokenizer, TOKENIZERS), EVERY_HABIT]
FAMILY = "👩\u200d👩\u200d👧"


def cut(text, tokenizer=ALL[0]):
    return " ".join(Document.from_text(text).cut(tokenizer, keep_spans=False).tokens)


def fitted(*sentences):
    return Tokenizer.fit("words", [sentence.split() for sentence in sentences])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mira, hi", "Mira , hi"),
        ("Visit St. Osk.", "Visit St. Osk ."),
        ("O'Hara's dog can’t (really)...", "O'Hara 's dog ca n’t ( really ) ..."),
        ("U.S.-made Tarn/Osk $1,200.50", "U.S. - made Tarn / Osk $ 1,200.50"),
        ("(see https://example.org/a?b=1).", "( see https://example.org/a?b=1 ) ."),
        ("米拉去了Tarn市2024年", "米 拉 去 了 Tarn 市 2024 年"),
        ("ミラはスーパーへ", "ミ ラ は ス ー パ ー へ"),
        ("น้ำที่ไทย", "น้ำ ที่ ไ ท ย"),
        ("मीरा आई।", "मीरा आई ।"),
        ("미라가 왔다.", "미라가 왔다 ."),
        ("Zoe\u0308's co\xadop", "Zoe\u0308 's co\xadop"),
        ("می\u200cرود", "می\u200cرود"),
        (f"hi{FAMILY}👍🏽🇵🇹🇧🇷❤\ufe0f", f"hi {FAMILY} 👍🏽 🇵🇹 🇧🇷 ❤\ufe0f"),
        ("a\ud800b\u200bc\xa0d", "a \ud800 b\u200bc d"),
    ],
)
def test_words_by_default(text, expected):
    assert cut(text) == expected


def test_whitespace_and_chars():
    assert cut(" Mira,\thi 米拉 ", Tokenizer("whitespace")) == "Mira, hi 米拉"
    hangul = unicodedata.normalize("NFD", "한")
    assert cut(f"Zoe\u0308 12{FAMILY}{hangul}", Tokenizer("chars")) == f"Z o e\u0308 1 2 {FAMILY} {hangul}"


@pytest.mark.parametrize(
    ("training", "text", "expected"),
    [
        ("a well-known and/or 3-1 win", "ill-fated he/she 2-0", "ill-fated he/she 2-0"),
        ("a well - known and / or 3 - 1 win", "ill-fated he/she 2-0", "ill - fated he / she 2 - 0"),
        ("up 1 . 5 and 2 . 5 and 3 . 5 and 4 . 5 and 5 . 5", "by 0.25", "by 0 . 25"),
        ("Mira's dog doesn't run", "Osk's isn't we're", "Osk's isn't we're"),
        ("Mira ' s dog " * 5, "Osk's", "Osk ' s"),
        ("Mira 's dog does n't run", "Osk's isn't we're", "Osk 's is n't we 're"),
        ("l' eau et l' air", "L’homme", "L’ homme"),
        ("#fest with @mira_v :)", "#rock @osk_v a#b :D", "#rock @osk_v a # b :D"),
        ("J. Voss of Tarn Corp. left Osk .", "K. Osk Corp. left Tarn.", "K. Osk Corp. left Tarn ."),
        ("in St . Osk", "St. Tarn", "St . Tarn"),
        ("米 拉 于 2 0 0 1 年 加 入 I B M " * 5, "1999年MBA", "1 9 9 9 年 M B A"),
    ],
)
def test_raw_text_is_split_the_way_the_training_tokens_were(training, text, expected):
    assert cut(text, fitted(training)) == expected


def test_dashes_between_spaces_do_not_hide_kept_hyphens():
    assert cut("ill-fated - yes", fitted("well-known - and - so - on")) == "ill-fated - yes"


def test_without_evidence_the_defaults_stand():
    assert fitted() == fitted("plain words") == Tokenizer()


@pytest.mark.parametrize("tokenizer", ALL)
@settings(max_examples=200)
@given(texts)
def test_every_visible_character_is_in_exactly_one_token(tokenizer, text):
    document = Document.from_text(text).cut(tokenizer, keep_spans=False)
    assert list(document.offsets) == sorted(document.offsets)
    assert all(document.tokens)
    assert "".join(document.tokens) == "".join(text.split())


@pytest.mark.parametrize("tokenizer", ALL)
@settings(max_examples=200)
@given(texts)
def test_a_mark_stays_with_the_character_before_it(tokenizer, text):
    for start in tokenizer.offsets(text)[::2]:
        assert not unicodedata.category(text[start]).startswith("M") or not text[start - 1 : start].strip()


@pytest.mark.parametrize("tokenizer", [ALL[0], EVERY_HABIT])
@settings(max_examples=300)
@given(st.text("aZ1 ,.;!?()\"'-:\u0308", max_size=12))
def test_the_kind_of_white_space_changes_no_token(tokenizer, text):
    """The pattern has short cuts before a plain space."""
    assert tokenizer.offsets(text) == tokenizer.offsets(text.replace(" ", "\t") + "\t")


@given(st.lists(st.lists(texts.filter(bool), max_size=5), max_size=4), texts)
def test_whatever_is_learnt_can_be_saved(sentences, text):
    tokenizer = Tokenizer.fit("words", sentences)
    restored = Tokenizer.from_json(json.loads(json.dumps(tokenizer.to_json())))
    assert restored == tokenizer == pickle.loads(pickle.dumps(tokenizer))
    assert cut(text, restored).replace(" ", "") == "".join(text.split())


@pytest.mark.parametrize(
    "damage", [{"name": "bytes"}, {"whole": ["a|b"]}, {"clitics": [""]}, {"abbreviations": "Mr"}, {"other": []}]
)
def test_damaged_settings_are_refused(damage):
    with pytest.raises(SegcrfError, match="damaged"):
        Tokenizer.from_json(Tokenizer().to_json() | damage)


@pytest.mark.parametrize("unit", ["v7.", "a", "a.", "a'", " ", ".", "www.", "http://", "🇵", "\u0301", "🙂\u200d", "1,"])
def test_long_repeats_finish(unit):
    # In quadratic time each of these would take hours.
    text = unit * (300_000 // len(unit)) + "ab"
    for tokenizer in (ALL[0], EVERY_HABIT):
        assert tokenizer.offsets(text)[-1] == len(text)


def test_one_token_of_a_million_characters():
    assert list(Tokenizer().offsets("a" * 1_000_000)) == [0, 1_000_000]


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(SegcrfError, match="4,000,000 tokens"):
        Tokenizer("whitespace").offsets("a " * (MAX_TOKENS + 1))
    with pytest.raises(SegcrfError, match="50,000,000 characters"):
        Document.from_text("a" * 50_000_001)
