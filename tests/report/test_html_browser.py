"""The pages in a real browser. `visit` also fails a test on any console message or request."""

import csv
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from oddsift import tables
from oddsift.patterns.pattern import Pattern, Recurrence
from oddsift.report import html, sentences
from oddsift.tables.spreadsheet import unguarded
from tests.report import pages


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    pages.scanned().to_html(folder / "scan.html")
    ranking = pages.model().rank(pages.batch(), values=True)
    html.write_ranking(ranking, pages.model(), folder / "rank.html")
    html.write_ranking(ranking, None, folder / "alone.html")
    pages.monitored(30, every=10).to_html(folder / "monitor.html")
    return {path.stem: path for path in folder.iterdir()}


def listed_rows(page):
    return [int(text) for text in page.locator("#records td:nth-child(2)").all_inner_texts()]


def downloaded(page, button, folder):
    with page.expect_download() as download:
        page.locator(button).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def saved_verdicts(page, folder):
    return unguarded(tables.read(downloaded(page, "#save", folder)))


def assert_are_rows(verdicts, rows):
    """The saved records are those of the batch, value for value."""
    records = verdicts.drop("verdict", "verdict_pattern").rename({"verdict_input": "verdict"})
    assert records.cast(pages.batch().schema)[pages.batch().columns].equals(pages.batch()[rows])
    schema = pages.model().schema
    assert np.array_equal(schema.encode(records).codes, schema.encode(pages.batch()[rows]).codes)


def test_the_page_leads_with_the_verdict_and_the_pattern(visit, reports):
    page, result = visit(reports["scan"]), pages.scanned()
    assert page.inner_text("h1") == sentences.verdict(result)
    assert page.inner_text(".card h3") == result.patterns[0].rule
    assert page.inner_text(".pair b") == f"{pages.PLANTED} records"
    assert page.inner_text(".differences figcaption") == pages.COLUMN
    assert page.locator(".map span").nth(1).inner_text() == pages.COLUMN
    assert listed_rows(page) == result.top(10)["row"].to_list()


@pytest.mark.parametrize("name", ["scan", "rank", "monitor"])
def test_markup_shows_as_text(visit, reports, name):
    page = visit(reports[name])
    assert pages.MARKUP in page.inner_text("main")
    assert pages.COLUMN in page.inner_text("#model")
    assert page.locator("img, #bold").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.parametrize("name", ["scan", "rank", "monitor"])
