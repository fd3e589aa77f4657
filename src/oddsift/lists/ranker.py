"""A model's detector applied to whole tables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from oddsift.lists import explain, frames, rollup, shortlist
from oddsift.lists.chunked import Chunk, Chunks, encoded
from oddsift.lists.hidden import Hidden, leading
from oddsift.lists.reasons.rarity import Rarities
from oddsift.lists.scorers import Alone, Published, Scorer, Together
from oddsift.lists.shortlist import Shortlist
from oddsift.normal import Normal
from oddsift.ranking.batch import SAMPLE_ROWS, BatchDetector
from oddsift.ranking.calibration import Tally
from oddsift.ranking.lessons import Verdicts, reweighted
from oddsift.ranking.record import RecordDetector
from oddsift.runtime import progress
from oddsift.runtime.checks import whole_number
from oddsift.runtime.compiled import Floats
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import collected
from oddsift.tables import Records, Table
from oddsift.tables.formats.frames import stacked

if TYPE_CHECKING:
    from oddsift.ranking.paper import Detector, FittedDetector

_CONTRASTS_EACH, _MOST_CONTRASTS = 4, 200  # history records beside the interesting ones


@dataclass(frozen=True)
class Wanted:
    """Which list a user asks for."""

    top: int | None = None
    fdr: float | None = None
    by: str | None = None
    values: bool = False

    def __post_init__(self) -> None:
        if self.top is not None:
            whole_number("top", self.top, least=1)
        if self.fdr is not None and not (isinstance(self.fdr, Real) and 0 < self.fdr <= 1):
            raise InputError(f"fdr must be above 0 and at most 1, not {self.fdr!r}")
        if self.by is not None and not isinstance(self.by, str):
            raise InputError(f"by must be the name of one column, not {self.by!r}")


@dataclass(frozen=True)
class Weighed:
    """One encoded batch, scored with what was learned from all of it."""

    records: Records
    scores: Floats
    scorer: Together

    def listed(self, scores: Floats, top: int | None = None, values: bool = False) -> pl.DataFrame:
        """The ranked list, in the order of `scores`."""
        tally = Tally(self.scorer.calibration)
        tally.add(self.scores)
        found = Shortlist(self.records, np.arange(len(scores)), self.scores)
        return frames.ranked(self.scorer, found, tally, scores, Wanted(top).top, values)


@dataclass(frozen=True)
class Ranker:
    """`published`, if the user chose one of the paper's detectors, serves all but `weigh`.

    `own` says that the tables given are the history itself. `detector` stays as it was fitted,
    whatever the `verdicts`, so that taking them away gives back the earlier scores exactly.
    """

    normal: Normal
    detector: RecordDetector
    seed: int
    published: "FittedDetector | None" = None
    own: bool = False
    verdicts: Verdicts | None = None

    @classmethod
    def fit(cls, normal: Normal, detector: "Detector | str | None", seed: int) -> Self:
        published = None
        if detector is not None:
            from oddsift.ranking.paper import fit_detector

            published = fit_detector(detector, normal)
        return cls(normal, RecordDetector.fit(normal), seed, published)

    def refitted(self, normal: Normal) -> Self:
        """On an updated history, with no verdicts. A published detector keeps its choices."""
        published = self.published and self.published.from_state(self.published.to_state(), normal)
        return type(self)(normal, RecordDetector.fit(normal), self.seed, published)

    @cached_property
    def taught(self) -> RecordDetector:
        """`detector`, re-weighted by the verdicts and calibrated afresh."""
        return self.detector if self.verdicts is None else reweighted(self.detector, self.verdicts)

    @cached_property
    def _contrasted(self) -> Verdicts | None:
        """The verdicts, after a few history records that stand as normal ones.

        Without them, "interesting" alone would raise every record alike. They are too small a
        share of the history to bend its calibration.
        """
        if self.verdicts is None:
            return None
        history, (records, interesting, patterns) = self.normal.reference, self.verdicts
        count = min(_CONTRASTS_EACH * int(interesting.sum()), _MOST_CONTRASTS, len(history) // 20)
        contrasts = history.take(slice(len(history) - count, None))
        flags = np.append(np.zeros(count, bool), interesting)
        return Verdicts(Records.concat([contrasts, records], self.normal.schema), flags, patterns)

    @cached_property
    def untaught(self) -> "Ranker | None":
        """The same without the verdicts, if there are any."""
        return None if self.verdicts is None else replace(self, verdicts=None)

    @cached_property
    def scorer(self) -> Alone | Published:
        """Of each record on its own."""
        rarities = Rarities(self.normal, self.own)
        if self.published is None:
            return Alone(rarities, self.taught)
        return Published.of(rarities, self.published)

    def score(self, table: Table) -> pl.DataFrame:
        return stacked([self.scored(chunk) for chunk in encoded(self.normal.schema, table)])

    def scored(self, chunk: Chunk) -> pl.DataFrame:
        scores = self.scorer.scores(chunk.records, chunk.positions)
        labels = frames.labelled(self.normal.schema, chunk.positions, chunk.records.ids)
        pvalues = pl.Series("p_value", self.scorer.calibration.pvalues(scores))
        return pl.DataFrame([*labels, pl.Series("score", scores), pvalues])

    def rank(self, table: Table, wanted: Wanted) -> pl.DataFrame:
        top, fdr = wanted.top, wanted.fdr
        with progress.task("Ranking"):
            if wanted.by is not None:
                by = rollup.column_named(self.normal.schema, wanted.by)
                return rollup.rolled_up(
                    self._with_context(by).scorer, table, by, top, fdr, wanted.values
                )
            if self.own and fdr is not None:
                raise InputError(
                    "`fdr` needs a history: against itself, a table's p-values are only ranks. "
                    "Use `top`, or give a history"
                )
            chunks = Chunks(self.normal.schema, table)
            scorer = self.scorer if self.published else self.batch_scorer(chunks)
            parts = chunks.spread(partial(shortlist.candidates_of_all, scorer, top, fdr))
            return _listed(scorer, *shortlist.merged_candidates(parts, scorer, top), wanted)

    def hidden_in_scores(self, table: Table, scored: pl.DataFrame) -> Hidden | None:
        """What the verdicts did to `scored`, which `score` gave. None if there are none."""
        if self.untaught is None:
            return None
        with collected():  # the table's notices have been given
            before = self.untaught.score(table)
        return Hidden.by_scores(before["score"].to_numpy(), scored["score"].to_numpy())

    def hidden_in_list(self, table: Table, wanted: Wanted, ranked: pl.DataFrame) -> Hidden | None:
        """What the verdicts did to `ranked`, which `rank` gave. None if there are none."""
        if self.untaught is None:
            return None
        first = wanted.top or (None if wanted.fdr else leading(len(ranked)))
        with collected():
            before = self.untaught.rank(table, replace(wanted, top=first, values=False))
        noun = "record" if wanted.by is None else "group"
        # The first column is the row, or else the group.
        return Hidden.between(before.to_series(), ranked.to_series()[:first], first, noun)

    def weigh(self, records: Records) -> Weighed:
        chunk = Chunk(records, 0)
        scorer = self.batch_scorer([chunk])
        return Weighed(records, scorer.scores(records, chunk.positions), scorer)

    def batch_scorer(self, chunks: Iterable[Chunk]) -> Together:
        if self.own:
            detector = BatchDetector.of_history(self.taught, self._contrasted)
            return Together(self.scorer.rarities, detector, None)
        job = partial(shortlist.sample_of_all, self.seed)
        parts = chunks.spread(job) if isinstance(chunks, Chunks) else [job(chunks)]
        return self.learned_from(shortlist.merged(parts, SAMPLE_ROWS))

    def learned_from(self, sample: Shortlist) -> Together:
        # Codes of new values depend on how the batch was cut, until they are numbered afresh.
        records = sample.records.under(self.normal.schema)
        learned = BatchDetector.fit(
            self.taught, records, sample.positions, self.seed, self._contrasted
        )
        return Together(self.scorer.rarities, learned, records)

    def explain(self, table: Table, rows: int | Iterable[int]) -> pl.DataFrame:
        schema, scorer = self.normal.schema, self.scorer
        positions = explain.row_numbers(rows)
        records = shortlist.picked(encoded(schema, table), positions)
        if isinstance(scorer, Alone):
            parts = scorer.contributions(records)
        else:
            parts = np.full(records.codes.shape, np.nan)
        return explain.explained(scorer.rarities, records, positions, parts)

    def _with_context(self, name: str) -> "Ranker":
        """With a column as context, since a quiet user's every record would hold a rare value."""
        schema, flaggable = self.normal.schema, self.normal.flaggable
        index = rollup.modelled_index(schema, name)
        if self.published or index is None or index not in flaggable or len(flaggable) == 1:
            return self
        columns = tuple(replace(c, context=c.context or c.name == name) for c in schema.columns)
        history = replace(self.normal.reference, schema=replace(schema, columns=columns))
        ranker = Ranker.fit(Normal.fit(history, self.seed), None, self.seed)
        if (verdicts := self.verdicts) is not None:
            verdicts = verdicts._replace(records=replace(verdicts.records, schema=history.schema))
        return replace(ranker, own=self.own, verdicts=verdicts)

    def to_state(self) -> dict[str, Any]:
        published = self.published.to_state() if self.published else None
        return {"detector": self.detector.to_state(), "seed": self.seed, "published": published}

    @classmethod
    def from_state(cls, state: dict[str, Any], normal: Normal) -> Self:
        published = None
        if state["published"] is not None:
            from oddsift.ranking.paper import FittedDetector

            published = FittedDetector.from_state(state["published"], normal)
        detector = RecordDetector.from_state(state["detector"], normal)
        return cls(normal, detector, state["seed"], published)


def _listed(scorer: Scorer, found: Shortlist, tally: Tally, wanted: Wanted) -> pl.DataFrame:
    """The list, from the merged candidates of every chunk."""
    if wanted.fdr is not None:
        found = found.take(np.flatnonzero(tally.qvalues(found.scores) <= wanted.fdr))
    return frames.ranked(scorer, found, tally, found.scores, None, wanted.values)
