"""Dates and times as microseconds since 1970. A time with a zone is moved to UTC."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables.formats.frames import as_text
from oddsift.tables.names import quoted
from oddsift.tables.numbers import GAPS, plain_numbers

NO_TIME = np.iinfo(np.int64).min  # also NumPy's NaT
SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
UNITS = {
    "steps": "a count of seconds with no calendar",
    "yyyymmdd": "year, month and day",
    "yyyymmddhhmmss": "year, month, day and clock",
    "spreadsheet days": "a spreadsheet's days since 1900",
} | {f"{part}seconds": f"{part}seconds since 1970" for part in ("", "milli", "micro", "nano")}
COMPACT = {"yyyymmdd": ("%Y%m%d", 1), "yyyymmddhhmmss": ("%Y%m%d%H%M%S", 10**6)}

_MONTHS = tuple(month[:3] for month in MONTHS)
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_ORDINAL = r"(?:st|nd|rd|th)?"
_DATES = (
    r"(?P<year1>[12]\d{3})[-/.年](?P<month1>\d\d?)[-/.月](?P<day1>\d\d?)日?",
    r"(?P<year2>[12]\d{3})-(?P<month2>0[1-9]|1[0-2])",
    r"(?P<year3>[12]\d{3})(?P<month3>\d\d)(?P<day2>\d\d)",
    r"(?P<left>\d\d?)(?P<joint>[-/.]) ?(?P<right>\d\d?)[-/.] ?(?P<year4>[12]\d{3}|\d\d)",
    rf"(?P<year5>[12]\d{{3}})[-/ ](?P<name1>{_MONTH})[-/ ](?P<day3>\d\d?)",
    rf"(?P<day4>\d\d?){_ORDINAL}[-/. ]*(?P<name2>{_MONTH})[-/., ]*(?P<year6>\d{{4}}|\d\d)",
    rf"(?P<name3>{_MONTH})[-/. ]+(?P<day5>\d\d?){_ORDINAL}"
    r"(?:[-/, ]+(?P<year7>\d{4})|[-/,] ?(?P<year8>\d\d))?",  # or else the year comes last
)
_CLOCK = (
    r"(?:[t ,:_]+| at | @ )(?P<hour>[01]?\d|2[0-4]):?(?P<minute>[0-5]\d)"
    r"(?::?(?P<second>[0-6]\d)(?:[.,](?P<fraction>\d+))?)?\s?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = (
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>[01]\d)(?::?(?P<zone_minute>[0-5]\d))?)?"
    r"(?: ?(?:utc|(?:a?[ecmp][sd]|[cew]es?|[bij]s)t)| ?\[[\w/]+\])?"  # a name moves nothing
)
_MOMENT = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    rf"(?:{'|'.join(_DATES)})(?:{_CLOCK})?{_ZONE}(?: (?P<year9>\d{{4}}))?$"
)
_MOMENT_PATTERN = re.compile(_MOMENT)
_NOT_ONLY_DATES = re.compile(r"\d+|\d{5,}[-_ ]\d+|\d\.\d+\.\d\d|\d+\.\d\.\d\d")  # a code, a version
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z|[-+]\d\d:?\d\d)?)?")


@dataclass(frozen=True)
class Moments:
    times: Ints  # NO_TIME for a gap or a stray
    strays: Flags  # cells that are not times
    day_first: bool | None = None  # the order of day and month, if the cells needed one
    guessed: bool = False  # no cell proved that order


def is_typed(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Date | pl.Datetime)


def looks_like_time(text: str) -> bool:
    text = text.strip().lower()
    found = _MOMENT_PATTERN.match(text)
    if found is None or _NOT_ONLY_DATES.fullmatch(text):
        return False
    if found["name3"] and not any(found.group("year7", "year8", "year9")):
        return False
    month, day = sorted(int(found[side] or 1) for side in ("left", "right"))
    months, days = (month, int(found["month1"] or 1)), (day, int(found["day1"] or 1))
    return all(1 <= month <= 12 for month in months) and all(1 <= day <= 31 for day in days)


def unit_of(numbers: Floats) -> str:
    """What a column of plain numbers counts, judged by their size."""
    found = numbers[np.isfinite(numbers)]
    if not len(found):
        return "steps"
    low, high = found.min(), found.max()
    for unit, (layout, shift) in COMPACT.items():
        in_range = 19000101 <= low // shift <= high // shift <= 21001231
        if in_range and np.all(_compact_times(found, layout) != NO_TIME):
            return unit
    if 30_000 <= low <= high <= 60_000:
        return "spreadsheet days"
    sizes = {"nanoseconds": 1e17, "microseconds": 1e14, "milliseconds": 1e11, "seconds": 1e8}
    return next((unit for unit, least in sizes.items() if np.median(found) >= least), "steps")


def read_times(cells: pl.Series, day_first: bool | None = None, steps: bool = False) -> Moments:
    """`day_first` counts only if no cell proves the order. With `steps`, a number is seconds."""
    if is_typed(cells):
        return Moments(_microseconds(cells), np.zeros(len(cells), np.bool_))
    first = as_text(cells.drop_nulls().head(1))
    if iso := _ISO.fullmatch(next(iter(first), None) or ""):
        layout = "%Y-%m-%d" + (f"{iso[1]}%H:%M:%S%.f" if iso[1] else "") + ("%#z" if iso[2] else "")
        parsed = as_text(cells).str.to_datetime(layout, time_unit="us", strict=False)
        if parsed.null_count() == cells.null_count():
            return read_times(parsed)
    text = as_text(cells)
    distinct = text.drop_nulls().unique()
    found = _read_distinct(distinct, day_first, steps, cells.name)
    places = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    times, strays = np.append(found.times, NO_TIME), np.append(found.strays, False)
    return Moments(times[places], strays[places], found.day_first, found.guessed)


def has_clock(times: Ints) -> bool:
    """Dates moved to UTC all fall on one or two hours, and a varying clock has more."""
    clock = times[times != NO_TIME] % DAY
    return bool(np.any(clock % HOUR) or len(np.unique(clock // HOUR)) > 2)


def calendar(times: Ints, part: str) -> pl.Series:
    """The `weekday` or `hour` of each time, as labels."""
    labels = WEEKDAYS if part == "weekday" else tuple(map(str, range(24)))
    numbers = (times // DAY + 3) % 7 if part == "weekday" else times // HOUR % 24
    codes = pl.Series(numbers.astype(np.uint8))
    if (absent := times == NO_TIME).any():
        codes = codes.set(pl.Series(absent), None)
    return codes.cat.to(pl.Enum(labels))


def _microseconds(cells: pl.Series) -> Ints:
    return cells.dt.epoch("us").fill_null(NO_TIME).to_numpy()


def _read_distinct(text: pl.Series, day_first: bool | None, steps: bool, name: str) -> Moments:
    text = text.str.strip_chars().str.to_lowercase()
    gaps = text.is_in([*GAPS, "nat"]).to_numpy()
    numbers = plain_numbers(text.set(pl.Series(gaps), None))
    if numbers is not None:
        times = _from_numbers(numbers, "steps" if steps else unit_of(numbers))
        return Moments(times, (times == NO_TIME) & ~gaps)
    parts = text.str.extract_groups(_MOMENT).struct.unnest()
    left, right = (parts[side].cast(pl.Int32, strict=False) for side in ("left", "right"))
    lead = int(((left > 12) & (right <= 12)).sum()) - int(((right > 12) & (left <= 12)).sum())
    open_ = (left != right) & (left <= 12) & (right <= 12)
    if lead or (day_first is None and (parts["joint"] == ".").any()):
        day_first = lead >= 0  # dates with dots are written day first
    elif not open_.any():
        day_first = None
    elif day_first is None:
        raise InputError(
            f"column {quoted(name)}: {quoted(text.filter(open_)[0])} could be day/month or "
            "month/day; set day_first=True (--day-first) or day_first=False (--no-day-first) "
            "when fitting, or name the column as categorical if these are not dates"
        )
    times = parts.select(_assembled(bool(day_first)).fill_null(NO_TIME)).to_series().to_numpy()
    return Moments(times, (times == NO_TIME) & ~gaps, day_first, not lead and open_.any())


def _assembled(day_first: bool) -> pl.Expr:
    def number(*parts: str) -> pl.Expr:
        """The first that a cell has of these parts, each of which stands for `part1` and so on."""
        return pl.coalesce(rf"^{part}\d?$" for part in parts).cast(pl.Int64, strict=False)

    day_side, month_side = ("left", "right") if day_first else ("right", "left")
    year = number("year")
    year = year + pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    named = pl.coalesce(r"^name\d$").str.head(3).replace_strict(_MONTHS, range(1, 13))
    month = pl.coalesce(number("month", month_side), named)
    day = number("day", day_side).fill_null(1)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    hour, half = number("hour").fill_null(0), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = 60 * number("zone_hour").fill_null(0) + number("zone_minute").fill_null(0)
    zone = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    minutes = 60 * hour + number("minute").fill_null(0) - zone
    seconds = 60 * minutes + number("second").fill_null(0)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    return date.dt.epoch("us") + seconds * SECOND + fraction.fill_null(0)


def _from_numbers(numbers: Floats, unit: str) -> Ints:
    if unit in COMPACT:
        return _compact_times(numbers, COMPACT[unit][0])
    if unit == "spreadsheet days":
        numbers = np.round((numbers - 25_569) * 86_400)
    scale = {"nanoseconds": 1e-3, "microseconds": 1.0, "milliseconds": 1e3}.get(unit, 1e6)
    valid = np.abs(numbers) < 2.5e17 / scale  # up to the year 9892
    times = np.round(np.where(valid, numbers, 0) * scale).astype(np.int64)
    return np.where(valid, times, NO_TIME)


def _compact_times(numbers: Floats, layout: str) -> Ints:
    return _microseconds(as_text(pl.Series(numbers)).str.to_datetime(layout, strict=False))
