"""Tables of verdicts: the report's file, a review's file, or one made by hand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.lists.chunked import Chunk, settled
from oddsift.lists.frames import free_name
from oddsift.lists.shortlist import picked
from oddsift.patterns.regions import LEAST_ROWS
from oddsift.runtime.compiled import Flags, Ints
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import Records, Role, Schema, Table, chunks, input_files, read
from oddsift.tables.formats.frames import as_text
from oddsift.tables.names import fold, listed, match, quoted
from oddsift.tables.spreadsheet import unguarded
from oddsift.tables.text import as_written

INTERESTING, NORMAL = "interesting", "normal"
MOST_LINES = 100_000
_PATTERN = "verdict_pattern"
_HEADINGS = (
    "verdict feedback judgement judgment label interesting anomaly is_interesting is_anomaly"
)
_AYES = "interesting i yes y true t 1 1.0 anomaly anomalous abnormal outlier suspicious fraud bad"
_NOES = "normal n no false f 0 0.0 ordinary benign inlier expected ok good uninteresting"
_MEANINGS = {
    **dict.fromkeys([*_AYES.split(), "true positive", "tp"], True),
    **dict.fromkeys([*_NOES.split(), "false positive", "fp", "not interesting"], False),
}


class Given(NamedTuple):
    records: Records
    interesting: Flags
    patterns: list[str | None]  # None for a verdict on one record


def meaning(verdict: object) -> bool:
    """Whether a verdict, in any of its usual spellings, says interesting."""
    found = _MEANINGS.get(fold(str(verdict)).replace("_", " ").replace("-", " "))
    if found is None:
        raise InputError(f"a verdict is {INTERESTING!r} or {NORMAL!r}, not {quoted(verdict)}")
    return found


def spelled(interesting: Flags | Sequence[bool]) -> pl.Series:
    return pl.Series("verdict", [INTERESTING if one else NORMAL for one in interesting], pl.String)


def beside(ours: Sequence[pl.Series], records: Records) -> pl.DataFrame:
    """Our columns and then the records' own: a table that `read_verdicts` takes."""
    taken = ("verdict", _PATTERN, *(cells.name for cells in ours))
    theirs = (c.alias(free_name(c.name, records.schema, taken)) for c in as_written(records))
    return pl.DataFrame([*ours, *theirs])


class Lines(NamedTuple):
    """The lines of a table that hold a verdict."""

    own: pl.DataFrame  # the user's columns, under the history's names
    others: pl.DataFrame
    interesting: Flags
    patterns: list[str | None]
    passed_over: int  # lines with no verdict

    @classmethod
    def of(cls, table: Table, names: Sequence[str], required: Sequence[str]) -> "Lines":
        """`names` are the history's columns. With the `required` ones, a line is a record."""
        files = input_files(table)
        source = str(files[0]) if len(files) == 1 else "the verdicts"
        frame = unguarded(read(table)) if files or isinstance(table, str) else read(table)
        own = _own_columns(frame.columns, names)
        whole = all(name in own for name in required)
        values = {own[name] for name in required} if whole else set()
        heading = _verdict_heading([c for c in frame.columns if c not in values], source)
        words = as_text(frame[heading]).str.strip_chars().replace("", None)
        if (count := words.count()) > MOST_LINES:
            raise InputError(f"{source}: {count:,} verdicts are more than the {MOST_LINES:,} taken")
        interesting = _meanings(words, f"{source}, column {quoted(heading)}")
        frame = frame.filter(words.is_not_null()).drop(heading)
        ours = {heading} if whole else {heading, "row"}
        own = {name: spelling for name, spelling in own.items() if spelling not in ours}
        others = frame.drop(own.values())
        patterns: list[str | None] = [None] * len(frame)
        if _PATTERN in others:
            patterns = as_text(others[_PATTERN]).replace("", None).to_list()
        cells = pl.DataFrame([frame[spelling].alias(name) for name, spelling in own.items()])
        return cls(cells, others, interesting, patterns, words.null_count())

    def rows(self) -> Ints | None:
        """The records' places in their batch, if the table gives them."""
        if not (found := match(["row"], self.others.columns)):
            return None
        cells = as_text(self.others[found["row"]]).str.strip_chars()
        # pandas writes whole numbers as 1.0 once their column has a gap.
        rows = cells.str.strip_suffix(".0").cast(pl.Int64, strict=False).fill_null(-1)
        if len(bad := cells.filter(rows < 0)):
            raise InputError(f"the verdicts' column 'row' holds {quoted(bad[0] or '')}: no row")
        return rows.to_numpy()


