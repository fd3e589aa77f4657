"""An evaluation as text. The HTML report has the same sentences and tables."""

from typing import NamedTuple

from oddsift.evaluation.metrics import Estimate
from oddsift.evaluation.summary import Evaluation, Sensitivity
from oddsift.monitoring.calendar import Span
from oddsift.report.terminal import Heading, Page
from oddsift.runtime.words import joined, percent

KINDS_TITLE = "The smallest group that was caught three times in four"
METHODS_KEY = (
    "ROC: how well batches with a group are told from those without. Precision: average precision "
    "over records. Error: the share of pairs in which an ordinary record ranks above a member of "
    "the group. All in %, with 95% intervals."
)


class Grid(NamedTuple):
    headings: list[Heading]
    rows: list[list[str]]


def works(result: Evaluation) -> bool:
    return all(found.smallest for found in result.kinds) and not result.too_many_alarms


def verdict(result: Evaluation) -> str:
    """The answer to "will it work on my data?"."""
    sizes = sorted({found.smallest for found in result.kinds if found.smallest})
    batch = f"In a batch of {result.batch_rows:,} records"
    if not sizes:
        largest = max(found.sizes[-1] for found in result.kinds)
        return f"No. {batch}, a scan would often miss a group of {largest:,}."
    size = f"{sizes[0]:,} to {sizes[-1]:,}, depending on its kind" if sizes[1:] else f"{sizes[0]:,}"
    return f"{'Yes' if works(result) else 'Partly'}. {batch}, a scan would catch a group of {size}."


def findings(result: Evaluation) -> list[str]:
    """What must be read with the verdict: the kinds that were missed, and the false alarms."""
    missed = [f"{k.kind} (even {k.sizes[-1]:,} records)" for k in result.kinds if not k.smallest]
    lines = (
        [f"It would often miss {joined(missed)}."] if 0 < len(missed) < len(result.kinds) else []
    )
    rate = result.false_alarm_rate
    alarms = (
        f"False alarms: {result.alarms} in {result.batches} untouched batches, or "
        f"{percent(rate.value)} ({rate.low:.0%} to {rate.high:.0%}). That is "
        f"{'more than' if result.too_many_alarms else 'in keeping with'} the level of "
        f"{100 * result.level:g}%."
    )
    if result.every and result.alarms:
        alarms += " Some may be real events: 'oddsift monitor' shows them."
    return [*lines, alarms]


def procedure(result: Evaluation) -> list[str]:
    history = f"{result.history_rows:,} records"
    if result.every:
        periods = Span.parse("every", result.every)
        batches = (
            f"The batches were the last {result.batches} whole periods of {periods.spelled(1)} by "
            f"{result.time!r}, each scanned against the time before it (about {history}), "
            "as a monitor would."
        )
    else:
        batches = f"The batches were drawn at random, each against {history} of the rest."
    if result.label is None:
        groups = "The groups were planted in them, and real ones may be of other kinds."
    else:
        groups = (
            f"The groups were records that {result.label!r} marks as anomalous. "
            "The model saw neither those nor the labels."
        )
    return [batches, groups]


def caveat(result: Evaluation) -> str:
    if result.every or result.time is None:
        return ""
    return (
        f"The batches do not follow {result.time!r}. Real periods differ more than random batches "
        "do, so scans in time order may raise more alarms and need larger groups. To test those, "
        "set `every`; that takes some 25 days of records, or 20 weeks."
    )


def _kind_row(found: Sensitivity) -> list[str]:
    size = found.smallest or found.sizes[-1]
    caught = f"{found.caught[found.sizes.index(size)]} of {found.trials}"
    return [
        found.kind,
        f"{size:,}" if found.smallest else f"over {size:,}",
        caught,
        found.description,
    ]


def kinds(result: Evaluation) -> Grid:
    headings = [
        Heading("kind"),
        Heading("smallest", True),
        Heading("caught", True),
        Heading("group"),
    ]
    return Grid(headings, [_kind_row(found) for found in result.kinds])


def with_interval(figure: Estimate | None) -> str:
    if figure is None:
        return "refused"
    return f"{100 * figure.value:.1f} ({100 * figure.low:.1f}-{100 * figure.high:.1f})"


def methods(result: Evaluation) -> Grid:
    rows = [
        [entry.method, *map(with_interval, (entry.roc, entry.average_precision, entry.error))]
        for entry in result.methods
    ]
    return Grid([Heading(name) for name in ("method", "ROC", "precision", "error")], rows)


def methods_title(result: Evaluation) -> str:
    sizes = sorted({found.compared_size for found in result.kinds})
    size = f"{sizes[0]:,} to {sizes[-1]:,}" if sizes[1:] else f"{sizes[0]:,}"
    return f"The methods, on {sum(found.trials for found in result.kinds)} groups of {size} records"


def write_evaluation(page: Page, result: Evaluation) -> None:
    page.say(verdict(result), "bold green" if works(result) else "bold yellow")
    for sentence in findings(result):
        page.say(sentence)
    page.say(" ".join(procedure(result)), "dim")
    if warning := caveat(result):
        page.say(warning, "yellow")
    page.blank()
    page.say(KINDS_TITLE, "bold")
    page.table(*kinds(result))
    page.blank()
    page.say(methods_title(result), "bold")
    page.table(*methods(result))
    page.say(METHODS_KEY, "dim")
    for entry in result.methods:
        if entry.refusal:
            page.say(entry.refusal, lead="Refused: ")
