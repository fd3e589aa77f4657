"""The direction in which interesting records lie among the numbers.

Where numbers move together, a class of records may differ from the rest only in a contrast between
them. No column shows that alone, so trees and the tilt miss it. With the numbers' correlations
taken out, every contrast is as easy to learn as a column.
"""

from typing import NamedTuple, Self

import numpy as np

from oddsift.ranking.closeness import Closeness
from oddsift.ranking.features import Features, Sample
from oddsift.ranking.mixture import Mixture, Prior
from oddsift.runtime.compiled import Flags, Floats, Ints

_MOST_AXES = 48
_AXIS_ROWS = 4_000
_LEAST_VARIANCE = 0.02  # as a share of the mean; added to each axis, so that none magnifies noise
_AXIS_DOUBT = 0.6


class Direction(NamedTuple):
    numbers: Ints  # their places among the features
    positions: Floats  # numbers by bins, from the mean
    axes: Floats  # by numbers; along them the records are uncorrelated and equally spread
    mixture: Mixture  # of the one-record evidence, whose weight is fixed, and the axes

    @classmethod
    def learn(cls, features: Features, closeness: Closeness, sample: Sample, start: Floats) -> Self:
        """`start` is the evidence to add to. A lone number has no contrast, and is left out."""
        numbers = np.flatnonzero(features.ordered & (features.ordered.sum() > 1))
        positions = features.positions(numbers, closeness)
        placed = np.take_along_axis(positions, sample.bins[numbers], axis=1)
        some = placed[:, :: len(start) // _AXIS_ROWS + 1]
        variances, axes = np.linalg.eigh(some @ some.T / some.shape[1])
        floor = _LEAST_VARIANCE * variances.sum() / max(len(numbers), 1) + 1e-9
        axes = (axes / np.sqrt(variances + floor)).T[-_MOST_AXES:]
        weights = np.append(1, np.zeros(len(axes)))
        doubts = np.append(1e-3, np.full(len(axes), _AXIS_DOUBT))
        prior = Prior(weights, doubts, np.full(len(weights), -np.inf))
        mixture = Mixture.fit(np.vstack([start, axes @ placed]), sample.first_new, prior)
        return cls(numbers, positions, axes, mixture)

    def parts(self, bins: Ints, in_batch: Flags, start: Floats) -> Floats:
        """Numbers by rows: how far each takes its record along the direction."""
        placed = np.take_along_axis(self.positions, bins[self.numbers], axis=1)
        weights = self.mixture.weights_without(np.vstack([start, self.axes @ placed]), in_batch)
        placed *= self.axes.T @ weights[1:-1]
        return placed
