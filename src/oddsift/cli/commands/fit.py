"""oddsift fit"""

import sys
from typing import Annotated

from cyclopts import Parameter

import oddsift
from oddsift.cli.options import OUTPUT, Known, Learning, known_files, with_known
from oddsift.cli.output import guard
from oddsift.report.terminal import Page
from oddsift.runtime.messages import InputError


def fit(
    history: list[str],
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", group=OUTPUT, metavar="MODEL")],
    known: Known = None,
    learning: Learning = Learning(),
) -> None:
    """Learn what is normal, and save it as a model.

    Args:
        history: Past records, mostly normal: files, folders, patterns, or - for standard input.
        output: The model file to write. It holds records of the history: guard it as you do them.
    """
    if output == "-":
        raise InputError("a model is written to a file: name one after -o")
    examples = known_files(known)
    guard([output], [history, *examples.values()])
    from oddsift.report import text_columns

    model = with_known(oddsift.fit(history, **learning.keywords()), examples)
    model.save(output)
    summary = text_columns.summary(text_columns.describe_model(model))
    Page(sys.stderr).line(f"Saved {output}: {summary}.")
