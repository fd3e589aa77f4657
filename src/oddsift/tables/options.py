"""What the user says about the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from oddsift.runtime.messages import InputError
from oddsift.tables.names import close_names, listed, match, quoted

_LISTS = ("ignore", "context", "categorical", "numeric", "exact")
_EXCLUSIVE = ("time", "id", "ignore", "categorical", "numeric")
_CONFLICTS = (
    *combinations(_EXCLUSIVE, 2),
    *((other, "context") for other in ("time", "id", "ignore")),
    ("numeric", "exact"),
)
CALENDAR = ("weekday", "hour")


@dataclass(frozen=True)
class Options:
    time: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    context: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    exact: Sequence[str] = ()
    day_first: bool | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for option in _LISTS:
            given = getattr(self, option)
            names = () if given is None else [given] if isinstance(given, str | int) else given
            object.__setattr__(self, option, tuple(map(str, names)))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {quoted(self.decimal)}")

    def resolved(self, columns: Sequence[str]) -> "Options":
        """The same options with each column spelled as the table spells it."""
        named = {option: self._columns(option, columns) for option in (*_LISTS, "time", "id")}
        for first, second in _CONFLICTS:
            if both := sorted(set(named[first]) & set(named[second])):
                raise InputError(f"{listed(both)} cannot be both `{first}` and `{second}`")
        return replace(
            self,
            time=next(iter(named["time"]), None),
            id=next(iter(named["id"]), None),
            ignore=named["ignore"],
            context=named["context"],
            categorical=named["categorical"],
            numeric=named["numeric"],
            exact=named["exact"],
        )

    def _columns(self, option: str, columns: Sequence[str]) -> list[str]:
        given = getattr(self, option)
        names = given if option in _LISTS else () if given is None else (str(given),)
        found = match(names, columns)
        for name in names:
            if name not in found and not (option == "context" and name in CALENDAR):
                raise no_such_column(option, name, columns)
        return [found.get(name, name) for name in names]


def no_such_column(option: str, name: str, columns: Sequence[str]) -> InputError:
    close = close_names(name, columns)
    hint = f"did you mean {listed(close, 3)}?" if close else f"it has {listed(columns, 20)}"
    return InputError(f"`{option}` names the column {quoted(name)}, which the table lacks; {hint}")
