"""The examples in the README and the manual run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift.cli import app
from oddsift.evaluation.experiments import crossed_columns
from tests.worlds import altered, day, days

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def as_log(table, first_ticket):
    renamed = table.rename({"seller": "user", "payment": "command", "depot": "port"})
    tickets = [f"T{first_ticket + k}" for k in range(len(table))]
    return renamed.drop("late", "region").with_columns(ticket=pl.Series(tickets))


@pytest.fixture
def names(tmp_path, monkeypatch):
    """Lays out the files that the examples read, and returns the variables that they assume."""
    monkeypatch.chdir(tmp_path)
    history, batch = as_log(days(16, 60), 0), as_log(day(16, 60), 5000)
    for name in ("history.csv", "old.csv", "earlier-claims.csv"):
        history.write_csv(name)
    for name in ("today.csv", "new.csv", "claims.csv"):
        batch.write_csv(name)
    history.write_parquet("visits.parquet")
    batch.write_parquet("today.parquet")
    altered(batch, 20, command="refund")[:20].write_csv("refunds.csv")
    batch[:6].with_columns(verdict=pl.lit("normal")).write_csv("verdicts.csv")
    return {
        "oddsift": oddsift,
        "numpy": np,
        "model": oddsift.fit(history),
        "history": history,
        "batch": batch,
        "new": batch,
        "table": history,
        "source": batch.iter_rows(named=True),
        "pvalues": np.random.default_rng(0).random((100, 5)),
        "crossed_columns": crossed_columns,
        "input": lambda prompt: "normal",
        "send": print,
        "path": "page.html",
    }


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, names):
    for block in blocks(page, "python"):
        exec(block, names)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "docs/guides.md"], ids=lambda p: p.name
)
def test_commands_run(page, names):
    lines = re.findall(r"^oddsift (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    assert lines
    for line in lines:
        assert app.run(shlex.split(line, comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in oddsift.__all__ if not re.search(rf"\b{name}\b", text)] == []
