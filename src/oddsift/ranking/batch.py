"""The default Class 2 detector: it learns from the batch what interesting records look like.

The evidence for a record is its one-record score, that score's views, and what the learners make of
it. None of it is fitted to the record itself, and the batch decides the weights. In a small or
clean batch the learners have little to say, and the order stays that of the one-record score.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddsift.ranking.calibration import Calibration, Tail
from oddsift.ranking.features import Features, Sample
from oddsift.ranking.learners import PRIOR_WEIGHTS, Learners, weighed_together
from oddsift.ranking.lessons import (
    Lesson,
    Verdicts,
    balance,
    latest,
    learn_lesson,
    sinking,
    tempered,
)
from oddsift.ranking.matching import matching_rows
from oddsift.ranking.mixture import Mixture
from oddsift.ranking.record import VIEWS, RecordDetector
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records

SAMPLE_ROWS = 30_000
_HISTORY_ROWS = (20_000, 60_000)
_LEAST_ROWS = 20  # of the history and of the batch, to learn from them
# Some interesting records are unlike those that the batch has many of. Whatever was learned,
# a record has even odds once the log of its one-record p-value is this far below 0.
_EVEN_SURPRISE = 9.5


class Parts(NamedTuple):
    """Parts of a score, modelled columns by rows. Untaught, they add up to it less the prior."""

    alone: Floats  # how strange the value is in the history
    batch: Floats  # how much it helps to make the record's kind more common in the batch
    taught: Floats  # how much it is like the values of records judged interesting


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


@dataclass(frozen=True)
class BatchDetector:
    """Scores are log posterior odds of being interesting.

    A record's position in the batch settles its folds, so that chunks may come in any size or
    order, and the sampled records are scored like the others.
    """

    record: RecordDetector
    history: Records  # the rows that the batch is compared with
    tails: tuple[Tail, ...]
    learners: Learners | None
    mixture: Mixture
    seed: int = 0
    own: bool = False
    lessons: tuple[Lesson, ...] = ()

    @classmethod
    def fit(
        cls,
        record: RecordDetector,
        sample: Records,
        positions: Ints,
        seed: int = 0,
        verdicts: Verdicts | None = None,
    ) -> Self:
        """Learn from a uniform `sample` of the batch, whose row numbers are `positions`."""
        normal, rng = record.normal, np.random.default_rng(seed)
        rows = matching_rows(normal, sample, rng)
        history = normal.reference.take(rows[: np.clip(4 * len(sample), *_HISTORY_ROWS)])
        old = len(history)
        enough = min(old, len(sample)) >= _LEAST_ROWS
        features = Features.learn(normal.flaggable, history, sample).steady() if enough else None
        if not features or not features.cuts:
            return cls._unlearned(record, own=False)._taught(verdicts)
        judged = np.hstack([record.judge(history, own=True), record.judge(sample)])
        tails = tuple(Tail.of(scores[:old], rng) for scores in judged)
        bins = np.hstack([features.bins(history), features.bins(sample)])
        positions = np.concatenate([_past_positions(history), positions])
        pooled, alone = Sample(bins, _keys(positions, seed), old), _surprises(tails, judged)
        learners, evidence = Learners.fit(features, record.closeness, pooled, alone, seed)
        mixture = weighed_together(evidence, old)
        detector = cls(record, history, tails, learners, mixture, seed)
        return detector._calibrated(evidence[:, :old])._taught(verdicts)

    @classmethod
    def of_history(cls, record: RecordDetector, verdicts: Verdicts | None = None) -> Self:
        """For ranking the history itself, each record against all the others."""
        return cls._unlearned(record, own=True)._taught(verdicts)

    @classmethod
    def _unlearned(cls, record: RecordDetector, own: bool) -> Self:
        reference = record.calibration.reference
        tail = Tail.of(reference, np.random.default_rng(0))
        evidence = tail.at(reference)[None]
        mixture = Mixture.fixed(PRIOR_WEIGHTS[:1], evidence)
        history = record.normal.reference.take(slice(len(reference)))
        return cls(record, history, (tail,), None, mixture, own=own)._calibrated(evidence)

    def _calibrated(self, past_evidence: Floats) -> Self:
        """Fill the cache of `calibration`, while the history's evidence is at hand."""
        scores = self.weighed(self.history, _past_positions(self.history), past_evidence)
        vars(self)["calibration"] = Calibration(scores)
        return self

    def _taught(self, verdicts: Verdicts | None) -> Self:
        if verdicts is None or not len(verdicts.records):
            return self
        rows = latest(verdicts.interesting)
        judged = verdicts.records.take(rows)
        columns = self.record.normal.flaggable
        features = Features.learn(columns, self.history, judged, favour=len(self.history))
        evidence, interesting = self.evidence(judged, rows), verdicts.interesting[rows]
        scores, bins = self.weighed(judged, rows, evidence), features.bins(judged)
        lesson = learn_lesson(features, scores, evidence, bins, interesting)
        trust = balance(interesting)
        if trust < 1 or verdicts.normal_patterns:
            past = self._past_scores()
            ranked = features.bins(self.history.take(np.argsort(-past, kind="stable")))
            lesson = tempered(lesson, trust, bins[:, ~interesting], ranked)
            for examples in verdicts.normal_patterns:  # down to an ordinary record's score
                scores = replace(self, lessons=(lesson,)).scores(examples, np.arange(len(examples)))
                depth = float(np.median(scores) - np.median(past) - lesson.constant)
                lesson = sinking(lesson, features.bins(examples), depth, ranked)
        return replace(self, lessons=(lesson,))

    @property
    def share(self) -> float:
        """The estimated share of records that do not come from the history's process."""
        return self.mixture.share

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self._past_scores())

    def _past_scores(self) -> Floats:
        return replace(self, own=True).scores(self.history, _past_positions(self.history))

    def evidence(self, records: Records, positions: Ints) -> Floats:
        """Kinds of evidence by rows."""
        judged = self.record.judge(records, self.own)
        alone = _surprises(self.tails, judged[: len(self.tails)])
        if not self.learners:
            return alone
        bins, keys = self.learners.broad.features.bins(records), _keys(positions, self.seed)
        return self.learners.evidence(alone, bins, keys, positions >= 0)

    def weighed(self, records: Records, positions: Ints, evidence: Floats) -> Floats:
        learned = self.mixture.log_odds(evidence, positions >= 0)
        scores: Floats = np.logaddexp(learned, evidence[0] - _EVEN_SURPRISE)
        for lesson in self.lessons:
            scores = lesson.log_odds(scores, evidence, lesson.features.bins(records))
        return scores

    def scores(self, records: Records, positions: Ints) -> Floats:
        return self.weighed(records, positions, self.evidence(records, positions))

    def parts(self, records: Records, positions: Ints) -> Parts:
        """The parts of each record's score, for its reason."""
        evidence = self.evidence(records, positions)
        weights = self.mixture.weights_without(evidence, positions >= 0)[:-1]
        learned = self.mixture.log_odds(evidence, positions >= 0)
        lift = np.logaddexp(0, evidence[0] - _EVEN_SURPRISE - learned)
        weights[0] += lift / np.maximum(evidence[0], 1)
        weights += sum(lesson.weights[:, None] for lesson in self.lessons)
        alone = self._alone_parts(records, weights[: len(self.tails)])
        batch, taught = np.zeros((2, *alone.shape))
        if self.learners:
            features, keys = self.learners.broad.features, _keys(positions, self.seed)
            bins = features.bins(records)
            batch[features.columns] = self.learners.parts(evidence, weights, bins, keys)
            # What sets a record apart within the head is no reason. What put it there is.
            causes = np.maximum([alone, batch], 0)
            causes[1, features.columns] += 1e-12
            causes *= weights[-1] * evidence[-1] / causes.sum(axis=(0, 1))
            alone, batch = alone + causes[0], batch + causes[1]
        for lesson in self.lessons:
            taught[lesson.features.columns] += lesson.parts(lesson.features.bins(records))
        return Parts(alone, batch, taught)

    def _alone_parts(self, records: Records, weights: Floats) -> Floats:
        by_view = self.record.view_parts(records, self.own)
        # From the views to the rows of `judge`: the score, and then each view itself.
        mixing = np.vstack([self.record.blend.view_weights, np.eye(len(VIEWS))])[: len(weights)]
        judged = mixing @ by_view.sum(axis=1)
        slopes = np.array([tail.slope(row) for tail, row in zip(self.tails, judged, strict=True)])
        parts: Floats = np.einsum("vr,vcr->cr", mixing.T @ (weights * slopes), by_view)
        return parts
