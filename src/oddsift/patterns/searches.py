"""The default searches, run together on one batch and judged by one baseline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsift.patterns.baseline import Baseline
from oddsift.patterns.copy_search import CopySearch
from oddsift.patterns.drift import PastPeriods
from oddsift.patterns.pool import Pool
from oddsift.patterns.regions import Region, Search, Split
from oddsift.patterns.rule_search import RuleSearch
from oddsift.patterns.surprise import given_one_side, given_the_rest
from oddsift.patterns.surprise_search import SurpriseSearch
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats

NO_SCORE = -10.0


class Candidate(NamedTuple):
    search: int
    region: Region
    score: float


def _surprise(pool: Pool, baseline: Baseline, seed: int) -> Floats:
    if isinstance(baseline, PastPeriods):
        return given_one_side(pool.records, baseline.periods, seed)
    return given_the_rest(pool.records, seed)


class Searches:
    def __init__(self, pool: Pool, baseline: Baseline, seed: int) -> None:
        self.baseline = baseline
        items, weights, batch_rows = pool.items, baseline.weights, max(len(baseline.batch.rows), 1)
        makers: dict[str, Callable[[], Search]] = {}
        makers["rule"] = lambda: RuleSearch(items, weights, batch_rows)
        # Columns that swing with the weather would set the scale for all the others. They are
        # left to the first search, and the steady ones are searched apart.
        steady = np.ones(len(pool.columns), np.bool_)
        if isinstance(baseline, PastPeriods) and not (steady := baseline.steady(items)).all():
            makers["steady rule"] = lambda: RuleSearch(items.only(steady), weights, batch_rows)
        columns = pool.columns[steady & (pool.columns < pool.normal.schema.modelled)]
        if len(columns):
            makers["calibrated"] = lambda: SurpriseSearch(
                _surprise(pool, baseline, seed)[columns], columns, weights
            )
            makers["constrained"] = lambda: CopySearch(
                pool.records.codes[columns], columns, weights
            )
        self.names = list(makers)
        self.searches: list[Search] = workers.each(lambda make: make(), makers.values())

    def candidates(self, split: Split) -> list[Candidate]:
        if not len(split.rows):
            return []
        found = [(k, region) for k, search in enumerate(self.searches) for region in search(split)]
        scores = self.baseline.weigh([region.rows for _, region in found], split).scores
        return [
            Candidate(k, region, float(score - region.penalty))
            for (k, region), score in zip(found, scores, strict=True)
            if score > 0
        ]

    def best_scores(self, candidates: list[Candidate]) -> Floats:
        best = np.full(len(self.searches), NO_SCORE)
        for search, _, score in candidates:
            best[search] = max(best[search], score)
        return best
