"""Review a batch one record at a time, with the list re-ranked after every verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from oddsift.lists.chunked import Chunk
from oddsift.lists.hidden import Hidden
from oddsift.lists.ranker import Weighed
from oddsift.lists.scorers import Together, reasons_of
from oddsift.ranking.active import ActiveLearner
from oddsift.runtime import progress
from oddsift.runtime.checks import whole_number
from oddsift.runtime.compiled import Floats
from oddsift.runtime.files import FilePath, replacing
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import Table
from oddsift.tables.spreadsheet import guarded
from oddsift.tables.text import as_written
from oddsift.verdict_tables import Given, Lines, beside, meaning, spelled
from oddsift.verdicts import identities

if TYPE_CHECKING:
    from oddsift.model import Model


@dataclass(frozen=True)
class Question:
    """A record that awaits a verdict. Its `values` are text, or None where missing."""

    row: int
    id: Any
    score: float
    reason: str
    values: dict[str, str | None]


class Review:
    """The batch is held in memory. It changes with every verdict, so give each thread its own.

    With a `file`, each verdict is on disk before `judge` returns, and a later review resumes.
    """

    def __init__(self, model: "Model", table: Table, file: FilePath | None = None) -> None:
        self._start, self._records = model, model.schema.encode(table)
        self._file = None if file is None else Path(file).expanduser()
        if not len(self._records):
            raise InputError("the batch has no rows")
        if model.ranker.published:
            notice("a review ranks by the default detector, since the paper's take no verdicts")
        self._given = self._resumed(self._file) if self._file and self._file.exists() else {}
        # The model may have learned some of those already, and must not learn them twice.
        self._known = {row for row, said in self._given.items() if self._in_model(row) == said}
        with progress.task("Ranking"):
            self._scorer = model.ranker.batch_scorer([Chunk(self._records, 0)])
            self._learner = ActiveLearner(self._scorer.detector, self._records)
            self._learner.waiting[list(self._given)] = False
            self._rerank()

    def __repr__(self) -> str:
        return f"<oddsift.Review of {len(self._records):,} records, {len(self._given):,} judged>"

    def __iter__(self) -> Iterator[Question]:
        """Each next question. One that gets no verdict is skipped."""
        while (question := self.next()) is not None:
            yield question
            if self._learner.next() == question.row:
                self.skip(question.row)

    def next(self) -> Question | None:
        """The most useful record that has no verdict, here or in the model, and is not skipped."""
        while (row := self._learner.next()) is not None and self._in_model(row) is not None:
            self.skip(row)
        return None if row is None else self.question(row)

    def question(self, row: int) -> Question:
        """Any record, as it stands now."""
        row = self._checked(row)
        record, scores = self._records.take([row]), self._learner.scores[[row]]
        reason = reasons_of(self._taught(), record, np.array([row]), scores)[0]
        id = None if record.ids is None else record.ids[0]
        return Question(row, id, float(scores[0]), reason, as_written(record).row(0, named=True))

    def judge(self, row: int, verdict: str | bool) -> None:
        """Take "interesting" (True) or "normal" (False), in place of any earlier verdict."""
        row, interesting = self._checked(row), meaning(verdict)
        others = {other: said for other, said in self._given.items() if other != row}
        self._keep(others | {row: interesting})
        self._known.discard(row)
        self.skip(row)
        self._rerank()

    def skip(self, row: int) -> None:
        """Pass over a record for the rest of this review."""
        self._learner.waiting[self._checked(row)] = False

    def undo(self) -> int | None:
        """Take back the last verdict, and give its row; None if there is none."""
        if not self._given:
            return None
        *earlier, (row, _) = self._given.items()
        self._keep(dict(earlier))
        self._learner.waiting[row] = True
        self._rerank()
        return row

    def ranking(self, top: int | None = None) -> pl.DataFrame:
        """The list as it stands: row, score, reason and verdict.

        It has no p-values, as the scores have been fitted to this batch's own verdicts.
        """
        scores = self._learner.scores
        listed = Weighed(self._records, scores, self._taught()).listed(scores, top)
        said = dict(zip(self._given, spelled(list(self._given.values())), strict=True))
        verdicts = pl.Series("verdict", [said.get(row) for row in listed["row"]], pl.String)
        listed = listed.drop("p_value", "q_value").rename(
            {"verdict": "verdict_input"}, strict=False
        )
        return listed.with_columns(verdicts)

    @property
    def hidden(self) -> Hidden | None:
        """What the model's verdicts and this review's did to the list. None if there are none."""
        if not self._given and self._start.ranker.untaught is None:
            return None
        return Hidden.by_scores(self._untaught_scores, self._learner.scores)

    @cached_property
    def _untaught_scores(self) -> Floats:
        untaught = self._start.ranker.untaught
        return untaught.weigh(self._records).scores if untaught else self._learner.first_scores

    @property
    def judged(self) -> dict[int, bool]:
        """By row, in the order given: whether the record is interesting."""
        return dict(self._given)

    @property
    def model(self) -> "Model":
        """The model with this review's verdicts, for later batches."""
        rows, interesting = list(self._given), np.array(list(self._given.values()), bool)
        given = Given(self._records.take(rows), interesting, [None] * len(rows))
        return self._start.with_ledger(self._start.ledger.plus(given))

    def _rerank(self) -> None:
        self._learner.learn({r: said for r, said in self._given.items() if r not in self._known})

    def _taught(self) -> Together:
        return replace(self._scorer, detector=self._learner.detector)

    def _checked(self, row: int) -> int:
        row = whole_number("row", row, least=0)
        if row >= len(self._records):
            raise InputError(f"there is no row {row}: the batch has {len(self._records):,} rows")
        return row

    def _in_model(self, row: int) -> bool | None:
        judged = self._start.ledger.judged
        return judged.get(identities(self._records.take([row]))[0]) if judged else None

    def _keep(self, given: dict[int, bool]) -> None:
        if self._file is not None:
            ours = [spelled(list(given.values())), pl.Series("row", list(given), pl.Int64)]
            text = guarded(beside(ours, self._records.take(list(given)))).write_csv()
            with replacing(self._file) as stream:
                stream.write(text.encode())
        self._given = given

    def _resumed(self, file: Path) -> dict[int, bool]:
        """The file's verdicts. It will be written over, so it must be a review of this batch."""
        if not file.stat().st_size:
            return {}
        schema = self._start.schema
        lines = Lines.of(file, schema.names, schema.required)
        rows = lines.rows()
        if (
            rows is None
            or lines.others.width > 1
            or lines.passed_over
            or rows.max(initial=0) >= len(self._records)
            or not all(name in lines.own for name in schema.required)
            or identities(schema.encode(lines.own)) != identities(self._records.take(rows))
        ):
            raise InputError(f"{file} is not a review of this batch; name another file for it")
        return dict(zip(rows.tolist(), lines.interesting.tolist(), strict=True))
