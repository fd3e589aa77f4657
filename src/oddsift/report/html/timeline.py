"""A monitor's periods as a chart of bounded size."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from oddsift.monitoring.timeline import Finding, Period

_MOST_BARS = 400
_TICKS = 5


class Pin(NamedTuple):
    place: int  # of its period
    finding: Finding
    x: float  # in percent, as is `height`
    height: float


class Chart(NamedTuple):
    bars: int
    periods_per_bar: int
    peak: float  # records per period, in the tallest bar
    volume: dict[str, str]  # for each state of a bar, an SVG path in a box of `bars` by 100
    pins: list[Pin]  # weakest first, so that the strongest lie on top
    ticks: list[tuple[float, str]]


def strength(finding: Finding) -> float:
    """A pattern that lingers without being significant has none, and one that ended has less."""
    if finding.pattern is None:
        return -1.0 if finding.status == "ended" else 0.0
    return max(finding.pattern.score, 0.0)


def leading(period: Period) -> Finding:
    """The finding that stands for its period: the strongest of the new ones, if there is one."""
    return max(period.findings, key=lambda found: (found.status == "new", strength(found)))


def is_flagged(period: Period) -> bool:
    return any(finding.status != "ended" for finding in period.findings)


def chart(periods: Sequence[Period]) -> Chart:
    step = math.ceil(len(periods) / _MOST_BARS)
    bars = [range(i, min(i + step, len(periods))) for i in range(0, len(periods), step)]
    sizes = [fmean(periods[place].records for place in bar) for bar in bars]
    peak = max(*sizes, 1)
    volume: dict[str, str] = {}
    pinned = []
    for x, (bar, size) in enumerate(zip(bars, sizes, strict=True)):
        flagged = [(place, leading(periods[place])) for place in bar if is_flagged(periods[place])]
        judged = any(periods[place].p_value is not None for place in bar)
        state = "flagged" if flagged else "quiet" if judged else "unjudged"
        volume[state] = volume.get(state, "") + f"M{x}.5 100v-{100 * size / peak:.1f}"
        if flagged:
            pinned.append((*max(flagged, key=lambda pair: strength(pair[1])), x))
    pinned.sort(key=lambda pin: strength(pin[1]))
    strongest = max([strength(finding) for _, finding, _ in pinned] + [1.0])
    pins = [
        Pin(place, finding, _across(x, len(bars)), 100 * math.sqrt(strength(finding) / strongest))
        for place, finding, x in pinned
    ]
    ticked = sorted({round(tick * (len(periods) - 1) / (_TICKS - 1)) for tick in range(_TICKS)})
    ticks = [(_across(place // step, len(bars)), periods[place].label) for place in ticked]
    return Chart(len(bars), step, peak, volume, pins, ticks)


def _across(bar: int, bars: int) -> float:
    return round(100 * (bar + 0.5) / bars, 2)
