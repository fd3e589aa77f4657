"""Line charts as SVG that needs no style sheet."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from oddsift.evaluation.contest import Standing
from oddsift.report.html import page

Points = Sequence[tuple[float, float]]

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 378, 10, 240
# Each reads on a light and on a dark ground, and the dashes serve where colour does not.
_COLOURS = ("#e4571f", "#2f7fe0", "#1f9e89", "#8a93a3", "#a864d6", "#c39400", "#d6549b")
_DASHES = ("none", "none", "7 3", "2 3", "9 3 2 3", "4 3", "1 4")


class Axis(NamedTuple):
    title: str
    ticks: Mapping[float, str]  # rising; the first and the last are the ends
    logarithmic: bool = False

    def place(self, value: float, start: int, stop: int) -> float:
        values = np.array([value, min(self.ticks), max(self.ticks)], float)
        here, low, high = np.log(values) if self.logarithmic else values
        return round(float(start + (stop - start) * (here - low) / (high - low)), 1)


def shares(title: str) -> Axis:
    return Axis(title, {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)})


def counts(title: str, ticks: Sequence[int]) -> Axis:
    return Axis(title, {tick: f"{tick:,}" for tick in ticks}, logarithmic=True)


def lines(across: Axis, up: Axis, series: Mapping[str, Points]) -> Markup:
    """The first of `series` is drawn heavier and on top. One with no points keeps its colour."""
    drawn = [
        {
            "name": name,
            "colour": _COLOURS[number % len(_COLOURS)],
            "dashes": _DASHES[number % len(_DASHES)],
            "width": 1.6 if number else 2.6,
            "points": [
                (across.place(x, _LEFT, _RIGHT), up.place(y, _BOTTOM, _TOP)) for x, y in points
            ],
        }
        for number, (name, points) in enumerate(series.items())
        if points
    ]
    return page.fragment(
        "chart", across=across, up=up, lines=drawn, box=(_LEFT, _RIGHT, _TOP, _BOTTOM)
    )


def roc(standings: Sequence[Standing]) -> Markup:
    curves = {entry.method: entry.roc_curve for entry in standings}
    return lines(shares("Ordinary batches flagged"), shares("Batches with a group flagged"), curves)


def precision(standings: Sequence[Standing]) -> Markup:
    curves = {entry.method: entry.precision_curve for entry in standings}
    return lines(shares("Recall"), shares("Precision"), curves)
