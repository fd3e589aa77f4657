"""A label column, as ordinary records and the examples of each kind of anomaly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.patterns.regions import LEAST_ROWS
from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError, notice
from oddsift.tables.formats.frames import as_text
from oddsift.tables.names import fold, listed, match, quoted
from oddsift.tables.options import no_such_column

MOST_VALUES = 200
_MOST_KINDS = 5
_ORDINARY_WORDS = ("normal", "normal.", "benign", "legitimate", "ok", "0", "false", "no")


class Labels(NamedTuple):
    column: str
    ordinary: Ints  # rows
    examples: dict[str, Ints]  # the rows of each kind, the commonest kind first


def read_labels(frame: pl.DataFrame, label: str, normal: object) -> Labels:
    """`normal` is the label of ordinary records, or a list of such, or None to have it chosen."""
    column = match([label], frame.columns).get(label)
    if column is None:
        raise no_such_column("label", label, frame.columns)
    cells = as_text(frame[column]).fill_null("")
    if cells.n_unique() > MOST_VALUES:
        raise InputError(
            f"the label column {quoted(column)} has {cells.n_unique():,} values, "
            f"and may have {MOST_VALUES} at most"
        )
    spelled = cells.replace_strict({text: _plain(text) for text in cells.unique()})
    found = {value: (spelled == value).arg_true().to_numpy() for value in spelled.unique().sort()}
    rows = dict(sorted(found.items(), key=lambda entry: -len(entry[1])))
    ordinary = _chosen(column, list(rows)) if normal is None else _named(column, list(rows), normal)
    if "" in rows and "" not in ordinary:
        notice(f"records with no label are left out: {len(rows.pop('')):,}")
    kinds = _kinds(column, {value: rows[value] for value in rows if value not in ordinary})
    if not kinds:
        raise InputError(
            f"the label column {quoted(column)} must mark at least {LEAST_ROWS} records as other "
            f"than {listed(ordinary)}"
        )
    return Labels(column, np.sort(np.concatenate([rows[value] for value in ordinary])), kinds)


def _plain(label: object) -> str:
    return fold(str(label)).removesuffix(".0")


def _chosen(column: str, values: Sequence[str]) -> list[str]:
    """The values that say so in words, or else the commonest."""
    ordinary = [value for value in values if value in _ORDINARY_WORDS] or [values[0]]
    notice(
        f"in {quoted(column)}, {listed(ordinary) if ordinary[0] else 'a gap'} is taken as normal "
        "and every other label as anomalous; `normal` says otherwise"
    )
    return ordinary


def _named(column: str, values: Sequence[str], normal: object) -> list[str]:
    given = normal if isinstance(normal, list | tuple) and normal else [normal]
    ordinary = list(dict.fromkeys(map(_plain, given)))
    if absent := [value for value in ordinary if value not in values]:
        raise InputError(
            f"`normal` is {quoted(absent[0])}, but {quoted(column)} has only {listed(values)}"
        )
    return ordinary


def _kinds(column: str, rows: dict[str, Ints]) -> dict[str, Ints]:
    """The commonest labels, each on its own, and the rest as one kind."""
    apart = [value for value in rows if len(rows[value]) >= LEAST_ROWS]
    apart = apart[: _MOST_KINDS - (len(rows) > _MOST_KINDS)]
    kinds = {f"{column} = {value}": rows[value] for value in apart}
    rest = [row for value in rows if value not in apart for row in rows[value]]
    return kinds | ({"other labels": np.array(rest)} if len(rest) >= LEAST_ROWS else {})
