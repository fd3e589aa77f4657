"""A finite prior over pairs of processes, and its weights once data are seen (section 2.1)."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oddsift.runtime.messages import InputError

Reals = NDArray[np.float64]
Positions = NDArray[np.intp]

# The paper prints its own distributions to four places.
_ROUNDING = 1e-3


class Prior:
    """Pairs of a normal and an interesting process, of which one pair is the true one.

    `normal` and `interesting` hold one distribution over the records for each pair. A single
    distribution serves every pair. `weights` are the pairs' prior odds, equal by default.
    `share` is the chance that a record of the stream is interesting: the paper's 1 - lambda.
    """

    def __init__(
        self,
        normal: ArrayLike,
        interesting: ArrayLike,
        weights: ArrayLike | None = None,
        share: float = 0.1,
    ) -> None:
        normal = _distributions(normal, "normal")
        interesting = _distributions(interesting, "interesting")
        pairs = max(len(normal), len(interesting))
        if normal.shape[1] != interesting.shape[1] or {len(normal), len(interesting)} - {1, pairs}:
            raise InputError(
                f"normal has shape {normal.shape} and interesting {interesting.shape}: "
                "give both a row for each pair and a column for each record"
            )
        if not isinstance(share, Real) or not 0 < share < 1:
            raise InputError(f"share must be a number between 0 and 1, not {share!r}")
        self.size: int = normal.shape[1]
        self.normal: Reals = np.broadcast_to(normal, (pairs, self.size))
        self.interesting: Reals = np.broadcast_to(interesting, (pairs, self.size))
        self.weights: Reals = _weights(weights, pairs)
        self.share: float = float(share)

    def __repr__(self) -> str:
        return f"<Prior: {len(self.weights)} pairs, {self.size} records, share {self.share:g}>"

    @property
    def mixed(self) -> Reals:
        """Each pair's distribution of the stream's records."""
        return (1 - self.share) * self.normal + self.share * self.interesting

    def positions(self, records: ArrayLike, name: str) -> Positions:
        """`records` as checked positions in the space."""
        values = numbers(records, name)
        if values.ndim != 1:
            raise InputError(f"{name} must be a flat list of records")
        outside = (values < 0) | (values >= self.size) | (values != np.floor(values))
        if outside.any():
            raise InputError(
                f"{name} holds {values[outside][0]:g}, but a record is a whole number "
                f"from 0 to {self.size - 1}"
            )
        return values.astype(np.intp)

    def log_joint(self, history: ArrayLike = (), stream: ArrayLike = ()) -> Reals:
        """The log of each pair's weight times its chance of these sequences (Theorem 2.1)."""
        with np.errstate(divide="ignore"):
            total = np.log(self.weights)
            for name, records, process in (
                ("history", history, self.normal),
                ("stream", stream, self.mixed),
            ):
                seen, counts = np.unique(self.positions(records, name), return_counts=True)
                total += (np.log(process[:, seen]) * counts).sum(axis=1)
        return total

    def log_posterior(self, history: ArrayLike = (), stream: ArrayLike = ()) -> Reals:
        """The log of `posterior`, which does not underflow however long the data."""
        joint = self.log_joint(history, stream)
        if joint.max() == -np.inf:
            raise InputError("no pair of the prior can produce this history and stream")
        joint -= joint.max()
        return np.asarray(joint - np.logaddexp.reduce(joint))

    def posterior(self, history: ArrayLike = (), stream: ArrayLike = ()) -> Reals:
        """Each pair's probability, given a normal history and a mixed stream."""
        return np.exp(self.log_posterior(history, stream))


def numbers(values: ArrayLike, name: str) -> Reals:
    """`values` as an array without NaN."""
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if np.isnan(array).any():
        raise InputError(f"{name} holds a missing value")
    return array


def _distributions(values: ArrayLike, name: str) -> Reals:
    rows = np.atleast_2d(numbers(values, name))
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"{name} must be a distribution over the records, or a list of them")
    if (rows < 0).any():
        raise InputError(f"{name} holds a negative probability in row {rows.min(axis=1).argmin()}")
    totals = rows.sum(axis=1)
    worst = np.abs(totals - 1).argmax()
    if abs(totals[worst] - 1) > _ROUNDING:
        raise InputError(f"row {worst} of {name} adds up to {totals[worst]:g}, not to 1")
    return np.asarray(rows / totals[:, None])


def _weights(values: ArrayLike | None, pairs: int) -> Reals:
    weights = np.ones(pairs) if values is None else numbers(values, "weights")
    if weights.shape != (pairs,):
        raise InputError(f"weights must hold one number for each of the {pairs} pairs")
    if weights.min() < 0 or not 0 < weights.sum() < np.inf:
        raise InputError("weights must be finite, not negative and not all 0")
    return np.broadcast_to(weights / weights.sum(), pairs)
