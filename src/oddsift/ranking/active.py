"""Review one batch a record at a time, and re-rank it after every verdict."""

from dataclasses import replace

import numpy as np

from oddsift.ranking.batch import SAMPLE_ROWS, BatchDetector
from oddsift.ranking.features import Features
from oddsift.ranking.verdicts import latest, learn_lesson
from oddsift.runtime.messages import InputError
from oddsift.tables import Records


class ActiveLearner:
    """`records` is the whole batch, in order. Its evidence is worked out once, and then weighed.

    `scores` are the log odds as they stand, and `detector` gives the same scores and their reasons.
    """

    def __init__(self, detector: BatchDetector, records: Records) -> None:
        self._start = self.detector = detector
        positions = np.arange(len(records))
        self._evidence = detector.gathered(records, positions)
        self._first_scores = self.scores = detector.weighed(records, positions, self._evidence)
        sample = records.take(slice(None, None, len(records) // SAMPLE_ROWS + 1))
        self._features = Features.learn(detector.record.normal.flaggable, detector.history, sample)
        self._bins = self._features.bins(records)
        self._waiting = np.ones(len(records), bool)
        self.judged: dict[int, bool] = {}

    def next(self) -> int | None:
        """The likeliest row that is neither judged nor skipped; None when there is none."""
        if not self._waiting.any():
            return None
        return int(np.where(self._waiting, self.scores, -np.inf).argmax())

    def learn(self, row: int, interesting: bool) -> None:
        """Take a verdict, in place of any earlier one on this row."""
        self.skip(row)
        self.judged[row] = bool(interesting)
        self._rerank()

    def forget(self, row: int) -> None:
        """Undo the verdict on a row, or its skipping."""
        self._waiting[self._checked(row)] = True
        self.judged.pop(row, None)
        self._rerank()

    def skip(self, row: int) -> None:
        self._waiting[self._checked(row)] = False

    def _checked(self, row: int) -> int:
        if not 0 <= row < len(self._waiting):
            raise InputError(f"there is no row {row}: the batch has {len(self._waiting):,} rows")
        return row

    def _rerank(self) -> None:
        self.detector, scores = self._start, self._first_scores
        if self.judged:
            interesting = np.array(list(self.judged.values()))
            kept = latest(interesting)
            rows = np.array(list(self.judged))[kept]
            evidence, bins = self._evidence[:, rows], self._bins[:, rows]
            lesson = learn_lesson(self._features, scores[rows], evidence, bins, interesting[kept])
            self.detector = replace(self._start, lessons=(*self._start.lessons, lesson))
            scores = lesson.log_odds(scores, self._evidence, self._bins)
        self.scores = scores
