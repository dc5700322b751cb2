import pytest

from segcrf.evaluation.report import page as report
from segcrf.evaluation.report.page import report_page
from tests.browser import MIXED_DIRECTIONS, as_drawn, as_in_a_text_box
from tests.evaluation.scripted import CASES, NESTED_CASES, evaluation_of


@pytest.fixture
def page(show):
    return show(report_page(evaluation_of(CASES * 5, seen={"Mira"}), "A report"))


def rows(page, table):
    return page.locator(f"#{table} tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.innerText))")


def shown(page):
    return page.locator("#errors > li:not([hidden]) b").all_text_contents()


def test_scores_have_intervals(page):
    name, precision, *_, gold, predicted, correct = rows(page, "scores")[2]
    value, low, high = map(float, precision.replace("–", " ").split())
    assert (name, value, gold, predicted, correct) == ("PER", 33.33, "10", "15", "5")
    assert 0 < low < value < high < 100


def test_the_confusion_matrix_holds_every_span(page):
    assert rows(page, "confusion") == [
        ["Gold ↓ Predicted →", "LOC", "PER", "other bounds", "no span"],
        ["LOC", "", "5", "5", ""],
        ["PER", "", "5", "", "5"],
        ["other bounds", "5", "", "", ""],
        ["no span", "", "5", "", ""],
    ]


def test_nested_spans_are_scored_apart_all_counted_and_shown_in_their_place(show):
    page = show(report_page(evaluation_of(NESTED_CASES, nested=True), "A report"))
    assert [row[0] for row in rows(page, "scores")[-4:-2]] == ["Outer spans", "Inner spans"]
    assert [sum(int(cell or 0) for cell in row[1:]) for row in rows(page, "confusion")[1:3]] == [3, 3]
    assert {"OskLOC", "BankPER 0.60"} <= set(page.locator("#errors mark mark").all_text_contents())
    assert page.locator(".rival").count() == 0


def test_points_lie_where_the_axes_say(page):
    def dots(name):
        plot = page.get_by_role("img", name=name)
        square = page.locator(".ideal").evaluate("line => [line.x1, line.x2, line.y1].map(end => end.baseVal.value)")
        left, right, bottom = square
        centres = plot.locator("circle").evaluate_all("dots => dots.map(d => [d.cx.baseVal.value, d.cy.baseVal.value])")
        return [(round((x - left) / (right - left), 2), round((bottom - y) / (right - left), 2)) for x, y in centres]

    assert dots("against probability") == [(0.55, 0), (0.75, 0), (0.93, 0.5)]
    assert dots("against recall") == [(0.75, 0.43), (0.25, 0.25), (0.25, 0.5)]


def test_errors_are_filtered_by_keyboard_alone(page):
    assert shown(page)[::5] == ["spurious", "wrong label", "missed", "wrong boundary"]
    for key in ("Tab", "Tab", "Tab", "m"):
        page.keyboard.press(key)
    assert shown(page) == ["missed"] * 5
    for key in ("Home", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert shown(page) == ["wrong label"] * 5 + ["wrong boundary"] * 5
    page.keyboard.press("Tab")
    page.keyboard.type("tarn bay")
    assert shown(page) == ["wrong boundary"] * 5
    assert page.locator("#errors > li:visible").count() == 5
    assert page.get_by_role("status").inner_text() == "5 of 20 shown"


def report_of_misses(*texts):
    """In each text, the model has missed the first word."""
    return report_page(evaluation_of([(text, [(text.split()[0], "X")], []) for text in texts]), "A report")


def marked(page):
    return page.evaluate(
        """[...CSS.highlights.get("found")].map(({ startContainer, startOffset, endContainer, endOffset }) => {
            const range = new Range();
            range.setStart(startContainer, startOffset);
            range.setEnd(endContainer, endOffset);
            const copy = range.cloneContents();
            copy.querySelectorAll("small").forEach((label) => label.remove());
            return copy.textContent;
        })"""
    )


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("US", ["US"]),
        ("us", ["US", "us"]),
        ("U.S.", ["U.S."]),
        ("rich", []),
        ("🙂zürich", ["🙂Zürich"]),
        (" Tarn  Bay ", ["Tarn\nBay"]),
        ("北京", ["北京"]),
        ("IBM", ["IBM"]),
        ("(a+", ["(a+"]),
        ("X", []),
        ("", []),
    ],
)
def test_a_search_finds_whole_words_and_marks_them(show, query, found):
    texts = ["Russia must USE a BUS", "Osk told us", "US troops", "UxSx U.S.", "Mira 🙂Zürich", "Tarn\nBay (a+b)"]
    page = show(report_of_misses(*texts, "我在北京的IBM工作"))
    page.get_by_label("Text").fill("troops")
    page.get_by_label("Text").fill(query)
    assert len(shown(page)) == (len(found) if query else 7)
    assert sorted(marked(page)) == sorted(found * 2)  # In the gold reading and in the model's.


