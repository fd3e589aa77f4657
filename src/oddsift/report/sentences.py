"""The sentences that the terminal and the HTML report share. Users' text in them is unescaped."""

from collections.abc import Sequence

from oddsift.monitoring.timeline import MonitorResult
from oddsift.patterns.pattern import Pattern, Recurrence
from oddsift.result import ScanResult
from oddsift.runtime.words import counted, percent
from oddsift.scanning import DEFAULT_METHOD


def probability(value: float, is_bound: bool = False) -> str:
    """A p-value or q-value to two figures: "0.031", "2.4e-07", "< 0.001". Never "0"."""
    if value <= 0:
        return "< 1e-300"
    return f"< {value:.2g}" if is_bound else f"{value:.2g}"


def p_equals(value: float, is_bound: bool = False) -> str:
    """For running text: "p = 0.031" or "p < 0.001"."""
    spelled = probability(value, is_bound)
    return f"p {spelled}" if spelled.startswith("<") else f"p = {spelled}"


def expected_count(expected: float) -> str:
    if expected < 0.1:
        return "under 0.1"
    return f"{expected:.1f}" if expected < 9.95 else f"{expected:,.0f}"


def against(observed: int, expected: float) -> str:
    """For example "472 records, against 17 expected"."""
    return f"{counted(observed, 'record')}, against {expected_count(expected)} expected"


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


def monitor_verdict(result: MonitorResult) -> str:
    """This run of the monitor in one sentence."""
    fresh = result.periods[len(result.periods) - result.fresh :]
    if not fresh and not result.alerts:
        return "No new period since the last run."
    judged = sum(period.p_value is not None for period in fresh)
    if not judged and not result.alerts:
        return "No period could be judged."
    new = len({finding.number for finding in result.alerts})
    found = f"Found {counted(new, 'new pattern')}" if new else "Nothing new found"
    return f"{found} in {counted(judged, 'period')} of {result.every}."


def monitor_comparison(result: MonitorResult) -> str:
    return f"Each is compared with up to {result.history} before it, at level {result.level:g}."


def rule_fit(pattern: Pattern) -> str:
    """How well the rule fits the group; empty if it is exact."""
    parts = []
    if pattern.coverage < 1:
        parts.append(f"{percent(pattern.coverage)} of the group meets the rule")
    if pattern.precision < 1:
        parts.append(f"{percent(pattern.precision)} of the records that meet the rule are in it")
    return "; ".join(parts)


def recurrence(known: Recurrence) -> str:
    return f"{known.name}: {against(len(known.rows), known.expected)}"


def first_few(labels: Sequence[object], total: int) -> str:
    """For example "3, 8, 21 and 469 more"."""
    more = f" and {total - len(labels):,} more" if total > len(labels) else ""
    return ", ".join(map(str, labels)) + more
