"""Category values as codes. Spellings are tidied on the distinct values, never row by row."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.tables import numbers
from oddsift.tables.columns import NO_LABELS, Column
from oddsift.tables.formats.frames import as_text
from oddsift.tables.lookup import text_keys
from oddsift.tables.names import fold, quoted

Respelled = dict[str, tuple[str, str]]

_WHOLE = re.compile(r"(-?\d+)(?:[.,]00?)?")
_FLAGS = {"true": "1", "false": "0", "1": "true", "0": "false"}


@dataclass(frozen=True)
class Tally:
    """A column's distinct cells, as text and none of them null, and how often each occurs."""

    spellings: pl.Series
    counts: Ints


@dataclass(frozen=True)
class Merged:
    labels: pl.Series  # most frequent first, each in its most frequent spelling
    counts: Ints
    variants: list[list[str]]  # the labels that had several spellings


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


def merging(name: str, groups: Sequence[Sequence[str]]) -> str:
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


def code_columns(
    jobs: Sequence[tuple[Column, pl.Series, Ints]], respelled: Respelled
) -> list[pl.Series]:
    """Write each (column, cells, out)'s codes to its `out`, and return its never-seen labels.

    `respelled` gets, by column, a spelling that was taken for a known label and that label.
    """
    texts = {
        place: _exact_text(as_text(cells), column.numeral) if column.exact else cells
        for place, (column, cells, _) in enumerate(jobs)
        if column.exact or cells.dtype == pl.String
    }
    keys = dict(zip(texts, text_keys(list(texts.values())), strict=True))
    unseen = []
    for place, (column, cells, out) in enumerate(jobs):
        if place not in texts:
            unseen.append(_code_spellings(column, cells, out, respelled))
        elif column.index.find(keys[place], out).min(initial=0) == 0:  # all spelled as at fit
            unseen.append(NO_LABELS)
        else:
            unseen.append(_code_misses(column, texts[place], out, respelled))
    return unseen


def code_labels(column: Column, labels: pl.Series) -> tuple[Ints, pl.Series]:
    """The codes of `labels`, and those among them that the column has never seen."""
    codes = np.empty(len(labels), np.int32)
    return codes, code_columns([(column, labels, codes)], {})[0]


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


def _code_misses(column: Column, text: pl.Series, out: Ints, respelled: Respelled) -> pl.Series:
    missed = out < 0
    misses = text.filter(missed)
    if column.exact:
        unseen, places = factorized(misses)
        out[missed] = places.astype(np.int32) + column.arity
    else:
        codes = np.empty(len(misses), np.int32)
        unseen = _code_spellings(column, misses, codes, respelled)
        out[missed] = codes
    return unseen.alias("")


def _code_spellings(column: Column, cells: pl.Series, out: Ints, respelled: Respelled) -> pl.Series:
    distinct, places = factorized(cells)
    if len(distinct) > len(cells):  # the unused categories of a slice could be very many
        distinct, places = factorized(as_text(cells))
    spellings, known = distinct.to_list(), column.code_of_folded
    labels = tidied(spellings, column.numeral, column.decimal)
    if len(known) <= len(_FLAGS) and known.keys() <= _FLAGS.keys():
        labels = [_as_known_flag(label, known) for label in labels]
    codes = [known.get(fold(label), -1) if label else 0 for label in labels]
    unseen = NO_LABELS
    if -1 in codes:
        counts = np.bincount(places, minlength=len(codes))[: len(codes)]
        unseen = merged(labels, counts * (np.array(codes) < 0)).labels
        fresh = {fold(label): code for code, label in enumerate(unseen.to_list(), column.arity)}
        codes = [fresh.get(fold(s), 0) if c < 0 else c for s, c in zip(labels, codes, strict=True)]
    for spelling, label, code in zip(spellings, labels, codes, strict=True):
        if column.merged or not 0 < code < column.arity:
            continue
        if label != column.labels[code - 1] or spelling != spelling.strip():
            respelled.setdefault(column.name, (spelling, column.labels[code - 1]))
    table = np.array([*codes, 0], np.int32)
    for start in range(0, len(out), 2**15):  # in parts that stay in the cache
        table.take(places[start : start + 2**15], out=out[start : start + 2**15], mode="clip")
    return unseen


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
