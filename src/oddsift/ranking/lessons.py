"""What an analyst's verdicts teach: which views and columns matter, and which values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsift.ranking.features import Features
from oddsift.ranking.mixture import chances_of
from oddsift.ranking.record import RecordDetector
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records

_MOST_VERDICTS = 1_500
_FALSE_ALARM_ROWS = 4_000
_PRIOR_VERDICTS = 10.0
_WIDEST_REWEIGHTING = 5.0
# The batch's odds tell what is unusual. Whether that is interesting follows them only in part.
_HEEDED = 0.5
# Prior variances, in log odds: of a value's effect, of a weight of evidence, and of a constant.
_EFFECT_VARIANCE, _WEIGHT_VARIANCE, _CONSTANT_VARIANCE = 1.35, 0.04, 12.0
_WIDTH_POWER = 0.25  # the more columns there are, the less each one's effects vary
_INTERESTING_WEIGHT = 2.0  # such verdicts are the scarcer, and say more
_NEWTON_STEPS = 8
# False alarms are compared with heads of the history's own list, as their depth is not known.
_HEAD_ROWS = (30, 100, 300)
_MOST_EXCUSED = 0.5  # share of a head; so a rare value that nearly all of them hold still sinks
_CHANCE_DEVIATIONS = 3.0
_LEAST_BLAME = 0.25  # a weight moves all of a column's values, so a small share must not lower it
_ENOUGH_INTERESTING, _NORMAL_EACH = 4, 4


class Verdicts(NamedTuple):
    records: Records
    interesting: Flags
    normal_patterns: tuple[Records, ...] = ()  # the examples of each


def latest(interesting: Flags) -> Ints:
    """The verdicts to learn from: the last ones of each kind, in bounded number."""
    kinds = np.flatnonzero(interesting), np.flatnonzero(~interesting)
    return np.concatenate([rows[-_MOST_VERDICTS // 2 :] for rows in kinds])


def balance(interesting: Flags) -> float:
    """From 0 to 1: how far there are enough interesting verdicts to set against the normal ones.

    Judged records come from the head of a list, so false alarms share with the interesting records
    whatever makes a record rank. With too few of those to speak for it, that would be blamed.
    """
    found = int(interesting.sum())
    needed = min((len(interesting) - found) / _NORMAL_EACH, _ENOUGH_INTERESTING)
    return 1.0 if found >= needed else (found / needed) ** 2


def _excused(heads: Sequence[Floats]) -> Floats:
    """The shares to expect of any false alarms, from those in each head of the history's list."""
    shares: Floats = np.minimum(np.max(heads, axis=0), _MOST_EXCUSED)
    return shares


def _surplus(counts: Floats, expected: Floats) -> Floats:
    """How many times `counts` exceed the most that chance would give; 1 where they do not."""
    most = expected + _CHANCE_DEVIATIONS * np.sqrt(expected)
    ratios: Floats = np.maximum((counts + 1) / (most + 1), 1)
    return ratios


def _blame(detector: RecordDetector, records: Records, own: bool) -> tuple[Floats, Floats]:
    """The share of each column, and of each view, in what makes each record strange."""
    parts = detector.contributions(records, own), detector.judge(records, own)[1:]
    columns, views = (np.maximum(part, 0) + 1e-9 for part in parts)
    return columns / columns.sum(axis=0), views / views.sum(axis=0)


