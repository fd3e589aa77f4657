"""Records rolled up by a column: a pure function of each chunk, a merge, and the list."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from oddsift.lists import frames, group_evidence
from oddsift.lists.chunked import Chunk, Chunks, encoded
from oddsift.lists.reasons.sentences import JOINT, ORDINARY
from oddsift.lists.scorers import Scorer, reasons_of
from oddsift.lists.shortlist import picked
from oddsift.runtime.messages import InputError
from oddsift.runtime.words import expected_count
from oddsift.tables import Column, Role, Schema, Table
from oddsift.tables.formats.frames import as_text
from oddsift.tables.names import close_names, match, quoted

_MERGED_AT_ONCE = 8
_MANY = 1.5  # times the expected number of unusual records, for a reason to count them


def column_named(schema: Schema, by: str) -> str:
    """`by` as the history spelled it, if the history has it."""
    names = [column.name for column in (*schema.columns, *schema.set_aside)]
    return match([by], names).get(by, by)


def modelled_index(schema: Schema, name: str) -> int | None:
    return next((i for i in range(schema.modelled) if schema.columns[i].name == name), None)


def grouping_schema(schema: Schema, by: str) -> Schema:
    """Reads a table as `schema` does, but labels the rows with `by` unless that is modelled."""
    if modelled_index(schema, by) is not None:
        return schema
    added = () if by in schema.names else (Column(by, Role.IGNORED),)
    return replace(schema, id=by, set_aside=(*schema.set_aside, *added))


def summed(chunk: Chunk, scorer: Scorer, by: str) -> pl.DataFrame:
    """For each group of a chunk read under `grouping_schema`: its totals and its worst record."""
    records = chunk.records
    index = modelled_index(records.schema, by)
    keys = records.ids if index is None else frames.cells(records, index)
    if keys is None:
        like = close_names(by, [name for name in records.schema.names if name != by])
        hint = f"; did you mean {quoted(like[0])}?" if like else ""
        raise InputError(f"`by` names the column {quoted(by)}, which the table lacks{hint}")
    scores = scorer.scores(records, chunk.positions)
    excesses = group_evidence.excesses(scorer.calibration, scores)
    lines = {
        "key": as_text(keys).replace("", None),
        "records": np.ones(len(records), np.int64),
        "notable": (excesses > 0).astype(np.int64),
        "sum": excesses,
        "worst": scores,
        "row": chunk.positions,
    }
    return _by_key([pl.DataFrame(lines)])


def merged(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    held: list[pl.DataFrame] = []
    for part in parts:
        held.append(part)
        # Merging waits for as many new groups as old, to stay linear when few groups recur.
        if len(held) > _MERGED_AT_ONCE and sum(map(len, held)) > 2 * len(held[0]):
            held = [_by_key(held)]
    return _by_key(held)


def rolled_up(
    scorer: Scorer, table: Table, by: str, top: int | None, fdr: float | None, values: bool
) -> pl.DataFrame:
    """The groups, best first, each with its worst record."""
    schema = scorer.rarities.normal.schema
    chunks, grouping = Chunks(schema, table), grouping_schema(schema, by)
    parts = chunks if grouping is schema else encoded(grouping, chunks.table)
    totals = merged(summed(chunk, scorer, by) for chunk in parts)
    listed = _best_groups(scorer, totals, fdr)[:top]
    rows = listed["row"].to_numpy()
    records = picked(chunks, rows)
    columns = [
        listed["key"].alias(frames.free_name(by, schema, frames.OF_GROUPS)),
        *listed["records", "score", "p_value", "q_value"],
        *frames.labelled(schema, rows, records.ids, frames.OF_GROUPS),
        _reasons(listed, reasons_of(scorer, records, rows, listed["worst"].to_numpy())),
        *(frames.values_of(records, frames.OF_GROUPS) if values else []),
    ]
    # The column `by` would come again as the id or among the values.
    return pl.DataFrame([columns[0], *(c for c in columns[1:] if c.name != columns[0].name)])


def _best_groups(scorer: Scorer, totals: pl.DataFrame, fdr: float | None) -> pl.DataFrame:
    counts, sums, worst = (totals[name].to_numpy() for name in ("records", "sum", "worst"))
    scores, pvalues, by_number = group_evidence.weighed(
        scorer.calibration, counts, sums, worst, scorer.rarities.own
    )
    listed = totals.with_columns(
        by_number=by_number, score=scores, p_value=pvalues, q_value=group_evidence.qvalues(pvalues)
    )
    if fdr is not None:
        listed = listed.filter(pl.col("q_value") <= fdr)
    return listed.sort("score", "worst", "row", descending=[True, True, False])


def _reasons(listed: pl.DataFrame, of_worst: pl.Series) -> pl.Series:
    """The worst record's reason, after the count of odd records where that is evidence too."""
    texts = []
    lines = listed["records", "notable", "by_number"].iter_rows()
    for (records, notable, by_number), reason in zip(lines, of_worst, strict=True):
        expected = group_evidence.NOTABLE * records
        text = reason if records == 1 or reason == ORDINARY else f"its strangest record: {reason}"
        if by_number and notable > _MANY * expected:
            counts = f"{notable:,} of its {records:,} records are unusual"
            text = f"{counts}, against {expected_count(expected)} expected{JOINT}{text}"
        texts.append(text)
    return pl.Series("reason", texts, pl.String)


def _by_key(parts: list[pl.DataFrame]) -> pl.DataFrame:
    worst = pl.col("worst")
    first_worst = pl.col("row").filter(worst == worst.max()).min()
    totals = pl.col("records", "notable", "sum").sum()
    return pl.concat(parts).group_by("key").agg(totals, worst.max(), first_worst)