def test_a_dark_phone_needs_no_sideways_scrolling(visit, reports, name):
    page = visit(reports[name], width=320, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 60


def test_sorting_takes_in_the_records_not_yet_shown(visit, reports):
    page = visit(reports["scan"])
    heading = page.get_by_role("button", name="Row")
    heading.click()
    assert listed_rows(page) == list(range(10))
    heading.press("Enter")
    assert listed_rows(page) == list(range(299, 289, -1))
    assert page.locator("th[aria-sort=descending]").inner_text() == "Row"
    page.click("#more")
    assert listed_rows(page) == list(range(299, 239, -1))


def test_filtering_by_value_and_by_pattern(visit, reports, tmp_path):
    page = visit(reports["scan"])
    page.fill("#filter", "ID = =1-26")
    assert set(listed_rows(page)) <= {26, *range(260, 270)}
    assert "11 that match" in page.inner_text("#count")
    page.click(".card .show")
    rows = pl.read_csv(downloaded(page, "#download", tmp_path))["row"]
    assert sorted(rows) == sorted(pages.scanned().patterns[0].rows)


def test_downloads_hold_no_formula(visit, reports, tmp_path):
    page = visit(reports["scan"])
    page.click(".card .normal")
    for button, records in (("#download", 300), ("#save", pages.PLANTED)):
        with downloaded(page, button, tmp_path).open(encoding="utf-8-sig", newline="") as file:
            lines = list(csv.reader(file))
        assert len(lines) == 1 + records
        assert len(set(lines[0])) == len(lines[0])
        signed = [cell for line in lines for cell in line if cell.startswith(tuple("=+-@"))]
        assert all(re.fullmatch(r"-[\d.e-]+", cell) for cell in signed)


def test_saved_verdicts_hold_the_records_exactly(visit, reports, tmp_path):
    page, pattern = visit(reports["scan"]), pages.scanned().patterns[0]
    page.click(".card .normal")
    exception = listed_rows(page)[0]
    page.click("#records tbody tr:nth-child(1) .interesting")
    page.click("#records tbody tr:nth-child(2) .normal")
    page.get_by_role("button", name="Row").click()
    page.click("#records tbody tr:nth-child(1) .normal")
    page.dblclick("#records tbody tr:nth-child(2) .normal")

    verdicts = saved_verdicts(page, tmp_path)
    assert verdicts.columns[:2] == ["verdict", "verdict_pattern"]
    rows = [pages.batch()["id"].index_of(name) for name in verdicts["id"]]
    expected = dict.fromkeys(pattern.rows, ("normal", pattern.rule))
    expected |= {exception: ("interesting", None), 0: ("normal", None)}
    assert len(rows) == len(expected)
    assert dict(zip(rows, verdicts[:, :2].rows(), strict=True)) == expected
    assert_are_rows(verdicts, rows)


@pytest.mark.parametrize("name", ["rank", "alone"])
def test_a_ranking_saves_records_under_their_own_column_names(visit, reports, tmp_path, name):
    page = visit(reports[name])
    page.press("#records tbody tr:nth-child(3) .interesting", "Space")
    assert_are_rows(saved_verdicts(page, tmp_path), [listed_rows(page)[2]])


def test_marks_survive_a_reload_which_warns_until_they_are_saved(visit, reports, tmp_path):
    page, warnings = visit(reports["scan"]), []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.click(".card .interesting")
    page.reload()
    assert warnings == ["beforeunload"]
    assert page.get_attribute(".card .interesting", "aria-pressed") == "true"
    saved_verdicts(page, tmp_path)
    page.reload()
    assert warnings == ["beforeunload"]

    page.goto(reports["scan"].as_uri())
    page.click(".card .normal")
    page.click("#clear")
    assert page.is_visible("#marks")
    page.click("#clear")
    assert page.is_hidden("#marks")
    assert page.locator("[aria-pressed=true]").count() == 0


def test_findings_without_rows_and_known_patterns(visit, tmp_path):
    silence = Pattern((), ("size",), "size = 4 went silent", 0, 40.0, 9.0, 0.01, kind="silence")
    known = (Recurrence("<i>payday</i>", (1, 2, 3), 0.4),)
    result = pages.scanned()
    replace(result, patterns=(*result.patterns, silence), known=known).to_html(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    page.press(".overview a:last-child", "Enter")
    assert page.evaluate("document.activeElement.id") == "pattern-2"
    assert "100% fewer than expected" in " ".join(page.inner_text("#pattern-2").split())
    assert page.locator("#pattern-2 :is(button, .map)").count() == 0
    assert sentences.recurrence(known[0]) in page.inner_text("#known")


def test_the_timeline_leads_to_a_period_whose_pattern_can_be_marked(visit, reports, tmp_path):
    page = visit(reports["monitor"])
    assert page.locator(".pins circle").count() == 3
    assert page.is_hidden("#period-9 .card")
    page.click(".pins a[href='#period-9'] circle")
    page.click("#period-9 .card .normal")
    assert_are_rows(saved_verdicts(page, tmp_path).sort("id"), by_id(pages.scanned().patterns[0]))
    page.select_option("#order", "time")
    assert page.locator("#periods time").all_inner_texts() == [f"2020-01-{d}0" for d in "321"]


def by_id(pattern):
    return sorted(pattern.rows, key=pages.batch()["id"].__getitem__)


def test_a_notebook_and_its_report_cannot_reach_each_other(visit, tmp_path):
    notebook = "<meta charset=utf-8><style>h1{display:none}</style><p>A cell</p>"
    (path := tmp_path / "notebook.html").write_text(
        notebook + pages.scanned()._repr_html_(), encoding="utf-8"
    )
    page = visit(path)
    report = page.frames[1]
    report.click(".card .normal")
    report.click("#records a.number")
    assert report.is_visible("h1")
    assert report.evaluate("window.origin") == "null"
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgba(0, 0, 0, 0)"
    with page.expect_download() as download:
        report.click("#save")
    download.value.save_as(tmp_path / "verdicts.csv")
    assert len(tables.read(tmp_path / "verdicts.csv")) == pages.PLANTED
