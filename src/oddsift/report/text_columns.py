"""How a table's columns are read, and which of them a model found to depend on which."""

from typing import Any

from oddsift.model import Model
from oddsift.report.terminal import Heading, Page
from oddsift.runtime.words import counted
from oddsift.tables import Column, Schema


def describe_columns(schema: Schema) -> dict[str, Any]:
    columns = [
        {"column": c.name, "role": c.role.value, "use": _use(schema, c), "why": c.why}
        for c in (*schema.columns, *schema.set_aside)
    ]
    return {"columns": columns}


def describe_model(model: Model) -> dict[str, Any]:
    schema, normal = model.schema, model.ranker.normal
    columns = describe_columns(schema)["columns"]
    for column in columns:
        column["depends_on"] = []
    for node in normal.network.nodes:
        columns[node.column]["depends_on"] = [schema.columns[p].name for p in node.parents]
    known = [{"name": k.name, "examples": len(k.examples)} for k in model.known]
    return {"history_rows": normal.history_rows, "columns": columns, "known": known}


def summary(description: dict[str, Any]) -> str:
    """A model in a few words."""
    columns = description["columns"]
    modelled = sum(column["use"] in ("modelled", "context") for column in columns)
    links = sum(len(column["depends_on"]) for column in columns)
    return (
        f"{counted(description['history_rows'], 'record')}, "
        f"{counted(modelled, 'column')} and {counted(links, 'link')} between them"
    )


def write_table(page: Page, description: dict[str, Any]) -> None:
    _write_columns(page, description)
    page.blank()
    page.say(
        "To change a role: --categorical, --numeric, --time, --id, --context, --ignore.", "dim"
    )


def _write_columns(page: Page, description: dict[str, Any]) -> None:
    names = ("column", "role", "use", "why")
    rows = [[column[name] for name in names] for column in description["columns"]]
    page.table([Heading(name) for name in names], rows)


def write_model(page: Page, description: dict[str, Any]) -> None:
    page.say(f"A model of {summary(description)}.", "bold")
    page.blank()
    _write_columns(page, description)
    page.blank()
    links = [(c["column"], ", ".join(c["depends_on"])) for c in description["columns"]]
    if links := [link for link in links if link[1]]:
        page.say("The network: each column is judged given those that it depends on.")
        page.blank()
        page.table([Heading("column"), Heading("depends on")], links)
    else:
        page.say("The network has no links: each column is judged on its own.")
    if description["known"]:
        page.blank()
        known = [(k["name"], f"{k['examples']:,}") for k in description["known"]]
        page.table([Heading("known pattern"), Heading("examples")], known)


def _use(schema: Schema, column: Column) -> str:
    if column.name == schema.time:
        return "time"
    if column.name == schema.id:
        return "labels rows"
    if column in schema.set_aside:
        return "left out"
    if column not in schema.columns[: schema.modelled]:
        return "scan only"
    return "context" if column.context else "modelled"
