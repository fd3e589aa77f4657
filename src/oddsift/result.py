"""The result of a scan."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from oddsift.lists.hidden import Hidden
from oddsift.lists.ranker import Weighed
from oddsift.lists.reasons.sentences import JOINT, ORDINARY
from oddsift.normal import Normal
from oddsift.patterns.pattern import Pattern, Recurrence
from oddsift.runtime.compiled import Floats
from oddsift.runtime.files import FilePath
from oddsift.runtime.messages import notice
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
    untaught_scores: Callable[[], Floats] | None = field(default=None, repr=False)
    hidden_by_verdicts: int | None = None  # records set aside for patterns marked normal

    @cached_property
    def _weighed(self) -> tuple[Weighed, Floats]:
        return self.weigh()

    @cached_property
    def hidden_in_ranking(self) -> Hidden | None:
        """What verdicts did to the order of the records not set aside. None if there are none."""
        if self.untaught_scores is None:
            return None
        return Hidden.by_scores(self.untaught_scores(), self._weighed[1])

    def top(self, count: int | None) -> pl.DataFrame:
        """The first `count` rows of `ranking`, without the cost of the others' reasons."""
        weighed, scores = self._weighed
        numbers = np.zeros(self.batch_rows, np.int32)
        for number, pattern in enumerate(self.patterns, 1):
            numbers[list(pattern.rows)] = number
        listed = weighed.listed(scores, count)
        of_rows = pl.Series("pattern", numbers[listed["row"].to_numpy()]).replace(0, None)
        own, group = pl.col("reason"), self._memberships().gather(listed["row"])
        told = pl.when(own == ORDINARY).then(group).otherwise(group + JOINT + own)
        return listed.with_columns(of_rows, reason=pl.coalesce(told, own))

    def _memberships(self) -> pl.Series:
        """For each row, the pattern that it is in, in words; or null."""
        groups = [(f"in pattern {n}: {p.rule}", p.rows) for n, p in enumerate(self.patterns, 1)]
        groups += [(f"in the known pattern {known.name}", known.rows) for known in self.known]
        places = np.zeros(self.batch_rows, np.int32)
        for place, (_, rows) in enumerate(groups, 1):
            places[list(rows)] = place
        return pl.Series([None, *(text for text, _ in groups)], dtype=pl.String).gather(places)

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """Every row, best first. `pattern` is the place of its pattern in `patterns`, from 1."""
        if self.hidden_in_ranking:
            notice(str(self.hidden_in_ranking))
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
