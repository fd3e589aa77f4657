"""Review one batch a record at a time, and re-rank it after every verdict."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oddsift.ranking.batch import SAMPLE_ROWS, BatchDetector
from oddsift.ranking.features import Features
from oddsift.ranking.lessons import latest, learn_lesson
from oddsift.tables import Records


class ActiveLearner:
    """`records` is the whole batch, in order. Its evidence is worked out once, and then weighed.

    `scores` are the log odds as they stand, and `detector` gives the same scores and their reasons.
    """

    def __init__(self, detector: BatchDetector, records: Records) -> None:
        self._start = self.detector = detector
        positions = np.arange(len(records))
        self._evidence = detector.evidence(records, positions)
        self.first_scores = self.scores = detector.weighed(records, positions, self._evidence)
        sample = records.take(slice(None, None, len(records) // SAMPLE_ROWS + 1))
        self._features = Features.learn(detector.record.normal.flaggable, detector.history, sample)
        self._bins = self._features.bins(records)
        self.waiting = np.ones(len(records), bool)  # neither judged nor skipped

    def next(self) -> int | None:
        """The likeliest row that is waiting; None when there is none."""
        if not self.waiting.any():
            return None
        return int(np.where(self.waiting, self.scores, -np.inf).argmax())

    def learn(self, judged: Mapping[int, bool]) -> None:
        """Re-rank by whether each of these rows is interesting, in place of earlier verdicts."""
        self.detector, scores = self._start, self.first_scores
        if judged:
            interesting = np.array(list(judged.values()))
            kept = latest(interesting)
            rows = np.array(list(judged))[kept]
            evidence, bins = self._evidence[:, rows], self._bins[:, rows]
            lesson = learn_lesson(self._features, scores[rows], evidence, bins, interesting[kept])
            self.detector = replace(self._start, lessons=(*self._start.lessons, lesson))
            scores = lesson.log_odds(scores, self._evidence, self._bins)
        self.scores = scores
