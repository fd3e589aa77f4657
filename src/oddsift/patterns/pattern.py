"""What a scan reports."""

from dataclasses import dataclass
from typing import Literal

from oddsift.runtime.words import percent

Kind = Literal["group", "volume", "silence"]


@dataclass(frozen=True)
class Share:
    value: str
    in_group: float
    in_history: float


@dataclass(frozen=True)
class Difference:
    """How a pattern's records differ from the history in one column."""

    column: str
    text: str  # "cancelled = yes: 100% of the group, 1.9% of the history"
    shares: tuple[Share, ...]  # a few values or ranges, which together hold every record


@dataclass(frozen=True)
class Pattern:
    """Records that are anomalous together, or records that should have come and did not.

    A `group` has rows. A `volume` is a batch of unusual size and a `silence` is a value that has
    all but stopped: they have counts, but no rows.
    """

    rows: tuple[int, ...]
    columns: tuple[str, ...]
    rule: str
    observed: int
    expected: float
    score: float
    p_value: float  # of the best pattern in an ordinary batch being this strong
    p_value_is_bound: bool = False  # the true p-value is lower, by an unknown amount
    kind: Kind = "group"
    search: str = ""  # which one found it
    coverage: float = 1.0  # the share of the group that meets the rule
    precision: float = 1.0  # the share of the batch's records that meet it which are in the group
    differences: tuple[Difference, ...] = ()

    @property
    def rule_fit(self) -> str:
        """How well the rule fits the group, in words; empty if it is exact."""
        parts = []
        if self.coverage < 1:
            parts.append(f"{percent(self.coverage)} of the group meets the rule")
        if self.precision < 1:
            parts.append(f"{percent(self.precision)} of the records that meet the rule are in it")
        return "; ".join(parts)

    @property
    def is_shortfall(self) -> bool:
        return self.kind != "group" and self.observed < self.expected


@dataclass(frozen=True)
class Recurrence:
    """Records of the batch that a known pattern explains."""

    name: str
    rows: tuple[int, ...]
    expected: float
