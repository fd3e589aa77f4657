"""Measures M1 to M8: how much it matters to rank by a subset of columns (section 6.3)."""

from dataclasses import dataclass

import numpy as np

from oddsift.ranking.paper.projection import History, Projection, Subset
from oddsift.ranking.paper.specs import Surrogate
from oddsift.runtime.compiled import Floats
from oddsift.runtime.messages import InputError

SAMPLED_PAIRS = 1_000


@dataclass(frozen=True)
class Measure:
    """The sum of |M(x) N(y) - M(y) N(x)| over pairs of the classes that the history holds.

    M and N are a class's probabilities under the surrogate and in the history.
    """

    surrogate: Surrogate
    weighted: bool = False  # times the likelihood of the history if only the subset matters
    sampled: bool = False  # estimated from random pairs

    def log_value(self, history: History, subset: Subset, seed: int = 0) -> float:
        count, among, log_surrogate = Projection(history, subset, self.surrogate).classes()
        # Scaled, as on hundreds of columns the surrogate's probabilities underflow.
        log_scale = log_surrogate.max()
        interesting = np.exp(log_surrogate - log_scale) * among / history.rows
        normal = count / history.rows
        pairs = len(count) * (len(count) - 1) // 2
        if self.sampled and pairs > SAMPLED_PAIRS:
            separation = pairs * _mean_separation(interesting, normal, seed)
        else:
            separation = _separation(interesting, normal)
        if separation <= 1e-12 * interesting.sum():  # equal ratios, but for rounding
            return -np.inf
        log_value = np.log(separation) + log_scale
        if self.weighted:  # Theorem 6.1: a class's share is spread evenly over its members
            log_members = history.log_domains.sum() - history.log_domains[list(subset)].sum()
            log_value += (count * np.log(normal)).sum() - history.rows * log_members
        return float(log_value)

    def reported(self, log_value: float) -> float:
        """As in the paper's figures: the value, or its logarithm where it is weighted."""
        return log_value if self.weighted else float(np.exp(log_value))


_MEASURES = {
    "M1": Measure(Surrogate.UNIFORM),
    "M2": Measure(Surrogate.UNIFORM, sampled=True),
    "M3": Measure(Surrogate.UNIFORM, weighted=True),
    "M4": Measure(Surrogate.UNIFORM, weighted=True, sampled=True),
    "M5": Measure(Surrogate.INDEPENDENCE),
    "M6": Measure(Surrogate.INDEPENDENCE, sampled=True),
    "M7": Measure(Surrogate.INDEPENDENCE, weighted=True),
    "M8": Measure(Surrogate.INDEPENDENCE, weighted=True, sampled=True),
}


def measure_named(name: str) -> Measure:
    if not isinstance(name, str) or name not in _MEASURES:
        raise InputError(f"measure must be one of {', '.join(_MEASURES)}, not {name!r}")
    return _MEASURES[name]


def _separation(interesting: Floats, normal: Floats) -> float:
    """In order of ratio every term has a known sign, so running sums replace the pairs."""
    order = np.argsort(interesting / normal)
    interesting, normal = interesting[order], normal[order]
    return float((interesting * normal.cumsum() - normal * interesting.cumsum()).sum())


def _mean_separation(interesting: Floats, normal: Floats, seed: int) -> float:
    rng, classes = np.random.default_rng(seed), len(normal)
    one = rng.integers(classes, size=SAMPLED_PAIRS)
    other = (one + rng.integers(1, classes, size=SAMPLED_PAIRS)) % classes
    return float(np.abs(interesting[one] * normal[other] - interesting[other] * normal[one]).mean())
