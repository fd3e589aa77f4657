"""The model that users hold: fit it, score, rank and scan with it, save it and load it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from oddsift import fitting, scanning
from oddsift.lists.chunked import settled
from oddsift.lists.ranker import Ranker, Wanted
from oddsift.lists.watch import Watch
from oddsift.normal import Normal
from oddsift.patterns.known import Known
from oddsift.patterns.regions import LEAST_ROWS
from oddsift.result import ScanResult
from oddsift.review import Review
from oddsift.runtime import archive, progress
from oddsift.runtime.checks import whole_number
from oddsift.runtime.cluster import Cluster, connected
from oddsift.runtime.files import FilePath
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import Options, Records, Schema, Table
from oddsift.verdict_tables import read_verdicts
from oddsift.verdicts import Ledger

if TYPE_CHECKING:
    from oddsift.ranking.paper import Detector

_FORMAT = archive.Format("oddsift model", 1)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What is normal in one history. It never changes, so threads can share it."""

    ranker: Ranker
    known: tuple[Known, ...] = ()
    _ledger: Ledger | None = None

    @property
    def schema(self) -> Schema:
        return self.ranker.normal.schema

    def __repr__(self) -> str:
        rows = self.ranker.normal.history_rows
        return f"<oddsift.Model of {rows:,} records and {self.schema.modelled} columns>"

    def score(self, table: Table) -> pl.DataFrame:
        """Each record on its own, in input order: `row`, `score` and `p_value`."""
        table = settled(table)
        scored = self.ranker.score(table)
        if hidden := self.ranker.hidden_in_scores(table, scored):
            notice(str(hidden))
        return scored

    def rank(
        self,
        table: Table,
        top: int | None = None,
        fdr: float | None = None,
        by: str | None = None,
        values: bool = False,
        *,
        cluster: Cluster = None,
    ) -> pl.DataFrame:
        """The batch weighed together, best first: row, score, p_value, q_value and reason.

        `fdr` keeps the lines whose q-value is at most that. `by` gives a line for each value of a
        column, with its worst record. `values` appends each record's own values.
        """
        wanted, table = Wanted(top, fdr, by, values), settled(table)
        with connected(cluster):
            ranked = self.ranker.rank(table, wanted)
            if hidden := self.ranker.hidden_in_list(table, wanted, ranked):
                notice(str(hidden))
        return ranked

    def explain(self, table: Table, rows: int | Iterable[int]) -> pl.DataFrame:
        """For each of `rows` and each column: the value, its counts and its part of `score`."""
        return self.ranker.explain(table, rows)

    def watch(self, top: int = 100) -> Watch:
        """An object that takes a stream's records and keeps the `top` strangest."""
        untaught = self.ranker.untaught
        return Watch(self.ranker.scorer, top, untaught.scorer if untaught else None)

    def scan(
        self,
        table: Table,
        *,
        method: str = scanning.DEFAULT_METHOD,
        level: float = 0.05,
        groups: int = 20,
        replicates: int | None = None,
        cluster: Cluster = None,
        **settings: object,
    ) -> ScanResult:
        """Find up to `groups` groups of records that are anomalous together at `level`.

        `replicates` fixes the number of ordinary batches drawn; by default, drawing stops once the
        answer is clear. `settings` go to the published `method` that is named.
        """
        wanted = scanning.demands(level, groups, replicates, self.ranker.seed)
        records = self.schema.encode(table)
        marked = self.ledger.known
        known = (*self.known, *marked)
        with connected(cluster):
            result = scanning.scan_records(self.ranker, known, records, wanted, method, settings)
        if self._ledger is None:
            return result
        names = {pattern.name for pattern in marked}
        hidden = sum(len(again.rows) for again in result.known if again.name in names)
        return replace(result, hidden_by_verdicts=hidden)

    def update(self, history: Table, forget: float = 0.0, *, cluster: Cluster = None) -> Self:
        """A model that has also counted these records. Roles, bins and the network's edges stay.

        `forget` is the share of the old records to drop first: the oldest, or a random choice if
        they have no times.
        """
        with connected(cluster), progress.task("Updating what is normal"):
            normal = fitting.updated(self.ranker.normal, history, forget, self.ranker.seed)
            ranker = self.ranker.refitted(normal)
        known = tuple(Known(k.name, k.examples.under(normal.schema)) for k in self.known)
        ledger = replace(self.ledger, records=self.ledger.records.under(normal.schema))
        return type(self)(ranker, known).with_ledger(ledger)

    def with_known(self, name: str, examples: Table | Records) -> Self:
        """A model whose scans name recurrences of these records' pattern, and do not alert."""
        records = examples if isinstance(examples, Records) else self.schema.encode(examples)
        if len(records) < LEAST_ROWS:
            raise InputError(f"the known pattern {name!r} needs at least {LEAST_ROWS} examples")
        others = [known for known in self.known if known.name != name]
        return replace(self, known=(*others, Known(name, records)))

    def feedback(self, verdicts: Table, batch: Table | None = None) -> Self:
        """A model that has also learned from these verdicts.

        They are a report's saved file, or any table with a `verdict` column and either the
        records' own columns, or their `row` or ID in `batch`.
        """
        given = read_verdicts(self.schema, verdicts, batch)
        if self.ranker.published:
            notice("the paper's detectors take no verdicts, so these will change only `scan`")
        return self.with_ledger(self.ledger.plus(given))

    @property
    def verdicts(self) -> pl.DataFrame:
        """Oldest first: number, verdict, pattern, the `records` that it stands for, and values."""
        return self.ledger.listed()

    def without_verdicts(self, numbers: int | Iterable[int] | None = None) -> Self:
        """The model as if the verdicts with these numbers, or else all, had never been given."""
        return self.with_ledger(self.ledger.without(numbers))

    def review(self, table: Table, file: FilePath | None = None) -> Review:
        """A loop that asks for verdicts and re-ranks. They are kept in `file`, if one is named."""
        return Review(self, table, file)

    @property
    def ledger(self) -> Ledger:
        return self._ledger or Ledger.empty(self.ranker.normal.reference)

    def with_ledger(self, ledger: Ledger) -> Self:
        ranker = replace(self.ranker, verdicts=ledger.for_ranking())
        return replace(self, ranker=ranker, _ledger=ledger if ledger.lines else None)

    def save(self, path: FilePath) -> None:
        """Write one data-only file. It holds records of the history: guard it as you do them."""
        archive.save(path, _FORMAT, self.to_state())

    def to_state(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_state(),
            "normal": self.ranker.normal.to_state(),
            "ranker": self.ranker.to_state(),
            "known": [{"name": k.name, "examples": k.examples.to_state()} for k in self.known],
            "verdicts": self.ledger.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        schema = Schema.from_state(state["schema"])
        normal = Normal.from_state(state["normal"], schema)
        known = (
            Known(k["name"], Records.from_state(k["examples"], schema)) for k in state["known"]
        )
        model = cls(Ranker.from_state(state["ranker"], normal), tuple(known))
        verdicts = state.get("verdicts")
        return model.with_ledger(Ledger.from_state(verdicts, schema)) if verdicts else model


def fit(
    history: Table,
    time: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    context: Sequence[str] = (),
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    seed: int = 0,
    *,
    exact: Sequence[str] = (),
    day_first: bool | None = None,
    decimal: str | None = None,
    detector: "Detector | str | None" = None,
    cluster: Cluster = None,
) -> Model:
    """Learn what is normal from a table of mostly normal records."""
    seed = whole_number("seed", seed, least=0)
    options = Options(time, id, ignore, context, categorical, numeric, exact, day_first, decimal)
    with connected(cluster), progress.task("Learning what is normal"):
        return Model(Ranker.fit(fitting.learned(history, options, seed), detector, seed))


def rank(
    table: Table,
    top: int | None = None,
    fdr: float | None = None,
    by: str | None = None,
    values: bool = False,
    *,
    cluster: Cluster = None,
    **settings: Any,
) -> pl.DataFrame:
    """Rank a table against itself, each record against the others. `settings` go to `fit`."""
    wanted, table = Wanted(top, fdr, by, values), settled(table)
    with connected(cluster):
        return fit_to_itself(table, **settings).ranker.rank(table, wanted)


def fit_to_itself(table: Table, **settings: Any) -> Model:
    """A model for this table alone, which leaves each record out of its own counts."""
    return Model(replace(fit(table, **settings).ranker, own=True))


def load(path: FilePath) -> Model:
    """Open a file that `Model.save` wrote."""
    return archive.load(path, _FORMAT, Model.from_state)
