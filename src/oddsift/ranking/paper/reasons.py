"""A projection's evidence, in words."""

import math

import numpy as np

from oddsift.ranking.paper.projection import Projection
from oddsift.ranking.paper.specs import Surrogate
from oddsift.tables import Records

MOST_NAMED = 4
_YARDSTICKS = {
    Surrogate.UNIFORM: "if all were equally likely",
    Surrogate.INDEPENDENCE: "if independent",
}


def reasons_of(projection: Projection, records: Records, own: bool) -> list[str]:
    evidence = projection.evidence(records, own)
    judged = np.array([projection.subset[place] for place in projection.judged])
    given = [projection.subset[place] for place in projection.given]
    named = np.broadcast_to(judged[:, None], (len(judged), len(records)))
    if len(judged) > MOST_NAMED:
        counts = [projection.history.count_of(column, records.codes[column]) for column in judged]
        named = judged[np.argsort(counts, axis=0, kind="stable")[: MOST_NAMED - 1]]
    surrogate = projection.surrogate
    yardstick = _YARDSTICKS[surrogate] if isinstance(surrogate, Surrogate) else "in the surrogate"
    reasons = []
    for row, log_ratio in enumerate(evidence.log_ratio):
        values = [_equation(records, column, row) for column in named[:, row]]
        if len(values) < len(judged):
            values.append(f"{len(judged) - len(values):,} more columns")
        subject = " and ".join(values)
        if given:
            subject += ", given " + " and ".join(_equation(records, at, row) for at in given)
        count, among = evidence.seen[row], evidence.among[row]
        verdict = _verdict(count, among, log_ratio, yardstick)
        reasons.append(f"{subject}: {count:,.0f} of {among:,.0f} records, {verdict}")
    return reasons


def _equation(records: Records, column: int, row: int) -> str:
    value, label = records.value(column, row), records.label(column, records.codes[column, row])
    binned = "" if value == label else f" (counted as {label})"
    return f"{records.schema.columns[column].name} = {value}{binned}"


def _verdict(count: float, among: float, log_ratio: float, yardstick: str) -> str:
    if among == 0:
        return "so nothing is known of this context"
    if count == 0:
        return "never seen" if log_ratio > 0 else f"and none expected {yardstick}"
    if log_ratio == -math.inf:
        return f"but none expected {yardstick}"
    if abs(log_ratio) < math.log(1.05):
        return f"as common as {yardstick}"
    direction = "rarer" if log_ratio > 0 else "more common"
    return f"{_factor(abs(log_ratio))} times {direction} than {yardstick}"


def _factor(log_factor: float) -> str:
    if log_factor > math.log(1e6):
        return "over a million"
    factor = math.exp(log_factor)
    return f"{factor:,.0f}" if factor >= 100 else f"{factor:.1f}"
