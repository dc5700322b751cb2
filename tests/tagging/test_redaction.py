import itertools
import re
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segcrf
from segcrf import Document, SegcrfError
from segcrf.tagging.redaction.promise import threshold_for
from tests.corpora import people_and_places


@pytest.fixture(scope="module")
def english():
    return segcrf.load("english")


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "rules.toml"
    path.write_text(
        "[PER]\nterms = ['Mira Voss', 'Li', 'Li Wen', '王小明']\n[EMAIL]\npatterns = ['\\w+@\\w+\\.org']",
        encoding="utf-8",
    )
    return segcrf.load(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mira Voss left.\r\n\tVoss came, not voss.", "[PER] left.\r\n\t[PER] came, not voss."),
        ("Mira Voss is mira.voss or MIRA_VOSS", "[PER] is [PER].[PER] or [PER]_[PER]"),
        ("<b>Mira</b> Voss &amp; Vossen", "<b>[PER]</b> [PER] &amp; Vossen"),
        ("<a href=\"mailto:ada@site.org\" title='Mira Voss'>me</a>", "<a href=\"mailto:[EMAIL]\" title='[PER]'>me</a>"),
        ("<!-- ask Mira Voss --><script>to('Mira Voss')</script>", "<!-- ask [PER] --><script>to('[PER]')</script>"),
        ("Mira Voss, [here](https://site.org/mira-voss)", "[PER], [here](https://site.org/[PER]-[PER])"),
        ("<li>Li Wen, <b>Mi</b>ra Voss</li>", "<li>[PER], <b>[PER]</b>[PER]</li>"),
        ("王小明说他是王小明", "[PER]说他是[PER]"),
        ("", ""),
        ("<br>", "<br>"),
    ],
)
def test_a_name_is_hidden_wherever_it_stands_and_the_layout_stays(rules, text, expected):
    assert rules.redact(text) == expected


def test_labels_and_stand_ins_can_be_chosen(rules):
    text = "Mira Voss, 王小明, MIRA VOSS, a@b.org"
    assert rules.redact(text, "PER", with_="numbered") == "[PER 1], [PER 2], [PER 1], a@b.org"
    assert rules.redact(text, ["EMAIL"], with_="mask") == "Mira Voss, 王小明, MIRA VOSS, ███████"
    with pytest.raises(SegcrfError, match="Did you mean 'mask'"):
        rules.redact(text, with_="masks")
    with pytest.raises(SegcrfError, match="no label 'LOC'"):
        rules.redact(text, "LOC")


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000", "  "])
def test_a_name_is_one_name_whatever_space_is_in_it(rules, space):
    assert rules.redact(f"Mira Voss met Mira{space}Voss", with_="numbered") == "[PER 1] met [PER 1]"


def test_without_a_promise_it_hides_more_than_it_tags_and_says_so_once(unsure_tagger, caplog):
    for document in people_and_places(20, seed=1):
        hidden = {token for span in unsure_tagger.redactions(document) for token in range(*span.token_span)}
        likely = {token for span in unsure_tagger.tag(document, threshold=0.02) for token in range(*span.token_span)}
        assert likely <= hidden
    assert caplog.text.count("promises no recall") == 1


PIECES = [
    *("Mira Voss", "Voss", "mira voss", "Jonas Berg", "Lisbon", "flew to", "said", "米拉", "Zoë", "🙂", "x_y"),
    *(
        " ",
        " ",
        "\n",
        "\n\n",
        "\t",
        ". ",
        "<b>",
        "</b>",
        '<i title="Jonas Berg">',
        "<!-- Voss -->",
        "&amp;",
        "**",
        "\u200b",
    ),
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_hidden_name_is_left_and_nothing_else_is_lost(english, text):
    spans, masked = english.redactions(text), english.redact(text, with_="mask")
    assert all(first.end <= second.start for first, second in itertools.pairwise(spans))
    assert all(span.text == text[span.start : span.end] for span in spans)
    assert all(new in (old, "█") for old, new in zip(text, masked, strict=True))
    assert re.findall(r"\s", masked) == re.findall(r"\s", text)
    for span in english.tag(text):
        assert not re.search(r"\w", masked[span.start : span.end].replace("b>", "")) or "<" in span.text
    for name in {span.text for span in spans}.intersection(["Mira Voss", "Jonas Berg", "Lisbon"]):
        assert not re.search(rf"(?<![^\W_]){name}(?![^\W_])", masked, re.IGNORECASE)


@pytest.mark.parametrize(("count", "recall"), [(9, 0.9), (12, 0.75), (30, 0.9), (7, 0.5)])
def test_for_independent_spans_the_promise_is_kept_whichever_comes_next_and_is_not_wasteful(count, recall):
    scores = np.random.default_rng(0).random(count + 1)
    hidden = [
        score >= threshold_for([[other] for other in np.delete(scores, index)], recall)
        for index, score in enumerate(scores)
    ]
    assert recall <= mean(map(float, hidden)) <= recall + 1 / (count + 1) + 1e-9


def test_the_promise_holds_where_a_document_repeats_its_names():
    random, reached = np.random.default_rng(0), []
    for _ in range(400):
        threshold = threshold_for([[random.random()] * random.integers(1, 12) for _ in range(30)], 0.9)
        reached.append(1 - threshold)  # The scores are uniform.
    assert 0.9 < mean(reached) < 0.94


def test_a_promise_sets_the_threshold_however_low_and_holds_only_for_its_labels(tiny_model, caplog):
    tagger = segcrf.load(tiny_model)
    odd = [Document(f"It was a quiet day {number} .".split(), [(1, 2, "PER")]) for number in range(10)]
    assert tagger.redact(odd[0]) == odd[0].text
    caplog.clear()
    promised = segcrf.calibrate(tagger, odd, recall=0.9)
    (span,) = [span for span in promised.redactions(odd[0]) if span.token_span[0] <= 1 < span.token_span[1]]
    assert span.probability < 0.02
    assert "promises no recall" not in caplog.text
    promised.redact(odd[0], "PER,LOC")
    assert "promises no recall for PER, LOC" in caplog.text


def test_copies_do_not_make_a_sample_large_enough(tiny_model):
    with pytest.raises(SegcrfError, match="at least 99 spans, and the sample has 2, not counting copies"):
        segcrf.calibrate(segcrf.load(tiny_model), people_and_places(1) * 99, recall=0.99)
