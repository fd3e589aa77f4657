"""oddsift feedback"""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import oddsift
from oddsift.cli.options import OUTPUT, Format, Output
from oddsift.cli.output import deliver, guard
from oddsift.report.terminal import Page
from oddsift.runtime.messages import InputError

_ALL = "all"


def feedback(
    verdicts: list[str] | None = None,
    /,
    *,
    model: Annotated[str, Parameter(metavar="MODEL")],
    batch: Annotated[str | None, Parameter(metavar="TABLE")] = None,
    listing: Annotated[bool, Parameter(name="--list", show_default=False)] = False,
    undo: Annotated[list[str] | None, Parameter(metavar="NUMBERS")] = None,
    output: Annotated[str | None, Parameter(alias="-o", group=OUTPUT, metavar="FILE")] = None,
    format: Annotated[Format | None, Parameter(group=OUTPUT, metavar="FORMAT")] = None,
) -> None:
    """Teach a model your verdicts, list them, or undo them.

    Args:
        verdicts: Files that a report or a review saved, or tables with a verdict column.
        model: The model file. It is updated in place, unless -o is given.
        batch: The table that was judged, for verdicts that give only rows or IDs.
        listing: List the model's verdicts.
        undo: Take back verdicts: 3, or 3,4,7, or all.
        output: Write the new model, or the list, to this file.
        format: Of the list.
    """
    if sum(map(bool, (verdicts, listing, undo))) != 1:
        raise InputError("give one of these: a file of verdicts, --list, or --undo NUMBERS")
    if batch is not None and not verdicts:
        raise InputError("--batch goes with a file of verdicts")
    if listing:
        return _list(model, Output(format=format, output=output))
    if format is not None:
        raise InputError("--format goes with --list")
    if output == "-":
        raise InputError("a model is written to a file: name one after -o")
    numbers, target = _numbers(undo or []), model if output is None else output
    guard([target], [verdicts, batch])
    from oddsift.report import text_verdicts
    from oddsift.runtime.locks import locked

    with locked(Path(target).expanduser()):  # two runs would lose each other's verdicts
        before = after = oddsift.load(model)
        if undo:
            after = before.without_verdicts(numbers)
        for table in verdicts or ():
            after = after.feedback(table, batch)
        changed = after.ledger.lines != before.ledger.lines
        if changed or output is not None:
            after.save(target)
    text_verdicts.write_change(Page(sys.stderr), before, after, target)
    return None


def _list(model: str, output: Output) -> None:
    guard([output], [], [model])
    from oddsift.report import text_verdicts

    listed = oddsift.load(model).verdicts
    deliver(output, lambda page: text_verdicts.write_verdicts(page, listed), lambda: listed)


def _numbers(undo: list[str]) -> list[int] | None:
    """None stands for all."""
    words = [word.strip() for entry in undo for word in entry.split(",")]
    for word in words:
        if word != _ALL and not (word.isdecimal() and len(word) < 19):
            raise InputError(f"--undo takes the numbers that --list shows, or {_ALL}, not {word!r}")
    return None if _ALL in words else [int(word) for word in words]
