"""oddsift scan"""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from oddsift.cli.options import (
    OUTPUT,
    AlertStatus,
    Cluster,
    Count,
    Known,
    Level,
    Output,
    Report,
    Source,
    known_files,
    with_known,
)
from oddsift.cli.output import deliver, guard
from oddsift.runtime import progress
from oddsift.runtime.messages import InputError

Method = Literal["default", "fgss", "fgss-constrained", "apd", "agd", "network"]
_PUBLISHED = Group("Settings of the published methods", sort_key=5)


@Parameter(name="*", group=_PUBLISHED)
@dataclass(frozen=True, kw_only=True)
class Settings:
    alpha_max: float | None = None
    """fgss: the highest p-value at which a cell can count."""
    restarts: int | None = None
    """fgss: random starts of the search."""
    statistic: Annotated[
        Literal["berk-jones", "higher-criticism"] | None, Parameter(metavar="NAME")
    ] = None
    """fgss: the score of a group."""
    radius: int | None = None
    """fgss-constrained: in how many columns a record may differ from its group's centre."""
    flagged_share: float | None = None
    """apd: the share of the history that counts as unlikely."""
    rule_level: float | None = None
    """apd: the level of each rule's own test."""
    prior_weight: float | None = None
    """agd: how many records' weight the history has in a group's network."""
    largest_group: int | None = None
    """agd: the most records in a group."""

    def keywords(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def scan(
    new: str,
    /,
    *,
    source: Source = Source(),
    known: Known = None,
    level: Level = 0.05,
    groups: Count = 20,
    replicates: Count | None = None,
    method: Annotated[Method, Parameter(metavar="NAME")] = "default",
    output: Output = Output(),
    report: Report = None,
    ranking: Annotated[str | None, Parameter(group=OUTPUT, metavar="FILE.csv")] = None,
    alert_status: AlertStatus = 0,
    cluster: Cluster = None,
    settings: Settings = Settings(),
) -> int:
    """Is something going on? Find groups that are anomalous together.

    Args:
        new: The batch: a file, a folder, a quoted pattern, or - for standard input.
        groups: The most patterns to report.
        replicates: Ordinary batches to draw. By default, drawing stops once the answer is clear.
        method: The default search, or a published one.
        ranking: Also write every record, strangest first, with the number of its pattern.
    """
    source.check()
    if method == "default" and (given := settings.keywords()):
        option = next(iter(given)).replace("_", "-")
        raise InputError(f"--{option} belongs to a published method: choose one with --method")
    examples = known_files(known)
    listing = None if ranking is None else Output(output=ranking)
    guard([output, report, listing], [new, source.history, *examples.values()], [source.model])
    from oddsift.report import frames, text_lists, text_scan

    model = with_known(source.open(cluster), examples)
    with progress.task("Scanning"):
        result = model.scan(
            new,
            method=method,
            level=level,
            groups=groups,
            replicates=replicates,
            cluster=cluster,
            **settings.keywords(),
        )
    if report is not None:
        with progress.task("Writing the report"):
            result.to_html(report)
    if listing is not None:
        with progress.task("Ranking"):
            ranked = result.ranking
        deliver(listing, lambda page: text_lists.write_frame(page, ranked), lambda: ranked)
    with suppress(BrokenPipeError):  # a reader that left early must not hide an alert's status
        deliver(
            output,
            lambda page: text_scan.write_scan(page, result),
            lambda: frames.of_scan(result),
            result.to_dict,
        )
    return alert_status if result.p_value <= level else 0
