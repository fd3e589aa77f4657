"""The result of an evaluation."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import polars as pl

from oddsift.evaluation import metrics
from oddsift.evaluation.contest import Standing, standing
from oddsift.evaluation.metrics import Estimate
from oddsift.evaluation.trials import Outcome, compared_size
from oddsift.runtime.files import FilePath
from oddsift.scanning import DEFAULT_METHOD

RELIABLE = 0.75  # the share of its trials in which a size must be caught
_BEYOND_CHANCE = 0.01
_MEASURES = ("roc", "average_precision", "error")
_COLUMNS = pl.Schema(
    {"measure": str, "method": str, "kind": str, "size": int}
    | {"value": float, "low": float, "high": float, "note": str}
)


@dataclass(frozen=True)
class Sensitivity:
    """How large a group of one kind must be for the default scan to catch it."""

    kind: str
    description: str
    smallest: int | None  # caught in three trials of four; None if no size was
    trials: int
    sizes: tuple[int, ...]
    caught: tuple[int, ...]  # for each size, in how many trials
    compared_size: int  # at which the methods were compared

    @classmethod
    def of(
        cls, kind: str, description: str, sizes: tuple[int, ...], least: Sequence[int | None]
    ) -> Self:
        """`least` is each trial's least size that was caught."""
        caught = tuple(sum((found or math.inf) <= size for found in least) for size in sizes)
        enough = (s for s, n in zip(sizes, caught, strict=True) if n >= RELIABLE * len(least))
        smallest = next(enough, None)
        return cls(kind, description, smallest, len(least), sizes, caught, compared_size(sizes))


@dataclass(frozen=True)
class Evaluation:
    kinds: tuple[Sensitivity, ...]
    methods: tuple[Standing, ...]
    alarms: int  # on the batches as they are
    batches: int
    batch_rows: int  # the median
    history_rows: int  # the median
    level: float
    label: str | None  # None if the groups were planted
    time: str | None
    every: str | None  # the length of a period; None if the batches were drawn at random

    @property
    def false_alarm_rate(self) -> Estimate:
        return metrics.share_estimate(self.alarms, self.batches)

    @property
    def too_many_alarms(self) -> bool:
        """Whether there were more than chance would explain at `level`."""
        return metrics.chance_of_as_many(self.alarms, self.batches, self.level) < _BEYOND_CHANCE

    @property
    def figures(self) -> pl.DataFrame:
        """A line for each figure: measure, method, kind, size, value, low, high and note."""
        default = {"method": DEFAULT_METHOD}
        lines = [{"measure": "false_alarm_rate", **default, **asdict(self.false_alarm_rate)}]
        for found in self.kinds:
            of_kind = {**default, "kind": found.kind}
            note = None if found.smallest else f"not caught at {found.sizes[-1]}"
            lines += [
                {"measure": "smallest_group", **of_kind, "size": found.smallest, "note": note}
            ]
            for size, caught in zip(found.sizes, found.caught, strict=True):
                rate = asdict(metrics.share_estimate(caught, found.trials))
                lines += [{"measure": "caught", **of_kind, "size": size, **rate}]
        for entry in map(asdict, self.methods):
            of_method = {"method": entry["method"], "note": entry["refusal"] or None}
            lines += [{"measure": name, **of_method, **(entry[name] or {})} for name in _MEASURES]
        return pl.DataFrame(lines, _COLUMNS)

    def to_dict(self) -> dict[str, Any]:
        rate = asdict(self.false_alarm_rate)
        return {"false_alarm_rate": rate, "too_many_alarms": self.too_many_alarms} | asdict(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    def to_html(self, path: FilePath) -> None:
        from oddsift.report.html import evaluation

        evaluation.write(self, path)

    def _repr_html_(self) -> str:
        from oddsift.report.html import evaluation

        return evaluation.in_notebook(self)


def standings(methods: Sequence[str], outcomes: Sequence[Outcome]) -> tuple[Standing, ...]:
    """A method that refused any batch gets no figures, as they would be of easier batches."""
    refusals = {method: why for outcome in outcomes for method, why in outcome.refusals.items()}
    judged = [entry for outcome in outcomes for entry in outcome.judgements]
    return tuple(
        Standing(method, refusal=refusals[method])
        if method in refusals
        else standing(method, [judgement for name, judgement in judged if name == method])
        for method in methods
    )
