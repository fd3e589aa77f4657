"""A model's verdicts, and the turns of a review, as text."""

import shlex
from collections.abc import Mapping

import polars as pl

from oddsift.model import Model
from oddsift.report.terminal import Heading, Page
from oddsift.report.text_lists import write_frame
from oddsift.review import Question, Review
from oddsift.runtime.words import clipped, counted
from oddsift.tables.records import MISSING

_LONGEST_VALUE = 200
_WIDEST_NAME = 30


def _value(value: object) -> str:
    return clipped(MISSING if value is None else str(value), _LONGEST_VALUE)


def _subject(pattern: str | None, records: int, values: Mapping[str, object]) -> str:
    if pattern is None:
        subject = ", ".join(f"{k} = {_value(v)}" for k, v in values.items() if v is not None)
    else:
        subject = f"the pattern {pattern}" + (f" ({counted(records, 'record')})" if records else "")
    return subject if records else f"(replaced by a later verdict) {subject}"


def write_verdicts(page: Page, verdicts: pl.DataFrame) -> None:
    if verdicts.is_empty():
        page.say("The model holds no verdicts.")
        return
    ours, values = verdicts[:, :4].rows(), verdicts[:, 4:].iter_rows(named=True)
    rows = [
        [str(number), verdict, _subject(pattern, records, record)]
        for (number, verdict, pattern, records), record in zip(ours, values, strict=True)
    ]
    page.table([Heading("number", numeric=True), Heading("verdict"), Heading("on")], rows)


def write_change(page: Page, before: Model, after: Model, path: str) -> None:
    change = len(after.verdicts) - len(before.verdicts)
    standing = counted(int((after.verdicts["records"] > 0).sum()), "verdict")
    done = f"{'Took in' if change > 0 else 'Undid'} {counted(abs(change), 'verdict')}"
    page.line(f"{done if change else 'Nothing changed'}; {path} now follows {standing}.")
    was, now = ([known.name for known in model.ledger.known] for model in (before, after))
    for name in now:
        if name not in was:
            page.say(name, lead="Known, and raises no alert: ")
    for name in was:
        if name not in now:
            page.say(name, lead="Can alert again: ")


def _tally(review: Review) -> str:
    judged = review.judged
    return f"{counted(len(judged), 'verdict')}, {sum(judged.values()):,} interesting"


def write_opening(page: Page, review: Review, file: str) -> None:
    resumed = f"Resuming after {counted(len(review.judged), 'verdict')}. " if review.judged else ""
    page.say(f"{resumed}Each verdict is saved at once in {file}.", "dim")
    if hidden := review.hidden:
        page.say(str(hidden), "dim")


def write_question(page: Page, question: Question, review: Review) -> None:
    page.blank()
    page.say(f"Row {question.row}, score {question.score:.2f}  (so far {_tally(review)})", "bold")
    page.say(question.reason, "yellow", lead="  ")
    width = min(max(map(len, question.values)), _WIDEST_NAME)
    for name, value in question.values.items():
        page.say(_value(value), lead=f"    {name.ljust(width)}  ")


def write_leaders(page: Page, ranking: pl.DataFrame) -> None:
    page.blank()
    write_frame(page, ranking)
    page.blank()


def write_closing(page: Page, review: Review, file: str, model: str | None) -> None:
    page.blank()
    if not review.judged:
        page.say("No verdicts were given.")
        return
    page.say(f"Saved in {file}: {_tally(review)}.", "bold")
    page.say("To teach them to a model, for later batches:")
    if model is None:
        page.line("  oddsift fit HISTORY -o MODEL")
    page.line(f"  oddsift feedback {shlex.quote(file)} --model {shlex.quote(model or 'MODEL')}")
