"""A published method as the scan, with a p-value from the same ordinary batches."""

from collections.abc import Mapping

import numpy as np

from oddsift.patterns.baselines.comparison import Comparison
from oddsift.patterns.findings.describe import Describer
from oddsift.patterns.pool import Pool
from oddsift.patterns.published.finding import Finding, Group
from oddsift.patterns.published.methods import prepare
from oddsift.patterns.regions import Region
from oddsift.patterns.scan import Demands, Outcome, null_distribution
from oddsift.runtime.compiled import Floats


def _best(finding: Finding) -> Floats:
    return np.array([finding.groups[0].score if finding.groups else finding.score])


def _region(pool: Pool, group: Group) -> Region:
    """A group and the history's records that are as unlikely in its columns."""
    normal, history = pool.normal, pool.records.take(slice(pool.history_rows))
    columns = np.isin(normal.flaggable, group.columns)
    likeliest = normal.log_likelihoods(pool.records.take(group.rows))[columns].sum(axis=0).max()
    alike = normal.log_likelihoods(history, own=True)[columns].sum(axis=0) <= likeliest
    return Region(np.append(np.flatnonzero(alike), group.rows), tuple(group.columns.tolist()), 0.0)


def scan_with(
    method: str, settings: Mapping[str, object], comparison: Comparison, demands: Demands
) -> Outcome:
    pool, baseline = comparison.pool, comparison.baseline
    own = np.arange(len(pool)) < pool.history_rows
    search = prepare(
        method, pool.normal, pool.records, own, seed=demands.seed, groups=demands.groups, **settings
    )
    finding = search(baseline.batch.rows)

    def replicate(number: int) -> Floats:
        return _best(search(baseline.replicate(number).rows))

    null = null_distribution(comparison, demands, [method], _best(finding), replicate)
    describer, patterns = Describer(comparison, pool), []
    for group in finding.groups:
        p_value = null.p_value(null.strength(0, group.score))
        if p_value.value <= demands.level:
            patterns.append(describer.pattern(_region(pool, group), group.score, p_value, method))
    # These methods give an order and no odds, so the score counts the rows that come after.
    scores = np.zeros(len(comparison.batch_rows) + sum(len(r.rows) for r in comparison.known))
    scores[comparison.in_input(finding.order)] = np.arange(len(finding.order), 0, -1)
    return Outcome(null.p_value(null.observed), tuple(patterns), null.drawn, lambda _: scores)
