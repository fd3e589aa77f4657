"""Telling the header from titles above it and units below it, in a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence

from oddsift.runtime.messages import notice
from oddsift.tables.names import listed
from oddsift.tables.numbers import GAPS

Row = Sequence[str]

HEAD_ROWS = 200
_FIGURE = re.compile(r"\s*[-+$€£]?\d[\d.,:/ T-]*")
_NUMBER_START = re.compile(r"\W*(?:\d|inf)", re.IGNORECASE)
_UNIT_MARK = re.compile(r"-+|\[.*\]|\(.*\)")


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The row length that holds the most cells, and how many rows have it."""
    widths = Counter(len(row) for row in rows if filled(row))
    weight = {width: count * min(width, 4) for width, count in widths.items()}
    return max(widths.items(), key=lambda item: (weight[item[0]], item[0]), default=(0, 0))


def names_and_start(rows: Sequence[Row], source: str) -> tuple[Row, int]:
    """The header among a table's first rows, and the row at which the records start."""
    position = _header_position(rows)
    names, start = rows[position], position + 1
    _tell_of_header(rows[:position], names, source)
    body = [row for row in rows[start:] if len(row) == len(names)]
    if body and body[0] is rows[start] and _holds_units(body[0], body[1:]):
        units = listed([cell for cell in body[0] if cell.strip()], 5)
        notice(f"{source}: passed over the units below the header: {units}")
        start += 1
    return names, start


def _header_position(rows: Sequence[Row]) -> int:
    """The first row that spans the table, unless that row is data or is itself a note."""
    width, _ = usual_width(rows)
    used = [position for position, row in enumerate(rows) if filled(row)]
    occupied = len({i for row in rows for i, cell in enumerate(row[:width]) if cell.strip()})
    spanning = [p for p in used if len(rows[p]) == width and _names_most(rows[p], occupied)]
    if not spanning:
        return used[0]
    first, below = spanning[0], [rows[position] for position in spanning[1:]]
    if first != used[0] and _is_data(rows[first], below):
        above = used[used.index(first) - 1]
        if 2 * filled(rows[above]) > occupied or _figures(rows[first]) == width:
            return above  # a header of the wrong length is a fault to report, not a title
    if _is_note(rows[first]):  # a note as wide as the table, with a gap between the two
        for place, position in enumerate(spanning[1:4], 1):
            if not filled(rows[position - 1]) and not _is_data(rows[position], below[place:]):
                return position
    return first


def _tell_of_header(above: Sequence[Row], header: Row, source: str) -> None:
    notes = [" ".join(cell for cell in row if cell.strip()) for row in above if filled(row)]
    if notes:
        notice(f"{source}: passed over the text above the header: {listed(notes, 3)}")
    counting = [cell.strip() for cell in header] == [str(n) for n in range(len(header))]
    if 2 * _figures(header) >= len(header) and not counting:
        notice(f"{source}: the first row is taken as the header, but looks like data")


def _holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has only marks like `-` or `[kg]`, and words where the others have figures."""
    cells = {place: text for place, cell in enumerate(row) if (text := cell.strip())}
    gaps_only = all(cell != "-" and cell.lower() in GAPS for cell in cells.values())
    if len(row) < 2 or len(below) < 3 or gaps_only or any(map(_NUMBER_START.match, cells.values())):
        return False
    over_figures = 0
    for place, cell in cells.items():
        column = [text for other in below if (text := other[place].strip())]
        numeric = sum(bool(_NUMBER_START.match(text)) for text in column) > len(column) / 2
        if cell in column or not (numeric or _UNIT_MARK.fullmatch(cell)):
            return False
        over_figures += numeric
    return over_figures > 0


def _names_most(row: Row, occupied: int) -> bool:
    unnamed_index = not row[0].strip() and filled(row) == occupied - 1
    return 2 * filled(row) > occupied or unnamed_index


def _figures(row: Row) -> int:
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in row)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    repeats = any(a == b != "" for other in below for a, b in zip(row, other, strict=True))
    return repeats or bool(_figures(row)) or not below


def _is_note(row: Row) -> bool:
    """Reads as `Exported:,2024-01-01` or as a sentence with a comma in it."""
    return bool(_figures(row)) or ":" in row[0] or row[0].startswith("#") or row[-1][:1] == " "
