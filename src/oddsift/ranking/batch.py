"""The default Class 2 detector: it learns from the batch what interesting records look like.

The evidence for a record is its one-record score, that score's views, a tilt by its values, and a
forest's opinion. All of it is cross-fitted, and the batch itself decides the weights. In a small or
clean batch the learners have little to say, and the order stays that of the one-record score.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddsift.normal import Normal
from oddsift.ranking.calibration import Calibration, Tail
from oddsift.ranking.features import Features
from oddsift.ranking.forest import Forest, forest_evidence, grow_forest
from oddsift.ranking.matching import matching_rows
from oddsift.ranking.mixture import Mixture, folds_of
from oddsift.ranking.record import VIEWS, RecordDetector
from oddsift.ranking.tilt import learn_tilt, tilt_parts
from oddsift.ranking.verdicts import Lesson, Verdicts, balance, latest, learn_lesson, tempered
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records

SAMPLE_ROWS = 30_000
_HISTORY_ROWS = (20_000, 60_000)
_LEAST_ROWS = 20  # of the history and of the batch, to learn from them
_BLOCK_ROWS = 8_192
# The kinds of evidence are: the score, its views, the tilt, and the forest at its two pulls.
_ALONE = 1 + len(VIEWS)
_PRIOR_WEIGHTS = np.array([0.6, *[0.0] * len(VIEWS), 0.5, 0.25, 0.25])
_WEIGHT_DOUBTS = np.array([0.35, *[0.3] * len(VIEWS), 0.4, 0.4, 0.4])
_HALF_TRUSTED_ROWS = 1_000  # in a batch of this size, the learners' prior weights are halved
_TILT_START = 0.5


class Evidence(NamedTuple):
    """Parts of a score, modelled columns by rows. Untaught, they add up to it less the prior."""

    alone: Floats  # how strange the value is in the history
    batch: Floats  # how much it helps to make the record's kind more common in the batch
    taught: Floats  # how much it is like the values of records judged interesting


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


def _past_positions(history: Records) -> Ints:
    return -1 - np.arange(len(history))


def _surprises(tails: tuple[Tail, ...], judged: Floats) -> Floats:
    return np.array([tail.at(scores) for tail, scores in zip(tails, judged, strict=True)])


def _mixture(evidence: Floats, first_new: int, folds: Ints) -> Mixture:
    def prior(trust_in_learners: float) -> Floats:
        return np.append(_PRIOR_WEIGHTS[:_ALONE], trust_in_learners * _PRIOR_WEIGHTS[_ALONE:])

    rows = len(folds) - first_new
    expected = prior(rows / (rows + _HALF_TRUSTED_ROWS))
    fitted = Mixture.fit(evidence, first_new, folds, expected, _WEIGHT_DOUBTS)
    return fitted.unless_drifted(Mixture.fixed(prior(0), evidence[:, :first_new]))


@dataclass(frozen=True)
class BatchDetector:
    """Scores are log posterior odds of being interesting.

    A record's position in the batch settles its folds, so that chunks may come in any size or
    order, and the sampled records are scored like the others.
    """

    record: RecordDetector
    history: Records  # the rows that the batch is compared with
    tails: tuple[Tail, ...]
    learners: _Learners | None
    mixture: Mixture
    seed: int = 0
    own: bool = False
    lessons: tuple[Lesson, ...] = ()

    @classmethod
    def fit(
        cls,
        normal: Normal,
        record: RecordDetector,
        sample: Records,
        positions: Ints,
        seed: int = 0,
        verdicts: Verdicts | None = None,
    ) -> Self:
        """Learn from a uniform `sample` of the batch, whose row numbers are `positions`."""
        rng = np.random.default_rng(seed)
        rows = matching_rows(normal, sample, rng)
        history = normal.reference.take(rows[: np.clip(4 * len(sample), *_HISTORY_ROWS)])
        old = len(history)
        enough = min(old, len(sample)) >= _LEAST_ROWS
        features = Features.learn(normal.flaggable, history, sample).steady() if enough else None
        if not features or not features.cuts:
            return cls._unlearned(record, own=False)._taught(verdicts)
        judged = np.hstack([record.judge(history, own=True), record.judge(sample)])
        tails = tuple(Tail.of(scores[:old], rng) for scores in judged)
        alone = _surprises(tails, judged)
        bins = np.hstack([features.bins(history), features.bins(sample)])
        keys = _keys(np.concatenate([_past_positions(history), positions]), seed)
        learners = _Learners(
            features,
            learn_tilt(features, bins, old, keys, _TILT_START * alone[0]),
            grow_forest(bins, features.ordered, old, keys, seed),
        )
        evidence = np.vstack([alone, learners.evidence(bins, keys)])
        folds = folds_of(keys)
        mixture = _mixture(evidence, old, folds)
        detector = cls(record, history, tails, learners, mixture, seed)
        vars(detector)["calibration"] = Calibration(mixture.log_odds(evidence, folds)[:old])
        return detector._taught(verdicts)

    @classmethod
    def of_history(cls, record: RecordDetector, verdicts: Verdicts | None = None) -> Self:
        """For ranking the history itself, each record against all the others."""
        return cls._unlearned(record, own=True)._taught(verdicts)

    @classmethod
    def _unlearned(cls, record: RecordDetector, own: bool) -> Self:
        reference = record.calibration.reference
        tail = Tail.of(reference, np.random.default_rng(0))
        evidence = tail.at(reference)[None]
        mixture = Mixture.fixed(_PRIOR_WEIGHTS[:1], evidence)
        history = record.normal.reference.take(slice(len(reference)))
        detector = cls(record, history, (tail,), None, mixture, own=own)
        vars(detector)["calibration"] = Calibration(
            mixture.log_odds(evidence, np.zeros(len(history), int))
        )
        return detector

    def _taught(self, verdicts: Verdicts | None) -> Self:
        if verdicts is None or not len(verdicts.records):
            return self
        rows = latest(verdicts.interesting)
        judged = verdicts.records.take(rows)
        columns = self.record.normal.flaggable
        features = Features.learn(columns, self.history, judged, favour=len(self.history))
        evidence, interesting = self.gathered(judged, rows), verdicts.interesting[rows]
        scores, bins = self.weighed(judged, rows, evidence), features.bins(judged)
        lesson = learn_lesson(features, scores, evidence, bins, interesting)
        if (trust := balance(interesting)) < 1:
            ranked = self.history.take(np.argsort(-self._past_scores(), kind="stable"))
            lesson = tempered(lesson, trust, bins[:, ~interesting], features.bins(ranked))
        return replace(self, lessons=(lesson,))

    @property
    def share(self) -> float:
        """The estimated share of records that do not come from the history's process."""
        return float(self.mixture.shares.mean())

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self._past_scores())

    def _past_scores(self) -> Floats:
        return replace(self, own=True).scores(self.history, _past_positions(self.history))

    def gathered(self, records: Records, positions: Ints) -> Floats:
        """Kinds of evidence by rows."""
        judged = self.record.judge(records, self.own)
        alone = _surprises(self.tails, judged[: len(self.tails)])
        if not self.learners:
            return alone
        bins, keys = self.learners.features.bins(records), _keys(positions, self.seed)
        return np.vstack([alone, self.learners.evidence(bins, keys)])

    def weighed(self, records: Records, positions: Ints, evidence: Floats) -> Floats:
        scores = self.mixture.log_odds(evidence, folds_of(_keys(positions, self.seed)))
        for lesson in self.lessons:
            scores = lesson.log_odds(scores, evidence, lesson.features.bins(records))
        return scores

    def scores(self, records: Records, positions: Ints) -> Floats:
        return self.weighed(records, positions, self.gathered(records, positions))

    def evidence(self, records: Records, positions: Ints) -> Evidence:
        """The parts of each record's score, for its reason."""
        keys = _keys(positions, self.seed)
        weights = self.mixture.weights[:, folds_of(keys)]
        weights += sum(lesson.weights[:, None] for lesson in self.lessons)
        parts = self.record.view_parts(records, self.own)
        # Mixing in this way turns the views into the scores of `judge`.
        mixing = np.vstack([self.record.blend.view_weights, np.eye(len(VIEWS))])[: len(self.tails)]
        judged = mixing @ parts.sum(axis=1)
        slopes = np.array([tail.slope(row) for tail, row in zip(self.tails, judged, strict=True)])
        alone = np.einsum("vr,vcr->cr", mixing.T @ (weights[: len(slopes)] * slopes), parts)
        batch, taught = np.zeros((2, *alone.shape))
        if self.learners:
            features = self.learners.features
            batch[features.columns] = self.learners.parts(
                features.bins(records), keys, weights[_ALONE:]
            )
        for lesson in self.lessons:
            taught[lesson.features.columns] += lesson.parts(lesson.features.bins(records))
        return Evidence(alone, batch, taught)
