"""Category values as codes. Spellings are tidied on the distinct values, never row by row."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.tables import numbers
from oddsift.tables.columns import NO_LABELS, Column
from oddsift.tables.formats.frames import as_text
from oddsift.tables.names import fold, quoted

_FEW_CELLS = 500  # a dictionary finds so many sooner than Polars can start hashing
_WHOLE = re.compile(r"(-?\d+)(?:[.,]00?)?")
_FLAGS = {"true": "1", "false": "0", "1": "true", "0": "false"}


class Tally(NamedTuple):
    """A column's distinct cells, as text and none of them null, and how often each occurs."""

    spellings: pl.Series
    counts: Ints


class Merged(NamedTuple):
    labels: pl.Series  # most frequent first, each in its most frequent spelling
    counts: Ints
    variants: list[list[str]]  # the labels that had several spellings


class Coded(NamedTuple):
    unseen: pl.Series = NO_LABELS  # the labels of the codes from the column's arity up
    respelled: tuple[str, str] | None = None  # a known label, and a new spelling taken for it


def tally(cells: pl.Series) -> Tally:
    if isinstance(cells.dtype, pl.Enum):
        spellings, places = factorized(cells)
        counts = np.bincount(places, minlength=len(spellings))[: len(spellings)]
        return Tally(
            spellings if counts.all() else spellings.filter(counts > 0), counts[counts > 0]
        )
    distinct, times = cells.alias("cell").value_counts().get_columns()
    spellings, counts = as_text(distinct), times.to_numpy().astype(np.int64)
    if spellings.has_nulls():
        return Tally(spellings.drop_nulls(), counts[spellings.is_not_null().to_numpy()])
    return Tally(spellings, counts)


def tidied(spellings: Sequence[str], numeral: bool, decimal: str | None) -> list[str]:
    """The label of each spelling; a gap is the empty label."""
    labels: list[str] = []
    written = []
    for spelling in spellings:
        label = spelling.strip()
        lower = label.lower()
        if lower in ("true", "false"):
            label = lower
        elif whole := _WHOLE.fullmatch(label):
            label = "0" if whole[1] == "-0" else whole[1]
        elif numeral and lower in numbers.GAPS:
            label = ""
        elif numeral and numbers.may_be_number(label):
            written.append(len(labels))
        labels.append(label)
    if written:
        text = pl.Series([labels[place] for place in written])
        values = None if decimal == "," else numbers.plain_numbers(text)
        values = numbers.Written.of(text).numbers(decimal) if values is None else values
        for place, value in zip(written, values.tolist(), strict=True):
            if value == value:
                labels[place] = numbers.spelled(value)
    return labels


def merged(labels: Sequence[str], counts: Ints) -> Merged:
    """Join the labels that differ only in case. Only those that do are looked at one by one."""
    labels, totals, keys = list(labels), counts.copy(), list(map(fold, labels))
    variants = {}
    for first, *others in _places_of_repeats(keys):
        group: Counter[str] = Counter()
        for place in (first, *others):
            group[labels[place]] += int(totals[place])
        spellings = sorted(+group, key=lambda label: (-group[label], label))
        labels[first] = next(iter(spellings), "")
        totals[first], totals[others] = group.total(), 0
        if len(spellings) > 1:
            variants[first] = spellings
    found = pl.Series(labels, dtype=pl.String)
    totals[(found == "").to_numpy()] = 0
    order = pl.Series(keys, dtype=pl.String).arg_sort().to_numpy()
    order = order[np.argsort(-totals[order], kind="stable")][: np.count_nonzero(totals)]
    varied = order[np.isin(order, list(variants))].tolist() if variants else []
    return Merged(found[order], totals[order], [variants[place] for place in varied])


def merge_notice(name: str, groups: Sequence[Sequence[str]]) -> str:
    shown = "; ".join(" = ".join(map(quoted, group[:4])) for group in groups[:5])
    return (
        f"column {quoted(name)}: spellings that differ in case or outer spaces are one value "
        f"({shown}{'; ...' * (len(groups) > 5)}); name the column in `exact` to keep them apart"
    )


def exact_values(found: Tally, numeral: bool, most: int | None = None) -> pl.Series:
    """The most frequent values of a column that is kept exact."""
    frame = pl.DataFrame({"label": _exact_text(found.spellings, numeral), "count": found.counts})
    totals = frame.drop_nulls().group_by("label").sum()
    return totals.sort("count", "label", descending=[True, False])["label"][:most].alias("")


