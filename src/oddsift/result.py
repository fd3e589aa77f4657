"""The result of a scan."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from oddsift.lists.ranker import Weighed
from oddsift.normal import Normal
from oddsift.patterns.pattern import Pattern, Recurrence
from oddsift.runtime.compiled import Floats
from oddsift.runtime.files import FilePath
from oddsift.tables import Records


@dataclass(frozen=True, eq=False)
class ScanResult:
    p_value: float  # of the batch, over every search that ran
    p_value_is_bound: bool  # the true p-value is lower, by an unknown amount
    patterns: tuple[Pattern, ...]  # significant at `level`, strongest first, disjoint
    known: tuple[Recurrence, ...]  # known patterns that came again; their records were set aside
    level: float
    method: str
    batch_rows: int
    history_rows: int
    replicates: int  # ordinary batches behind the p-values
    past_periods: int  # that the batch was compared with; 0 if it was compared with shuffles
    caveat: str  # what cannot be concluded, if anything
    records: Records = field(repr=False)
    normal: Normal = field(repr=False)
    weigh: Callable[[], tuple[Weighed, Floats]] = field(repr=False)

    @cached_property
    def _weighed(self) -> tuple[Weighed, Floats]:
        return self.weigh()

    def top(self, count: int | None) -> pl.DataFrame:
        """The first `count` rows of `ranking`, without the cost of the others' reasons."""
        weighed, scores = self._weighed
        numbers = np.zeros(self.batch_rows, np.int32)
        for number, pattern in enumerate(self.patterns, 1):
            numbers[list(pattern.rows)] = number
        listed = weighed.listed(scores, count)
        of_rows = pl.Series("pattern", numbers[listed["row"].to_numpy()]).replace(0, None)
        return listed.with_columns(of_rows)

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """Every row, best first. `pattern` is the place of its pattern in `patterns`, from 1."""
        return self.top(None)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the ranking, as plain values."""
        plain = {k: v for k, v in vars(self).items() if isinstance(v, float | int | str)}
        patterns = [asdict(pattern) for pattern in self.patterns]
        if (ids := self.records.ids) is not None:
            for pattern in patterns:
                pattern["ids"] = ids.gather(list(pattern["rows"])).cast(pl.String).to_list()
        return plain | {"patterns": patterns, "known": [asdict(known) for known in self.known]}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    def to_html(self, path: FilePath) -> None:
        from oddsift.report import html

        html.write_scan(self, path)

    def _repr_html_(self) -> str:
        from oddsift.report import html

        return html.scan_in_notebook(self)
