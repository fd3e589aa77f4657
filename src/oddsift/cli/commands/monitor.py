"""oddsift monitor"""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import oddsift
from oddsift.cli.options import (
    NORMAL,
    AlertStatus,
    Cluster,
    Count,
    Known,
    Level,
    Output,
    Reading,
    Report,
    Seed,
    known_files,
)
from oddsift.cli.output import deliver, guard

if TYPE_CHECKING:
    from oddsift.monitoring.timeline import MonitorResult


def monitor(
    events: list[str],
    /,
    *,
    every: Annotated[str, Parameter(metavar="SPAN")] = "1d",
    start: Annotated[str | None, Parameter(metavar="TIME")] = None,
    until: Annotated[str | None, Parameter(metavar="TIME")] = None,
    state: Annotated[str | None, Parameter(metavar="FILE")] = None,
    level: Level = 0.05,
    groups: Count = 20,
    history: Annotated[str | None, Parameter(group=NORMAL, metavar="SPAN")] = None,
    known: Known = None,
    verdicts: Annotated[list[str] | None, Parameter(group=NORMAL, metavar="FILE")] = None,
    reading: Reading = Reading(),
    seed: Seed = None,
    output: Output = Output(),
    report: Report = None,
    alert_status: AlertStatus = 0,
    cluster: Cluster = None,
) -> int:
    """Scan each period of a table against the periods before it.

    Args:
        events: Time-stamped records: files, folders, patterns, or - for standard input.
        every: The length of a period, such as 1h, 1d, 1w or 1mo.
        start: The first period to scan. Earlier ones serve as history.
        until: The records are complete up to this time, or "end" if the last period is whole.
        state: Remember the timeline here, so that the next run does only what is new.
        groups: The most patterns to report in a period.
        history: How far back to look: a span such as 12w, or a number of periods.
        verdicts: Saved from a report. The patterns marked normal raise no alert.
    """
    examples = known_files(known)
    guard([output, report, state], [events, verdicts, *examples.values()])
    from oddsift.report import frames, text_monitor

    def hand_over(result: "MonitorResult") -> None:
        if report is not None:
            result.to_html(report)
        deliver(
            output,
            lambda page: text_monitor.write_monitor(page, result),
            lambda: frames.of_monitor(result),
            result.to_dict,
        )

    result = oddsift.monitor(
        events,
        every=every,
        history=history,
        start=start,
        until=until,
        level=level,
        groups=groups,
        known=examples,
        verdicts=verdicts,
        state=state,
        deliver=hand_over,
        seed=seed or 0,
        cluster=cluster,
        **reading.keywords(),
    )
    return alert_status if result.alerts else 0
