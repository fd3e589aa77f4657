"""oddsift evaluate"""

from typing import Annotated

from cyclopts import Parameter

import oddsift
from oddsift.cli.options import Cluster, Count, Learning, Level, Output, Report
from oddsift.cli.output import deliver, guard


def evaluate(
    table: list[str],
    /,
    *,
    label: Annotated[str | None, Parameter(metavar="COLUMN")] = None,
    normal: Annotated[list[str] | None, Parameter(metavar="VALUE")] = None,
    every: Annotated[str | None, Parameter(metavar="SPAN")] = None,
    batch_rows: Count | None = None,
    batches: Count = 40,
    level: Level = 0.05,
    methods: Annotated[str | None, Parameter(metavar="NAMES")] = None,
    learning: Learning = Learning(),
    output: Output = Output(),
    report: Report = None,
    cluster: Cluster = None,
) -> None:
    """Will it work on my data? Measure false alarms, and the smallest groups caught.

    Args:
        table: Past records: files, folders, patterns, or - for standard input.
        label: The column that marks known anomalies. Without one, groups are planted.
        normal: The label of ordinary records; repeat it for several. By default a word such as
            normal, 0 or no, or else the commonest label.
        every: Hold out periods of this length. With a time column, the default is 1d, 1w or 1mo.
        batch_rows: Hold out random batches of this many records.
        batches: How many batches to hold out. More take longer, and narrow the intervals.
        methods: The published methods to compare, such as fgss,apd. By default all; for none,
            write default.
    """
    guard([output, report], [table])
    from oddsift.report import text_evaluation

    keywords = learning.keywords()
    if methods is not None:
        keywords["methods"] = [name.strip() for name in methods.split(",")]
    result = oddsift.evaluate(
        table,
        label,
        normal=normal,
        every=every,
        batch_rows=batch_rows,
        batches=batches,
        level=level,
        cluster=cluster,
        **keywords,
    )
    if report is not None:
        result.to_html(report)
    deliver(
        output,
        lambda page: text_evaluation.write_evaluation(page, result),
        lambda: result.figures,
        result.to_dict,
    )
