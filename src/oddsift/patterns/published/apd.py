"""Anomaly Pattern Detection: rules with more flagged records in the batch than in the history."""

import math
from itertools import combinations

import numpy as np

from oddsift.normal.counts import Counts
from oddsift.patterns.published.finding import Finding, Group, Pool, ranked
from oddsift.runtime.compiled import Floats, Ints, kernel, subkernel
from oddsift.runtime.messages import InputError
from oddsift.tables.keys import KeyIndex, row_keys

MOST_COLUMNS = 200
_THRESHOLD_ROWS = 50_000


class Apd:
    """A rule fixes one or two columns. The pool's rows outside the batch serve as the history."""

    def __init__(self, pool: Pool, flagged_share: float, rule_level: float, groups: int) -> None:
        columns = pool.normal.flaggable.tolist()
        if len(columns) > MOST_COLUMNS:
            raise InputError(
                f"apd tests every pair of columns and takes at most {MOST_COLUMNS}, "
                f"not {len(columns):,}: ignore some, or use another method"
            )
        usual = pool.surprise_of(pool.normal.reference.take(slice(_THRESHOLD_ROWS)), own=True)
        self.surprise, self.codes = pool.surprise(), pool.records.codes
        self.flagged = self.surprise > np.quantile(usual, 1 - float(flagged_share))
        self.rule_level, self.groups = rule_level, groups
        self.families = [*combinations(columns, 1), *combinations(columns, 2)]
        flagged_codes = self.codes.compress(self.flagged, axis=1)
        self.flagged_counts = [Counts.of(flagged_codes, family) for family in self.families]

    def __call__(self, rows: Ints) -> Finding:
        flagged = rows[self.flagged[rows]]
        codes = self.codes.take(flagged, axis=1)
        scores, family_of, example = self._tested_rules(codes, len(rows))
        significant = np.flatnonzero(scores > -math.log(self.rule_level))

        groups: list[Group] = []
        free = np.ones(len(flagged), np.bool_)
        for rule in significant[np.argsort(-scores[significant], kind="stable")]:
            columns = np.array(self.families[family_of[rule]])
            members = free & (codes[columns] == codes[columns, example[rule], None]).all(axis=0)
            if members.any():
                groups.append(Group(np.sort(flagged[members]), columns, float(scores[rule])))
                free &= ~members
            if len(groups) == self.groups or not free.any():
                break
        score = float(scores.max(initial=0.0))
        return Finding(tuple(groups), score, ranked(rows, groups, self.surprise))

    def _tested_rules(self, codes: Ints, batch_rows: int) -> tuple[Floats, Ints, Ints]:
        """Each rule that fits a flagged record of `codes`: its score, family and first record."""
        hits, in_pool, examples = [], [], []
        for family, counts in zip(self.families, self.flagged_counts, strict=True):
            rules = KeyIndex(row_keys(codes, family))
            hits.append(np.bincount(rules.groups))
            in_pool.append(counts.at(codes, family)[rules.firsts].astype(np.int64))
            examples.append(rules.firsts)
        family_of = np.repeat(np.arange(len(hits)), [len(part) for part in hits])
        scores = np.zeros(len(family_of))
        fill_fisher(
            np.concatenate(hits), np.concatenate(in_pool), batch_rows, len(self.flagged), scores
        )
        return scores, family_of, np.concatenate(examples)


@subkernel
def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


@kernel
def fill_fisher(hits: Ints, marked: Ints, drawn: int, total: int, out: Floats) -> None:
    """Minus the log of Fisher's one-sided p-value, where `hits` is above its expectation.

    That is the chance of `hits` or more of the `marked` among `drawn` of `total` records.
    """
    for i in range(len(hits)):
        if hits[i] * total <= drawn * marked[i]:
            continue
        unmarked = total - marked[i]
        tail = term = 1.0  # in units of the chance of exactly `hits`
        for count in range(hits[i], min(drawn, marked[i])):
            term *= (marked[i] - count) * (drawn - count)
            term /= (count + 1) * (unmarked - drawn + count + 1)
            tail += term
            if term < 1e-17:
                break
        ways = _log_choose(marked[i], hits[i]) + _log_choose(unmarked, drawn - hits[i])
        out[i] = _log_choose(total, drawn) - ways - math.log(tail)
