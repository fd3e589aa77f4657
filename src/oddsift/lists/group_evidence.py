"""Evidence against a user, host or provider, allowing for how many records it has.

Two tests are joined: that of the group's worst record, and that of the sum of its records'
excesses, where a record's excess is how far its log p-value lies below that of `NOTABLE`.
"""

import math
from typing import NamedTuple

import numpy as np

from oddsift.ranking.calibration import Calibration
from oddsift.runtime.compiled import Flags, Floats, Ints

NOTABLE = 0.1
_TAIL_SCORES = 30
# Groups of this many records, if there are this many of them, show how much groups differ.
_SETTLED_RECORDS, _SETTLED_GROUPS = 20, 8


class GroupEvidence(NamedTuple):
    scores: Floats
    pvalues: Floats
    by_number: Flags  # whether it has more notable records than chance would give


def excesses(calibration: Calibration, scores: Floats) -> Ints:
    """In millionths, since whole numbers add up alike in any order."""
    excess = np.maximum(np.log(NOTABLE / calibration.pvalues(scores)), 0)
    return np.asarray(np.rint(1e6 * excess), np.int64)


def weighed(
    calibration: Calibration, counts: Ints, sums: Ints, worst: Floats, own: bool = False
) -> GroupEvidence:
    """From each group's number of records, sum of `excesses` and highest score.

    The score is minus the log of the p-value. No record's p-value can go below one over the
    reference's size, so the score alone also credits a record that lies beyond all of it.
    `own` says that the records are the reference's, so that the highest has to beat only the rest.
    """
    with np.errstate(divide="ignore"):
        of_worst = np.log(-np.expm1(counts * np.log1p(-calibration.pvalues(worst))))
    of_sum = np.where(counts > 1, _log_sum_pvalues(calibration, counts, sums), 0.0)
    tests = np.log(2 - 1 / counts)  # the fewer the records, the more the two are one test
    logs = np.minimum(np.minimum(of_worst, of_sum) + tests, 0)
    credit = _beyond(calibration.reference[: -1 if own else None], worst)
    extended = np.minimum(of_worst - credit, of_sum) + tests
    return GroupEvidence(
        np.maximum(-extended, 0), np.exp(np.maximum(logs, -700)), of_sum < math.log(0.05)
    )


def qvalues(pvalues: Floats) -> Floats:
    """Benjamini and Hochberg's."""
    order, found = np.argsort(-pvalues), np.empty(len(pvalues))
    false_shares = pvalues[order] * len(order) / np.arange(len(order), 0, -1)
    found[order] = np.minimum.accumulate(false_shares)
    return found


def _beyond(reference: Floats, scores: Floats) -> Floats:
    """How much less likely a score is than the reference's highest, as a log, on a heavy tail."""
    tail = reference[-_TAIL_SCORES:]
    scale = max(float(tail.mean() - tail[0]), float(reference.std()) / 2, 1e-3)
    logs: Floats = 4 * np.log1p(np.maximum(scores - tail[-1], 0) / (4 * scale))
    return logs


def _log_sum_pvalues(calibration: Calibration, counts: Ints, sums: Ints) -> Floats:
    """A sum of excesses is close to a Poisson number of exponential terms.

    That law is given the sum's mean and variance, and its tail is taken by the saddlepoint method.
    """
    usual = excesses(calibration, calibration.reference) / 1e6
    # One record at the least p-value stands for whatever the reference was too short to show.
    usual = np.append(usual, max(math.log(NOTABLE * (len(usual) + 1)), 1))
    observed, expected = sums / 1e6, counts * usual.mean()
    # The reference is a sample too, and a busy group would magnify its error.
    variances = counts * usual.var() * (1 + counts / len(usual))
    variances += counts**2.0 * _variance_between(counts, observed - expected, variances)
    terms = 2 * expected**2 / variances
    ratios = np.maximum(observed / expected, 1 + 1e-6)
    roots = np.sqrt(2 * terms) * (np.sqrt(ratios) - 1)
    deviates = roots + np.log(ratios) / (4 * roots)
    near = np.minimum(deviates, 30)
    tails = np.array([math.erfc(deviate / math.sqrt(2)) / 2 for deviate in near.tolist()])
    return np.where(observed > expected, np.log(tails) - (deviates**2 - near**2) / 2, 0.0)


def _variance_between(counts: Ints, surpluses: Floats, variances: Floats) -> float:
    """How much ordinary groups differ in their mean excess, beyond chance.

    Real users have habits. Without this, enough records would make any habit significant.
    """
    settled = counts >= _SETTLED_RECORDS
    if settled.sum() < _SETTLED_GROUPS:
        return 0.0
    # The least variance that leaves three quarters of them under a normal law's upper quartile.
    needed = ((np.maximum(surpluses, 0) / 0.674) ** 2 - variances)[settled] / counts[settled] ** 2.0
    return max(float(np.quantile(needed, 0.75, method="lower")), 0.0)
