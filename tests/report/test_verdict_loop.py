"""From a mark in the browser to the next day's scan."""

import polars as pl

import oddsift
from oddsift.cli import app
from tests.report import pages


def test_a_pattern_marked_normal_stops_alerting(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages.model().save("model")
    pages.batch().write_parquet("today.parquet")
    planted = pages.table(25, 8).with_columns(pl.lit(pages.MARKUP).alias(pages.COLUMN))
    pl.concat([planted, pages.table(300, 7)]).write_parquet("tomorrow.parquet")

    def scan(day):
        return app.run(
            f"scan {day}.parquet --model model --report {day}.html --alert-status 3".split()
        )

    assert (scan("today"), scan("tomorrow")) == (3, 3)
    page = visit(tmp_path / "today.html")
    rule = page.inner_text(".card h3")
    page.click(".card .normal")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert app.run(page.inner_text("#marks code").replace("MODEL", "model").split()[1:]) == 0
    assert oddsift.load("model").verdicts[:, :4].rows() == [(1, "normal", rule, pages.PLANTED)]

    assert scan("tomorrow") == 0
    page = visit(tmp_path / "tomorrow.html")
    assert page.inner_text("h1").startswith("Nothing new found")
    assert page.locator(".card").count() == 0
    assert rule in page.inner_text("#known")
    assert page.inner_text("#hidden").startswith("Patterns marked normal hid 25 records.")
