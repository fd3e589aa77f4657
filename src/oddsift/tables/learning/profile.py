"""What is worked out about a history's column, each part once and only if it is asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Floats
from oddsift.tables import labels, numbers, times

_PROBED = 200


@dataclass(frozen=True)
class Profile:
    cells: pl.Series

    @cached_property
    def typed(self) -> bool:
        """The cells are numbers already, and not text."""
        return numbers.is_typed(self.cells)

    @cached_property
    def tally(self) -> labels.Tally:
        return labels.tally(self.cells)

    @cached_property
    def probe(self) -> list[str]:
        """Some distinct values that are not gaps: the same ones, in whatever order they came."""
        spellings = self.tally.spellings
        if len(spellings) > _PROBED:
            spellings = spellings.gather(np.argpartition(spellings.hash(), _PROBED)[:_PROBED])
        return [
            s for text in spellings.to_list() if (s := text.strip()).lower() not in numbers.GAPS
        ]

    @cached_property
    def is_time(self) -> bool:
        if self.typed:
            return False
        if times.is_typed(self.cells):
            return self.cells.null_count() < len(self.cells)
        dated = [text for text in self.probe if len(text) > 5]
        return sum(map(times.looks_like_time, dated)) > 0.8 * len(self.probe)

    @cached_property
    def written(self) -> numbers.Written | None:
        """The distinct values read as numbers, if they look like it and are not spelled plainly."""
        if self.typed or self.is_time or self.plain is not None:
            return None
        return numbers.Written.of(self.tally.spellings) if self._numberlike else None

    @cached_property
    def plain(self) -> Floats | None:
        if self.typed:
            return numbers.plain_numbers(self.cells)
        return numbers.plain_numbers(self.tally.spellings) if self._numberlike else None

    @cached_property
    def may_be_grouped(self) -> bool:
        """Plainly spelled numbers in which every point could also mark thousands."""
        return self._has_points and numbers.points_may_group(self.tally.spellings)

    @property
    def proves_point(self) -> bool:
        return self._has_points and not self.may_be_grouped

    @property
    def _has_points(self) -> bool:
        text = self.plain is not None and not self.typed
        return text and any("." in spelling for spelling in self.probe)

    @cached_property
    def _numberlike(self) -> bool:
        return 2 * sum(map(numbers.may_be_number, self.probe)) >= max(len(self.probe), 1)
