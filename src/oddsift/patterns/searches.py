"""The default searches, run together on one batch and judged by one baseline."""

from dataclasses import replace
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
    pool: Pool  # with the columns that the search could use


def _surprise(pool: Pool, baseline: Baseline, seed: int) -> Floats:
    # Columns outside the search are blanked, or their swings would show in their neighbours.
    context = [column.context for column in pool.records.schema.columns]
    kept = np.isin(np.arange(len(context)), pool.columns) | context
    records = (
        pool.records
        if kept.all()
        else replace(pool.records, codes=pool.records.codes * kept[:, None])
    )
    if isinstance(baseline, PastPeriods):
        return given_one_side(records, baseline.periods, seed)
    return given_the_rest(records, seed)


def _make(name: str, pool: Pool, baseline: Baseline, seed: int) -> Search:
    columns = pool.columns[pool.columns < pool.normal.schema.modelled]
    if name == "calibrated":
        return SurpriseSearch(_surprise(pool, baseline, seed)[columns], columns, baseline.weights)
    if name == "constrained":
        return CopySearch(pool.records.codes[columns], columns, baseline.weights)
    return RuleSearch(pool.items, baseline.weights, max(len(baseline.batch.rows), 1))


class Searches:
    """`names` and `pools` have an entry for each search; a pool has the columns that it may use."""

    def __init__(self, pool: Pool, baseline: Baseline, seed: int) -> None:
        self.baseline = baseline
        plan = [("rule", pool)]
        # Columns that swing with the weather would set the scale for all the others. They are
        # left to the first search, and the steady ones are searched apart.
        if isinstance(baseline, PastPeriods) and not (steady := baseline.steady(pool.items)).all():
            pool = pool.only(steady)
            plan.append(("rule", pool))
        if pool.columns[0] < pool.normal.schema.modelled:
            plan += [("calibrated", pool), ("constrained", pool)]
        self.names, self.pools = [name for name, _ in plan], [pool for _, pool in plan]
        self.searches = workers.each(lambda step: _make(*step, baseline, seed), plan)

    def candidates(self, split: Split) -> list[Candidate]:
        if not len(split.rows):
            return []
        found = [(k, region) for k, search in enumerate(self.searches) for region in search(split)]
        scores = self.baseline.weigh([region.rows for _, region in found], split).scores
        return [
            Candidate(k, region, float(score - region.penalty), self.pools[k])
            for (k, region), score in zip(found, scores, strict=True)
            if score > 0
        ]

    def best_scores(self, candidates: list[Candidate]) -> Floats:
        best = np.full(len(self.searches), NO_SCORE)
        for search, _, score, _ in candidates:
            best[search] = max(best[search], score)
        return best