def code_cells(column: Column, cells: pl.Series, out: Ints) -> Coded:
    """Write the cells' codes to `out`."""
    if column.exact:
        cells = _exact_text(as_text(cells), column.numeral)
    if cells.dtype != pl.String:
        return _code_spellings(column, cells, out)
    if len(cells) > _FEW_CELLS:
        column.index.find(cells, out)
    else:
        out[:] = [0 if cell is None else column.code_of.get(cell, -1) for cell in cells.to_list()]
    if out.min(initial=0) == 0:  # all spelled as at fit, as is usual
        return Coded()
    missed = out < 0
    misses, codes = cells.filter(missed), out[missed]
    coded = (_code_exact if column.exact else _code_spellings)(column, misses, codes)
    out[missed] = codes
    return coded


def code_labels(column: Column, labels: pl.Series) -> tuple[Ints, pl.Series]:
    """The codes of `labels`, and those among them that the column has never seen."""
    codes = np.empty(len(labels), np.int32)
    return codes, code_cells(column, labels, codes).unseen


def _places_of_repeats(keys: list[str]) -> list[list[int]]:
    if len(set(keys)) == len(keys):
        return []
    places: dict[str, list[int]] = {key: [] for key, count in Counter(keys).items() if count > 1}
    for place, key in enumerate(keys):
        if key in places:
            places[key].append(place)
    return list(places.values())


def _as_known_flag(label: str, known: dict[str, int]) -> str:
    """One export writes true and false where another writes 1 and 0."""
    return _FLAGS[label] if label not in known and _FLAGS.get(label) in known else label


def _exact_text(text: pl.Series, numeral: bool) -> pl.Series:
    if numeral and text.str.ends_with(".0").any():
        text = text.str.strip_suffix(".0")
    gaps = text.is_in(["", "NA", "NaN", "nan", "NULL", "null"]) if numeral else text == ""
    return text.set(gaps, None) if gaps.any() else text


def _code_exact(column: Column, misses: pl.Series, out: Ints) -> Coded:
    unseen, places = factorized(misses)
    out[:] = places.astype(np.int32) + column.arity
    return Coded(unseen.alias(""))


def _code_spellings(column: Column, cells: pl.Series, out: Ints) -> Coded:
    distinct, places = factorized(cells)
    if len(distinct) > len(cells):  # the unused categories of a slice could be very many
        distinct, places = factorized(as_text(cells))
    spellings = distinct.to_list()
    codes, coded = [column.code_of.get(spelling, -1) for spelling in spellings], Coded()
    if -1 in codes:
        codes, coded = _tidied_codes(column, spellings, places)
    table = np.array([*codes, 0], np.int32)
    for start in range(0, len(out), 2**15):  # in parts that stay in the cache
        table.take(places[start : start + 2**15], out=out[start : start + 2**15], mode="clip")
    return coded


def _tidied_codes(column: Column, spellings: list[str], places: Ints) -> tuple[list[int], Coded]:
    known, arity = column.code_of_folded, column.arity
    labels = tidied(spellings, column.numeral, column.decimal)
    if known.keys() <= _FLAGS.keys():
        labels = [_as_known_flag(label, known) for label in labels]
    codes = [known.get(fold(label), -1) if label else 0 for label in labels]
    respelled = (
        (column.labels[code - 1], spelling)
        for spelling, label, code in zip(spellings, labels, codes, strict=True)
        if code > 0 and (label != column.labels[code - 1] or spelling != spelling.strip())
    )
    coded = Coded(respelled=None if column.merged else next(respelled, None))
    if -1 not in codes:
        return codes, coded
    counts = np.bincount(places, minlength=len(codes))[: len(codes)]
    unseen = merged(labels, counts * (np.array(codes) < 0)).labels
    fresh = {fold(label): code for code, label in enumerate(unseen.to_list(), arity)}
    codes = [fresh.get(fold(s), 0) if c < 0 else c for s, c in zip(labels, codes, strict=True)]
    return codes, coded._replace(unseen=unseen)


def factorized(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """Distinct cells as text, and each cell's place among them; a null's is one past the end."""
    dtype = cells.dtype
    if isinstance(dtype, pl.Enum):
        distinct, places = dtype.categories, cells.to_physical()
    elif dtype.is_numeric() or dtype == pl.Boolean:
        return _factorized_numbers(cells)
    else:
        text = as_text(cells)
        distinct = text.drop_nulls().unique(maintain_order=True)
        if len(distinct) == len(text):
            return distinct, np.arange(len(text))
        places = text.cast(pl.Enum(distinct)).to_physical()
    if places.has_nulls():
        places = places.cast(pl.UInt32).fill_null(len(distinct))
    return distinct, places.to_numpy()


def _factorized_numbers(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """Spell the distinct numbers only. Sorted, NaN and null come last."""
    values = cells.to_numpy()
    if values.dtype == object or (cells.has_nulls() and cells.dtype.is_integer()):
        return factorized(as_text(cells))  # as floats, long codes would lose digits
    distinct = np.unique(values[values == values] if values.dtype.kind == "f" else values)
    return as_text(pl.Series(distinct)), np.searchsorted(distinct, values)
