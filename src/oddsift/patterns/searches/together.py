"""The default searches, run together on one batch and judged by one baseline."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsift.patterns.baselines.baseline import Baseline
from oddsift.patterns.baselines.drift import PastPeriods
from oddsift.patterns.pool import Pool
from oddsift.patterns.regions import Region, Search, Split
from oddsift.patterns.searches.calibrated import CalibratedSearch
from oddsift.patterns.searches.copies import CopySearch
from oddsift.patterns.searches.repeats import RepeatSearch
from oddsift.patterns.searches.rules import RuleSearch
from oddsift.patterns.searches.surprise import given_one_side, given_the_rest
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints

NO_SCORE = -10.0
_MOST_ROWS_AT_ONCE = 1_000_000  # to build the searches side by side, as each copies the pool


class Candidate(NamedTuple):
    search: int
    region: Region
    score: float
    pool: Pool  # with the columns that the search could use


def _calibrated(pool: Pool, columns: Ints, baseline: Baseline, seed: int) -> Search:
    # Columns outside the search are blanked, or their swings would show in their neighbours.
    records, context = pool.records, [column.context for column in pool.records.schema.columns]
    if not (kept := np.isin(np.arange(len(context)), pool.columns) | context).all():
        records = replace(records, codes=records.codes * kept[:, None])
    if isinstance(baseline, PastPeriods):
        surprise = given_one_side(records, baseline.periods, seed)
    else:
        surprise = given_the_rest(records, seed)
    return CalibratedSearch([surprise[column] for column in columns], columns)


class Searches:
    """`names` and `pools` have an entry for each search; a pool has the columns that it may use."""

    def __init__(self, pool: Pool, baseline: Baseline, seed: int) -> None:
        self.baseline = baseline
        weights, batch_rows = baseline.weights, max(len(baseline.batch.rows), 1)
        plan: list[tuple[str, Pool, Callable[[], Search]]] = []
        if pool.passing:
            passing = np.array(pool.passing)
            repeats = partial(RepeatSearch, pool.records.codes[passing], passing)
            plan.append(("repeat", pool, repeats))
            pool = pool.only(~np.isin(pool.columns, passing))
        # Columns that swing with the weather would set the scale for all the others. They are
        # left to a rule search of their own, and the steady ones are searched apart.
        if isinstance(baseline, PastPeriods) and not (steady := baseline.steady(pool.items)).all():
            plan.append(("rule", pool, partial(RuleSearch, pool.items, weights, batch_rows)))
            pool = pool.only(steady)
        columns = pool.columns[pool.columns < pool.normal.schema.modelled]
        plan.append(("rule", pool, partial(RuleSearch, pool.items, weights, batch_rows)))
        if len(columns):
            plan.append(("calibrated", pool, partial(_calibrated, pool, columns, baseline, seed)))
            plan.append(("constrained", pool, partial(CopySearch, pool.records.codes, columns)))
        self.names, self.pools = [step[0] for step in plan], [step[1] for step in plan]
        if len(pool) <= _MOST_ROWS_AT_ONCE:
            self.searches = workers.each(lambda step: step[2](), plan)
        else:
            self.searches = [build() for _, _, build in plan]

    def candidates(self, split: Split) -> list[Candidate]:
        if not len(split.rows):
            return []
        copies = self.searches[-1](split) if self.names[-1] == "constrained" else []

        def regions(k: int) -> list[Region]:
            search = self.searches[k]
            if isinstance(search, RuleSearch) and self.pools[k] is self.pools[-1]:
                return search(split, cores=copies)
            return copies if isinstance(search, CopySearch) else search(split)

        by_search = workers.each(regions, range(len(self.searches)))
        found = [(k, region) for k, of_search in enumerate(by_search) for region in of_search]
        scores = self.baseline.scores([region.rows for _, region in found], split)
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
