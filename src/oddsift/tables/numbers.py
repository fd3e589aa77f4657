"""Numbers as people write them: `1,234.5`, `1.234,5`, `$12`, `(3)`, `7 %`, `13:45`."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Flags, Floats
from oddsift.runtime.messages import InputError
from oddsift.tables.formats.frames import as_text
from oddsift.tables.names import quoted

LARGEST = 1e150  # stands in for infinity; its square is still finite
GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "none", "nil", "\\n"}
    | {"?", "-", "--", ".", "\u2013", "\u2014"}
)
CLOCK = r"(?i)^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?$"

_CURRENCY = (
    r"(?:\b(?:US|CA?|AU?|NZ|HK|R|S))?\$|[€£¥₹₩₽₺₪]|"
    r"\b(?:USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK|kr|zł|Kč)\b"
)
_NUMBERLIKE = re.compile(rf"(?i)(?:[-+\u2212\d\s.,'\u2019()%:e]|{_CURRENCY}|inf(?:inity)?|[ap]m)+")
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_STYLES = {
    ".": r"^[-+]?(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:e[-+]?\d+)?$",
    ",": r"^[-+]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:e[-+]?\d+)?$",
}


def may_be_number(text: str) -> bool:
    """A quick test, which spares columns of words the cost of parsing."""
    return len(text) < 400 and bool(_NUMBERLIKE.fullmatch(text))


def is_typed(cells: pl.Series) -> bool:
    return (dtype := cells.dtype).is_numeric() or isinstance(dtype, pl.Duration)


def plain_numbers(cells: pl.Series) -> Floats | None:
    """The cells as floats if they are numbers, or spelled as a program would; else None."""
    if cells.dtype.is_integer() or cells.dtype == pl.Float64:
        return cells.cast(pl.Float64).rechunk().to_numpy()
    if isinstance(cells.dtype, pl.Enum) and len(cells.dtype.categories) < len(cells):
        distinct = plain_numbers(cells.dtype.categories)
        if distinct is not None:
            return pl.Series(distinct)[cells.to_physical().cast(pl.UInt32)].to_numpy()
    # Narrow floats go through text, so that 0.1 is the same number in Parquet and in CSV.
    text = as_text(cells)
    numbers = text.cast(pl.Float64, strict=False)
    return numbers.to_numpy() if _lost_gaps_only(text, numbers) else None


def _lost_gaps_only(text: pl.Series, numbers: pl.Series) -> bool:
    if numbers.null_count() == text.null_count():
        return True
    lost = text.filter(numbers.is_null()).drop_nulls()
    return lost[0].lower() in GAPS and lost.str.to_lowercase().is_in(list(GAPS)).all()


@dataclass(frozen=True)
class Written:
    """A column of text, read under each decimal mark. NaN is a cell that is not a number."""

    text: pl.Series
    under: dict[str, Floats]
    either: Flags  # like 1.234 or 1,234: a number under both marks, but not the same one
    strays: Flags  # neither a number nor a gap
    pointed: Flags
    proven: str | None  # the mark that some cell shows beyond doubt

    @classmethod
    def of(cls, cells: pl.Series) -> "Written":
        text, bare = as_text(cells), pl.col("bare")
        frame = text.to_frame("text").lazy().with_columns(bare=_bare(pl.col("text")))
        found = frame.select(
            _under(bare, ".").alias("."),
            _under(bare, ",").alias(","),
            either=bare.str.strip_suffix("%").str.contains(_EITHER).fill_null(False),
            gap=(
                bare.is_in(sorted(GAPS - {""})) | (pl.col("text").str.strip_chars() == "")
            ).fill_null(True),
            pointed=bare.str.contains(r"[.,]").fill_null(False),
        ).collect()
        under = {mark: found[mark].to_numpy() for mark in ".,"}
        point, comma = (~np.isnan(numbers) for numbers in under.values())
        pointed = found["pointed"].to_numpy()
        lead = int(np.sum(point & ~comma & pointed)) - int(np.sum(comma & ~point & pointed))
        proven = "." if lead > 0 else "," if lead else None
        strays = ~(point | comma | found["gap"].to_numpy())
        return cls(text, under, found["either"].to_numpy(), strays, pointed, proven)

    def numbers(self, mark: str | None) -> Floats:
        """A cell that is a number under one mark only is read under that mark."""
        first, second = (self.under[m] for m in (",." if mark == "," else ".,"))
        return np.where(np.isnan(first), second, first)

    def example(self) -> str:
        return str(self.text[int(self.either.argmax())]).strip()

    def likely_mark(self, name: str, highest_whole: float | None = None) -> str:
        """The mark when no cell proves one. A history of whole numbers gives `highest_whole`."""
        used = "," if "," in self.example() else "."
        # Whoever writes 12.500 with its zeros as a fraction also writes 999.000, and not 999.
        bare = np.abs(self.under["."][~self.pointed & ~np.isnan(self.under["."])])
        padded = self.text.filter(self.either).str.contains(r"[.,]\d\d0").any()
        as_in_history = highest_whole is not None and (
            used == "," or highest_whole >= 1000 > bare.max(initial=0)
        )
        if (len(bare) and padded) or as_in_history:
            return "." if used == "," else ","
        if used == ".":
            return used
        raise InputError(
            f"column {quoted(name)}: the comma in {quoted(self.example())} could mark decimals or "
            "thousands; set decimal=',' (--decimal ,) or decimal='.' (--decimal .) when fitting"
        )


def shared_mark(columns: list[Written]) -> str | None:
    """The decimal mark of a whole table, if the columns that prove one agree."""
    marks = {column.proven for column in columns} - {None}
    return marks.pop() if len(marks) == 1 else None


def points_may_group(cells: pl.Series) -> bool:
    """Whether some cell has a point, and every point could mark thousands."""
    text = as_text(cells.unique() if isinstance(cells.dtype, pl.Enum) else cells)
    if any(len(cell.partition(".")[2]) not in (0, 3) for cell in text.head(5).to_list() if cell):
        return False
    pointed = text.filter(text.str.contains(".", literal=True))
    return len(pointed) > 0 and pointed.str.contains(_EITHER).all()


def assumption(name: str, example: str, mark: str) -> str:
    meaning = "decimals" if mark in example else "thousands"
    other = "." if mark == "," else ","
    return (
        f"column {quoted(name)}: the mark in {quoted(example)} is taken for {meaning}; "
        f"if that is wrong, set decimal='{other}' (--decimal {other}) when fitting"
    )


def spelled(number: float) -> str:
    if abs(number) >= LARGEST:
        return "infinity" if number > 0 else "-infinity"
    return f"{number + 0.0:.15g}"


def _bare(text: pl.Expr) -> pl.Expr:
    """Without currency, spaces between groups, and the accountant's ways to write a minus."""
    return (
        text.str.normalize("NFKC")
        .str.replace_all(rf"\s*(?:{_CURRENCY})\s*", "")
        .str.strip_chars()
        .str.to_lowercase()
        .str.replace("\u2212", "-", literal=True)
        .str.replace(r"^\(([\d.,\s%]+)\)$|^([\d.,]+)-$", "-${1}${2}")
        .str.replace_all(r"[\s'\u2019](\d{3}\b|%$)", "${1}")
    )


def _under(bare: pl.Expr, mark: str) -> pl.Expr:
    digits = bare.str.strip_suffix("%")
    plain = digits.str.replace_all("." if mark == "," else ",", "", literal=True)
    plain = plain.str.replace(",", ".", literal=True)
    # An exponent, since dividing by 100 would miss the nearest float.
    plain = pl.when(bare.str.ends_with("%")).then(plain + "e-2").otherwise(plain)
    valid = digits.str.contains(rf"{_STYLES[mark]}|^[-+]?inf(?:inity)?$")
    return pl.when(valid).then(plain.cast(pl.Float64, strict=False)).otherwise(_hours(bare))


def _hours(bare: pl.Expr) -> pl.Expr:
    parts = bare.str.extract_groups(CLOCK).struct
    hour, minute, second = (parts[i].cast(pl.Float64, strict=False) for i in range(3))
    hour = pl.when(parts[3].is_null()).then(hour).otherwise(hour % 12 + 12 * (parts[3] == "pm"))
    return hour + minute / 60 + second.fill_null(0) / 3600
