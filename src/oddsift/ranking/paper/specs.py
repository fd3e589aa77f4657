"""Detectors as users state them: by column name, before any history is seen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from numbers import Real
from typing import Any

import polars as pl
from numpy.typing import ArrayLike

from oddsift.runtime.compiled import Floats
from oddsift.runtime.messages import InputError


class Surrogate(StrEnum):
    """A stand-in for the interesting process, of which there is no sample (section 6.2)."""

    UNIFORM = "uniform"
    INDEPENDENCE = "independence"


OwnSurrogate = Callable[[pl.DataFrame, Floats], ArrayLike]


@dataclass(frozen=True)
class Frequentist:
    """The rarer the whole record, the stranger (Theorem 5.2). The paper's naive detector."""

    surrogate: Surrogate | OwnSurrogate = Surrogate.UNIFORM

    def __post_init__(self) -> None:
        object.__setattr__(self, "surrogate", _checked_surrogate(self.surrogate))


@dataclass(frozen=True)
class Projected:
    """The surrogate's probability over the history's, on some columns alone (Theorem 5.3).

    Without `columns`, the subset search chooses them. A surrogate of the user's own is called
    once, with a frame of all combinations of the columns' values and with their counts in the
    history, and returns a weight for each.
    """

    columns: Sequence[str] | None = None
    surrogate: Surrogate | OwnSurrogate = Surrogate.UNIFORM

    def __post_init__(self) -> None:
        object.__setattr__(self, "surrogate", _checked_surrogate(self.surrogate))
        if self.columns is not None:
            object.__setattr__(self, "columns", column_names(self.columns))
        elif callable(self.surrogate):
            raise InputError("a surrogate of your own needs its columns: Projected(columns, ...)")


@dataclass(frozen=True)
class KOrdered:
    """Ranks two records by the first part that puts them in different intervals (section 6.2).

    If none does, the first part whose ratios differ decides. `cuts` holds, for each part, the
    ratios at which a new interval starts, or None to make each ratio an interval of its own.
    Without `parts`, the parts and their cuts are chosen from the history.
    """

    parts: Sequence[Frequentist | Projected] = ()
    cuts: Sequence[Sequence[float] | None] = ()

    def __post_init__(self) -> None:
        parts = _listed(self.parts, "parts")
        if not all(isinstance(part, Frequentist | Projected) for part in parts):
            raise InputError("each of KOrdered's parts must be a Frequentist or a Projected")
        cuts = _listed(self.cuts, "cuts") or (None,) * len(parts)
        if len(cuts) != len(parts):
            raise InputError(f"cuts must hold a list, or None, for each of the {len(parts)} parts")
        object.__setattr__(self, "parts", parts)
        object.__setattr__(self, "cuts", tuple(c if c is None else _rising(c) for c in cuts))


Detector = Frequentist | Projected | KOrdered
_NAMED: dict[str, type[Detector]] = {
    "frequentist": Frequentist,
    "projected": Projected,
    "k-ordered": KOrdered,
}
DETECTOR_NAMES = tuple(_NAMED)


def as_detector(detector: Detector | str) -> Detector:
    if isinstance(detector, Detector):
        return detector
    if isinstance(detector, str) and detector in _NAMED:
        return _NAMED[detector]()
    raise InputError(
        f"detector must be one of {', '.join(DETECTOR_NAMES)}, "
        f"or an object from oddsift.detectors, not {detector!r}"
    )


def column_names(columns: Sequence[str]) -> tuple[str, ...]:
    names = (columns,) if isinstance(columns, str) else _listed(columns, "columns")
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"columns must be one or more column names, not {columns!r}")
    return tuple(dict.fromkeys(names))


def _checked_surrogate(surrogate: Surrogate | OwnSurrogate) -> Surrogate | OwnSurrogate:
    if callable(surrogate):
        return surrogate
    if isinstance(surrogate, str) and surrogate in list(Surrogate):
        return Surrogate(surrogate)
    raise InputError(f"surrogate must be UNIFORM, INDEPENDENCE or a function, not {surrogate!r}")


def _listed(values: Any, name: str) -> tuple[Any, ...]:
    if not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not {values!r}")
    return tuple(values)


def _rising(cuts: Sequence[float]) -> tuple[float, ...]:
    ratios = _listed(cuts, "the cuts of each part")
    numeric = all(isinstance(ratio, Real) for ratio in ratios)
    if not numeric or not all(low < high for low, high in pairwise((0, *ratios))):
        raise InputError(f"cuts must be rising ratios above 0, not {cuts!r}")
    return tuple(map(float, ratios))
