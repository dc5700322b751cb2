import pytest

from segcrf.evaluation.report import page as report
from segcrf.evaluation.report.page import report_page
from tests.evaluation.scripted import CASES, evaluation_of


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
    page.keyboard.type("tarn b")
    assert shown(page) == ["wrong boundary"] * 5
    assert page.locator("#errors > li:visible").count() == 5
    assert page.get_by_role("status").inner_text() == "5 of 20 shown"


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
    page.get_by_label("Label").select_option(label=label)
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
