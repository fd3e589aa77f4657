"""Text that a spreadsheet would run as a formula, kept as text by a leading apostrophe."""

from collections.abc import Callable

import polars as pl

# Text that starts with an apostrophe gets one too, which makes the guard reversible.
_LIVE = r"^(?:\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|['\t\r\n])"
_NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """With no text cell or column name that could start a formula. Numbers stay as they are."""
    return _rewritten(frame, _guard)


def unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    """The exact inverse of `guarded`."""
    return _rewritten(frame, _unguard)


def _guard(text: pl.Series) -> pl.Series:
    return ("'" + text).zip_with(text.str.contains(_LIVE) & ~text.str.contains(_NUMBER), text)


def _unguard(text: pl.Series) -> pl.Series:
    """An apostrophe that `_guard` cannot have put there belongs to the value."""
    bare = text.str.strip_prefix("'")
    return bare.zip_with(_guard(bare) == text, text)


def _rewritten(frame: pl.DataFrame, rewrite: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    names = rewrite(pl.Series(frame.columns, dtype=pl.String))
    textual = (pl.String, pl.Categorical, pl.Enum)
    return pl.DataFrame(
        {
            name: rewrite(cells.cast(pl.String)) if isinstance(cells.dtype, textual) else cells
            for name, cells in zip(names, frame, strict=True)
        }
    )
