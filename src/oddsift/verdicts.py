"""The ledger of an analyst's verdicts, and what follows from those that stand."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from oddsift.patterns.known import Known
from oddsift.patterns.regions import LEAST_ROWS
from oddsift.ranking.lessons import Verdicts
from oddsift.runtime.checks import whole_number
from oddsift.runtime.messages import InputError
from oddsift.tables import NO_TIME, Records, Schema
from oddsift.tables.formats.frames import as_text
from oddsift.tables.text import as_written
from oddsift.verdict_tables import Given, beside, is_knowable, spelled

_TEACHING_EXAMPLES = 25  # of one verdict on a pattern, which must not drown those on records
_KNOWN_EXAMPLES = 1_000


class Line(NamedTuple):
    """A verdict on a record is one line. One on a pattern is a line for each example."""

    number: int
    delivery: int  # the lines of one table share it
    interesting: bool
    pattern: str | None


def _complete(records: Records) -> Records:
    """With gaps for IDs and times that a table lacked, since `concat` would drop everyone's."""
    schema, count = records.schema, len(records)
    ids, times = records.ids, records.times
    if schema.id is not None:
        ids = pl.Series(schema.id, [None] * count, pl.String) if ids is None else as_text(ids)
    if schema.time is not None and times is None:
        times = np.full(count, NO_TIME)
    return replace(records, ids=ids, times=times)


def identities(records: Records) -> list[Hashable]:
    """Two records are the same if their IDs, times and modelled values are."""
    records = _complete(records)
    schema, written = records.schema, as_written(replace(records, times=None))
    columns = [written[name].to_list() for name in (*schema.required, schema.id) if name]
    if records.times is not None:
        columns.append(records.times.tolist())
    return list(zip(*columns, strict=True))


