"""The page of each kind of result."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
import polars as pl
from markupsafe import Markup

from oddsift.lists.frames import free_name
from oddsift.lists.hidden import Hidden
from oddsift.lists.shortlist import evenly_spaced
from oddsift.model import Model
from oddsift.monitoring.timeline import Finding, MonitorResult, Period
from oddsift.report import sentences
from oddsift.report.html import page, timeline
from oddsift.report.html.payload import LIST_COLUMNS, MOST_LISTED, Examples, payload
from oddsift.report.html.surprise import ODDS, Mapper
from oddsift.result import ScanResult
from oddsift.tables import NO_TIME, Records, Schema
from oddsift.tables.text import as_written

_Key = TypeVar("_Key")

_CARD_BYTES = 400_000
_PERIOD_BYTES = 400_000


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
        str(number): examples(evenly_spaced(pattern.rows).tolist(), pattern.rule)
        for number, pattern in zip(cards, result.patterns, strict=False)
        if pattern.rows
    }
    top = result.top(MOST_LISTED)
    return page.render(
        "scan",
        ["cards", "records"],
        ["marks", "records"],
        payload(patterns, top, examples(top["row"].to_list())),
        result=result,
        span=_span(result.records),
        cards=list(cards.values()),
        schema=result.records.schema,
    )


def ranking(
    ranked: pl.DataFrame, model: Model | None, hidden: Hidden | None, groups: pl.DataFrame | None
) -> str:
    """With `groups`, the verdict is on them. The records follow, since they take the marks."""
    schema, own = (model.schema, model.ranker.own) if model else (None, False)
    qvalues, noun = (
        (ranked["q_value"], "record") if groups is None else (groups["q_value"], "group")
    )
    no_verdict = own and groups is None
    verdict, meaning = sentences.ranking_verdict(qvalues, no_verdict, noun)
    top = ranked.head(MOST_LISTED).drop(["p_value", "q_value"] if own else [])
    after = top.columns[top.get_column_index("reason") + 1 :]
    listed = top.drop(name for name in after if name not in LIST_COLUMNS)
    # Without the values, a verdict would name no record that a model could learn from.
    values = _own_columns(top, schema) if top.width > listed.width else pl.DataFrame()
    return page.render(
        "ranking",
        ["records"],
        ["marks", "records"],
        payload({}, listed, Examples(top["row"].to_list(), values)),
        verdict=verdict,
        meaning=meaning,
        tone="" if no_verdict else "alert" if sentences.standing_out(qvalues) else "calm",
        groups=groups,
        only_ranks=own,
        hidden=hidden,
        schema=schema,
    )


def monitor(result: MonitorResult) -> str:
    """This run's periods come first, then those with a new pattern, and then the strongest."""
    periods, first_fresh = result.periods, len(result.periods) - result.fresh

    def priority(place: int, findings: Sequence[Finding]) -> tuple[bool, bool, float]:
        nothing_new = all(finding.status != "new" for finding in findings)
        return place < first_fresh, nothing_new, -max(map(timeline.strength, findings), default=0)

    eventful = [place for place, period in enumerate(periods) if period.findings or period.known]
    eventful.sort(key=lambda place: priority(place, periods[place].findings))
    found = [(place, *pair) for place in eventful for pair in enumerate(periods[place].findings)]
    found.sort(key=lambda item: priority(item[0], item[2:]))
    findings = {f"{place}-{position}": f for place, position, f in found if f.pattern}
    drawn = (
        (key, page.fragment("card", key=key, number=f.number, pattern=f.pattern, finding=f))
        for key, f in findings.items()
    )
    cards = _fitting(drawn, _CARD_BYTES)
    entries = _fitting(
        ((place, _entry(place, periods[place], cards)) for place in eventful),
        _PERIOD_BYTES + sum(map(page.weight, cards.values())),
    )
    return page.render(
        "monitor",
        ["cards", "timeline"],
        ["marks", "timeline"],
        payload(_examples_of({key: findings[key] for key in cards})),
        result=result,
        chart=timeline.chart(periods) if periods else None,
        flagged=sum(map(timeline.is_flagged, periods)),
        entries=entries,
        left_out=len(eventful) - len(entries),
    )


def _fitting(parts: Iterable[tuple[_Key, Markup]], room: int) -> dict[_Key, Markup]:
    """As many of the first parts as fit in `room` bytes."""
    kept = {}
    for key, part in parts:
        if (room := room - page.weight(part)) < 0:
            break
        kept[key] = part
    return kept


def _span(records: Records) -> list[str]:
    """The batch's first and last time, or its only one."""
    if records.times is None or not len(timed := np.flatnonzero(records.times != NO_TIME)):
        return []
    times = records.times[timed]
    ends = as_written(records.take(timed[[times.argmin(), times.argmax()]]))
    return ends[records.schema.time or ""].unique(maintain_order=True).to_list()


def _own_columns(ranked: pl.DataFrame, schema: Schema | None) -> pl.DataFrame:
    """The user's columns of a ranked list, under the names that they had in the input."""
    if schema is None:
        originals = {f"{name}_input": name for name in LIST_COLUMNS}
    else:
        originals = {free_name(name, schema): name for name in schema.names}
    return pl.DataFrame(
        cells.cast(pl.String).alias(originals.get(cells.name, cells.name))
        for cells in ranked
        if cells.name not in LIST_COLUMNS
    )


def _entry(place: int, period: Period, cards: dict[str, Markup]) -> Markup:
    lead = timeline.leading(period) if period.findings else None
    return page.fragment("period", place=place, period=period, lead=lead, cards=cards)


def _examples_of(findings: dict[str, Finding]) -> dict[str, Examples]:
    """The records are numbered afresh: a monitor's page uses their rows only to tell them apart."""
    examples, start = {}, 0
    for key, finding in findings.items():
        if finding.examples is not None:
            rows = range(start, start := start + len(finding.examples))
            examples[key] = Examples(rows, as_written(finding.examples), finding.rule)
    return examples
