"""oddsift fit"""

import sys
from typing import Annotated

from cyclopts import Parameter

import oddsift
from oddsift.cli.options import OUTPUT, Cluster, Known, Learning, known_files, with_known
from oddsift.cli.output import guard
from oddsift.report.terminal import Page
from oddsift.runtime.messages import InputError


def fit(
    history: list[str],
    /,
    *,
    output: Annotated[str | None, Parameter(alias="-o", group=OUTPUT, metavar="MODEL")] = None,
    update: Annotated[str | None, Parameter(metavar="MODEL")] = None,
    forget: Annotated[float | None, Parameter(metavar="SHARE")] = None,
    known: Known = None,
    learning: Learning = Learning(),
    cluster: Cluster = None,
) -> None:
    """Learn what is normal, and save it as a model.

    Args:
        history: Past records, mostly normal: files, folders, patterns, or - for standard input.
        output: The model file to write. It holds records of the history: guard it as you do them.
        update: Add the records to this model, and replace its file unless -o names another.
        forget: With --update, first drop this share of the model's records, oldest first.
    """
    if update is not None:
        learning.refuse_with_model()
    elif forget is not None:
        raise InputError("--forget needs a model to forget from: give --update MODEL")
    output = update if output is None else output
    if output is None or output == "-":
        raise InputError("a model is written to a file: name one after -o")
    examples = known_files(known)
    guard([output], [history, *examples.values()])
    from oddsift.report import text_columns

    if update is None:
        model = oddsift.fit(history, cluster=cluster, **learning.keywords())
    else:
        model = oddsift.load(update).update(history, forget or 0.0, cluster=cluster)
    model = with_known(model, examples)
    model.save(output)
    summary = text_columns.summary(text_columns.describe_model(model))
    Page(sys.stderr).line(f"Saved {output}: {summary}.")
