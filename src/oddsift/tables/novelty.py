"""What some records hold that their schema has not seen. Like counts, it can be merged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables.columns import Role
from oddsift.tables.labels import code_labels
from oddsift.tables.records import Records
from oddsift.tables.schema import Schema


@dataclass(frozen=True)
class Novelty:
    unseen: tuple[pl.Series, ...]  # this and the next are by modelled column
    gappy: Flags
    low: Floats  # this and the rest are by number column
    high: Floats
    fractional: Flags

    @classmethod
    def of(cls, records: Records) -> Self:
        modelled, numbers = records.schema.modelled, records.numbers
        return cls(
            # Copied, as the labels would else keep alive the whole chunk that they came from.
            tuple(labels + "" if len(labels) else labels for labels in records.unseen[:modelled]),
            records.codes[:modelled].min(axis=1, initial=1) == 0,
            np.fmin.reduce(numbers, axis=1, initial=np.inf),
            np.fmax.reduce(numbers, axis=1, initial=-np.inf),
            np.array([np.any(row > np.floor(row)) for row in numbers], np.bool_),
        )

    @classmethod
    def merged(cls, schema: Schema, parts: Sequence[Self]) -> tuple[Self, list[dict[int, Ints]]]:
        """The parts as one; and for each part and column, the new codes of its never-seen values.

        Those values are put in alphabetical order, which does not depend on how a table was cut.
        """
        unseen = list(parts[0].unseen)
        recodings: list[dict[int, Ints]] = [{} for _ in parts]
        for index, column in enumerate(schema.columns[: schema.modelled]):
            labels = [part.unseen[index] for part in parts]
            if not any(map(len, labels)):
                continue
            codes, found = code_labels(column, pl.concat(labels))
            order = found.arg_sort().to_numpy()
            unseen[index] = found.gather(order)
            codes = np.append(np.arange(column.arity), column.arity + np.argsort(order))[codes]
            pieces = np.split(codes, np.cumsum([len(some) for some in labels]))
            for recoding, piece in zip(recodings, pieces, strict=False):
                recoding[index] = piece
        whole = cls(
            tuple(unseen),
            np.any([part.gappy for part in parts], axis=0),
            np.min([part.low for part in parts], axis=0),
            np.max([part.high for part in parts], axis=0),
            np.any([part.fractional for part in parts], axis=0),
        )
        return whole, recodings

    def taken_into(self, schema: Schema) -> Schema:
        """The schema with the new category values and the wider ranges.

        Every code of a modelled column keeps its meaning. Bins stay as they are, and so do ID,
        free text and empty columns.
        """
        columns = list(schema.columns)
        for index, (unseen, gappy) in enumerate(zip(self.unseen, self.gappy, strict=True)):
            column = replace(columns[index], gappy=columns[index].gappy or bool(gappy))
            if len(unseen) or (column.role is Role.CONSTANT and gappy):
                values = pl.concat([column.values, unseen], rechunk=True)
                column = replace(column, role=Role.CATEGORY, values=values)
            columns[index] = column
        for place, index in enumerate(schema.numeric):
            column = columns[index]
            low = min(column.low, float(self.low[place]))
            high = max(column.high, float(self.high[place]))
            whole = column.whole and not self.fractional[place]
            columns[index] = replace(column, low=low, high=high, whole=whole)
        return replace(schema, columns=tuple(columns)).with_nothing_told()
