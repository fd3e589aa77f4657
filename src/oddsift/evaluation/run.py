"""From the user's settings to the trials, and from their outcomes to the result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from oddsift import scanning
from oddsift.evaluation import holdout
from oddsift.evaluation.holdout import Fold, Holdout
from oddsift.evaluation.labels import read_labels
from oddsift.evaluation.planting import KINDS
from oddsift.evaluation.summary import Evaluation, Sensitivity, standings
from oddsift.evaluation.trials import DETECTOR, Outcome, Setup, Trial, run_trial
from oddsift.monitoring.calendar import Span
from oddsift.patterns.published.methods import METHODS
from oddsift.patterns.regions import LEAST_ROWS
from oddsift.runtime import progress, workers
from oddsift.runtime.checks import whole_number
from oddsift.runtime.cluster import Cluster, connected
from oddsift.runtime.messages import InputError
from oddsift.tables import Options, Schema, Table, learn_schema, read

if TYPE_CHECKING:
    from oddsift.ranking.paper import Detector

MOST_BATCHES = 1_000
_SIZES = 7  # three scans tell which is the least that is caught
_LARGEST_SHARE = 0.25
_GROUPS = 20


def evaluate(
    table: Table,
    label: str | None = None,
    *,
    normal: object = None,
    every: str | None = None,
    batch_rows: int | None = None,
    batches: int = 40,
    level: float = 0.05,
    methods: Sequence[str] = tuple(METHODS),
    time: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    context: Sequence[str] = (),
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    exact: Sequence[str] = (),
    day_first: bool | None = None,
    decimal: str | None = None,
    detector: "Detector | str | None" = None,
    seed: int = 0,
    cluster: Cluster = None,
) -> Evaluation:
    """Measure the scan's false alarms, and the smallest groups it catches, on held-out records.

    The groups are planted, or else drawn from the records whose `label` is not `normal`. A batch is
    a period of `every` if the table has a time column, or else `batch_rows` random records. The
    published `methods` are compared with the default on the same batches.
    """
    demands = scanning.demands(level, _GROUPS, None, whole_number("seed", seed, least=0))
    published, span = _published(methods), None if every is None else Span.parse("every", every)
    _check_batches(batches, batch_rows, span)
    if label is None and normal is not None:
        raise InputError("`normal` is a value of the label column: name that as `label`")
    options = Options(time, id, ignore, context, categorical, numeric, exact, day_first, decimal)
    with progress.task("Reading the table"):
        frame, examples = read(table), dict[str, pl.DataFrame]()
        if label is not None:
            label, frame, examples, options = _separated(frame, str(label), normal, options)
        _check_length(frame)
        schema = learn_schema(frame, options)
        held = _held_out(frame, schema, batches, batch_rows, span, seed)
        rows = int(np.median([len(fold.batch) for fold in held.folds]))
        sizes = _sizes(frame, schema, examples, int(_LARGEST_SHARE * rows))
    setup = Setup(held.frame, examples, sizes, held.options, detector, published, demands)
    with connected(cluster):
        outcomes = _outcomes(setup, _trials(held.folds, sizes, batches))
    compared = [scanning.DEFAULT_METHOD, *published, *[DETECTOR] * (detector is not None)]
    return Evaluation(
        kinds=_sensitivities(setup, outcomes),
        methods=standings(compared, outcomes),
        alarms=sum(outcome.alarm for outcome in outcomes),
        batches=len(outcomes),
        batch_rows=rows,
        history_rows=int(np.median([len(fold.history) for fold in held.folds])),
        level=demands.level,
        label=label,
        time=schema.time,
        every=str(held.span) if held.span else None,
    )


def _published(methods: Sequence[str]) -> tuple[str, ...]:
    """The default always runs, whether it is named or not."""
    named = list(methods) if isinstance(methods, list | tuple | set) else [methods]
    known = [scanning.DEFAULT_METHOD, *METHODS]
    if unknown := [method for method in named if method not in known]:
        raise InputError(f"methods must be among {', '.join(known)}, not {unknown[0]!r}")
    return tuple(method for method in METHODS if method in named)


def _check_batches(batches: int, batch_rows: int | None, span: Span | None) -> None:
    if whole_number("batches", batches, least=len(KINDS)) > MOST_BATCHES:
        raise InputError(f"batches must be at most {MOST_BATCHES:,}, not {batches:,}")
    if batch_rows is not None:
        whole_number("batch_rows", batch_rows, least=holdout.LEAST_BATCH)
        if span:
            raise InputError(
                "give `every` for periods or `batch_rows` for random batches, not both"
            )


def _separated(
    frame: pl.DataFrame, label: str, normal: object, options: Options
) -> tuple[str, pl.DataFrame, dict[str, pl.DataFrame], Options]:
    """The label column's name; then, rid of it, the ordinary records, examples and options."""
    _check_length(frame)
    label, ordinary, kinds = read_labels(frame, label, normal)
    named = options.resolved(frame.columns)
    roles = (*named.context, *named.categorical, *named.numeric, *named.exact)
    if label in (named.time, named.id, *roles):
        raise InputError(f"{label!r} is the label, so it can have no role in the model")
    if frame.width == 1:
        raise InputError(f"the table has no column but the label {label!r}")
    frame = frame.select(cells for cells in frame if cells.name != label)
    options = replace(named, ignore=[name for name in named.ignore if name != label])
    return label, frame[ordinary], {kind: frame[rows] for kind, rows in kinds.items()}, options


