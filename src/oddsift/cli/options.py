"""The options that several commands share, each declared once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

import oddsift
from oddsift.runtime.messages import InputError

if TYPE_CHECKING:
    from oddsift.model import Model

NORMAL = Group("What is normal", sort_key=1)
HISTORY = Group("Reading a history", sort_key=3)
OUTPUT = Group("Output", sort_key=4)

Format = Literal["table", "csv", "json"]
Count = Annotated[int, Parameter(validator=validators.Number(gte=1), metavar="N")]
_Column = Annotated[str | None, Parameter(group=HISTORY, metavar="COLUMN")]
_Columns = Annotated[list[str] | None, Parameter(group=HISTORY, metavar="COLUMNS")]

Seed = Annotated[
    int | None,
    Parameter(group=HISTORY, metavar="N", help="Fixes every random draw. The default is 0."),
]
Known = Annotated[
    list[str] | None,
    Parameter(
        group=NORMAL,
        metavar="NAME=FILE",
        help="Examples of an explained pattern. It is named when it recurs, and raises no alert.",
    ),
]
Level = Annotated[
    float,
    Parameter(
        metavar="RATE",
        validator=validators.Number(gt=0, lte=1),
        help="The share of ordinary batches that may raise a false alert.",
    ),
]
Cluster = Annotated[
    str | None,
    Parameter(metavar="ADDRESS", help="Spread the work over the Dask scheduler at this address."),
]
Report = Annotated[
    str | None, Parameter(group=OUTPUT, metavar="FILE.html", help="Also write an HTML report.")
]
AlertStatus = Annotated[
    int,
    Parameter(
        group=OUTPUT,
        metavar="N",
        validator=validators.Number(gte=0, lte=255),
        help="The exit status when there is an alert. Avoid 2, which means bad input.",
    ),
]

_SEPARATOR = re.compile(r"(?<!\\),(?! )")
_OTHER_FORMATS = (".gz", ".htm", ".html", ".parquet", ".tsv", ".xls", ".xlsx")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """The keywords of `fit` that say how columns are read. None means not given."""

    time: _Column = None
    """The time of each record. A table's only time column needs no naming."""
    id: _Column = None
    """The column that labels the records."""
    ignore: _Columns = None
    """Leave these out. Write a,b or repeat the option."""
    context: _Columns = None
    """These say what is normal (for a user, for a site) and are never flagged."""
    categorical: _Columns = None
    """Read these as categories."""
    numeric: _Columns = None
    """Read these as quantities."""
    exact: _Columns = None
    """In these, letter case and outer spaces tell values apart."""
    day_first: Annotated[bool | None, Parameter(group=HISTORY, negative="--no-day-first")] = None
    """Whether 03/04/2024 is the 3rd of April."""
    decimal: Annotated[Literal[".", ","] | None, Parameter(group=HISTORY, metavar="MARK")] = None
    """The decimal mark, where 1,234 could mean either."""

    def keywords(self) -> dict[str, Any]:
        """Those that were given, as `fit` takes them."""
        given = {item.name: getattr(self, item.name, None) for item in fields(Learning)}
        return {
            name: _column_names(value) if isinstance(value, list) else value
            for name, value in given.items()
            if value is not None
        }

    def refuse_with_model(self) -> None:
        if given := [f"--{name.replace('_', '-')}" for name in self.keywords()]:
            raise InputError(
                f"{', '.join(given)} cannot be used with a model, which was fixed when it was "
                f"fitted; give {'it' if len(given) == 1 else 'them'} to 'oddsift fit'"
            )


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Learning(Reading):
    """Every keyword of `fit`."""

    detector: Annotated[
        Literal["frequentist", "projected", "k-ordered"] | None,
        Parameter(group=HISTORY, metavar="NAME"),
    ] = None
    """Score records by one of Helman and Bhangoo's detectors, in place of the default."""
    seed: Seed = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Source(Learning):
    """A saved model, or a history to learn one from."""

    model: Annotated[str | None, Parameter(group=NORMAL, metavar="MODEL")] = None
    """A file that 'oddsift fit' wrote."""
    history: Annotated[list[str] | None, Parameter(group=NORMAL, metavar="TABLE")] = None
    """Past records, mostly normal: a file, a folder or a quoted pattern."""

    def check(self, required: bool = True) -> None:
        if self.model is not None and self.history:
            raise InputError("give --model or --history, not both")
        if self.model is not None:
            self.refuse_with_model()
        elif required and not self.history:
            raise InputError("say what is normal: give --history TABLE or --model MODEL")

    def open(self, cluster: str | None = None) -> "Model":
        if self.model is not None:
            return oddsift.load(self.model)
        return oddsift.fit(self.history, cluster=cluster, **self.keywords())

    def open_for(self, batch: str, cluster: str | None = None) -> "Model":
        """With no history but the batch itself, no record may vouch for itself."""
        from oddsift.model import fit_to_itself

        if self.model is None and {*map(Path, self.history or ())} <= {Path(batch)}:
            return fit_to_itself(batch, cluster=cluster, **self.keywords())
        return self.open(cluster)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Output:
    format: Annotated[Format | None, Parameter(group=OUTPUT, metavar="FORMAT")] = None
    """By default, what the name after -o suggests, or else table."""
    output: Annotated[str | None, Parameter(alias="-o", group=OUTPUT, metavar="FILE")] = None
    """Write the result to this file."""

    @property
    def path(self) -> str | None:
        """None stands for standard output."""
        return None if self.output == "-" else self.output

    @property
    def suffix(self) -> str:
        return Path(self.path or "").suffix.lower()

    def chosen_format(self) -> Format:
        if self.format is not None:
            return self.format
        if self.suffix in _OTHER_FORMATS:
            advice = "use --report" if "htm" in self.suffix else "use .csv, .json or .txt"
            raise InputError(f"-o cannot write {self.suffix} files such as {self.path}; {advice}")
        if self.suffix in (".json", ".jsonl", ".ndjson"):
            return "json"
        return "csv" if self.suffix == ".csv" else "table"


def known_files(known: Sequence[str] | None) -> dict[str, list[str]]:
    """The files of examples under each name."""
    files: dict[str, list[str]] = {}
    for entry in known or ():
        name, _, file = entry.partition("=")
        if not name or not file:
            raise InputError(f"--known takes NAME=FILE, such as audit=audit.csv, not {entry!r}")
        files.setdefault(name, []).append(file)
    return files


def with_known(model: "Model", examples: dict[str, list[str]]) -> "Model":
    for name, files in examples.items():
        model = model.with_known(name, files)
    return model


def _column_names(given: list[str]) -> list[str]:
    names = (name for entry in given for name in _SEPARATOR.split(entry))
    return [name.replace("\\,", ",") for name in names if name]
