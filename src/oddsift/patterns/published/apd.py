"""Anomaly Pattern Detection: rules under which more records are flagged than in the history."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from oddsift.normal.counts import KeyIndex, row_keys
from oddsift.patterns.published.finding import Finding, Group, Pool, ranked
from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel
from oddsift.runtime.messages import InputError

MOST_COLUMNS = 200
_THRESHOLD_ROWS = 50_000


class Rules(NamedTuple):
    """The values that flagged records take in one or two columns, and the pool's counts of each."""

    columns: tuple[int, ...]
    keys: Ints  # rising
    flagged: Ints
    matching: Ints


class Apd:
    """The pool's rows outside the batch serve as the history."""

    def __init__(self, pool: Pool, flagged_share: float, rule_level: float, groups: int) -> None:
        columns = pool.normal.flaggable.tolist()
        if len(columns) > MOST_COLUMNS:
            raise InputError(
                f"apd tests every pair of columns and takes at most {MOST_COLUMNS}, "
                f"not {len(columns):,}: ignore some, or use another method"
            )
        usual = pool.surprise_of(pool.normal.reference.take(slice(_THRESHOLD_ROWS)), own=True)
        self.surprise, self.codes = pool.surprise(), pool.records.codes
        self.flagged = self.surprise > np.quantile(usual, 1 - flagged_share)
        self.rule_level, self.groups = rule_level, groups
        self.rules = workers.each(
            self._rules, [*combinations(columns, 1), *combinations(columns, 2)]
        )

    def _rules(self, columns: tuple[int, ...]) -> Rules:
        keys = row_keys(self.codes, columns)
        distinct, flagged = np.unique(keys[self.flagged], return_counts=True)
        return Rules(
            columns, distinct, flagged, _counts(KeyIndex(distinct).find(keys), len(distinct))
        )

    def __call__(self, rows: Ints) -> Finding:
        codes, flagged = self.codes.take(rows, axis=1), self.flagged[rows]
        evidence = [_evidence(rules, codes, flagged) for rules in self.rules]
        family = np.repeat(np.arange(len(evidence)), [len(part) for part in evidence])
        scores, keys = np.concatenate(evidence), np.concatenate([r.keys for r in self.rules])
        significant = np.flatnonzero(scores > -math.log(self.rule_level))

        groups: list[Group] = []
        rest, codes = rows[flagged], codes[:, flagged]
        for rule in significant[np.argsort(-scores[significant], kind="stable")]:
            if len(groups) == self.groups or not len(rest):
                break
            columns = self.rules[family[rule]].columns
            if (matches := row_keys(codes, columns) == keys[rule]).any():
                groups.append(Group(np.sort(rest[matches]), np.array(columns), float(scores[rule])))
                rest, codes = rest[~matches], codes[:, ~matches]
        score = float(scores.max(initial=0.0))
        return Finding(tuple(groups), score, ranked(rows, groups, self.surprise))


def _counts(found: Ints, length: int) -> Ints:
    return np.bincount(found + 1, minlength=length + 1)[1:]


def _evidence(rules: Rules, codes: Ints, flagged: Flags) -> Floats:
    found = KeyIndex(rules.keys).find(row_keys(codes, rules.columns))
    hits, drawn = _counts(found[flagged], len(rules.keys)), _counts(found, len(rules.keys))
    evidence = np.zeros(len(hits))
    fill_fisher(hits, drawn, rules.flagged, rules.matching, evidence)
    return evidence


@subkernel
def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


@kernel
def fill_fisher(hits: Ints, drawn: Ints, marked: Ints, total: Ints, out: Floats) -> None:
    """Minus the log of Fisher's one-sided p-value, where `hits` is above its expectation.

    That is the chance of `hits` or more of the `marked` among `drawn` of `total` records.
    """
    for i in range(len(hits)):
        if hits[i] * total[i] <= drawn[i] * marked[i]:
            continue
        unmarked = total[i] - marked[i]
        tail = term = 1.0  # in units of the chance of exactly `hits`
        for count in range(hits[i], min(drawn[i], marked[i])):
            term *= (marked[i] - count) * (drawn[i] - count)
            term /= (count + 1) * (unmarked - drawn[i] + count + 1)
            tail += term
        ways = _log_choose(marked[i], hits[i]) + _log_choose(unmarked, drawn[i] - hits[i])
        out[i] = _log_choose(total[i], drawn[i]) - ways - math.log(tail)