def reweighted(detector: RecordDetector, verdicts: Verdicts) -> RecordDetector:
    """`detector`, heeding more what made interesting records strange, and less what misled.

    The history is scored anew under the new weights, so p-values stay valid for later batches.
    """
    if not len(verdicts.records):
        return detector
    rows = latest(verdicts.interesting)
    interesting = verdicts.interesting[rows]
    trust = balance(interesting)
    history = detector.normal.reference.take(slice(_FALSE_ALARM_ROWS))
    strangest = np.argsort(-detector.scores(history, own=True))[: len(history) // 20 + 1]

    def factors(judged: Floats, false_alarms: Floats) -> Floats:
        prior = _PRIOR_VERDICTS * (false_alarms.mean(axis=1) + 1 / len(judged)) / 2
        found, misled = (
            (judged[:, kind].sum(axis=1) + prior) / (kind.sum() + _PRIOR_VERDICTS)
            for kind in (interesting, ~interesting)
        )
        heads = [false_alarms[:, :count].mean(axis=1) for count in _HEAD_ROWS]
        usual = _LEAST_BLAME + _excused(heads)
        surplus = _surplus(judged[:, ~interesting].sum(axis=1), np.sum(~interesting) * usual)
        ratios: Floats = (found / misled) ** trust / surplus ** (1 - trust)
        return ratios.clip(1 / _WIDEST_REWEIGHTING, _WIDEST_REWEIGHTING)

    columns, views = map(
        factors,
        _blame(detector, verdicts.records.take(rows), own=False),
        _blame(detector, history.take(strangest), own=True),
    )
    blend = detector.blend
    return detector.reweighted(blend.column_weights * columns, blend.view_weights * views)


def doubted(log_odds: Floats) -> Floats:
    """Damp high odds. They show that a record is unusual; a verdict may yet say it is harmless."""
    damped: Floats = log_odds - 0.5 * np.maximum(log_odds - 1, 0)
    return damped


class Lesson(NamedTuple):
    """A correction to the doubted log odds, by a record's values and by its evidence."""

    features: Features
    effects: Floats  # by bin
    weights: Floats  # by kind of evidence
    constant: float

    def parts(self, bins: Ints) -> Floats:
        """Features by rows: the effect of each value."""
        return self.effects.take(bins + self.features.starts[:-1, None])

    def log_odds(self, untaught: Floats, evidence: Floats, bins: Ints) -> Floats:
        total = doubted(untaught) + self.constant
        for weight, row in zip(self.weights, evidence, strict=True):
            total += weight * row
        for start, row in zip(self.features.starts, bins, strict=False):
            total += self.effects[start:].take(row)
        return total


def _multipliers(alike: Floats, before: Floats, interesting: Flags) -> Floats:
    """The likeliest correction to the log odds `before` is `alike @ multipliers`."""
    counts = np.where(interesting, _INTERESTING_WEIGHT, 1.0)
    multipliers: Floats = np.zeros(len(interesting))
    for _ in range(_NEWTON_STEPS):
        shifts = alike @ multipliers
        chances = chances_of(_HEEDED * (before + shifts))
        slopes = counts * _HEEDED * (interesting - chances)
        # The floor shortens the steps that a confident mistake would make far too long.
        firmness = counts * _HEEDED**2 * np.maximum(chances * (1 - chances), 0.1)
        system = np.eye(len(shifts)) + firmness[:, None] * alike
        multipliers = np.linalg.solve(system, firmness * shifts + slopes)
    return multipliers


def learn_lesson(
    features: Features, untaught: Floats, evidence: Floats, bins: Ints, interesting: Flags
) -> Lesson:
    """Logistic regression on the judged records, with their scores so far as the prior mean.

    It is solved for one multiplier a verdict, as verdicts are fewer than values. Values and
    evidence count from those of an ordinary record, not from the judged records' own mean, so that
    verdicts of one kind alone still move their like against the rest.
    """
    pairs = list(zip(features.centred_likeness, bins, strict=True))
    by_values = sum((likeness[row][:, row] for likeness, row in pairs), np.zeros((1, 1)))
    variance = _EFFECT_VARIANCE / max(by_values.diagonal().mean(), 1) ** _WIDTH_POWER
    alike = _CONSTANT_VARIANCE + _WEIGHT_VARIANCE * evidence.T @ evidence + variance * by_values
    multipliers = _multipliers(alike, doubted(untaught), interesting)
    effects = [
        variance * likeness @ np.bincount(row, multipliers, len(likeness))
        for likeness, row in pairs
    ]
    weights = _WEIGHT_VARIANCE * evidence @ multipliers
    constant = _CONSTANT_VARIANCE * multipliers.sum()
    return Lesson(features, np.concatenate([*effects, []]), weights, float(constant))


def tempered(lesson: Lesson, trust: float, false_alarms: Ints, ranked_history: Ints) -> Lesson:
    """`trust` of `lesson`, and for the rest only what sets `false_alarms` apart from ordinary ones.

    Both are given as bins, the history's with its strangest record first.
    """
    surpluses = _log_surpluses(lesson.features, false_alarms, ranked_history)
    effects = trust * lesson.effects - (1 - trust) * surpluses
    return Lesson(lesson.features, effects, trust * lesson.weights, trust * lesson.constant)


def sinking(lesson: Lesson, examples: Ints, depth: float, ranked_history: Ints) -> Lesson:
    """`lesson`, with the values that set a pattern's `examples` apart lowered by `depth` in all.

    A record with only some of those values sinks less, and one that is stranger still stays above.
    """
    surpluses = _log_surpluses(lesson.features, examples, ranked_history)
    total = lesson._replace(effects=surpluses).parts(examples).sum(axis=0).mean()
    return lesson._replace(effects=lesson.effects - surpluses * max(depth, 0) / max(total, 1))


def _log_surpluses(features: Features, false_alarms: Ints, ranked_history: Ints) -> Floats:
    """By bin: how much more often `false_alarms` hold it than the head of the history's list."""
    surpluses = []
    for cut, ordered, judged, past in zip(
        features.cuts, features.ordered, false_alarms, ranked_history, strict=True
    ):
        near = np.eye(cut.size)
        if ordered:
            near[1:, 1:] += np.eye(cut.size - 1, k=1) + np.eye(cut.size - 1, k=-1)
        held, usual, *heads = (
            near @ np.bincount(rows, minlength=cut.size) / len(rows)
            for rows in (judged, past, *(past[:count] for count in _HEAD_ROWS))
        )
        surpluses.append(_surplus(len(judged) * held, len(judged) * (usual + _excused(heads))))
    logs: Floats = np.log(np.concatenate([*surpluses, []]))
    return logs
