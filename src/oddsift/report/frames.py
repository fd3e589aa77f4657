"""Results that are not frames already, as frames that CSV can hold."""

from typing import Any

import polars as pl

from oddsift.monitoring.timeline import MonitorResult
from oddsift.result import ScanResult


def of_scan(result: ScanResult) -> pl.DataFrame:
    """One line for each pattern, and then for each known pattern that came again."""
    lines: list[tuple[object, ...]] = [
        (number, p.kind, p.rule, p.observed, p.expected, p.score, p.p_value, p.p_value_is_bound)
        for number, p in enumerate(result.patterns, 1)
    ]
    lines += [(None, "known", k.name, len(k.rows), k.expected, *[None] * 3) for k in result.known]
    schema = {
        "pattern": pl.Int64,
        "kind": pl.String,
        "rule": pl.String,
        "observed": pl.Int64,
        "expected": pl.Float64,
        "score": pl.Float64,
        "p_value": pl.Float64,
        "p_value_is_bound": pl.Boolean,
    }
    members = [pattern.rows for pattern in result.patterns] + [k.rows for k in result.known]
    rows = pl.Series("rows", [" ".join(map(str, rows)) or None for rows in members], pl.String)
    return pl.DataFrame(lines, schema, orient="row").with_columns(rows)


def of_monitor(result: MonitorResult) -> pl.DataFrame:
    """One line for each finding of this run."""
    fresh = pl.col("period").is_in([period.label for period in result.fresh_periods])
    rows = pl.col("rows").cast(pl.List(pl.String)).list.join(" ").replace("", None)
    return result.findings.filter(fresh | pl.col("alert")).with_columns(rows)


def of_columns(description: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(
        {key: ", ".join(value) if isinstance(value, list) else value for key, value in c.items()}
        for c in description["columns"]
    )
