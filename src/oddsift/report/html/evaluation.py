"""The page of an evaluation."""

from markupsafe import Markup

from oddsift.evaluation.summary import Evaluation
from oddsift.report import text_evaluation
from oddsift.report.html import chart, page
from oddsift.runtime.files import FilePath


def write(result: Evaluation, path: FilePath) -> None:
    page.write(_page(result), path)


def in_notebook(result: Evaluation) -> str:
    return page.framed(_page(result))


def _page(result: Evaluation) -> str:
    return page.render(
        "evaluation",
        ["evaluation"],
        result=result,
        text=text_evaluation,
        caught=_caught(result),
        roc=chart.roc(result.methods),
        precision=chart.precision(result.methods),
    )


def _caught(result: Evaluation) -> Markup | None:
    sizes = max((found.sizes for found in result.kinds), key=max)
    rates = {
        found.kind: [(s, n / found.trials) for s, n in zip(found.sizes, found.caught, strict=True)]
        for found in result.kinds
    }
    across = chart.counts("Records in the group", sizes)
    return chart.lines(across, chart.shares("Groups caught"), rates) if sizes[1:] else None
