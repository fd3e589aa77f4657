"""One interface to every detector: a score, its calibration and its reason."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
import polars as pl

from oddsift.lists.reasons import sentences, surges
from oddsift.lists.reasons.rarity import Rarities
from oddsift.lists.reasons.sentences import Texts
from oddsift.ranking.batch import BatchDetector, Parts
from oddsift.ranking.calibration import Calibration
from oddsift.ranking.record import RecordDetector
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records

if TYPE_CHECKING:
    from oddsift.ranking.paper import FittedDetector

_EXPLAINED_CELLS = 4_000_000
_EVIDENCE_CELLS = 100_000  # few enough for the detectors' working arrays to stay in the cache


class Scorer(Protocol):
    """`positions` are the records' row numbers in their batch. No answer depends on the others."""

    @property
    def rarities(self) -> Rarities: ...

    @property
    def calibration(self) -> Calibration: ...

    def scores(self, records: Records, positions: Ints) -> Floats: ...

    def causes(self, records: Records, positions: Ints) -> Texts: ...


def reasons_of(scorer: Scorer, records: Records, positions: Ints, scores: Floats) -> pl.Series:
    """Causes are sought only for the records that stand out."""
    normal = scorer.rarities.normal
    unusual = sentences.standing_out(scorer.calibration, scores)
    unusual |= sentences.novel(records, normal.flaggable).any(axis=0)
    rows, texts = np.flatnonzero(unusual), [sentences.ORDINARY]
    for start, stop in workers.spans(len(rows), _EXPLAINED_CELLS // normal.schema.modelled):
        some = records.take(rows[start:stop])
        causes = scorer.causes(some, positions[rows[start:stop]])
        texts += sentences.after_new_contexts(causes, some).tolist()
    return pl.Series("reason", texts, pl.String).gather(np.cumsum(unusual) * unusual)


def _blocks(records: Records) -> list[slice]:
    size = max(_EVIDENCE_CELLS // records.schema.modelled, 64)
    return [slice(*span) for span in workers.spans(len(records), size) or [(0, 0)]]


@dataclass(frozen=True)
class Alone:
    """The default detector, judging each record on its own."""

    rarities: Rarities
    detector: RecordDetector

    @property
    def calibration(self) -> Calibration:
        return self.detector.calibration

    def scores(self, records: Records, positions: Ints) -> Floats:
        return self.detector.scores(records, self.rarities.own)

    def contributions(self, records: Records) -> Floats:
        def block(rows: slice) -> Floats:
            return self.detector.contributions(records.take(rows), self.rarities.own)

        return np.hstack(workers.each(block, _blocks(records)))

    def causes(self, records: Records, positions: Ints) -> Texts:
        return sentences.reasons(self.rarities, records, self.contributions(records))


@dataclass(frozen=True)
class Together:
    """The default detector, with what it learned from a `sample` of the batch, if anything."""

    rarities: Rarities
    detector: BatchDetector
    sample: Records | None

    @property
    def calibration(self) -> Calibration:
        return self.detector.calibration

    def scores(self, records: Records, positions: Ints) -> Floats:
        return self.detector.scores(records, positions)

    def causes(self, records: Records, positions: Ints) -> Texts:
        found = workers.each(
            lambda rows: self.detector.parts(records.take(rows), positions[rows]),
            _blocks(records),
        )
        evidence = Parts(*map(np.hstack, zip(*found, strict=True)))
        told = np.full(len(records), "", object)
        if self.sample is not None:
            joined, cut = Records.concat([self.sample, records]), len(self.sample)
            sample, records = joined.take(slice(cut)), joined.take(slice(cut, None))
            told = surges.surges(self._history, sample, records, evidence.batch)
        return sentences.reasons_in_batch(self.rarities, records, evidence, told)

    @cached_property
    def _history(self) -> Records:
        return self.rarities.normal.reference.take(slice(surges.HISTORY_ROWS))


@dataclass(frozen=True)
class Published:
    """One of the paper's detectors."""

    rarities: Rarities
    detector: "FittedDetector"
    calibration: Calibration

    @classmethod
    def of(cls, rarities: Rarities, detector: "FittedDetector") -> Self:
        return cls(
            rarities, detector, Calibration(detector.scores(rarities.normal.reference, own=True))
        )

    def scores(self, records: Records, positions: Ints) -> Floats:
        return self.detector.scores(records, self.rarities.own)

    def causes(self, records: Records, positions: Ints) -> Texts:
        return np.array(self.detector.reasons(records, self.rarities.own), object)
