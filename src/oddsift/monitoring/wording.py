"""Findings in words."""

from oddsift.monitoring.calendar import Span
from oddsift.patterns.pattern import Pattern
from oddsift.runtime.words import counted, joined

_RAREST = 10_000  # periods; a tail fitted to a few dozen of them says no more than this


def chance(pattern: Pattern, span: Span) -> str:
    """How often an ordinary period's best pattern is as strong."""
    periods = min(1 / pattern.p_value, _RAREST)
    is_bound = pattern.p_value_is_bound or periods == _RAREST
    return f"{'less than ' * is_bound}once in {span.spelled(round(float(f'{periods:.2g}')))}"


def counts(observed: int, expected: float) -> str:
    usual = f"about {expected:,.0f} {'is' if round(expected) == 1 else 'are'}"
    usual = usual if expected >= 0.95 else "less than 1 is"
    return f"{counted(observed, 'record')} where {usual} usual"


def summary(pattern: Pattern) -> str:
    """The rule and its counts, with the telling columns that the rule did not need."""
    others = [name for name in pattern.columns if name not in pattern.rule]
    also = f", also unusual in {joined(others)}" if others else ""
    return f"{pattern.rule}: {counts(pattern.observed, pattern.expected)}{also}"


def volume(shortfall: bool) -> str:
    return f"{'fewer' if shortfall else 'more'} records than usual"
