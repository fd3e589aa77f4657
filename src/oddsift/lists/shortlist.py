"""The best records of a batch: a pure function of each chunk, and a merge.

The merge gives the same result however the batch is cut and in whatever order the parts come.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddsift.lists.chunked import Chunk
from oddsift.lists.scorers import Scorer
from oddsift.ranking.batch import SAMPLE_ROWS
from oddsift.ranking.calibration import Tally
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import Records
from oddsift.tables.partitions import tickets

MOST_EXAMPLES = 200  # of a pattern, in saved verdicts


@dataclass(frozen=True)
class Shortlist:
    """Some records in the batch's order, with the `scores` that they were chosen by."""

    records: Records
    positions: Ints
    scores: Floats

    def take(self, rows: Ints) -> "Shortlist":
        if len(rows) == len(self.records):
            return self
        return Shortlist(
            _detached(self.records.take(rows)), self.positions[rows], self.scores[rows]
        )

    def best(self, top: int | None) -> "Shortlist":
        return self if top is None else self.take(highest(self.scores, top))


def highest(scores: Floats, top: int) -> Ints:
    """The places of the `top` highest scores, rising. Of equal scores, the earlier ones."""
    if len(scores) <= top:
        return np.arange(len(scores))
    least = np.partition(scores, -top)[-top]
    chosen = scores > least
    chosen[np.flatnonzero(scores == least)[: top - chosen.sum()]] = True
    return np.flatnonzero(chosen)


def evenly_spaced(rows: Sequence[int] | Ints, most: int = MOST_EXAMPLES) -> Ints:
    places = np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)
    return np.asarray(rows, np.int64)[places]


def merged(parts: Iterable[Shortlist], top: int | None) -> Shortlist:
    """The best of all the parts. With `top`, little more than that many are held at a time."""
    held: list[Shortlist] = []
    for part in parts:
        held.append(part)
        if top is not None and sum(len(some.records) for some in held) > 2 * top:
            held = [_joined(held).best(top)]
    return _joined(held).best(top)


def sampled(chunk: Chunk, seed: int) -> Shortlist:
    """A chunk's candidates for the batch's sample: each row number has its own random ticket."""
    drawn = tickets(seed, chunk.start, len(chunk.records))
    return Shortlist(replace(chunk.records, ids=None), chunk.positions, drawn).best(SAMPLE_ROWS)


def sample_of_all(seed: int, chunks: Iterable[Chunk]) -> Shortlist:
    return merged((sampled(chunk, seed) for chunk in chunks), SAMPLE_ROWS)


def candidates(
    chunk: Chunk, scorer: Scorer, top: int | None, fdr: float | None
) -> tuple[Shortlist, Tally]:
    """A chunk's candidates for the list, and the tally of all its p-values."""
    scores = scorer.scores(chunk.records, chunk.positions)
    tally = Tally(scorer.calibration)
    tally.add(scores)
    found = Shortlist(chunk.records, chunk.positions, scores).best(top)
    if fdr is not None:  # no q-value is below its p-value
        found = found.take(np.flatnonzero(scorer.calibration.pvalues(found.scores) <= fdr))
    return found, tally


def candidates_of_all(
    scorer: Scorer, top: int | None, fdr: float | None, chunks: Iterable[Chunk]
) -> tuple[Shortlist, Tally]:
    return merged_candidates((candidates(chunk, scorer, top, fdr) for chunk in chunks), scorer, top)


def merged_candidates(
    parts: Iterable[tuple[Shortlist, Tally]], scorer: Scorer, top: int | None
) -> tuple[Shortlist, Tally]:
    total = Tally(scorer.calibration)

    def tallied(part: tuple[Shortlist, Tally]) -> Shortlist:
        total.counts += part[1].counts
        return part[0]

    return merged(map(tallied, parts), top), total


def picked(chunks: Iterable[Chunk], rows: Ints) -> Records:
    """The records with these row numbers, in this order."""
    wanted, parts, total = np.unique(rows), [], 0
    for records, start in chunks:
        total = start + len(records)
        inside = wanted[wanted.searchsorted(start) : wanted.searchsorted(total)]
        parts.append(_detached(records.take(inside - start)))
    if len(wanted) and wanted[-1] >= total:
        raise InputError(f"there is no row {wanted[-1]}: the table has {total:,}, counted from 0")
    return Records.concat(parts).take(wanted.searchsorted(rows))


def _joined(parts: list[Shortlist]) -> Shortlist:
    if len(parts) == 1:
        return parts[0]
    records = Records.concat([part.records for part in parts])
    positions = np.concatenate([part.positions for part in parts])
    scores = np.concatenate([part.scores for part in parts])
    if np.all(positions[:-1] < positions[1:]):
        return Shortlist(records, positions, scores)
    order = np.argsort(positions)
    return Shortlist(records.take(order), positions[order], scores[order])


def _detached(records: Records) -> Records:
    """Copy the labels, which would else keep alive the whole chunk that they came from."""
    if records.ids is not None and records.ids.dtype == pl.String:
        records = replace(records, ids=records.ids + "")
    return records.under(records.schema) if any(map(len, records.unseen)) else records
