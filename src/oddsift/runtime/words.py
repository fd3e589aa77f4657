"""Counts, shares and lists as they are written in sentences."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    if share == 0 or share >= 0.1:
        return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def joined(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def expected_count(expected: float) -> str:
    if expected < 0.1:
        return "under 0.1"
    return f"{expected:.1f}" if expected < 9.95 else f"{expected:,.0f}"


def against(observed: int, expected: float) -> str:
    """For example "472 records, against 17 expected"."""
    return f"{counted(observed, 'record')}, against {expected_count(expected)} expected"
