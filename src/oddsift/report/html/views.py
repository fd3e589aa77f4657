"""The page of each kind of result."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

import polars as pl
from markupsafe import Markup

from oddsift.report.html import page, timeline
from oddsift.report.html.payload import MOST_EXAMPLES, MOST_LISTED, Examples, payload
from oddsift.report.html.surprise import ODDS, Mapper, spread
from oddsift.result import ScanResult
from oddsift.tables import Schema
from oddsift.tables.text import as_written

if TYPE_CHECKING:
    from oddsift.monitoring.timeline import MonitorResult

_Key = TypeVar("_Key")

_CARD_BYTES = 450_000
_PERIOD_BYTES = 400_000
_FALSE_DISCOVERIES = 0.05
_MEASURES = ("records", "pattern", "score", "p_value", "q_value")


def _fitting(parts: Iterable[tuple[_Key, Markup]], room: int) -> dict[_Key, Markup]:
    """As many of the first parts as fit in `room` bytes."""
    kept = {}
    for key, part in parts:
        if (room := room - page.weight(part)) < 0:
            break
        kept[key] = part
    return kept


def _listed(ranking: pl.DataFrame) -> pl.DataFrame:
    """What names a record, then its reason, then its measures."""
    labels = [n for n in ranking.columns[: ranking.columns.index("reason")] if n not in _MEASURES]
    measures = [n for n in _MEASURES if n in ranking and ranking[n].is_not_null().any()]
    texts = [pl.nth(ranking.columns.index(n)).cast(pl.String) for n in labels if n != "row"]
    return ranking.with_columns(texts)[[*labels, "reason", *measures]]


def scan(result: ScanResult) -> str:
    mapper = Mapper(result)
    drawn = (
        (n, page.fragment("card", key=n, number=n, pattern=p, map=mapper.map(p), odds=ODDS))
        for n, p in enumerate(result.patterns, 1)
    )
    cards = _fitting(drawn, _CARD_BYTES)

    def examples(rows: list[int], rule: str = "") -> Examples:
        return Examples(rows, as_written(result.records.take(rows)), rule)

    patterns = {
        str(number): examples(spread(pattern.rows, MOST_EXAMPLES).tolist(), pattern.rule)
        for number, pattern in zip(cards, result.patterns, strict=False)
        if pattern.rows
    }
    top = result.top(MOST_LISTED)
    return page.render(
        "scan",
        ["cards", "records"],
        ["marks", "records"],
        payload(_listed(top), examples(top["row"].to_list()), patterns),
        result=result,
        cards=list(cards.values()),
        schema=result.records.schema,
    )


def ranking(ranked: pl.DataFrame, schema: Schema | None, records: int | None) -> str:
    top = ranked.head(MOST_LISTED)
    values = top[:, top.columns.index("reason") + 1 :]
    return page.render(
        "ranking",
        ["records"],
        ["marks", "records"],
        payload(_listed(top), Examples(top["row"].to_list(), values), {}),
        ranked=len(ranked),
        standing_out=int((ranked["q_value"] <= _FALSE_DISCOVERIES).sum()),
        rate=_FALSE_DISCOVERIES,
        grouped="records" in top.columns[:2],
        records=records,
        schema=schema,
    )


def monitor(result: "MonitorResult") -> str:
    """Where not everything fits, the strongest periods and patterns are kept."""
    periods = result.periods
    eventful = sorted(
        (place for place, period in enumerate(periods) if period.findings or period.known),
        key=lambda place: -max(map(timeline.strength, periods[place].findings), default=0),
    )
    findings = {
        f"{place}-{position}": finding
        for place in eventful
        for position, finding in enumerate(periods[place].findings)
        if finding.pattern
    }
    drawn = (
        (key, page.fragment("card", key=key, number=f.number, pattern=f.pattern, finding=f))
        for key, f in sorted(findings.items(), key=lambda item: -timeline.strength(item[1]))
    )
    cards = _fitting(drawn, _CARD_BYTES)
    patterns = {}
    for key in cards:
        if (examples := findings[key].examples) is not None:
            rows = spread(findings[key].rows, len(examples)).tolist()
            patterns[key] = Examples(rows, as_written(examples), findings[key].rule)
    entries = _fitting(
        (
            (place, page.fragment("period", place=place, period=periods[place], lead=timeline.leading(periods[place]) if periods[place].findings else None, cards=cards))
            for place in eventful
        ),
        _PERIOD_BYTES + sum(map(page.weight, cards.values())),
    )
    return page.render(
        "monitor",
        ["cards", "timeline"],
        ["marks", "timeline"],
        payload(None, None, patterns),
        result=result,
        chart=timeline.chart(periods) if periods else None,
        flagged=[period for period in periods if timeline.is_flagged(period)],
        entries=entries,
        left_out=len(eventful) - len(entries),
        schema=result.schema,
    )
