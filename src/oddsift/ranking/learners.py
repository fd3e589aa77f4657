"""What is learned from a batch, as evidence to set beside the one-record score and its views.

A tilt, a direction and a forest look at all the records. Weighed together, they give first odds. A
second forest then looks closely at the head of that list, where the order matters most.
"""

from typing import NamedTuple, Self

import numpy as np

from oddsift.ranking.closeness import Closeness
from oddsift.ranking.direction import Direction
from oddsift.ranking.features import Features, Sample
from oddsift.ranking.forest import Forest
from oddsift.ranking.mixture import Mixture, Prior, chances_of
from oddsift.ranking.record import VIEWS
from oddsift.ranking.tilt import learn_tilt, tilt_parts
from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints

# The kinds of evidence are: the score and its views; the tilt; the direction; the forest at its two
# pulls; and the forest of the head.
ALONE = 1 + len(VIEWS)
PRIOR_WEIGHTS = np.array([0.55, *[0.0] * len(VIEWS), 0.5, 0.4, 0.25, 0.25, 0.7])
_WEIGHT_DOUBTS = np.array([0.45, *[0.2] * len(VIEWS), 0.4, 0.4, 0.4, 0.4, 0.4])
_HALF_TRUSTED_ROWS = 300  # in a batch of this size, the learners' prior weights are halved
_START_WEIGHT = 0.5  # of the one-record score, to which the tilt and the direction add
_HEAD_SHARE, _HEAD_ROWS = 0.2, (300, 6_000)
_LEAST_CHANCE = 0.01  # below this, the head's forest has nothing to say for a record
_BLOCK_ROWS = 8_192


def weighed_together(evidence: Floats, first_new: int) -> Mixture:
    """The mixture of the first kinds of evidence, or of all."""

    def expected(trust_in_learners: float) -> Floats:
        weights = np.append(PRIOR_WEIGHTS[:ALONE], trust_in_learners * PRIOR_WEIGHTS[ALONE:])
        return weights[: len(evidence)]

    rows = evidence.shape[1] - first_new
    weights = expected(rows / (rows + _HALF_TRUSTED_ROWS))
    prior = Prior(weights, _WEIGHT_DOUBTS[: len(evidence)], weights / 10)
    fallback = Mixture.fixed(expected(0), evidence[:, :first_new])
    return Mixture.fit(evidence, first_new, prior).unless_drifted(fallback)


class _Broad(NamedTuple):
    """The learners that see every record."""

    features: Features
    effects: Floats
    direction: Direction
    forest: Forest

    def evidence(self, alone: Floats, bins: Ints, keys: Ints, in_batch: Flags) -> Floats:
        def block(span: tuple[int, int]) -> Floats:
            rows = slice(*span)
            some, start = bins[:, rows].copy(), _START_WEIGHT * alone[0, rows]
            tilt = tilt_parts(self.effects, self.features, some, keys[rows])
            along = self.direction.parts(some, in_batch[rows], start)
            surplus = _surplus(self.forest.means(some, keys[rows]), self.forest.base)
            return np.vstack([alone[:, rows], tilt.sum(axis=0), along.sum(axis=0), surplus])

        return np.hstack(workers.each(block, workers.spans(len(keys), _BLOCK_ROWS) or [(0, 0)]))


def _surplus(shares: Floats, base: float) -> Floats:
    """The log of how much more of the batch than is usual these `shares` are; 0 where no more."""
    ratios = shares / (1 - shares + 0.005 * (1 - base)) * (1 - base) / base
    surplus: Floats = np.log1p(2 * np.maximum(ratios - 1, 0))
    return surplus


class Learners(NamedTuple):
    broad: _Broad
    first: Mixture
    head_from: float  # the least first log odds of a record in the head
    head: Forest  # its target is a batch record's chance of being interesting, and else 0

    @classmethod
    def fit(
        cls, features: Features, closeness: Closeness, sample: Sample, alone: Floats, seed: int
    ) -> tuple[Self, Floats]:
        """The learners, and their evidence on `sample`."""
        bins, keys, first_new = sample
        in_batch, start = np.arange(len(keys)) >= first_new, _START_WEIGHT * alone[0]
        broad = _Broad(
            features,
            learn_tilt(features, sample, start),
            Direction.learn(features, closeness, sample, start),
            Forest.grow(bins, features.ordered, keys, 1.0 * in_batch, seed),
        )
        evidence = broad.evidence(alone, bins, keys, in_batch)
        first = weighed_together(evidence, first_new)
        log_odds = first.log_odds(evidence, in_batch)
        head_share = min(np.clip(_HEAD_SHARE * len(keys), *_HEAD_ROWS) / len(keys), 1)
        head_from = float(np.quantile(log_odds, 1 - head_share))
        rows = np.flatnonzero(log_odds >= head_from)
        targets = in_batch[rows] * chances_of(log_odds[rows])
        head = Forest.grow(bins.take(rows, 1), features.ordered, keys[rows], targets, seed)
        learners = cls(broad, first, head_from, head)
        return learners, learners._with_head(evidence, log_odds, bins, keys)

    def evidence(self, alone: Floats, bins: Ints, keys: Ints, in_batch: Flags) -> Floats:
        """Kinds by rows, with `alone` first."""
        evidence = self.broad.evidence(alone, bins, keys, in_batch)
        return self._with_head(evidence, self.first.log_odds(evidence, in_batch), bins, keys)

    def _with_head(self, evidence: Floats, log_odds: Floats, bins: Ints, keys: Ints) -> Floats:
        rows, chances = np.flatnonzero(log_odds >= self.head_from), np.zeros(len(keys))
        chances[rows] = self.head.means(bins.take(rows, 1), keys[rows])[0]
        return np.vstack([evidence, np.log1p(chances / _LEAST_CHANCE)])

    def parts(self, evidence: Floats, weights: Floats, bins: Ints, keys: Ints) -> Floats:
        """Features by rows: the weighted evidence on records of the batch, but for the head's."""
        features, effects, direction, forest = self.broad
        for_tilt, for_direction, *for_forest, _ = weights[ALONE:]
        parts: Floats = for_tilt * tilt_parts(effects, features, bins, keys)
        along = direction.parts(bins, np.ones(len(keys), bool), _START_WEIGHT * evidence[0])
        parts[direction.numbers] += for_direction * along
        surpluses = evidence[ALONE + 2 : -1]
        for weighted, credits in zip(
            for_forest * surpluses, forest.credits(bins, keys), strict=True
        ):
            parts += weighted * credits
        return parts
