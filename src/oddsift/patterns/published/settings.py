"""The settings of the published methods, and the values that each accepts."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from oddsift.runtime.messages import InputError

STATISTICS = ("berk-jones", "higher-criticism")
Rule = tuple[str, Callable[[Any], bool]]


def _whole(least: int, most: int) -> Rule:
    return (
        f"a whole number from {least} to {most:,}",
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
    )


_SHARE: Rule = (
    "a number above 0 and below 1",
    lambda value: isinstance(value, Real) and 0 < float(value) < 1,
)
_RULES: dict[str, Rule] = {
    "alpha_max": _SHARE,
    "restarts": _whole(1, 100_000),
    "statistic": (
        " or ".join(map(repr, STATISTICS)),
        lambda value: isinstance(value, str) and value in STATISTICS,
    ),
    "seed": (
        "a whole number, 0 or more",
        lambda value: isinstance(value, Integral) and int(value) >= 0,
    ),
    "radius": _whole(0, 10_000),
    "groups": _whole(1, 10_000),
    "flagged_share": _SHARE,
    "rule_level": _SHARE,
    "prior_weight": (
        "a number from 0.001 to 1,000,000",
        lambda value: isinstance(value, Real) and 1e-3 <= float(value) <= 1e6,
    ),
    "largest_group": _whole(2, 100_000),
}


def check(**settings: object) -> None:
    """Refuse a setting that is out of its range."""
    for name, value in settings.items():
        wanted, accepts = _RULES[name]
        if isinstance(value, bool) or not accepts(value):
            raise InputError(f"{name} must be {wanted}, not {value!r}")
