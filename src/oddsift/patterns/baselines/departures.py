"""How far one period's count departs from the other periods', given how much they vary.

Each row of counts, be it a rule, a site or the whole volume, has its own level, weekly shape and
spread. Periods in which it stood far out are left out of all three, so that a past outbreak does
not hide the next one.
"""

from typing import NamedTuple

import numpy as np

from oddsift.runtime.compiled import Flags, Floats, Ints

LEAST_PER_SLOT = 2
_APART, _FAR, _VERY_FAR = 2.5, 5.0, 10.0  # in spreads
_FEW, _MANY = 0.1, 0.3  # shares of the periods
_STANDARD_ERRORS = 1.5
_SLOT_EVIDENCE = 3.0


class Departures(NamedTuple):
    scores: Floats  # a log-likelihood ratio over the dispersion; negative for too few
    expected: Floats


def _middles(values: Floats) -> tuple[Floats, Floats]:
    """Each row's lower and upper median. Sorting short rows is several times np.median's speed."""
    ordered, count = np.sort(values, axis=1), values.shape[1]
    return ordered[:, (count - 1) // 2, None], ordered[:, count // 2, None]


def _ordinary(counts: Floats, exposure: Floats, in_slot: Flags) -> Flags:
    rates = counts / exposure
    overall, _ = _middles(rates)
    usual = np.repeat(overall, counts.shape[1], axis=1)
    for members in in_slot.T[in_slot.sum(axis=0) >= LEAST_PER_SLOT]:
        usual[:, members] = overall.clip(*_middles(rates[:, members]))
    # On the square-root scale a Poisson count has a spread of one half, whatever its mean.
    distance = 2 * np.abs(np.sqrt(counts + 0.375) - np.sqrt(usual * exposure + 0.375))
    distance /= np.maximum(1.48 * _middles(distance)[1], 1.0)
    ordered, count = np.sort(distance, axis=1), len(in_slot)
    limit = np.maximum(_FAR, ordered[:, -min(max(int(_FEW * count), 1) + 1, count)])
    # More than a few far periods are an outbreak only if they are very far, or stand apart.
    top = ordered[:, -int(_MANY * count) - 1 :]
    apart = (top[:, 1:] > _VERY_FAR) | ((top[:, 1:] > _FAR) & (np.diff(top) > _APART))
    limit = np.minimum(limit, np.where(apart, top[:, :-1], np.inf).min(axis=1, initial=np.inf))
    ordinary: Flags = distance <= limit[:, None]
    return ordinary


def _misfit(counts: Floats, means: Floats) -> Floats:
    """Pearson's chi-square of each row."""
    misfit: Floats = ((counts - means) ** 2 / np.maximum(means, 1e-9)).sum(axis=1)
    return misfit


def _log_ratio(count: Floats, mean: Floats) -> Floats:
    return count * np.log(np.maximum(count, 1e-300) / np.maximum(mean, 1e-300))


def departures(counts: Floats, exposure: Floats, slots: Ints, period: int) -> Departures:
    """`counts` is rows by periods, and is expected to be proportional to `exposure`."""
    if not len(counts):
        return Departures(np.zeros(0), np.zeros(0))
    others = (np.arange(len(slots)) != period) & np.atleast_2d(exposure).any(axis=0)
    exposure = np.maximum(np.broadcast_to(exposure, counts.shape), 1e-9)
    observed, own_exposure = counts[:, period], exposure[:, period]
    counts, exposure = counts[:, others], exposure[:, others]
    in_slot = slots[others, None] == np.unique(slots)
    ordinary = _ordinary(counts, exposure, in_slot)
    counts, exposure, kept = counts * ordinary, exposure * ordinary, ordinary.sum(axis=1)
    past, past_exposure = counts.sum(axis=1), exposure.sum(axis=1)
    misfit = _misfit(counts, exposure * (past / past_exposure)[:, None])
    dispersion = misfit / np.maximum(kept - 1, 1)

    own_slot = np.searchsorted(np.unique(slots), slots[period])
    shapes = in_slot.any(axis=0).sum()
    if shapes > 1:
        slot_counts, slot_exposure = counts @ in_slot, np.maximum(exposure @ in_slot, 1e-9)
        left = _misfit(counts, exposure * ((slot_counts / slot_exposure) @ in_slot.T))
        within = left / np.maximum(kept - shapes, 1)
        between = _misfit(slot_counts, slot_exposure * (past / past_exposure)[:, None])
        weekly = between / (shapes - 1) > _SLOT_EVIDENCE * np.maximum(within, 1)
        weekly &= ordinary[:, in_slot[:, own_slot]].sum(axis=1) >= LEAST_PER_SLOT
        past = np.where(weekly, slot_counts[:, own_slot], past)
        past_exposure = np.where(weekly, slot_exposure[:, own_slot], past_exposure)
        dispersion = np.where(weekly, within, dispersion)

    # What lies beyond chance is a swing in the rate, so it weighs more in a larger period.
    larger = np.maximum(own_exposure * kept / exposure.sum(axis=1), 1)
    # Smaller periods, as those of a sampled history are, can also hide a swing in their noise.
    error = np.sqrt(2 / kept)  # the standard error of a dispersion of 1
    hidden = _STANDARD_ERRORS * error * (larger - 1)
    # Counts that vary only by chance often seem to vary more, so that much is forgiven.
    dispersion = 1 + np.maximum(np.maximum(dispersion - 1, 0) * larger + hidden - error, 0)
    rate = (observed + past) / (own_exposure + past_exposure)
    ratio = _log_ratio(observed, rate * own_exposure) + _log_ratio(past, rate * past_exposure)
    expected = past / past_exposure * own_exposure
    return Departures(np.sign(observed - expected) * ratio / dispersion, expected)
