"""Column names: making them distinct, matching them, and quoting them in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from oddsift.runtime.words import clipped

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def fold(text: str) -> str:
    """What is left of a name or value once outer spaces, case and Unicode form are set aside."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).strip().casefold()


def words(name: str) -> list[str]:
    """The lower-case words of `dstPort`, `dst_port` or `Dst Port 2`."""
    return [word.lower() for word in _WORD.findall(name)]


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


def distinct_names(headers: Iterable[object]) -> list[str]:
    """Headers without outer spaces; a blank one is named by position, a repeat is numbered."""
    names: dict[str, None] = {}
    for position, header in enumerate(headers, 1):
        stem = ("" if header is None else str(header)).strip() or f"column {position}"
        # Polars would take a name like ^a$ for a pattern.
        name = stem = f"({stem})" if stem.startswith("^") and stem.endswith("$") else stem
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{stem} ({repeat})"
        names[name] = None
    return list(names)


def match(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """For each wanted name, the present one that is equal to it, or else spelled much like it."""
    wanted, available = list(wanted), set(present)
    found = {name: name for name in wanted if name in available}
    if len(found) < len(wanted):
        spare = {_loose(name): name for name in reversed(present) if name not in found}
        for name in wanted:
            if name not in found and _loose(name) in spare:
                found[name] = spare.pop(_loose(name))
    return found


def close_names(name: str, present: Sequence[str]) -> list[str]:
    """What a name that matches none may have meant, likeliest first."""
    return get_close_matches(name, present) or [
        each for each in present if fold(name) in fold(each)
    ]


def _loose(name: str) -> str:
    return fold(name).replace("_", " ")


def quoted(text: object) -> str:
    return repr(clipped(str(text), 60))


def listed(texts: Iterable[object], most: int = 8) -> str:
    texts = list(texts)
    shown = ", ".join(map(quoted, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"
