"""oddsift rank"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

import oddsift
from oddsift.cli.options import OUTPUT, Cluster, Count, Output, Report, Source
from oddsift.cli.output import STANDARD_INPUT, deliver, guard
from oddsift.runtime import progress
from oddsift.runtime.cluster import connected
from oddsift.runtime.messages import InputError, notice

if TYPE_CHECKING:
    import polars as pl

    from oddsift.lists.hidden import Hidden

_SCREENFUL = 20


def rank(
    new: str,
    /,
    *,
    source: Source = Source(),
    top: Count | None = None,
    fdr: Annotated[
        float | None, Parameter(metavar="RATE", validator=validators.Number(gt=0, lte=1))
    ] = None,
    by: Annotated[str | None, Parameter(metavar="COLUMN")] = None,
    output: Output = Output(),
    values: Annotated[bool, Parameter(group=OUTPUT, show_default=False)] = False,
    report: Report = None,
    cluster: Cluster = None,
) -> None:
    """Which records first? List them, strangest first, with reasons.

    With neither --model nor --history, the table is ranked against itself.

    Args:
        new: The batch: a file, a folder, a quoted pattern, or - for standard input.
        top: Keep the first N. By default a table shows 20, and CSV and JSON hold all.
        fdr: Keep the longest list of which at most this share is expected to be ordinary.
        by: Rank the values of a column, such as users or hosts, by their records.
        values: Add each record's own values.
    """
    source.check(required=False)
    guard([output, report], [new, source.history], [source.model])
    from oddsift.lists.hidden import counted_in
    from oddsift.lists.ranker import Wanted
    from oddsift.report import text_lists
    from oddsift.tables import chunks

    model = source.open(cluster) if source.model is not None or source.history else None

    def ranking(wanted: Wanted) -> "pl.DataFrame":
        with connected(cluster):
            if model is None:
                return oddsift.rank(new, **asdict(wanted), **source.keywords())
            return model.ranker.rank(new, wanted)

    def hidden_in(listed: "pl.DataFrame", wanted: Wanted) -> "Hidden | None":
        with connected(cluster):
            return None if model is None else model.ranker.hidden_in_list(new, wanted, listed)

    screenful = top is None and fdr is None and output.chosen_format() == "table"
    # One more than a screenful tells whether any were left off. A report wants them all.
    most = _SCREENFUL + 1 if screenful and report is None else top
    with progress.task("Ranking"):
        listed = ranking(Wanted(most, fdr, by, values or bool(report and not by)))
        hidden = hidden_in(listed, Wanted(_SCREENFUL if screenful else top, fdr, by))
    if listed.is_empty() and next(chunks(new)).is_empty():
        raise InputError(f"{'standard input' if new == STANDARD_INPUT else new} has no rows")
    if report is not None:
        from oddsift.report import html

        with progress.task("Writing the report"):
            records = listed if by is None else ranking(Wanted(top, fdr, values=True))
            unseen = hidden if by is None else hidden_in(records, Wanted(top, fdr))
            html.write_ranking(records, model, report, hidden=unseen)
    if not values:
        listed = text_lists.without_values(listed)
    shown = listed.head(_SCREENFUL) if screenful else listed
    shortened = len(shown) < len(listed)
    if hidden and output.chosen_format() != "table":
        notice(str(hidden))
    deliver(
        output,
        lambda page: text_lists.write_ranking(page, shown, fdr, shortened, hidden),
        lambda: counted_in(shown, hidden),
    )