@dataclass(frozen=True, eq=False)
class Ledger:
    """Every line in the order given. A replaced one is kept, to stand again after an undo."""

    records: Records
    lines: tuple[Line, ...] = ()

    @classmethod
    def empty(cls, history: Records) -> Self:
        schema, none = history.schema, history.take(slice(0))
        codes = np.zeros((len(schema.columns), 0), np.int32)
        unseen = (pl.Series(dtype=pl.String),) * len(codes)
        return cls(_complete(replace(none, codes=codes, unseen=unseen, ids=None)))

    @cached_property
    def _identities(self) -> list[Hashable]:
        return identities(self.records)

    @cached_property
    def standing(self) -> list[int]:
        """The places of the lines that no later one replaces."""
        kept = []
        last_of_kind: dict[tuple[Hashable, str | None], Line] = {}
        last_delivery: dict[tuple[Hashable, bool], int] = {}  # by record or pattern, and verdict
        for place in reversed(range(len(self.lines))):
            line, record = self.lines[place], self._identities[place]
            subjects = self._subjects(place)
            reversals = (last_delivery.get((s, not line.interesting), 0) for s in subjects)
            last = last_of_kind.setdefault((record, line.pattern), line)
            # Copies of a record in one table all stand, unless they disagree.
            current = (last.delivery, last.interesting) == (line.delivery, line.interesting)
            if current and max(reversals) <= line.delivery:
                kept.append(place)
            for subject in subjects:
                last_delivery.setdefault((subject, line.interesting), line.delivery)
        return kept[::-1]

    @cached_property
    def judged(self) -> dict[Hashable, bool]:
        """By identity, the standing verdict on each record."""
        return {self._identities[at]: self.lines[at].interesting for at in self.standing}

    def _content(self) -> Counter[Hashable]:
        return Counter(map(self._says, self.standing))

    def plus(self, given: Given) -> Self:
        """With those of the given verdicts that say something new."""
        offered = type(self)(_complete(given.records), _numbered(given, ()))
        news = offered._content() - self._content()
        fresh = [at for at in offered.standing if offered._says(at) in news]
        # A pattern, or a set of copies, is taken whole, or its old lines would be replaced.
        subjects = {s for at in fresh for s in offered._subjects(at)}
        places = [at for at in offered.standing if subjects.intersection(offered._subjects(at))]
        if not places:
            return self
        taken = Given(
            offered.records.take(places),
            given.interesting[places],
            [given.patterns[at] for at in places],
        )
        records = Records.concat([self.records, taken.records])
        grown = type(self)(records, self.lines + _numbered(taken, self.lines))
        for name, examples in grown._normal_patterns().items():
            if name in subjects:
                is_knowable(name, len(examples))
        return grown

    def _says(self, place: int) -> Hashable:
        line = self.lines[place]
        return self._identities[place], line.interesting, line.pattern

    def _subjects(self, place: int) -> list[Hashable]:
        pattern = self.lines[place].pattern
        return [self._identities[place], *([] if pattern is None else [pattern])]

    def without(self, numbers: int | Iterable[int] | None) -> Self:
        """As if these verdicts had never been given. None stands for all."""
        held = {line.number for line in self.lines}
        if numbers is not None:
            named = numbers if isinstance(numbers, Iterable) else [numbers]
            undone = {whole_number("a verdict's number", number, least=1) for number in named}
            if unknown := undone - held:
                raise InputError(f"the model has no verdict number {min(unknown)}")
            held = undone
        kept = [at for at, line in enumerate(self.lines) if line.number not in held]
        return type(self)(self.records.take(kept), tuple(self.lines[at] for at in kept))

    def _by_number(self, places: Iterable[int]) -> dict[int, list[int]]:
        grouped: dict[int, list[int]] = {}
        for place in places:
            grouped.setdefault(self.lines[place].number, []).append(place)
        return grouped

    def for_ranking(self) -> Verdicts | None:
        places = [
            place
            for group in self._by_number(self.standing).values()
            for place in group[:: -(-len(group) // _TEACHING_EXAMPLES)]
        ]
        interesting = np.array([self.lines[at].interesting for at in places], bool)
        patterns = tuple(pattern.examples for pattern in self.known)
        return Verdicts(self.records.take(places), interesting, patterns) if places else None

    def _normal_patterns(self) -> dict[str, list[int]]:
        examples: dict[str, list[int]] = {}
        for place in self.standing:
            line = self.lines[place]
            if line.pattern is not None and not line.interesting:
                examples.setdefault(line.pattern, []).append(place)
        return examples

    @cached_property
    def known(self) -> tuple[Known, ...]:
        """The patterns marked normal."""
        return tuple(
            Known(name, self.records.take(places[-_KNOWN_EXAMPLES:]))
            for name, places in self._normal_patterns().items()
            if len(places) >= LEAST_ROWS
        )

    def listed(self) -> pl.DataFrame:
        """A line for each verdict, with its record, or a pattern's first example."""
        standing = self._by_number(self.standing)
        firsts = [places[0] for places in self._by_number(range(len(self.lines))).values()]
        lines = [self.lines[at] for at in firsts]
        ours = [
            pl.Series("number", [line.number for line in lines], pl.Int64),
            spelled([line.interesting for line in lines]),
            pl.Series("pattern", [line.pattern for line in lines], pl.String),
            pl.Series("records", [len(standing.get(line.number, ())) for line in lines], pl.Int64),
        ]
        return beside(ours, self.records.take(firsts))

    def to_state(self) -> dict[str, Any] | None:
        return {"records": self.records.to_state(), "lines": self.lines} if self.lines else None

    @classmethod
    def from_state(cls, state: dict[str, Any], schema: Schema) -> Self:
        records = Records.from_state(state["records"], schema)
        if len(records) != len(state["lines"]):
            raise ValueError("the verdicts do not fit their records")
        return cls(records, tuple(Line(*line) for line in state["lines"]))


def _numbered(given: Given, earlier: tuple[Line, ...]) -> tuple[Line, ...]:
    """Lines to follow the `earlier`. Those of one verdict on a pattern share a number."""
    first = max((line.number for line in earlier), default=0) + 1
    delivery = earlier[-1].delivery + 1 if earlier else 1
    numbers: dict[Hashable, int] = {}
    lines = []
    pairs = zip(given.interesting.tolist(), given.patterns, strict=True)
    for place, (interesting, pattern) in enumerate(pairs):
        verdict = place if pattern is None else (pattern, interesting)
        number = numbers.setdefault(verdict, first + len(numbers))
        lines.append(Line(number, delivery, interesting, pattern))
    return tuple(lines)
