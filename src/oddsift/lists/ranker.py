"""A model's detector applied to whole tables."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from oddsift.normal import Normal
from oddsift.ranking.batch import SAMPLE_ROWS, BatchDetector
from oddsift.ranking.calibration import Tally
from oddsift.ranking.record import RecordDetector
from oddsift.runtime.compiled import Floats
from oddsift.tables import Records, Table


@dataclass(frozen=True)
class Weighed:
    """One encoded batch with its Class 2 scores."""

    records: Records
    scores: Floats
    detector: BatchDetector

    def listed(self, scores: Floats, top: int | None = None) -> pl.DataFrame:
        """The ranked list, in the order of `scores`."""
        tally = Tally(self.detector.calibration)
        tally.add(self.scores)
        rows = np.argsort(-scores, kind="stable")[:top]
        return pl.DataFrame(
            {
                "row": rows,
                "score": scores[rows],
                "p_value": self.detector.calibration.pvalues(self.scores[rows]),
                "q_value": tally.qvalues(self.scores[rows]),
            }
        ).with_columns(reason=pl.lit(""))


@dataclass(frozen=True)
class Ranker:
    normal: Normal
    detector: RecordDetector
    seed: int

    @classmethod
    def fit(cls, normal: Normal, detector: object, seed: int) -> Self:
        return cls(normal, RecordDetector.fit(normal, seed), seed)

    def score(self, table: Table) -> pl.DataFrame:
        scores = self.detector.scores(self.normal.schema.encode(table, modelled_only=True))
        pvalues = self.detector.calibration.pvalues(scores)
        return pl.DataFrame({"row": np.arange(len(scores)), "score": scores, "p_value": pvalues})

    def weigh(self, records: Records) -> Weighed:
        rows = np.sort(np.random.default_rng(self.seed).permutation(len(records))[:SAMPLE_ROWS])
        learned = BatchDetector.fit(self.normal, self.detector, records.take(rows), rows, self.seed)
        return Weighed(records, learned.scores(records, np.arange(len(records))), learned)

    def rank(self, table: Table, top: int | None = None) -> pl.DataFrame:
        weighed = self.weigh(self.normal.schema.encode(table, modelled_only=True))
        return weighed.listed(weighed.scores, top)

    def to_state(self) -> dict[str, Any]:
        return {"detector": self.detector.to_state(), "seed": self.seed}

    @classmethod
    def from_state(cls, state: dict[str, Any], normal: Normal) -> Self:
        return cls(normal, RecordDetector.from_state(state["detector"], normal), state["seed"])
