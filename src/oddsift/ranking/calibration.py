"""From scores to p-values, and from a whole batch's p-values to q-values."""

from typing import Any, NamedTuple, Self

import numpy as np

from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints

_BLOCK_ROWS = 32_768


class Calibration:
    """The scores of normal records that played no part in their own scoring."""

    def __init__(self, reference_scores: Floats) -> None:
        self.reference = np.sort(np.asarray(reference_scores, np.float64))

    def at_least(self, scores: Floats) -> Ints:
        """How many reference scores are as high as each score. Ties count, to stay valid."""
        counts = np.empty(len(scores), np.int64)

        def fill(span: tuple[int, int]) -> None:
            # Searching in order is faster by more than the sorting costs.
            rows = span[0] + np.argsort(scores[slice(*span)])
            counts[rows] = len(self.reference) - self.reference.searchsorted(scores[rows])

        workers.each(fill, workers.spans(len(scores), _BLOCK_ROWS))
        return counts

    def pvalues(self, scores: Floats) -> Floats:
        return (self.at_least(scores) + 1) / (len(self.reference) + 1)

    def to_state(self) -> dict[str, Any]:
        return {"reference": self.reference}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["reference"])


class Tally:
    """Counts a batch's p-values. They take few distinct values, so its memory is fixed."""

    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.counts = np.zeros(len(calibration.reference) + 1, np.int64)

    def add(self, scores: Floats) -> None:
        self.counts += np.bincount(self.calibration.at_least(scores), minlength=len(self.counts))

    def qvalues(self, scores: Floats) -> Floats:
        """Benjamini and Hochberg's q-values, over every score added, for some of those scores."""
        pvalues = np.arange(1, len(self.counts) + 1) / len(self.counts)
        chosen = np.cumsum(self.counts)
        false_shares = pvalues * chosen[-1] / np.maximum(chosen, 1)
        qvalues: Floats = np.minimum.accumulate(false_shares[::-1])[::-1]
        return qvalues[self.calibration.at_least(scores)]


class Tail(NamedTuple):
    """A smooth, rising map from a score to minus the log of its p-value.

    Exact ranks would magnify the slight lift that leaving a record out gives to the history's
    scores, until it told the two tables apart.
    """

    scores: Floats
    surprises: Floats

    @classmethod
    def of(cls, reference: Floats, rng: np.random.Generator) -> Self:
        count = len(reference)
        blurred = np.sort(reference + rng.normal(0, 0.1, count))
        above = np.unique(np.geomspace(1, count, 24).round().astype(np.int64))[::-1]
        return cls(blurred[count - above], np.log((count + 1) / above))

    def at(self, scores: Floats) -> Floats:
        beyond = scores - np.clip(scores, self.scores[0], self.scores[-1])
        surprises: Floats = np.interp(scores, self.scores, self.surprises) + np.arcsinh(beyond)
        return surprises

    def slope(self, scores: Floats) -> Floats:
        """The mean rise from a score of 0, by which a score's parts become the surprise's."""
        away = np.where(np.abs(scores) < 1e-9, 1e-9, scores)
        slopes: Floats = (self.at(away) - self.at(np.zeros(1))) / away
        return slopes