def _own_columns(present: list[str], names: Sequence[str]) -> dict[str, str]:
    """Where one of our columns took a user's name, the user's has the suffix `_input`."""
    own = match(names, present)
    for name in names:
        moved = f"{name}_input"
        while moved in names:
            moved += "_input"
        if moved in present:
            own[name] = moved
    return own


def _verdict_heading(present: list[str], source: str) -> str:
    if found := match(headings := _HEADINGS.split(), present):
        return found[min(found, key=headings.index)]
    raise InputError(
        f"{source}: no column of verdicts. Add one named 'verdict' that says "
        f"{INTERESTING!r} or {NORMAL!r}"
    )


def _meanings(words: pl.Series, place: str) -> Flags:
    meanings = {}
    for word in words.drop_nulls().unique(maintain_order=True):
        try:
            meanings[word] = meaning(word)
        except InputError as error:
            raise InputError(f"{place}, row {words.index_of(word)}: {error}") from None
    return np.array([meanings[word] for word in words.drop_nulls()], bool)


def read_verdicts(schema: Schema, table: Table, batch: Table | None = None) -> Given:
    """The lines hold the records themselves, or else their rows or IDs in `batch`."""
    lines = Lines.of(table, schema.names, schema.required)
    if not len(lines.interesting):
        notice("the table holds no verdict")
    absent = [name for name in schema.required if name not in lines.own]
    if not absent:
        records = schema.encode(lines.own)
    elif batch is None:
        raise InputError(
            f"the verdicts lack the records' {listed(absent)}. Add the records' columns, or name "
            "the table that was judged as `batch` (--batch)"
        )
    else:
        records = _from_batch(schema, lines, settled(batch))
    return Given(records, lines.interesting, lines.patterns)


def _from_batch(schema: Schema, lines: Lines, batch: Table) -> Records:
    rows = lines.rows()
    labels = [schema.id, *(column.name for column in schema.columns if column.role is Role.ID)]
    if (label := next((name for name in labels if name and name in lines.own), None)) is not None:
        rows = _rows_of_ids(lines.own[label], batch, rows)
    if rows is None:
        raise InputError("the verdicts name no records: they need a column 'row', or the ID column")
    return picked(_whole_chunks(schema, batch), rows)


def _whole_chunks(schema: Schema, batch: Table) -> Iterator[Chunk]:
    """With the columns that only a scan uses, which a pattern's examples need."""
    start = 0
    for records in schema.encode_chunks(batch):
        yield Chunk(records, start)
        start += len(records)


def _rows_of_ids(ids: pl.Series, batch: Table, claimed: Ints | None) -> Ints:
    """Rows that are `claimed` as well must agree, which catches the wrong batch."""
    wanted = as_text(ids).str.strip_chars()
    places: dict[str, list[int]] = {}
    start = 0
    for frame in chunks(batch):
        if not (found := match([ids.name], frame.columns)):
            raise InputError(f"the batch lacks the column {quoted(ids.name)}")
        cells = as_text(frame[found[ids.name]]).str.strip_chars()
        for row in cells.is_in(wanted.implode()).arg_true():
            places.setdefault(cells[row], []).append(start + row)
        start += len(frame)
    for line, value in enumerate(wanted):
        rows, name = places.get(value, []), f"{ids.name} {quoted(value or '')}"
        if claimed is not None and claimed[line] not in rows:
            raise InputError(
                f"row {claimed[line]} of the batch is not {name}: is it another batch?"
            )
        if claimed is None and len(rows) != 1:
            raise InputError(f"the batch has {len(rows) or 'no'} records with {name}")
    return np.array([places[v][0] for v in wanted], np.int64) if claimed is None else claimed


def normal_patterns(table: Table, names: Sequence[str]) -> dict[str, pl.DataFrame]:
    """The examples of each pattern whose last verdict is normal, for use without a model."""
    lines = Lines.of(table, names, ())
    if not any(lines.patterns):
        notice("the verdicts name no pattern, and those on single records do not change a monitor")
    elif not lines.own.width:
        raise InputError("the verdicts lack the records' columns, which a monitor needs")
    last = dict(zip(lines.patterns, lines.interesting, strict=True))
    patterns = pl.Series(lines.patterns, dtype=pl.String)
    examples = {
        name: lines.own.filter((patterns == name) & pl.Series(~lines.interesting))
        for name, interesting in last.items()
        if name is not None and not interesting
    }
    return {name: frame for name, frame in examples.items() if is_knowable(name, len(frame))}


def is_knowable(pattern: str, examples: int) -> bool:
    """Whether there are enough examples, with a notice if not."""
    if examples < LEAST_ROWS:
        notice(f"the pattern {quoted(pattern)} needs {LEAST_ROWS} records to be known again")
    return examples >= LEAST_ROWS
