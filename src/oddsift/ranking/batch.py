"""The default Class 2 detector: it learns from the batch what interesting records look like.

The evidence for a record is its one-record score, that score's views, a tilt by its values, and a
forest's opinion. All of it is cross-fitted, and the batch itself decides the weights. With nothing
to learn they stay on the one-record score.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from oddsift.normal import Normal
from oddsift.ranking.calibration import Calibration
from oddsift.ranking.features import Features
from oddsift.ranking.forest import Forest, forest_evidence, grow_forest
from oddsift.ranking.matching import matching_rows
from oddsift.ranking.mixture import USUAL_SHARE, Mixture, fit_mixture, usual_intercept
from oddsift.ranking.record import VIEWS, RecordDetector, summing_to
from oddsift.ranking.tilt import learn_tilt, tilt_parts
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records

SAMPLE_ROWS = 30_000
_HISTORY_ROWS = (20_000, 60_000)
_LEAST_ROWS = 20  # of the history and of the batch, to learn from them
_BLOCK_ROWS = 8_192
# The kinds of evidence are: the score, its views, the tilt, and the forest at its two pulls.
_ALONE = 1 + len(VIEWS)
_PRIOR_WEIGHTS = np.array([0.7, *[0.0] * len(VIEWS), 0.0, 0.0, 0.0])
_WEIGHT_DOUBTS = np.array([0.3, *[0.2] * len(VIEWS), 0.7, 0.7, 0.7])
_TILT_START = 0.5


class Evidence(NamedTuple):
    """Parts of a score, modelled columns by rows. With a constant they add up to it."""

    alone: Floats  # how strange the value is in the history
    batch: Floats  # how much it helps to make the record's kind more common in the batch


class _Tail(NamedTuple):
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


class _Learners(NamedTuple):
    features: Features
    effects: Floats
    forest: Forest

    def evidence(self, bins: Ints, keys: Ints) -> Floats:
        def block(span: tuple[int, int]) -> Floats:
            some_bins, some_keys = bins[:, slice(*span)].copy(), keys[slice(*span)]
            tilt = tilt_parts(self.effects, self.features, some_bins, some_keys).sum(axis=0)
            return np.vstack([tilt, forest_evidence(self.forest, some_bins, some_keys)[0]])

        return np.hstack(workers.each(block, workers.spans(len(keys), _BLOCK_ROWS) or [(0, 0)]))

    def parts(self, bins: Ints, keys: Ints, weights: Floats) -> Floats:
        """Features by rows: the weighted evidence."""
        parts: Floats = weights[0] * tilt_parts(self.effects, self.features, bins, keys)
        totals, credits = forest_evidence(self.forest, bins, keys, by_feature=True)
        for weight, total, credit in zip(weights[1:], totals, credits, strict=True):
            gains = np.maximum(credit, 0) + 1e-12
            parts += weight * total * gains / gains.sum(axis=0)
        return parts


def _keys(positions: Ints, seed: int) -> Ints:
    """Well-mixed bits for each position, from which the learners take a record's folds."""
    keys = np.asarray(positions, np.int64).view(np.uint64) + np.uint64((seed << 40) % 2**64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys *= np.uint64(multiplier)
        keys ^= keys >> np.uint64(31)
    return keys.view(np.int64)


def _surprises(tails: tuple[_Tail, ...], judged: Floats) -> Floats:
    return np.array([tail.at(scores) for tail, scores in zip(tails, judged, strict=True)])


@dataclass(frozen=True)
class BatchDetector:
    """Scores are log posterior odds of being interesting.

    A record's position in the batch settles its folds, so that chunks may come in any size or
    order, and the sampled records are scored like the others.
    """

    detector: RecordDetector
    tails: tuple[_Tail, ...]
    learners: _Learners | None
    mixture: Mixture
    calibration: Calibration
    seed: int = 0
    own: bool = False

    @classmethod
    def fit(
        cls,
        normal: Normal,
        detector: RecordDetector,
        sample: Records,
        positions: Ints,
        seed: int = 0,
    ) -> Self:
        """Learn from a uniform `sample` of the batch, whose row numbers are `positions`."""
        rng = np.random.default_rng(seed)
        rows = matching_rows(normal.reference, sample, rng)
        history = normal.reference.take(rows[: np.clip(4 * len(sample), *_HISTORY_ROWS)])
        old = len(history)
        if min(old, len(sample)) < _LEAST_ROWS:
            return cls._unlearned(detector, own=False)
        features = Features.learn(normal.flaggable, history, sample)
        if not features.cuts:
            return cls._unlearned(detector, own=False)
        judged = np.hstack([np.vstack(detector.judge(t, t is history)) for t in (history, sample)])
        tails = tuple(_Tail.of(scores[:old], rng) for scores in judged)
        alone = _surprises(tails, judged)
        bins = np.hstack([features.bins(history), features.bins(sample)])
        keys = _keys(np.concatenate([-1 - np.arange(old), positions]), seed)
        learners = _Learners(
            features,
            learn_tilt(features, bins, old, keys, _TILT_START * alone[0]),
            grow_forest(bins, features.ordered, old, keys, seed),
        )
        evidence = np.vstack([alone, learners.evidence(bins, keys)])
        mixture = fit_mixture(evidence, old, _PRIOR_WEIGHTS, _WEIGHT_DOUBTS)
        calibration = Calibration(mixture.log_odds(evidence[:, :old]))
        return cls(detector, tails, learners, mixture, calibration, seed)

    @classmethod
    def of_history(cls, detector: RecordDetector) -> Self:
        """For ranking the history itself, each record against all the others."""
        return cls._unlearned(detector, own=True)

    @classmethod
    def _unlearned(cls, detector: RecordDetector, own: bool) -> Self:
        reference = detector.calibration.reference
        tail = _Tail.of(reference, np.random.default_rng(0))
        evidence, weights = tail.at(reference)[None], _PRIOR_WEIGHTS[:1]
        mixture = Mixture(weights, usual_intercept(weights @ evidence), USUAL_SHARE)
        calibration = Calibration(mixture.log_odds(evidence))
        return cls(detector, (tail,), None, mixture, calibration, own=own)

    @property
    def share(self) -> float:
        """The estimated share of interesting records."""
        return self.mixture.share

    def _alone(self, records: Records) -> Floats:
        judged = np.vstack(self.detector.judge(records, self.own))
        return _surprises(self.tails, judged[: len(self.tails)])

    def scores(self, records: Records, positions: Ints) -> Floats:
        evidence = self._alone(records)
        if self.learners:
            bins, keys = self.learners.features.bins(records), _keys(positions, self.seed)
            evidence = np.vstack([evidence, self.learners.evidence(bins, keys)])
        return self.mixture.log_odds(evidence)

    def evidence(self, records: Records, positions: Ints) -> Evidence:
        weights, flaggable = self.mixture.weights, self.detector.normal.flaggable
        sources = [self.detector.contributions(records, self.own)]
        if weights[1:_ALONE].any():
            sources += list(self.detector.view_contributions(records, self.own))
        alone, batch = np.zeros((2, *sources[0].shape))
        # A usual record has a surprise of 1.
        for weight, surprise, parts in zip(weights, self._alone(records), sources, strict=False):
            alone += weight * summing_to(surprise - 1, parts, flaggable)
        if self.learners:
            features = self.learners.features
            batch[features.columns] = self.learners.parts(
                features.bins(records), _keys(positions, self.seed), weights[_ALONE:]
            )
        return Evidence(alone, batch)
