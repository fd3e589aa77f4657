"""A short rule for any group of records, and how the group differs from the history."""

from typing import NamedTuple

import numpy as np

from oddsift.patterns.baselines.comparison import Comparison
from oddsift.patterns.baselines.significance import PValue
from oddsift.patterns.findings import wording
from oddsift.patterns.pattern import Difference, Pattern, Share
from oddsift.patterns.pool import Pool
from oddsift.patterns.regions import Region, Split
from oddsift.patterns.searches.climbing import Climber, Guesses, Rule
from oddsift.patterns.searches.tallies import MOST_CONDITIONS
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.runtime.words import joined, percent

_LEAST_FIT = 0.6
_MOST_BLUR = 0.3  # ordinary records that a rule may take in beyond its region, per member
_FIT_PER_NAT = 0.004  # what a rule must gain in fit to be longer
_GUESSES = 4
_MOST_COLUMNS = 6
_LEAST_CONTRAST, _CHANCE_NATS = 0.5, 6.0  # for each record, and for the group as a whole
_SHOWN_VALUES = 5
_COMMON = 1.25  # a condition says little alone if the group meets it under so many times as often


class _Contrast(NamedTuple):
    """One column of a group beside the history."""

    strength: float  # in nats per record of the group
    favoured: Flags  # the items that the group holds more often
    in_group: Floats
    in_history: Floats


def _strongest_first(contrasts: list[_Contrast]) -> list[int]:
    return sorted(range(len(contrasts)), key=lambda p: -contrasts[p].strength)


