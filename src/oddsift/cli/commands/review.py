"""oddsift review"""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from oddsift.cli.options import OUTPUT, Source
from oddsift.cli.output import STANDARD_INPUT, guard
from oddsift.report.terminal import Page
from oddsift.runtime.messages import InputError

if TYPE_CHECKING:
    from oddsift.review import Review

_ANSWERS = ("interesting", "normal", "skip", "undo", "list", "quit")
_PROMPT = "  ".join(f"[{answer[0]}]{answer[1:]}" for answer in _ANSWERS) + " > "
_LISTED = 10


def review(
    new: str,
    /,
    *,
    source: Source = Source(),
    verdicts: Annotated[str | None, Parameter(group=OUTPUT, metavar="FILE.csv")] = None,
) -> None:
    """Judge records one at a time. Each verdict re-ranks the rest.

    Every verdict is saved at once, and the same command resumes where you stopped. With neither
    --model nor --history, the table is ranked against itself.

    Args:
        new: The batch: a file, a folder or a quoted pattern.
        verdicts: Where the verdicts are kept. For new.csv, the default is new-verdicts.csv.
    """
    source.check(required=False)
    if STANDARD_INPUT in (new, verdicts, *(source.history or ())):
        raise InputError("a review reads your answers from standard input, so name files, not -")
    file = _default_file(new) if verdicts is None else verdicts
    guard([file], [new, source.history], [source.model])
    if not file.lower().endswith(".csv"):
        raise InputError(f"--verdicts names a .csv file, not {file}")
    from oddsift.report import text_verdicts
    from oddsift.runtime.locks import locked

    page = Page(sys.stdout)
    with locked(Path(file).expanduser()):  # two reviews would write over each other's verdicts
        session = source.open_for(new).review(new, file)
        text_verdicts.write_opening(page, session, file)
        with suppress(KeyboardInterrupt):
            _converse(page, session)
    text_verdicts.write_closing(page, session, file, source.model)


def _default_file(new: str) -> str:
    stem = re.sub(r"[^\w-]", "", Path(new).name.partition(".")[0])
    return f"{stem or 'review'}-verdicts.csv"


def _converse(page: Page, session: "Review") -> None:
    from oddsift.report import text_verdicts

    question = session.next()
    while question is not None:
        text_verdicts.write_question(page, question, session)
        while (answer := _ask(page)) == "list":
            text_verdicts.write_leaders(page, session.ranking(_LISTED))
        if answer == "quit":
            return
        if answer == "undo":
            row = session.undo()
            page.say("Nothing to undo." if row is None else f"Took back the verdict on row {row}.")
            question = question if row is None else session.question(row)
            continue
        if answer == "skip":
            session.skip(question.row)
        else:
            session.judge(question.row, answer)
        question = session.next()
    page.say("No record is left to judge.")


def _ask(page: Page) -> str:
    """One of the answers. The end of the input is "quit"."""
    while True:
        print(_PROMPT, end="", flush=True)
        line = sys.stdin.buffer.readline()
        if not (line and sys.stdin.isatty()):  # no Enter was echoed
            page.blank()
        word = line.decode(errors="replace").strip().lower() if line else "quit"
        for answer in _ANSWERS:
            if word in (answer, answer[0]):
                return answer
        page.say("Type one of the letters in brackets, and press Enter.", "yellow")
