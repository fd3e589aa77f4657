"""A detector joined to a history: its scores, its reasons and its saved form."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from oddsift.normal import Normal
from oddsift.normal.counts import Counts
from oddsift.ranking.paper.building import best_subset, built_k_ordered
from oddsift.ranking.paper.own_surrogate import tabulated
from oddsift.ranking.paper.projection import DECIMALS, History, Projection
from oddsift.ranking.paper.reasons import reasons_of
from oddsift.ranking.paper.specs import (
    Detector,
    Frequentist,
    KOrdered,
    Projected,
    Surrogate,
    as_detector,
)
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import notice
from oddsift.tables import Records

# How many places a float64 score can tell apart, with a bit to spare for the last division.
PLACES = 2**52
# Stands for a ratio of 0: below the logarithm of any float64.
_LEAST_LOG_RATIO = -1000.0


class Step(NamedTuple):
    """One comparison of a k-ordered detector: the interval of a projection's log ratio."""

    projection: int
    cuts: Floats


@dataclass(frozen=True)
class FittedDetector:
    """Without `steps`, the score is the one projection's log ratio.

    With them, a record's intervals are the digits of one number from 0 to 1, which sorts as the
    k-ordered rule does.
    """

    projections: tuple[Projection, ...]
    steps: tuple[Step, ...] = ()

    def scores(self, records: Records, own: bool = False) -> Floats:
        """`own` says that the records are the history's, and leaves each out of its counts."""
        ratios = self._log_ratios(records, own)
        if not self.steps:
            # No class that was seen has a ratio above the number of records.
            never_seen = float(np.log(2 * self.projections[0].history.rows))
            return np.nan_to_num(ratios[0], posinf=never_seen, neginf=_LEAST_LOG_RATIO)
        place, places = np.zeros(len(records), np.int64), 1
        for projection, cuts in self._digits:
            place = place * (len(cuts) + 1) + np.searchsorted(cuts, ratios[projection], "right")
            places *= len(cuts) + 1
        return place / places

    def reasons(self, records: Records, own: bool = False) -> list[str]:
        """From the first step that puts the record above the history's median record."""
        speaker = self._speakers(records, own)
        reasons = np.empty(len(records), object)
        for index, projection in enumerate(self.projections):
            rows = np.flatnonzero(speaker == index)
            reasons[rows] = reasons_of(projection, records.take(rows), own)
        return list(reasons)

    def _log_ratios(self, records: Records, own: bool) -> list[Floats]:
        return [projection.evidence(records, own).log_ratio for projection in self.projections]

    def _speakers(self, records: Records, own: bool) -> Ints:
        ratios, speaker = self._log_ratios(records, own), np.zeros(len(records), np.int64)
        for projection, cuts in reversed(self._digits):
            above = cuts[cuts > self._medians[projection]]
            if len(above):
                speaker[ratios[projection] >= above[0]] = projection
        return speaker

    @cached_property
    def _medians(self) -> list[float]:
        return [float(projection.own_quantiles([0.5])[0]) for projection in self.projections]

    @cached_property
    def _digits(self) -> list[Step]:
        """The steps, then each ratio in full to settle ties, as far as a float64 has room.

        Where it has not, cuts are dropped from the end: that can tie records but not swap them.
        """
        if not self.steps:
            return []
        in_full = [Step(i, projection.levels[1:]) for i, projection in enumerate(self.projections)]
        settled = {index for index, cuts in self.steps if np.array_equal(cuts, in_full[index].cuts)}
        digits: list[Step] = []
        room = PLACES
        for step in (*self.steps, *(s for s in in_full if s.projection not in settled)):
            if len(step.cuts) >= room:
                kept = np.linspace(len(step.cuts) - 1, 0, room - 1).astype(np.int64)
                return [*digits, Step(step.projection, step.cuts[kept[::-1]])]
            digits.append(step)
            room //= len(step.cuts) + 1
        return digits

    def to_state(self) -> dict[str, Any]:
        """The counts are not saved: they follow from the model's reference records."""
        projections = [
            {
                "columns": p.history.names(p.subset),
                "surrogate": (
                    p.surrogate.to_state() if isinstance(p.surrogate, Counts) else p.surrogate.value
                ),
            }
            for p in self.projections
        ]
        return {"projections": projections, "steps": [step._asdict() for step in self.steps]}

    @classmethod
    def from_state(cls, state: dict[str, Any], normal: Normal) -> Self:
        history = History(normal.reference)
        projections = []
        for saved in state["projections"]:
            kind = saved["surrogate"]
            surrogate = Surrogate(kind) if isinstance(kind, str) else Counts.from_state(kind)
            projections.append(Projection(history, history.subset(saved["columns"]), surrogate))
        return cls(tuple(projections), tuple(Step(**step) for step in state["steps"]))


def fit_detector(detector: Detector | str, normal: Normal) -> FittedDetector:
    """Count on the model's reference records, and choose whatever `detector` leaves open."""
    detector, history = as_detector(detector), History(normal.reference)
    if not isinstance(detector, KOrdered):
        return FittedDetector((_projection(detector, history, normal),))
    if not detector.parts:
        detector = built_k_ordered(normal)
    # A list and not a dict, as a user's surrogate need not be hashable.
    parts = [part for at, part in enumerate(detector.parts) if part not in detector.parts[:at]]
    projections = tuple(_projection(part, history, normal) for part in parts)
    steps = tuple(
        Step(index, projections[index].levels[1:] if cuts is None else np.log(cuts).round(DECIMALS))
        for index, cuts in zip(map(parts.index, detector.parts), detector.cuts, strict=True)
    )
    if prod(len(step.cuts) + 1 for step in steps) > PLACES:
        notice(
            "The k-ordered detector has more intervals than a score can tell apart, so its last "
            "parts will leave some records tied. Give the first parts fewer cuts."
        )
    return FittedDetector(projections, steps)


def _projection(part: Frequentist | Projected, history: History, normal: Normal) -> Projection:
    if isinstance(part, Frequentist):
        subset = history.subset([column.name for column in history.columns if not column.derived])
    elif part.columns is None:
        assert isinstance(part.surrogate, Surrogate)
        subset = best_subset(normal, part.surrogate)
    else:
        subset = history.subset(part.columns)
    if isinstance(part.surrogate, Surrogate):
        return Projection(history, subset, part.surrogate)
    return Projection(history, subset, tabulated(part.surrogate, history, subset))
