"""The processes of Helman and Bhangoo's two experiments (section 6.3).

Both have five columns of ten values, of which only A1 and A2 tell the processes apart.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.theory import Prior, class1_order, pair_error

COLUMNS = ("A1", "A2", "A3", "A4", "A5")
_VALUES = 10
_SHAPE = (_VALUES,) * len(COLUMNS)
# Labels and not numbers: the paper's values have no order and are never binned.
_LABELS = pl.Series([f"v{value}" for value in range(1, _VALUES + 1)])


@dataclass(frozen=True)
class Experiment:
    """A known pair of processes, as a prior of one pair over all 100,000 records."""

    prior: Prior

    def history(self, rows: int, rng: np.random.Generator) -> pl.DataFrame:
        """Normal records. The paper draws 1,000."""
        return _table(rng.choice(self.prior.size, rows, p=self.prior.normal[0]))

    def stream(
        self, rows: int, share: float, rng: np.random.Generator
    ) -> tuple[pl.DataFrame, Flags]:
        """Records that are each interesting with chance `share`, and which of them are."""
        interesting = rng.random(rows) < share
        if_normal = rng.choice(self.prior.size, rows, p=self.prior.normal[0])
        if_interesting = rng.choice(self.prior.size, rows, p=self.prior.interesting[0])
        return _table(np.where(interesting, if_interesting, if_normal)), interesting

    def space(self) -> pl.DataFrame:
        """Every possible record, once."""
        return _table(np.arange(self.prior.size))

    def error(self, scores: Floats) -> float:
        """The exact error per interesting-normal pair of a detector's scores of `space()`."""
        return pair_error(self.prior, scores)

    def optimal_scores(self, table: pl.DataFrame) -> Floats:
        """The scores of the detector that knows both processes: their ratio."""
        values = table.select(pl.col(COLUMNS).cast(pl.Enum(_LABELS)).to_physical()).to_numpy()
        records = np.ravel_multi_index(tuple(values.T), _SHAPE)
        return np.asarray(self.prior.interesting[0, records] / self.prior.normal[0, records])

    @property
    def optimal_error(self) -> float:
        return class1_order(self.prior).error


def independent_columns() -> Experiment:
    """Experiment 1: normal records have skewed A1 and A2; interesting ones are uniform."""
    skewed = np.repeat([1 / 9, 1 / 6, 1 / 15], [3, 2, 5])
    return _experiment(np.outer(skewed, skewed), np.ones((_VALUES, _VALUES)))


def crossed_columns() -> Experiment:
    """Experiment 2: A2 is the largest of three draws for odd A1 and the least for even A1.

    In interesting records it is the other way round.
    """
    largest = np.diff(np.arange(_VALUES + 1.0) ** 3)
    normal = np.tile([largest, largest[::-1]], (_VALUES // 2, 1))
    return _experiment(normal, normal[:, ::-1])


def _experiment(normal: Floats, interesting: Floats) -> Experiment:
    """Extend the odds of each (A1, A2) by three uniform columns."""
    copies = _VALUES ** (len(COLUMNS) - 2)
    normal, interesting = (np.repeat(odds, copies) for odds in (normal, interesting))
    return Experiment(Prior(normal / normal.sum(), interesting / interesting.sum()))


def _table(records: Ints) -> pl.DataFrame:
    values = np.unravel_index(records, _SHAPE)
    return pl.DataFrame(dict(zip(COLUMNS, map(_LABELS.gather, values), strict=True)))
