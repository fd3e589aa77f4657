"""The default Class 1 detector: it judges each record alone, from several views at once.

No one guess at the interesting process wins on every table. So each view is standardised on the
history, and the score is their weighted mean:

- rarity: how rare the values are, each on its own;
- distance: how far the numbers lie from the nearest history records;
- surprise: how unlikely the values are given their parents in the network;
- mismatch: how much less likely the parents make them, or that they were never seen at all;
- extremity: how many standard deviations the numbers lie from their medians.

A mean would bury a record whose one fault is a never-seen value, or a number far beyond the range.
Its rarity is raised until it scores above all but as many history records as had such a fault.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from oddsift.normal import Cells, Normal
from oddsift.normal.likelihood import Lookup, fill_cells
from oddsift.ranking.calibration import Calibration
from oddsift.ranking.closeness import Closeness, fill_closeness, learn_closeness
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints, kernel, subkernel
from oddsift.tables import Records

VIEWS = ("rarity", "distance", "surprise", "mismatch", "extremity")
_RARITY, _DISTANCE, _SURPRISE, _MISMATCH, _EXTREMITY = range(len(VIEWS))
# From here on, a view is the root of a sum of squares: one wild cell outweighs many mild ones.
_FIRST_ROOTED = _SURPRISE
# What each category and each number among the columns adds to the views' weights.
_CATEGORY_WEIGHTS = np.array([0.75, 0.0, 0.35, 0.7, 0.4])
_NUMBER_WEIGHTS = np.array([0.15, 0.4, 0.15, 0.02, 0.01])
_LEAST_SPREADS = np.array([0.3, 0.1, 0.3, 0.3, 0.1])
_NOVELTY_WEIGHT = 0.5  # surprise and rarity count a never-seen value too
_KEPT_ABOVE_FLOOR = 0.15  # of its own score, so that the raised records keep their order
_MOST_NOVEL = 0.01
_SCALE_ROWS = 3_000
_CALIBRATION_ROWS = 50_000
_BLOCK_CELLS = 32_768

Tables = tuple[tuple[Any, ...], tuple[Any, ...], Floats, Floats]


class Blend(NamedTuple):
    usual: Floats  # each column's mean surprise in the history
    conditioned: Floats  # 1 for a column that a context column bears on, else 0
    column_weights: Floats
    unseen_below: Floats  # a log marginal under this is that of a never-seen category
    novelty: Floats  # the weighted log chance that a normal record has one in this column
    floors: Floats  # the least score of a record whose value in this column is novel, or 0
    centres: Floats  # this and the next two are by view
    spreads: Floats
    view_weights: Floats


# The kernel takes `Blend` as two arrays, with these rows.
_USUAL, _CONDITIONED, _COLUMN_WEIGHT, _UNSEEN_BELOW, _NOVELTY, _FLOOR = range(6)
_CENTRE, _SPREAD, _VIEW_WEIGHT = range(3)


@subkernel
def _fill_novel(tables: Tables, marginal: Floats, numbers: Floats, own: int, novel: Ints) -> None:
    """Write, for each row that has novel values, the column with the highest floor; else -1."""
    closeness, by_column = Closeness(*tables[1]), tables[2]
    unseen_below, floors = by_column[_UNSEEN_BELOW], by_column[_FLOOR]
    for row in range(len(novel)):
        novel[row] = -1
    number = 0
    for column in range(len(marginal)):
        is_number = number < len(numbers) and closeness.columns[number] == column
        for row in range(len(novel) if floors[column] > 0 else 0):
            if is_number:
                value, bounds = numbers[number, row], closeness.bounds
                found = value < bounds[number, own, 0] or value > bounds[number, own, 1]
            else:
                found = marginal[column, row] < unseen_below[column]
            if found and (novel[row] < 0 or floors[column] > floors[novel[row]]):
                novel[row] = column
        number += is_number


@kernel
def _judge(
    tables: Tables, codes: Ints, numbers: Floats, own: int, terms: Floats, judged: Floats
) -> float:
    """Write `terms` (views by columns by rows), and from their sums, scores and views to `judged`.

    Gives the last score.
    """
    lookup, closeness, by_column, by_view = tables
    rows, score = codes.shape[1], 0.0
    span = (rows - rows, rows)  # a literal 0 has a type of its own, which would compile again
    # Each view's terms first hold what they are made from.
    rarity, mismatch, surprise = terms[_RARITY], terms[_MISMATCH], terms[_SURPRISE]
    distance, extremity = terms[_DISTANCE], terms[_EXTREMITY]
    fill_cells(Lookup(*lookup), codes, numbers, own, span, Cells(rarity, mismatch))
    novel = np.empty(rows, np.int32)
    _fill_novel(tables, rarity, numbers, own, novel)
    for column in range(len(codes)):
        usual, unseen_below = by_column[_USUAL, column], by_column[_UNSEEN_BELOW, column]
        novelty = by_column[_NOVELTY, column]
        for row in range(rows):
            surprise[column, row] = rarity[column, row] + mismatch[column, row] + usual
        for row in range(rows):
            if rarity[column, row] < unseen_below:  # no count can show that it fits the others
                mismatch[column, row] = min(mismatch[column, row], novelty)
        for row in range(rows):
            distance[column, row] = extremity[column, row] = 0
    fill_closeness(Closeness(*closeness), numbers, own, rarity, extremity, distance)
    totals = np.empty((len(terms), rows), np.float32)
    for view in range(len(terms)):
        for row in range(rows):
            totals[view, row] = 0
        for column in range(len(codes)):
            conditioned, weight = by_column[_CONDITIONED, column], by_column[_COLUMN_WEIGHT, column]
            for row in range(rows):
                term = terms[view, column, row]
                if view == _RARITY:
                    term = -term - conditioned * mismatch[column, row]
                elif view >= _FIRST_ROOTED:
                    term *= min(term, np.float32(0))
                terms[view, column, row] = weight * term
                totals[view, row] += weight * term
    for row in range(rows):
        score = 0.0
        for view in range(len(terms)):
            total = np.sqrt(totals[view, row]) if view >= _FIRST_ROOTED else totals[view, row]
            judged[1 + view, row] = (total - by_view[_CENTRE, view]) / by_view[_SPREAD, view]
            score += by_view[_VIEW_WEIGHT, view] * judged[1 + view, row]
        if novel[row] >= 0:
            lift = max(by_column[_FLOOR, novel[row]] - (1 - _KEPT_ABOVE_FLOOR) * score, 0.0)
            in_rarity = lift / by_view[_VIEW_WEIGHT, _RARITY]
            judged[1 + _RARITY, row] += in_rarity
            rarity[novel[row], row] += in_rarity * by_view[_SPREAD, _RARITY]
            score += lift
        judged[0, row] = score
    return score


def _novel_shares(normal: Normal, closeness: Closeness) -> Floats:
    """By column, the chance that a normal record is novel there or where that is rarer still."""
    columns = zip(normal.network.nodes, normal.schema.columns, strict=False)
    once = [np.count_nonzero(node.value_counts(column.arity) == 1) for node, column in columns]
    shares = np.array(once) / normal.history_rows
    numbers, (low, high) = normal.reference.numbers, closeness.bounds[:, 1].T[..., None]
    shares[closeness.columns] = ((numbers < low) | (numbers > high)).mean(axis=1)
    ordered = np.sort(shares[normal.flaggable])
    together: Floats = np.append(0, ordered.cumsum())[ordered.searchsorted(shares, "right")]
    return together


@dataclass(frozen=True)
class RecordDetector:
    """A record's score depends on the model and that record alone. Higher is stranger.

    `own=True` says that the records are in the history, so that each is left out of its counts.
    """

    normal: Normal
    closeness: Closeness
    blend: Blend

    @classmethod
    def fit(cls, normal: Normal) -> Self:
        """The reference is already in seeded random order, so its first rows are a sample."""
        schema = normal.schema
        columns = schema.columns[: schema.modelled]
        named = [column.context and not column.derived for column in columns]
        nodes = normal.network.nodes
        conditioned = np.array([any(named[p] for p in node.parents) for node in nodes], float)
        flaggable = np.array([not column.context for column in columns], float)
        numeric = np.array(schema.numeric, np.int64)
        # Distance and extremity know nothing of context, so they skip the numbers it bears on.
        compared = (flaggable * (1 - conditioned))[numeric]
        share = compared.sum() / max(flaggable.sum(), 1)
        closeness = learn_closeness(normal.reference.numbers, numeric, compared, share)
        weights = (1 - share) * _CATEGORY_WEIGHTS + share * _NUMBER_WEIGHTS
        weights[_EXTREMITY] *= share > 0
        cells = normal.cells(normal.reference.take(slice(_SCALE_ROWS)), own=True)
        usual = -np.add(*cells).mean(axis=1, dtype=np.float64)
        unseen_below = np.full(len(columns), np.log(0.75 / normal.history_rows))
        unseen_below[numeric] = -np.inf
        unseen = cells.marginal < unseen_below[:, None]
        novelty = _NOVELTY_WEIGHT * np.log((unseen.sum(axis=1) + 1) / (unseen.shape[1] + 1))
        floors = np.zeros(len(columns))
        blend = Blend(usual, conditioned, flaggable, unseen_below, novelty, floors, *[weights] * 3)
        return cls(normal, closeness, blend).reweighted(flaggable, weights)

    def reweighted(self, column_weights: Floats, view_weights: Floats) -> Self:
        """This detector with other weights, and its views standardised under them."""
        unscaled = self.blend._replace(
            column_weights=column_weights,
            floors=np.zeros_like(column_weights),
            centres=np.zeros(len(VIEWS)),
            spreads=np.ones(len(VIEWS)),
            view_weights=view_weights / view_weights.sum(),
        )
        sample = self.normal.reference.take(slice(_SCALE_ROWS))
        views = replace(self, blend=unscaled).judge(sample, own=True)[1:]
        spreads = np.maximum(views.std(axis=1), _LEAST_SPREADS)
        centres = views.mean(axis=1)
        scores = (unscaled.view_weights / spreads) @ (views - centres[:, None])
        shares = _novel_shares(self.normal, self.closeness)
        floors = np.maximum(np.quantile(scores, 1 - np.minimum(shares, 1)), 1)
        floors *= (shares <= _MOST_NOVEL) * np.minimum(column_weights, 1)
        blend = unscaled._replace(floors=floors, centres=centres, spreads=spreads)
        return replace(self, blend=blend)

    @cached_property
    def _tables(self) -> Tables:
        """Few arrays in plain tuples, which Numba takes in several times sooner than named ones."""
        by_column, by_view = np.array(self.blend[:-3], np.float32), np.array(self.blend[-3:])
        return tuple(self.normal.lookup), tuple(self.closeness), by_column, by_view

    def _block(self, records: Records, rows: slice, own: bool) -> tuple[Floats, Floats]:
        """`judge` and the terms, for a few rows."""
        codes = records.codes[: len(self.blend.usual), rows].copy()
        terms = np.empty((len(VIEWS), *codes.shape), np.float32)
        judged = np.empty((1 + len(VIEWS), codes.shape[1]))
        _judge(self._tables, codes, records.numbers[:, rows].copy(), int(own), terms, judged)
        return judged, terms

    def judge(self, records: Records, own: bool = False) -> Floats:
        """A row of scores, and a row for each view in standard deviations of the history."""
        judged = np.empty((1 + len(VIEWS), len(records)))

        def fill(span: tuple[int, int]) -> None:
            judged[:, slice(*span)] = self._block(records, slice(*span), own)[0]

        workers.each(fill, workers.spans(len(records), _BLOCK_CELLS // len(self.blend.usual) + 64))
        return judged

    def scores(self, records: Records, own: bool = False) -> Floats:
        scores: Floats = self.judge(records, own)[0].copy()
        return scores

    def score_one(self, codes: Ints, numbers: Floats) -> float:
        """From what `Schema.encode_one` gives."""
        terms, judged = np.empty((len(VIEWS), len(codes), 1), "f"), np.empty((1 + len(VIEWS), 1))
        return _judge(self._tables, codes, numbers, 0, terms, judged)

    def _view_parts(self, records: Records, rows: slice, own: bool) -> Floats:
        """The terms in standard deviations; squared ones rescaled to add up to their root."""
        parts = self._block(records, rows, own)[1].astype(np.float64)
        parts[_FIRST_ROOTED:] /= np.sqrt(parts[_FIRST_ROOTED:].sum(axis=1, keepdims=True)) + 1e-30
        parts /= self.blend.spreads[:, None, None]
        return parts

    @cached_property
    def _usual_parts(self) -> Floats:
        """Without floors, as the views' centres are."""
        plain = replace(self, blend=self.blend._replace(floors=0 * self.blend.floors))
        parts = plain._view_parts(self.normal.reference, slice(_SCALE_ROWS), own=True)
        usual: Floats = parts.mean(axis=2, keepdims=True)
        return usual

    def view_parts(self, records: Records, own: bool = False) -> Floats:
        """Views by modelled columns by rows. Summed over the columns, they are the views."""
        parts = self._view_parts(records, slice(None), own)
        parts -= self._usual_parts
        return parts

    def contributions(self, records: Records, own: bool = False) -> Floats:
        """Each modelled column's part of the score: above 0 where it is stranger than usual."""
        parts: Floats = np.einsum(
            "v,vcr->cr", self.blend.view_weights, self.view_parts(records, own)
        )
        return parts

    @cached_property
    def calibration(self) -> Calibration:
        reference = self.normal.reference.take(slice(_CALIBRATION_ROWS))
        return Calibration(self.scores(reference, own=True))

    def to_state(self) -> dict[str, Any]:
        return {
            "closeness": self.closeness._asdict(),
            "blend": self.blend._asdict(),
            "calibration": self.calibration.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], normal: Normal) -> Self:
        detector = cls(normal, Closeness(**state["closeness"]), Blend(**state["blend"]))
        vars(detector)["calibration"] = Calibration.from_state(state["calibration"])
        return detector
