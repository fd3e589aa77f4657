"""oddsift rank"""

from typing import Annotated

from cyclopts import Parameter, validators

from oddsift.cli.options import OUTPUT, Cluster, Count, Output, Report, Source
from oddsift.cli.output import STANDARD_INPUT, deliver, guard
from oddsift.runtime import progress
from oddsift.runtime.cluster import connected
from oddsift.runtime.messages import InputError, notice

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

    model = source.open_for(new, cluster)
    ranker = model.ranker
    screenful = top is None and fdr is None and output.chosen_format() == "table"
    # One more than a screenful tells whether any were left off. A report wants them all.
    most = _SCREENFUL + 1 if screenful and report is None else top
    with connected(cluster), progress.task("Ranking"):
        listed = ranker.rank(new, Wanted(most, fdr, by, values or bool(report and not by)))
        hidden = ranker.hidden_in_list(
            new, Wanted(_SCREENFUL if screenful else top, fdr, by), listed
        )
    if listed.is_empty() and next(chunks(new)).is_empty():
        raise InputError(f"{'standard input' if new == STANDARD_INPUT else new} has no rows")
    if report is not None:
        from oddsift.report import html

        records, unseen, groups = listed, hidden, None
        with connected(cluster), progress.task("Writing the report"):
            if by is not None:
                groups = listed
                wanted = Wanted(top, None if ranker.own else fdr, values=True)
                records = ranker.rank(new, wanted)
                unseen = ranker.hidden_in_list(new, wanted, records)
            html.write_ranking(records, model, report, unseen, groups)
    if not values:
        listed = text_lists.without_values(listed)
    shown = listed.head(_SCREENFUL) if screenful else listed
    if hidden and output.chosen_format() != "table":
        notice(str(hidden))
    view = text_lists.ListView(fdr, by, ranker.own, len(shown) < len(listed), hidden)
    deliver(
        output,
        lambda page: text_lists.write_ranking(page, shown, view),
        lambda: counted_in(shown, hidden),
    )
