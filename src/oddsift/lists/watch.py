"""The strangest records of a stream so far, in bounded memory."""

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from oddsift.lists import frames
from oddsift.lists.chunked import Chunk, encoded
from oddsift.lists.hidden import Hidden
from oddsift.lists.scorers import Alone, Scorer, reasons_of
from oddsift.lists.shortlist import Shortlist, highest
from oddsift.runtime.checks import whole_number
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import Records, Table


@dataclass(frozen=True)
class Entry:
    """A record that entered the top of a stream. `row` counts the stream's records from 0."""

    row: int
    id: Any
    score: float
    p_value: float
    _explain: Callable[[], str] = field(repr=False, compare=False)

    @cached_property
    def reason(self) -> str:
        """Worked out on first use, as it costs far more than the score."""
        return self._explain()

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("row", "id", "score", "p_value", "reason")}


class Watch:
    """Keeps the `top` highest scores. Of equal scores, the earlier record stays.

    It changes with every record, so give each thread its own. `untaught` is the scorer as it was
    before any verdicts, if there are some.
    """

    def __init__(self, scorer: Scorer, top: int, untaught: Scorer | None = None) -> None:
        self.top = whole_number("top", top, least=1)
        self.seen = 0
        self._scorer, self._schema = scorer, scorer.rarities.normal.schema
        self._heap: list[tuple[float, int, Entry]] = []  # the next to leave comes first
        self._least = -np.inf  # the score that a record must beat
        self._untaught = untaught
        self._untaught_heap: list[tuple[float, int]] = []

    def __repr__(self) -> str:
        return f"<oddsift.Watch of the top {self.top:,} among {self.seen:,} records>"

    def add_one(self, record: Mapping[str, Any]) -> Entry | None:
        """Take in one record, and return its entry if it is now among the top."""
        if not isinstance(record, (dict, Mapping)):  # a dict is told far sooner
            raise InputError(f"a record maps column names to values; {record!r:.60} does not")
        codes, numbers = self._schema.encode_one(record)
        row, score = self.seen, self._score_one(self._scorer, codes, numbers)
        if self._untaught is not None:
            self._note_untaught(self._score_one(self._untaught, codes, numbers), row)
        self.seen += 1
        return None if score <= self._least else self._admit(self._entry(dict(record), row, score))

    def add(self, table: Table, lines: Sequence[int] | None = None) -> list[Entry]:
        """Take in a chunk, and return the entries of those of its records now among the top.

        Notices name a record by its entry in `lines`, if given.
        """
        first = self.seen
        if lines is None:
            chunks = encoded(self._schema, table)
        else:
            chunks = iter([Chunk(self._schema.encode(table, True, lines), 0)])
        entered: list[Entry] = []
        for records, start in chunks:
            entered += self._add_chunk(Chunk(records, first + start))
            entered = [entry for entry in entered if (entry.score, -entry.row) >= self._heap[0][:2]]
        return sorted(entered, key=lambda entry: entry.row)

    @property
    def hidden(self) -> Hidden | None:
        """The records that would be in the top but for the verdicts. None if there are none."""
        if self._untaught is None:
            return None
        before, now = ([held[1] for held in heap] for heap in (self._untaught_heap, self._heap))
        return Hidden.between(before, now, self.top, "record")

    def ranking(self) -> pl.DataFrame:
        """The top so far, best first: row, score, p_value and reason."""
        if self.seen and (hidden := self.hidden):
            notice(str(hidden))
        entries = [entry for *_, entry in sorted(self._heap, reverse=True)]
        ids = pl.Series([entry.id for entry in entries], strict=False)
        rows = np.array([entry.row for entry in entries], np.int64)
        return pl.DataFrame(
            [
                *frames.labelled(self._schema, rows, ids if self._schema.id else None),
                pl.Series("score", [entry.score for entry in entries], pl.Float64),
                pl.Series("p_value", [entry.p_value for entry in entries], pl.Float64),
                pl.Series("reason", [entry.reason for entry in entries], pl.String),
            ]
        )

    def _score_one(self, scorer: Scorer, codes: Ints, numbers: Floats) -> float:
        if isinstance(scorer, Alone):
            return scorer.detector.score_one(codes, numbers)
        coded = Records(self._schema, codes, numbers, None, None, ())
        return float(scorer.scores(coded, np.array([self.seen]))[0])

    def _note_untaught(self, score: float, row: int) -> None:
        push = heapq.heappush if len(self._untaught_heap) < self.top else heapq.heappushpop
        push(self._untaught_heap, (score, -row))

    def _entry(self, record: Mapping[str, Any], row: int, score: float) -> Entry:
        scorer, scores = self._scorer, np.array([score])
        p_value = float(scorer.calibration.pvalues(scores)[0])

        def explain() -> str:
            return str(reasons_of(scorer, self._coded(record), np.array([row]), scores)[0])

        return Entry(row, self._id_of(record), score, p_value, explain)

    def _admit(self, entry: Entry) -> Entry:
        push = heapq.heappush if len(self._heap) < self.top else heapq.heapreplace
        push(self._heap, (entry.score, -entry.row, entry))
        if len(self._heap) == self.top:
            self._least = self._heap[0][0]
        return entry

    def _add_chunk(self, chunk: Chunk) -> list[Entry]:
        scorer = self._scorer
        scores = scorer.scores(chunk.records, chunk.positions)
        self.seen += len(scores)
        if self._untaught is not None:
            before = self._untaught.scores(chunk.records, chunk.positions)
            for at in highest(before, self.top).tolist():
                self._note_untaught(float(before[at]), chunk.start + at)
        if scores.max(initial=-np.inf) <= self._least:
            return []
        found = Shortlist(chunk.records, chunk.positions, scores)
        found = found.take(np.flatnonzero(scores > self._least)).best(self.top)
        pvalues = scorer.calibration.pvalues(found.scores)
        reasons = reasons_of(scorer, found.records, found.positions, found.scores).to_list()
        ids = [None] * len(reasons) if found.records.ids is None else found.records.ids.to_list()
        entered = []
        # Best first, so that none of them enters only to be pushed out by another.
        for at in np.argsort(-found.scores, kind="stable").tolist():
            row, score = int(found.positions[at]), float(found.scores[at])
            if score > self._least:
                entry = Entry(row, ids[at], score, float(pvalues[at]), partial(str, reasons[at]))
                entered.append(self._admit(entry))
        return entered

    def _coded(self, record: Mapping[str, Any]) -> Records:
        return self._schema.encode([record], modelled_only=True)

    def _id_of(self, record: Mapping[str, Any]) -> Any:
        if self._schema.id is None or self._schema.id in record:
            return record.get(self._schema.id or "")
        ids = self._coded(record).ids  # under another spelling, nested, or absent
        return None if ids is None else ids[0]
