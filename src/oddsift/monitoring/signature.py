"""What a pattern's records are like, in plain values that hold under any period's codes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from oddsift.lists import frames
from oddsift.patterns.pattern import Pattern
from oddsift.runtime.compiled import Flags
from oddsift.tables import Records

_MOST_VALUES = 200
_LEAST_LEAD = 0.05  # of the lead of the value that the group favours most
_LEAST_LIKE = 0.7  # the share of the traits' weight that a record must meet
_TAIL = 0.05


def _cells(records: Records, name: str) -> tuple[pl.Series, Flags]:
    """A column's numbers or labels, and which of them the history never had."""
    schema = records.schema
    index = next((k for k, column in enumerate(schema.columns) if column.name == name), None)
    if index is None:
        return pl.Series([None] * len(records), dtype=pl.String), np.zeros(len(records), np.bool_)
    if index in schema.numeric:
        cells = pl.Series(records.numbers[schema.numeric.index(index)], nan_to_null=True)
    else:
        cells = frames.cells(records, index)
    return cells.alias("value"), records.codes[index] >= schema.columns[index].arity


@dataclass(frozen=True)
class Trait:
    """A record has the trait if its cell in `column` is any of the things that are listed."""

    column: str
    values: tuple[str | None, ...] = ()  # None is a missing value
    low: float | None = None
    high: float | None = None
    novel: bool = False  # any value that the history lacks

    def of_each(self, records: Records) -> Flags:
        cells, novel = _cells(records, self.column)
        # A column may be a category in one period's history and a number in another's.
        values = pl.Series(self.values, dtype=pl.String).cast(cells.dtype, strict=False)
        met = cells.is_in(values.drop_nulls().implode()).fill_null(None in self.values)
        if self.low is not None:
            numbers = cells.cast(pl.Float64, strict=False)
            met |= numbers.is_between(self.low, self.high).fill_null(False)
        found: Flags = met.to_numpy() | (novel & self.novel)
        return found


def _trait(name: str, group: Records, history: Records) -> Trait:
    (cells, novel), (usual, _) = _cells(group, name), _cells(history, name)
    if cells.dtype == pl.Float64:
        if cells.null_count() > len(cells) / 2:
            return Trait(name, (None,))
        # Numbers that the group has: between them, the range of a small group would hold few.
        numbers = np.sort(cells.drop_nulls().to_numpy())
        outliers = int(_TAIL * len(numbers))
        low, high = numbers[[outliers, -1 - outliers]].tolist()
        # A range at one end of the usual values is open at that end.
        below, above = int((usual < low).sum()), int((usual > high).sum())
        low = -np.inf if below < _TAIL * above else low
        high = np.inf if above < _TAIL * below else high
        return Trait(name, low=low, high=high)
    if novel.mean() > 0.5 and cells.n_unique() > len(cells) / 2:
        return Trait(name, novel=True)
    shares = [part.value_counts(normalize=True, name="share") for part in (cells, usual)]
    leads = shares[0].join(shares[1], on="value", how="left", nulls_equal=True)
    leads = leads.with_columns(lead=pl.col("share") - pl.col("share_right").fill_null(0))
    leading = pl.col("lead") >= _LEAST_LEAD * pl.col("lead").max()
    favoured = leads.filter(leading | pl.col("share_right").is_null())
    return Trait(name, tuple(favoured.sort(-pl.col("lead"), "value")["value"][:_MOST_VALUES]))


def _usual_share(trait: Trait, history: Records) -> float:
    if trait.novel:  # new values come as often as values that were seen only once
        return float(_cells(history, trait.column)[0].is_unique().sum() / len(history))
    return float(trait.of_each(history).mean())


@dataclass(frozen=True)
class Signature:
    """A record is like the pattern if the weights of the traits that it has reach `least`."""

    traits: tuple[Trait, ...]
    weights: tuple[float, ...]  # the log of how much commoner each is in the group
    least: float
    usual: float  # the share of the history that is like the pattern

    @classmethod
    def of_group(cls, pattern: Pattern, batch: Records, history: Records) -> Self:
        group = batch.take(pattern.rows)
        traits = tuple(_trait(name, group, history) for name in pattern.columns)
        met = np.array([trait.of_each(group) for trait in traits])
        usual = np.array([_usual_share(trait, history) for trait in traits])
        weights = np.log(np.maximum(met.mean(axis=1) / (usual + 1 / len(history)), 1.01))
        least = min(_LEAST_LIKE * weights.sum(), np.median(weights @ met))
        least = max(float(least) - 1e-9, 1e-9)  # a record needs some trait
        like = weights @ np.array([trait.of_each(history) for trait in traits]) >= least
        share = max(like.mean(), pattern.expected / len(batch) * any(t.novel for t in traits))
        return cls(traits, tuple(weights.tolist()), least, float(share))

    @classmethod
    def of_silence(cls, pattern: Pattern, history: Records) -> Self:
        """The records that have stopped. The pattern names their value only in its rule."""
        (name,) = pattern.columns
        labels = _cells(history, name)[0].drop_nulls().unique().cast(pl.String)
        named = [label for label in labels if pattern.rule.startswith(f"{name} = {label} ")]
        trait = Trait(name, tuple(sorted(named, key=len)[-1:]))
        return cls((trait,), (1.0,), 1.0, _usual_share(trait, history))

    def of_each(self, records: Records) -> Flags:
        scores = np.zeros(len(records))
        for trait, weight in zip(self.traits, self.weights, strict=True):
            scores += weight * trait.of_each(records)
        return scores >= self.least

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        traits = tuple(Trait(**t | {"values": tuple(t["values"])}) for t in state["traits"])
        return cls(traits, tuple(state["weights"]), state["least"], state["usual"])