def test_counts_follow_the_other_filters(page):
    def options(name):
        return page.get_by_label(name).evaluate("select => [...select.options].map(option => option.label).join()")

    assert options("Kind") == "all (20),wrong label (5),wrong boundary (5),missed (5),spurious (5)"
    page.get_by_label("Label").select_option(label="LOC (10)")
    assert options("Kind") == "all (10),wrong label (5),wrong boundary (5),missed (0),spurious (0)"
    page.get_by_label("Kind").select_option("wrong boundary")
    assert options("Label") == "all (5),LOC (5),PER (0)"
    page.get_by_label("Text").fill("Osk")
    assert options("Kind") == "all (5),wrong label (5),wrong boundary (0),missed (0),spurious (0)"
    assert options("Label") == "all (0),LOC (0),PER (0)"


@pytest.mark.parametrize("query", ["Osk", "Voss"], ids=["many", "one"])
def test_a_filter_scrolls_to_its_first_error(show, query):
    page = show(report_of_misses("Voss ran", *["Osk froze"] * 200))
    page.locator("#errors > li").last.scroll_into_view_if_needed()
    page.get_by_label("Text").fill(query)
    filters, first = page.locator(".filters").bounding_box(), page.locator("#errors > li:visible").first.bounding_box()
    assert 0 <= filters["y"] < 100
    assert first["y"] == pytest.approx(filters["y"] + filters["height"], abs=1)


def test_filters_still_apply_after_back(page):
    page.get_by_label("Text").fill("Osk")
    page.goto("about:blank")
    page.go_back()
    assert page.get_by_label("Text").input_value() == "Osk"
    assert shown(page) == ["wrong label"] * 5


@pytest.mark.parametrize(("text", "phrases"), MIXED_DIRECTIONS)
def test_an_error_has_the_order_of_its_text(show, text, phrases):
    page = show(report_page(evaluation_of([(text, [(phrase, "X") for phrase in phrases], [])]), "A report"))
    readings = page.locator("#errors .segcrf-text").all()
    assert [as_drawn(reading) for reading in readings] == [as_in_a_text_box(page, text)] * 2 * len(phrases)


@pytest.mark.parametrize(("first", "order"), [("قال", "لاقOsk"), ("So", "Oskلاق")])
def test_an_excerpt_runs_in_the_direction_of_its_line(show, first, order):
    page = show(report_page(evaluation_of([(f"{first}{' ' * 70}Osk قال", [("Osk", "X")], [])]), "A report"))
    assert as_drawn(page.locator("#errors .segcrf-text").first) == [order]


def test_curves_of_much_the_same_colour_have_different_dashes(show):
    cases = [(label, [(label, label)], [(label, label, 0.9)]) for label in ("A", "C", "I", "X")]  # Only C stands out.
    curves = show(report_page(evaluation_of(cases), "")).locator("polyline.label")
    a, c, i, x = curves.evaluate_all("curves => curves.map(curve => getComputedStyle(curve).strokeDasharray)")
    assert a == c
    assert len({a, i, x}) == 3


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    f1 = page.locator("#scores tbody td:nth-child(4)").first.bounding_box()
    assert f1["x"] + f1["width"] <= 360 - 16  # Inside the page's margin.


def test_markup_shows_as_text(show):
    text, label = '"><u>Mira</u> </script>', '<i x="">&lt;'
    page = show(report_page(evaluation_of([(text, [("<u>Mira", label)], [("Mira", label, 0.9)])]), "<u>"))
    assert page.locator("u, i").count() == 0
    assert rows(page, "scores")[1][0] == label
    page.get_by_label("Label").select_option(label=f"{label} (1)")
    page.get_by_label("Text").fill(text)
    assert page.locator("#errors > li:visible dd").first.text_content() == f'"><u>Mira{label}</u> </script>'


@pytest.mark.parametrize("case", [CASES[0], ("nothing here", [], [])], ids=["perfect", "no spans"])
def test_a_report_without_errors(show, case):
    text = show(report_page(evaluation_of([case]), "A report")).inner_text("main")
    assert "There are none." in text
    assert "Intervals need at least 20" in text


def test_what_is_left_out_is_said(monkeypatch):
    monkeypatch.setattr(report, "MAX_ERRORS", 3)
    monkeypatch.setattr(report, "MAX_MATRIX_LABELS", 1)
    html = "".join(report_page(evaluation_of(CASES), "A report"))
    assert html.count("<li data-kind") == 3
    assert "the first 3 of 4" in html
    assert "Only the 1 commonest" in html
