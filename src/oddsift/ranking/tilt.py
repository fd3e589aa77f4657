"""An effect for every value, which tilts the one-record score toward what the batch has more of.

Where interesting records differ a little in many columns, no leaf of a tree holds enough of them
to show, but their values' effects add up. Effects are fitted once for each fold of the records,
without that fold, and a record is scored by the fit that never saw it.
"""

import numpy as np

from oddsift.ranking.features import Features, Sample
from oddsift.ranking.mixture import Likelihood, usual_intercept
from oddsift.runtime.compiled import Floats, Ints, kernel

FOLDS = 8
_EFFECT_VARIANCE = 0.25
_STEPS = 6
_LONGEST_STEP = 0.7  # in log odds, as a root mean square over the rows that matter


def folds_of(keys: Ints) -> Ints:
    return (keys >> 48) % FOLDS


@kernel
def _add_rows(source: Floats, target: Floats, cells: Ints, to_cells: bool) -> None:
    """Add each row's cells' numbers to the row's, or the reverse; all the folds in one pass."""
    for row in range(len(cells)):
        for feature in range(cells.shape[1]):
            cell = cells[row, feature]
            read, write = (np.uint32(row), cell) if to_cells else (cell, np.uint32(row))
            for fold in range(FOLDS):
                target[write, fold] += source[read, fold]


def learn_tilt(features: Features, sample: Sample, start: Floats) -> Floats:
    """Effects, bins by folds, to add to the evidence `start`. They average 0 over the history.

    A few steps of conjugate gradients, preconditioned by the prior, on the mixture's likelihood.
    """
    bins, keys, first_new = sample
    cells = np.ascontiguousarray((bins + features.starts[:-1, None]).T, np.uint32)

    def summed(values: Floats, size: int, to_cells: bool) -> Floats:
        target = np.zeros((size, FOLDS), np.float32)
        _add_rows(np.ascontiguousarray(values, np.float32), target, cells, to_cells)
        return target

    def spread(slopes: Floats) -> Floats:
        parts = zip(features.likeness, np.split(slopes, features.starts[1:-1]), strict=True)
        return _EFFECT_VARIANCE * np.concatenate([matrix @ part for matrix, part in parts])

    counted = (folds_of(keys) != np.arange(FOLDS)[:, None]).astype(np.float32)
    log_odds = np.tile(start + usual_intercept(start[:first_new]), (FOLDS, 1)).astype(np.float32)
    # The effects are `spread(causes)`, so the prior's slope is `-causes`, with no inverse to take.
    causes, direction, last_slopes = np.zeros((3, features.starts[-1], FOLDS), np.float32)
    last_size = np.full(FOLDS, np.inf, np.float32)
    for _ in range(_STEPS):
        fit = Likelihood.of(log_odds, first_new, counted)
        firmness = fit.curvature.sum(axis=1, keepdims=True) + 2
        lift = fit.slope.sum(axis=1, keepdims=True) / firmness
        slopes = summed((fit.slope - fit.curvature * lift).T, len(causes), True) - causes
        steepest = spread(slopes)
        carried = np.maximum(((slopes - last_slopes) * steepest).sum(axis=0) / last_size, 0)
        last_slopes, last_size = slopes, (slopes * steepest).sum(axis=0) + 1e-9
        direction = slopes + carried * direction
        change = spread(direction)
        moves = np.ascontiguousarray(summed(change, len(cells), False).T)
        moves -= (fit.curvature * moves).sum(axis=1, keepdims=True) / firmness
        bend = (fit.curvature * moves**2).sum(axis=1) + 1e-9
        length = (slopes * change).sum(axis=0) / (bend + (direction * change).sum(axis=0))
        length = np.clip(length, 0, _LONGEST_STEP * np.sqrt(firmness[:, 0] / bend))
        causes += length * direction
        log_odds += length[:, None] * moves + np.clip(lift, -0.5, 0.5)
    effects = spread(causes).astype(np.float64)
    shares = np.bincount(cells[:first_new].ravel(), minlength=len(effects)) / first_new
    means = np.add.reduceat(effects * shares[:, None], features.starts[:-1])
    centred: Floats = effects - np.repeat(means, np.diff(features.starts), axis=0)
    return centred


def tilt_parts(effects: Floats, features: Features, bins: Ints, keys: Ints) -> Floats:
    """Features by rows: the effect of each value."""
    return effects.take((bins + features.starts[:-1, None]) * FOLDS + folds_of(keys))
