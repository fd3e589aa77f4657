"""A pattern's identity from period to period."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from oddsift.monitoring.signature import Signature
from oddsift.patterns.pattern import Kind, Pattern
from oddsift.runtime.compiled import Ints
from oddsift.tables import Records

LEAST_MATCH = 0.4  # for a reported pattern to continue a track
_ESCALATION = 3.0  # times its greatest severity so far, for a pattern to alert again
_ALL_BUT_NONE = 0.05  # of the usual count; lower counts are no more severe


@dataclass(frozen=True)
class Sighting:
    """The records of one period that are like a track's, beside those usual before it began."""

    rows: Ints
    observed: int
    expected: float

    @property
    def ratio(self) -> float:
        return self.observed / self.expected


@dataclass(frozen=True)
class Track:
    """A pattern that has begun and not ended."""

    number: int
    since: int
    kind: Kind
    rule: str
    shortfall: bool
    signature: Signature | None
    usual_counts: tuple[float, ...]  # of a volume: by period modulo their number
    period_size: int  # the records of its first period
    doubtful: bool = False  # the last period of fair size showed neither it nor its end
    ratio: float = 1.0  # of observed to expected, when a scan last reported it
    peak: float = 0.0  # the greatest severity that was reported

    def sighting(self, period: int, records: Records) -> Sighting:
        if self.signature is None:
            usual = self.usual_counts[period % len(self.usual_counts)]
            return Sighting(np.zeros(0, np.int64), len(records), max(usual, 1e-3))
        rows = np.flatnonzero(self.signature.of_each(records))
        return Sighting(rows, len(rows), max(self.signature.usual, 1e-5) * max(len(records), 1e-3))

    def match(self, pattern: Pattern, signature: Signature | None, seen: Sighting) -> float:
        """Up to 1: how well a reported pattern agrees with this one in its records."""
        if (pattern.kind, pattern.is_shortfall) != (self.kind, self.shortfall):
            return 0.0
        if self.signature is None or signature is None:
            return 1.0
        if self.kind == "silence":
            return float(signature.traits == self.signature.traits)
        # A broad signature shares records with any large group, so that much does not count.
        shared = np.isin(pattern.rows, seen.rows).sum() - self.signature.usual * len(pattern.rows)
        return float(shared / math.sqrt(len(pattern.rows) * max(seen.observed, 1)))

    def severity(self, seen: Sighting) -> float:
        """The factor by which the count departs from the usual one, in this track's direction."""
        return 1 / max(seen.ratio, _ALL_BUT_NONE) if self.shortfall else seen.ratio

    def has_escalated(self, period: int, seen: Sighting) -> bool:
        """A mild pattern must not hide a severe one. Its first period may hold only a part."""
        return period > self.since + 1 and self.severity(seen) > _ESCALATION * self.peak

    def presence(self, seen: Sighting) -> float:
        """The log-likelihood ratio of the pattern going on at half its strength, or being over."""
        if (self.ratio < 1) != self.shortfall:  # its count never departed in its own direction
            return 0.0
        half = (1 + self.ratio) / 2
        return seen.observed * math.log(half) - seen.expected * (half - 1)

    def reported(self, seen: Sighting) -> Self:
        peak = max(self.peak, self.severity(seen))
        return replace(self, doubtful=False, ratio=seen.ratio, peak=peak)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        signature = state["signature"] and Signature.from_state(state["signature"])
        rebuilt: dict[str, Any] = {
            "signature": signature,
            "usual_counts": tuple(state["usual_counts"]),
        }
        return cls(**state | rebuilt)
