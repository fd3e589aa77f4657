"""A scan's result as text, and as a table of its patterns."""

from collections.abc import Sequence

import polars as pl

from oddsift.patterns.pattern import Pattern
from oddsift.report import sentences
from oddsift.report.terminal import Page
from oddsift.result import ScanResult
from oddsift.runtime.words import against

_LABEL_WIDTH = 9


def write_scan(page: Page, result: ScanResult) -> None:
    page.say(sentences.verdict(result), "bold red" if result.patterns else "bold green")
    page.say(sentences.comparison(result), "dim")
    if hidden := sentences.set_aside(result):
        page.say(hidden, "yellow")
    if result.caveat:
        page.say(result.caveat[0].upper() + result.caveat[1:].rstrip(".") + ".", "yellow")
    for number, pattern in enumerate(result.patterns, 1):
        page.blank()
        _write_pattern(page, f"{number:>2}. ", pattern, result.records.ids)
    if result.known:
        page.blank()
        page.say(f"{sentences.KNOWN_TITLE}:", "bold")
    for known in result.known:
        page.say(sentences.recurrence(known), lead="    ")
        _write_rows(page, "    ", known.rows, result.records.ids)


def _write_pattern(page: Page, lead: str, pattern: Pattern, ids: pl.Series | None) -> None:
    indent = " " * len(lead)
    page.say(pattern.rule, "bold", lead, "bold")
    counts = against(pattern.observed, pattern.expected)
    p_value = sentences.p_equals(pattern.p_value, pattern.p_value_is_bound)
    page.say(f"{counts} ({p_value})", lead=indent)
    if pattern.rule_fit:
        page.say(pattern.rule_fit, lead=indent + "fit".ljust(_LABEL_WIDTH))
    for place, difference in enumerate(pattern.differences):
        page.say(difference.text, lead=indent + ("" if place else "differs").ljust(_LABEL_WIDTH))
    _write_rows(page, indent, pattern.rows, ids)


def _write_rows(page: Page, indent: str, rows: Sequence[int], ids: pl.Series | None) -> None:
    if not rows:
        return
    rows = sorted(rows)
    first_ids = None if ids is None else ids.gather(rows[: sentences.FIRST_RECORDS]).to_list()
    label, named = sentences.first_records(rows, first_ids)
    page.say(named, lead=indent + label.ljust(_LABEL_WIDTH))
