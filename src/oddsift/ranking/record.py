"""The default Class 1 detector: it judges each record alone, from several views at once.

No one guess at the interesting process wins on every table, so each view is standardised on the
history and the score is a soft maximum of them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from oddsift.normal import Cells, Normal
from oddsift.normal.likelihood import fill_cells
from oddsift.ranking.calibration import Calibration
from oddsift.ranking.closeness import Closeness, fill_closeness, learn_closeness
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints, kernel
from oddsift.tables import Records

VIEWS = ("surprise", "mismatch", "rarity", "distance")
_SURPRISE, _MISMATCH, _RARITY, _DISTANCE = range(len(VIEWS))
_ROOTED = 2  # the first views are roots of sums of squares, so one wild cell outweighs many mild
# The views' weights for a table of categories and for one of numbers; a mixed table mixes them.
_CATEGORY_WEIGHTS = np.array([2.0, 3.0, 4.0, 0.0])
_NUMBER_WEIGHTS = np.array([0.5, 0.05, 0.5, 1.0])
_SHARPNESS = 0.1
_SCALE_ROWS = 3_000
_CALIBRATION_ROWS = 50_000
_BLOCK_CELLS = 65_536


class Blend(NamedTuple):
    usual: Floats  # each column's mean surprise in the history
    conditioned: Floats  # 1 for a column that a context column bears on, else 0
    column_weights: Floats
    centres: Floats  # this and the next two are by view
    spreads: Floats
    view_weights: Floats


@kernel
def _fill_scores(blend: Blend, terms: Floats, cells: Cells, views: Floats, scores: Floats) -> None:
    """Complete `terms` (views by columns by rows), and sum them into `views` and `scores`.

    On entry the rarity and distance terms hold log tail shares and gaps.
    """
    rows = len(scores)
    for column in range(len(blend.usual)):
        usual, weight = blend.usual[column], blend.column_weights[column]
        conditioned = blend.conditioned[column]
        marginal, dependence = cells.marginal[column], cells.dependence[column]
        surprise, mismatch = terms[_SURPRISE, column], terms[_MISMATCH, column]
        rarity, distance = terms[_RARITY, column], terms[_DISTANCE, column]
        for row in range(rows):
            surprise[row] = weight * min(marginal[row] + dependence[row] + usual, 0.0) ** 2
        for row in range(rows):
            mismatch[row] = weight * min(dependence[row], 0.0) ** 2
        for row in range(rows):
            rarity[row] = -weight * (rarity[row] + conditioned * dependence[row])
        for row in range(rows):
            distance[row] *= weight
        for view in range(len(views)):
            for row in range(rows):
                views[view, row] += terms[view, column, row]
    for row in range(rows):
        highest = -np.inf
        for view in range(len(views)):
            total = np.sqrt(views[view, row]) if view < _ROOTED else views[view, row]
            views[view, row] = (total - blend.centres[view]) / blend.spreads[view]
            if blend.view_weights[view] > 0:
                highest = max(highest, views[view, row])
        mixture = 0.0
        for view in range(len(views)):
            below = min(views[view, row] - highest, 0.0)
            mixture += blend.view_weights[view] * np.exp(_SHARPNESS * below)
        scores[row] = highest + np.log(mixture) / _SHARPNESS


@dataclass(frozen=True)
class RecordDetector:
    """A record's score depends on the model and that record alone. Higher is stranger.

    `own=True` says that the records are in the history, so that each is left out of its counts.
    """

    normal: Normal
    closeness: Closeness
    blend: Blend

    @classmethod
    def fit(cls, normal: Normal, seed: int = 0) -> Self:
        """The reference is already in seeded random order, so its first rows are a sample."""
        schema = normal.schema
        columns = schema.columns[: schema.modelled]
        named_context = [column.context and not column.derived for column in columns]
        conditioned = np.array(
            [any(named_context[p] for p in node.parents) for node in normal.network.nodes], float
        )
        flaggable = np.array([not column.context for column in columns], float)
        numeric = np.array(schema.numeric, np.int64)
        # Neighbours know nothing of context, so they leave out the numbers that it bears on.
        compared = (flaggable * (1 - conditioned))[numeric]
        closeness = learn_closeness(normal.reference.numbers, numeric, compared)
        share = compared.sum() / max(flaggable.sum(), 1)
        weights = (1 - share) * _CATEGORY_WEIGHTS + share * _NUMBER_WEIGHTS
        sample = normal.reference.take(slice(_SCALE_ROWS))
        usual = -np.add(*normal.cells(sample, own=True)).mean(axis=1, dtype=np.float64)
        unscaled = np.zeros(len(VIEWS)), np.ones(len(VIEWS))
        blend = Blend(usual, conditioned, flaggable, *unscaled, weights / weights.sum())
        return cls(normal, closeness, blend).reweighted(flaggable, blend.view_weights)

    def reweighted(self, column_weights: Floats, view_weights: Floats) -> Self:
        """This detector with other weights, and its views standardised again under them."""
        unscaled = self.blend._replace(
            column_weights=column_weights, centres=np.zeros(len(VIEWS)), spreads=np.ones(len(VIEWS))
        )
        sample = self.normal.reference.take(slice(_SCALE_ROWS))
        views = replace(self, blend=unscaled).judge(sample, own=True)[1:]
        blend = unscaled._replace(
            centres=views.mean(axis=1),
            spreads=np.maximum(views.std(axis=1), [0.3, 0.3, 0.3, 0.1]),
            view_weights=view_weights / view_weights.sum(),
        )
        return replace(self, blend=blend)

    def _block(self, codes: Ints, numbers: Floats, own: bool) -> tuple[Floats, Floats, Floats]:
        """The scores, views and terms of a few rows."""
        columns, rows = len(self.blend.usual), codes.shape[1]
        room = np.zeros((len(VIEWS) + 2, columns, rows), np.float32)
        terms, cells = room[:-2], Cells(room[-2], room[-1])
        fill_cells(self.normal.lookup, codes, numbers, int(own), (0, rows), cells)
        terms[_RARITY] = cells.marginal
        if len(numbers):
            placed = np.empty(numbers.shape, np.int32)
            fill_closeness(
                self.closeness, numbers, int(own), terms[_RARITY], terms[_DISTANCE], placed
            )
        views, scores = np.zeros((len(VIEWS), rows)), np.empty(rows)
        _fill_scores(self.blend, terms, cells, views, scores)
        return scores, views, terms

    def judge(self, records: Records, own: bool = False) -> Floats:
        """A row of scores, and a row for each view in standard deviations of the history."""
        judged = np.empty((1 + len(VIEWS), len(records)))
        columns = len(self.blend.usual)

        def fill(span: tuple[int, int]) -> None:
            rows = slice(*span)
            codes, numbers = records.codes[:columns, rows].copy(), records.numbers[:, rows].copy()
            judged[0, rows], judged[1:, rows], _ = self._block(codes, numbers, own)

        workers.each(fill, workers.spans(len(records), max(_BLOCK_CELLS // columns, 64)))
        return judged

    def scores(self, records: Records, own: bool = False) -> Floats:
        scores: Floats = self.judge(records, own)[0]
        return scores

    def score_one(self, codes: Ints, numbers: Floats) -> float:
        return float(self._block(codes[:, None], numbers[:, None], False)[0][0])

    @cached_property
    def _usual_terms(self) -> Floats:
        sample = self.normal.reference.take(slice(_SCALE_ROWS))
        usual: Floats = _linear(self._block(sample.codes, sample.numbers, True)[2]).mean(axis=2)
        return usual

    def parts(self, records: Records, own: bool = False) -> Floats:
        """Each modelled column's part of the score and of each view: `judge` with a middle axis."""
        scores, views, terms = self._block(records.codes, records.numbers, own)
        excess = (_linear(terms) - self._usual_terms[:, :, None]) / self.blend.spreads[
            :, None, None
        ]
        above = np.minimum(_SHARPNESS * (views - scores), 700)
        voices = self.blend.view_weights[:, None] * np.exp(above)
        heard = np.einsum("vr,vcr->cr", voices, excess)
        return np.concatenate([summing_to(scores, heard, self.normal.flaggable)[None], excess])

    def contributions(self, records: Records, own: bool = False) -> Floats:
        """Each modelled column's part of the score: above 0 where it is stranger than usual."""
        contributions: Floats = self.parts(records, own)[0]
        return contributions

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


def _linear(terms: Floats) -> Floats:
    """Rescale the squared terms so that they add up to the root of their sum."""
    linear = terms.astype(np.float64)
    linear[:_ROOTED] /= np.sqrt(linear[:_ROOTED].sum(axis=1, keepdims=True)) + 1e-30
    return linear


def summing_to(totals: Floats, parts: Floats, columns: Ints) -> Floats:
    """Share out what `parts` (columns by rows) lack of `totals`, in step with their sizes."""
    sizes = np.zeros_like(parts)
    sizes[columns] = np.abs(parts[columns]) + 1e-9
    shared: Floats = parts + sizes * ((totals - parts.sum(axis=0)) / (sizes.sum(axis=0) + 1e-30))
    return shared
