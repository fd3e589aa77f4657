"""Results as one HTML file that works offline, or as the same view in a notebook."""

import polars as pl

from oddsift.lists.hidden import Hidden
from oddsift.model import Model
from oddsift.monitoring.timeline import MonitorResult
from oddsift.report.html import page, views
from oddsift.result import ScanResult
from oddsift.runtime.files import FilePath


def write_scan(result: ScanResult, path: FilePath) -> None:
    page.write(views.scan(result), path)


def write_ranking(
    ranking: pl.DataFrame,
    model: Model | None,
    path: FilePath,
    hidden: Hidden | None = None,
    groups: pl.DataFrame | None = None,
) -> None:
    """`ranking` comes from `rank(values=True)`, and `groups` from `rank(by=...)`."""
    page.write(views.ranking(ranking, model, hidden, groups), path)


def write_monitor(result: MonitorResult, path: FilePath) -> None:
    page.write(views.monitor(result), path)


def scan_in_notebook(result: ScanResult) -> str:
    return page.framed(views.scan(result))


def monitor_in_notebook(result: MonitorResult) -> str:
    return page.framed(views.monitor(result))
