"""Findings in words."""

from oddsift.monitoring.calendar import Span
from oddsift.patterns.pattern import Pattern

_RAREST = 10_000  # periods; a tail fitted to a few dozen of them says no more than this


def chance(pattern: Pattern, span: Span) -> str:
    """How often an ordinary period's best pattern is as strong."""
    periods = min(1 / pattern.p_value, _RAREST)
    is_bound = pattern.p_value_is_bound or periods == _RAREST
    return f"{'less than ' * is_bound}once in {span.spelled(round(float(f'{periods:.2g}')))}"


def counts(observed: int, expected: float) -> str:
    usual = f"about {expected:,.0f} {'is' if round(expected) == 1 else 'are'}"
    usual = usual if expected >= 0.95 else "less than 1 is"
    return f"{observed:,} record{'s' * (observed != 1)} where {usual} usual"


def volume(shortfall: bool) -> str:
    return f"{'fewer' if shortfall else 'more'} records than usual"
