"""The sentences that the terminal and the HTML report share. Users' text in them is unescaped."""

from collections.abc import Sequence

import polars as pl

from oddsift.monitoring.calendar import Span
from oddsift.monitoring.timeline import MonitorResult
from oddsift.patterns.pattern import Recurrence
from oddsift.result import ScanResult
from oddsift.runtime.words import against, counted
from oddsift.scanning import DEFAULT_METHOD

KNOWN_TITLE = "Known patterns that came again, and raise no alert"
LIST_KEY = (
    "The p-value is how often an ordinary one scores this high. The q-value is the share of the "
    "list, down to that line, that is expected to be ordinary."
)
ROW_KEY = "Rows count from 0, after the header."
FIRST_RECORDS = 8
_FALSE_LEADS = 0.05


def probability(value: float, is_bound: bool = False) -> str:
    """A p-value or q-value to two figures: "0.031", "2.4e-07", "< 0.001". Never "0"."""
    if value <= 0:
        return "< 1e-300"
    return f"< {value:.2g}" if is_bound else f"{value:.2g}"


def p_equals(value: float, is_bound: bool = False) -> str:
    """For running text: "p = 0.031" or "p < 0.001"."""
    spelled = probability(value, is_bound)
    return f"p {spelled}" if spelled.startswith("<") else f"p = {spelled}"


def verdict(result: ScanResult) -> str:
    """The scan in one sentence."""
    batch = counted(result.batch_rows, "record")
    p_value = p_equals(result.p_value, result.p_value_is_bound)
    if result.patterns:
        return f"Found {counted(len(result.patterns), 'pattern')} in {batch} ({p_value})."
    if result.p_value <= result.level:
        return f"The batch of {batch} is unusual as a whole ({p_value}), but no group is named."
    return f"Nothing {'new ' if result.known else ''}found in {batch} ({p_value})."


def comparison(result: ScanResult) -> str:
    """What the batch was compared with, in one sentence."""
    history = f"a history of {counted(result.history_rows, 'record')}"
    if result.past_periods:
        others = f"{counted(result.past_periods, 'past period')} in {history}"
    else:
        others = f"{counted(result.replicates, 'random sample')} from {history}"
    method = "" if result.method == DEFAULT_METHOD else f" by the method {result.method}"
    return f"Compared{method} with {others}, at level {result.level:g}."


def set_aside(result: ScanResult) -> str:
    """What verdicts kept out of the scan; empty if the model has none."""
    if result.hidden_by_verdicts is None:
        return ""
    return f"Patterns marked normal hid {counted(result.hidden_by_verdicts, 'record')}."


def ranking_verdict(qvalues: pl.Series, own: bool, noun: str = "record") -> tuple[str, str]:
    """A list in one sentence, and what that means. `own` says that its p-values are only ranks."""
    if own:
        return "The strangest records of the table.", (
            "Each is judged against all the others. Without a history, there is no telling "
            "whether they are stranger than usual."
        )
    count = standing_out(qvalues)
    if not count:
        merely = "Those below are merely the strangest: every batch has some."
        return f"No {noun} stands out.", merely if len(qvalues) else "The list is empty."
    least = "At least " * (count == len(qvalues))
    return (
        f"{least}{counted(count, noun)} stand{'s' * (count == 1)} out.",
        f"At most 1 in {1 / _FALSE_LEADS:.0f} of those is expected to be a false lead.",
    )


def standing_out(qvalues: pl.Series) -> int:
    return int((qvalues <= _FALSE_LEADS).sum())


def monitor_verdict(result: MonitorResult) -> str:
    """This run of the monitor in one sentence."""
    if not result.periods:
        return "No period can be scanned yet."
    if not result.fresh and not result.alerts:
        return "No new period since the last run."
    if not _judged(result) and not result.alerts:
        return "No period could be judged."
    new = len({finding.number for finding in result.alerts})
    found = f"Found {counted(new, 'new pattern')}" if new else "Nothing new found"
    return f"{found} in {Span.parse('every', result.every).spelled(_judged(result))}."


def monitor_comparison(result: MonitorResult) -> str:
    """What each period was compared with, and how many of so many would be flagged anyway."""
    compared = f"Each period is compared with up to {result.history} before it"
    by_chance = result.level * _judged(result)
    flagged = (
        f" Chance alone may flag about {counted(round(by_chance), 'period')}."
        if by_chance >= 1
        else ""
    )
    return f"{compared}, at level {result.level:g}.{flagged}"


def _judged(result: MonitorResult) -> int:
    return sum(period.p_value is not None for period in result.fresh_periods)


def recurrence(known: Recurrence) -> str:
    return f"{known.name}: {against(len(known.rows), known.expected)}"


def first_records(rows: Sequence[int], ids: Sequence[object] | None) -> tuple[str, str]:
    """For example "rows" and "3, 8, 21 and 469 more". `ids` are those of the first rows."""
    first = (rows if ids is None else ids)[:FIRST_RECORDS]
    more = f" and {len(rows) - len(first):,} more" if len(rows) > len(first) else ""
    return "rows" if ids is None else "ids", ", ".join(map(str, first)) + more