def _check_length(frame: pl.DataFrame) -> None:
    if len(frame) < holdout.LEAST_TABLE:
        raise InputError(
            f"the table is too short to evaluate: it has {len(frame)} ordinary records, "
            f"and at least {holdout.LEAST_TABLE} are needed"
        )


def _held_out(
    frame: pl.DataFrame,
    schema: Schema,
    batches: int,
    batch_rows: int | None,
    span: Span | None,
    seed: int,
) -> Holdout:
    if span and schema.time is None:
        raise InputError("`every` needs a time column: name one as `time`")
    options = replace(schema.options, time=schema.time, day_first=schema.day_first)
    timed = span or (schema.time is not None and not schema.steps and batch_rows is None)
    periods = holdout.in_order(frame, options, batches, span) if timed else None
    return periods or holdout.at_random(frame, options, batches, batch_rows, seed)


def _sizes(
    frame: pl.DataFrame, schema: Schema, examples: dict[str, pl.DataFrame], largest: int
) -> dict[str, tuple[int, ...]]:
    """The sizes to try, for each kind that the table allows."""
    most = {kind: min(len(records), largest) for kind, records in examples.items()}
    if not examples:
        records = schema.encode(frame)
        most = {name: largest for name, kind in KINDS.items() if kind.usable(records)}
    if not most:
        raise InputError("no column varies apart from the context, so nothing can be planted")
    ladders = {kind: np.geomspace(LEAST_ROWS, size, _SIZES).round() for kind, size in most.items()}
    return {kind: tuple(map(int, np.unique(ladder))) for kind, ladder in ladders.items()}


def _trials(folds: list[Fold], sizes: dict[str, tuple[int, ...]], groups: int) -> list[Trial]:
    """A trial for each fold. The groups are dealt out among the batches with room for them."""
    largest = max(ladder[-1] for ladder in sizes.values())
    roomy = [number for number, fold in enumerate(folds) if len(fold.batch) >= 2 * largest]
    dealt = list(zip(range(groups), cycle(roomy), cycle(sizes)))
    return [
        Trial(number, fold, tuple(kind for _, host, kind in dealt if host == number))
        for number, fold in enumerate(folds)
    ]


def _outcomes(setup: Setup, trials: list[Trial]) -> list[Outcome]:
    with progress.task("Scanning held-out batches", len(trials)) as advance:
        outcomes = []
        for outcome in workers.spread(partial(run_trial, setup), trials):
            outcomes.append(outcome)
            advance(1)
        return outcomes


def _sensitivities(setup: Setup, outcomes: list[Outcome]) -> tuple[Sensitivity, ...]:
    catches, found = [catch for outcome in outcomes for catch in outcome.catches], []
    for kind, sizes in setup.sizes.items():
        if setup.examples:
            description = f"drawn from {len(setup.examples[kind]):,} labelled records"
        else:
            description = KINDS[kind].description
        if least := [catch.size for catch in catches if catch.kind == kind]:
            found.append(Sensitivity.of(kind, description, sizes, least))
    if not found:
        raise InputError("no column varies in the batches' histories, so nothing can be planted")
    return tuple(found)