class Describer:
    """`pool` is the comparison's, with the columns that a description may use."""

    def __init__(self, comparison: Comparison, pool: Pool) -> None:
        self.comparison, self.pool, self.items = comparison, pool, pool.items
        self.climber = Climber(pool.items, np.ones(len(pool)))
        history = slice(pool.history_rows)
        self.usual = [self.items.counts(p, history) for p in range(len(pool.columns))]

    def _contrast(self, position: int, members: Ints) -> _Contrast:
        in_group = self.items.counts(position, members) / len(members)
        in_history = self.usual[position] / self.pool.history_rows
        floor = 0.5 / self.pool.history_rows
        if self.items.ordered[position]:
            lead = np.append(0, np.cumsum((in_group - 2 * in_history)[1:]))
            stop = int((lead - np.minimum.accumulate(lead)).argmax())
            start = stop - int(lead[stop::-1].argmin())
            favoured = (np.arange(len(lead)) > start) & (np.arange(len(lead)) <= stop)
            if in_group[0] - 2 * in_history[0] >= lead[stop] - lead[start]:
                favoured = np.arange(len(lead)) == (in_group - in_history).argmax()
        else:
            lead = in_group - in_history
            favoured = (in_group > 2 * in_history) & (in_group * len(members) > 1)
            favoured &= lead >= 0.02 * lead.max()
            favoured[lead.argmax()] = True
        share, usual = in_group[favoured].sum(), in_history[favoured].sum()
        strength = share * np.log(max(share, floor) / (usual + floor)) * (share - usual) ** 2
        return _Contrast(strength, favoured, in_group, in_history)

    def _usual_count(self, rows: Ints) -> float:
        """How many of a batch fall among these rows of the pool, going by the history."""
        history = self.pool.history_rows
        return int(np.count_nonzero(rows < history)) / history * (len(self.pool) - history)

    def _fit(self, rule: Rule, members: Ints) -> tuple[float, float]:
        met = int(np.count_nonzero(rule.meets[members]))
        in_batch = int(np.count_nonzero(rule.meets[self.pool.history_rows :]))
        return met / len(members), met / max(in_batch, 1)

    def _rule(self, members: Ints, contrasts: list[_Contrast], hint: list[int]) -> Rule:
        split = Split.of(members, np.ones(len(self.pool)))
        telling = _strongest_first(contrasts)[:_GUESSES]
        starts = [[], *([p] for p in telling), hint[:3]]
        positions = np.array([start + [-1] * (MOST_CONDITIONS - len(start)) for start in starts])
        favoured = np.concatenate([contrast.favoured for contrast in contrasts]).astype(np.int64)
        guesses = Guesses(favoured, positions, np.ones_like(positions), np.full(len(starts), -1))
        rules = self.climber.climb(split, guesses, len(starts))
        rules += self.climber.climb(split, guesses, len(starts), steps=0)
        rules += self.climber.climb(split, guesses, len(starts), trim=True)

        def merit(rule: Rule) -> float:
            coverage, precision = self._fit(rule, members)
            telling = len(members) / (len(members) + self._usual_count(np.flatnonzero(rule.meets)))
            return float(np.sqrt(coverage * precision * telling) - _FIT_PER_NAT * rule.cost)

        return max(rules, key=merit)

    def _shares(self, position: int, contrast: _Contrast) -> tuple[Share, ...]:
        _, favoured, in_group, in_history = contrast
        numbers = np.arange(len(favoured))
        if self.items.ordered[position]:
            inside = np.flatnonzero(favoured)
            parts = [favoured, (numbers > 0) & (numbers < inside[0]), numbers > inside[-1]]
            parts = [parts[1], parts[0], parts[2], (numbers == 0) & ~favoured]
            parts = [part for part in parts if in_group[part].any() or in_history[part].any()]
            names = [wording.range_name(self.pool, position, part) for part in parts]
        else:
            weight = in_group + in_history / 2
            top = np.argsort(-weight, kind="stable")[: min(_SHOWN_VALUES, np.count_nonzero(weight))]
            parts = [numbers == item for item in top]
            names = [wording.value_name(self.pool, position, item) for item in top]
            if weight[rest := ~np.isin(numbers, top)].any():
                parts, names = [*parts, rest], [*names, "all others"]
        return tuple(
            Share(name, float(in_group[part].sum()), float(in_history[part].sum()))
            for name, part in zip(names, parts, strict=True)
        )

    def _usually(self, position: int, contrasts: list[_Contrast], in_rule: list[int]) -> str:
        """A condition that is common by itself is told beside the rest of its rule."""
        _, favoured, in_group, in_history = contrasts[position]
        usual, whom = in_history[favoured].sum(), "the history"
        if position in in_rule and len(in_rule) > 1 and in_group[favoured].sum() < _COMMON * usual:
            history = self.items.of_rows[:, : self.pool.history_rows]
            rest = np.all([contrasts[p].favoured[history[p]] for p in in_rule if p != position], 0)
            if rest.any():
                usual = favoured[history[position, rest]].mean()
                whom = "the history that meets the rest of the rule"
        return f"{percent(usual.round(9))} of {whom}" if usual else f"none in {whom}"

    def _differences(
        self, members: Ints, contrasts: list[_Contrast], shown: list[int], is_rule: bool
    ) -> tuple[Difference, ...]:
        """For the columns `shown`, and then any others in which the group stands out."""
        least = max(_LEAST_CONTRAST, _CHANCE_NATS / len(members))
        also = [p for p in _strongest_first(contrasts) if contrasts[p].strength > least]
        differences = []
        for p in list(dict.fromkeys(shown + also))[:_MOST_COLUMNS]:
            _, favoured, in_group, _ = contrasts[p]
            text = (
                f"{wording.condition(self.pool, p, favoured, members)}: "
                f"{percent(min(in_group[favoured].sum().round(9), 1))} of the group, "
                f"{self._usually(p, contrasts, shown if is_rule else [])}"
            )
            name = wording.column_name(self.pool, p)
            differences.append(Difference(name, text, self._shares(p, contrasts[p])))
        return tuple(differences)

    def pattern(self, region: Region, score: float, p_value: PValue, search: str) -> Pattern:
        members, columns = region.rows[region.rows >= self.pool.history_rows], region.columns
        contrasts = [self._contrast(p, members) for p in range(len(self.usual))]
        by_strength = _strongest_first(contrasts)
        found_in = [p for p in by_strength if self.pool.columns[p] in columns]
        rule = self._rule(members, contrasts, found_in)
        coverage, precision = self._fit(rule, members)
        rows = np.flatnonzero(rule.meets)
        blur = self._usual_count(rows) - self._usual_count(region.rows)
        fits = min(coverage, precision) >= _LEAST_FIT and blur <= _MOST_BLUR * len(members)
        if fits:
            shown = [p for p in by_strength if p in rule.positions]
            for p in shown:
                contrasts[p] = contrasts[p]._replace(favoured=rule.allowed[self.items.span(p)])
            text = " and ".join(
                wording.condition(self.pool, p, contrasts[p].favoured, members) for p in shown
            )
        else:
            shown, coverage, precision = found_in[:_MOST_COLUMNS], 1.0, 1.0
            names = [wording.column_name(self.pool, p) for p in shown]
            text = f"unusual values of {joined(names)}"
        differences = self._differences(members, contrasts, shown, fits)
        # A region that was fitted to its members holds too little of the history; a rule less so.
        (expected,) = self.comparison.baseline.expected([rows if fits else region.rows])
        return Pattern(
            rows=tuple(self.comparison.in_input(members).tolist()),
            columns=tuple(difference.column for difference in differences),
            rule=text,
            observed=len(members),
            expected=float(expected * precision / coverage),
            score=float(score),
            p_value=p_value.value,
            p_value_is_bound=p_value.is_bound,
            search=search,
            coverage=coverage,
            precision=precision,
            differences=differences,
        )
