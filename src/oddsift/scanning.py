"""One scan, from the user's settings to the result."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real

from oddsift.lists.ranker import Ranker, Weighed
from oddsift.patterns.baselines.comparison import compare
from oddsift.patterns.baselines.periods import Window
from oddsift.patterns.baselines.significance import LEAST_FOR_TAIL
from oddsift.patterns.known import Known
from oddsift.patterns.scan import Demands, scan
from oddsift.result import ScanResult
from oddsift.runtime.checks import whole_number
from oddsift.runtime.compiled import Floats
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import Records

DEFAULT_METHOD = "default"


def demands(level: float, groups: int, replicates: int | None, seed: int) -> Demands:
    if not isinstance(level, Real) or not 0 < level <= 1:
        raise InputError(f"level must be above 0 and at most 1, not {level!r}")
    return Demands(
        float(level),
        whole_number("groups", groups, least=1),
        None if replicates is None else whole_number("replicates", replicates, least=1),
        seed,
    )


def scan_records(
    ranker: Ranker,
    known: Sequence[Known],
    records: Records,
    wanted: Demands,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, object] | None = None,
    window: Window | None = None,
) -> ScanResult:
    """`window` is the batch's period, where the caller knows it better than its times show."""
    if not len(records):
        raise InputError("the batch has no rows")
    if method == DEFAULT_METHOD and settings:
        raise InputError(
            f"the default scan has no setting {next(iter(settings))!r}; "
            "the published methods, chosen by `method`, have settings"
        )
    if (
        wanted.replicates
        and wanted.replicates < LEAST_FOR_TAIL
        and wanted.level * (wanted.replicates + 1) < 1
    ):
        raise InputError(
            f"{wanted.replicates} replicates are too few to reach level {wanted.level:g}"
        )
    comparison = compare(ranker.normal, records, known, window, wanted.seed)
    if comparison.caveat:
        notice(comparison.caveat)
    if method == DEFAULT_METHOD:
        outcome = scan(comparison, wanted)
    else:
        from oddsift.patterns.published_scan import scan_with  # seldom used, so not loaded at start

        outcome = scan_with(method, settings or {}, comparison, wanted)

    def weigh() -> tuple[Weighed, Floats]:
        weighed = ranker.weigh(records)
        return weighed, outcome.rescore(weighed.scores)

    def untaught_scores(untaught: Ranker) -> Floats:
        return outcome.rescore(untaught.weigh(records).scores)

    return ScanResult(
        *outcome.p_value,
        patterns=outcome.patterns,
        known=comparison.known,
        level=wanted.level,
        method=method,
        batch_rows=len(records),
        history_rows=ranker.normal.history_rows,
        replicates=outcome.replicates,
        past_periods=comparison.past_periods,
        caveat=comparison.caveat,
        records=records,
        normal=ranker.normal,
        weigh=weigh,
        untaught_scores=partial(untaught_scores, ranker.untaught) if ranker.untaught else None,
    )
