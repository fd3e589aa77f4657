"""The work on one held-out batch. It depends on its arguments alone, and they can be pickled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from oddsift.evaluation import contest
from oddsift.evaluation.contest import Judgement
from oddsift.evaluation.holdout import Fold
from oddsift.evaluation.planting import KINDS
from oddsift.lists.ranker import Ranker
from oddsift.normal import Normal
from oddsift.patterns.scan import Demands
from oddsift.result import ScanResult
from oddsift.runtime.compiled import Flags, Ints
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import collected
from oddsift.scanning import DEFAULT_METHOD, scan_records
from oddsift.tables import Options, Records, learn_schema

if TYPE_CHECKING:
    from oddsift.ranking.paper import Detector

DETECTOR = "detector"  # the name under which the user's own detector is compared
_LEAST_PURITY = 1 / 3
_STRANGEST = 20


@dataclass(frozen=True)
class Setup:
    """What all trials share."""

    frame: pl.DataFrame  # the ordinary records, with no label column
    examples: Mapping[str, pl.DataFrame]  # the labelled records of each kind; empty to plant KINDS
    sizes: Mapping[str, tuple[int, ...]]  # of each kind's groups, rising
    options: Options
    detector: "Detector | str | None"
    methods: tuple[str, ...]  # the published ones
    demands: Demands


@dataclass(frozen=True)
class Trial:
    number: int
    fold: Fold
    kinds: tuple[str, ...]  # one group of each is tried, apart from the others


class Catch(NamedTuple):
    kind: str
    size: int | None  # the least at which this group was caught; None if it never was


@dataclass(frozen=True)
class Outcome:
    alarm: bool  # on the batch as it is
    catches: list[Catch] = field(default_factory=list)
    judgements: list[tuple[str, Judgement]] = field(default_factory=list)
    refusals: dict[str, str] = field(default_factory=dict)


def compared_size(sizes: tuple[int, ...]) -> int:
    """Where every search for the least size begins, so that no method's results have chosen it."""
    return sizes[len(sizes) // 2]


def is_caught(result: ScanResult, group: Flags) -> bool:
    """An alert about something else is no catch."""
    found = (list(pattern.rows) for pattern in result.patterns if pattern.rows)
    return any(group[rows].mean() >= _LEAST_PURITY for rows in found)


def run_trial(setup: Setup, trial: Trial) -> Outcome:
    with collected():  # the notices would repeat those on the whole table
        bench = _Bench(setup, trial)
        result = bench.scan(bench.batch)
        outcome = Outcome(alarm=result.p_value <= result.level)
        bench.compare(result, np.zeros(len(bench.batch), np.bool_), outcome)
        for kind in trial.kinds:
            if setup.examples or KINDS[kind].usable(bench.history):
                outcome.catches.append(Catch(kind, bench.least_size(kind, outcome)))
    return outcome


class _Bench:
    def __init__(self, setup: Setup, trial: Trial) -> None:
        self.setup, self.fold, seed = setup, trial.fold, setup.demands.seed
        self.rng = np.random.default_rng([seed, trial.number])
        past = setup.frame[self.fold.history]
        self.schema = learn_schema(past, setup.options)
        self.history = self.schema.encode(past)
        self.batch = self.schema.encode(setup.frame[self.fold.batch])
        # The monitor, too, learns a rough network for each period.
        normal = Normal.fit(self.history, seed, rough=self.fold.window is not None)
        self.ranker = Ranker.fit(normal, setup.detector, seed)

    def scan(self, batch: Records) -> ScanResult:
        return scan_records(self.ranker, (), batch, self.setup.demands, window=self.fold.window)

    def least_size(self, kind: str, outcome: Outcome) -> int | None:
        """By bisection. The members replace records of the batch, which so keeps its size."""
        sizes, rows = self.setup.sizes[kind], len(self.batch)
        places = self.rng.choice(rows, sizes[-1], replace=False)
        both = Records.concat([self.batch, self._members(kind, places)])
        low, high = 0, len(sizes)
        while low < high:
            middle = (low + high) // 2
            chosen = np.arange(rows)
            chosen[places[: sizes[middle]]] = rows + np.arange(sizes[middle])
            result, group = self.scan(both.take(chosen)), chosen >= rows
            if sizes[middle] == compared_size(sizes):
                self.compare(result, group, outcome)
            low, high = (low, middle) if is_caught(result, group) else (middle + 1, high)
        return sizes[low] if low < len(sizes) else None

    def _members(self, kind: str, places: Ints) -> Records:
        if not self.setup.examples:
            return KINDS[kind].members(self.batch.take(places), self.history, self.rng)
        examples = self.setup.examples[kind]
        examples = examples[self.rng.choice(len(examples), len(places), replace=False)]
        if self.fold.window is not None:  # they must fall in the batch's period
            times = self.setup.frame[str(self.schema.time)].gather(self.fold.batch[places])
            examples = examples.with_columns(times)
        return self.schema.encode(examples)

    def compare(self, result: ScanResult, group: Flags, outcome: Outcome) -> None:
        batch, normal, seed = result.records, self.ranker.normal, self.ranker.seed
        outcome.judgements.append((DEFAULT_METHOD, contest.by_scan(result, group)))
        for method in self.setup.methods:
            try:
                judgement = contest.by_published(method, normal, batch, group, seed)
                outcome.judgements.append((method, judgement))
            except InputError as error:
                outcome.refusals[method] = str(error)
        if self.ranker.published:
            scores = self.ranker.published.scores(batch)
            found = contest.retrieval(group, scores) if group.any() else None
            strangest = float(np.sort(scores)[-_STRANGEST:].mean())
            outcome.judgements.append((DETECTOR, Judgement(strangest, found)))
