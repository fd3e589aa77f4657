"""Checks of the settings that users pass."""

from numbers import Integral

from oddsift.runtime.messages import InputError


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)
