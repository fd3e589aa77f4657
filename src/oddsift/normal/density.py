"""How much of the history lies near a number.

Equal-count bins make every number equally likely, so a number's marginal comes from a smoothed
histogram. Its axis is linear near the median and logarithmic in the tails.
"""

from typing import NamedTuple

import numpy as np

from oddsift.runtime.compiled import Floats, subkernel

GRID_CELLS = 256


class Axis(NamedTuple):
    centre: float
    scale: float
    low: float  # this and the next two are in warped units
    cell_width: float
    bandwidth: float


def near_counts(values: Floats) -> tuple[Axis, Floats]:
    """An axis for `values`, and for each grid cell how many lie near it (one in the cell is 1)."""
    values = values[~np.isnan(values)]
    if not len(values):
        return Axis(0.0, 1.0, 0.0, 1.0, 1.0), np.zeros(GRID_CELLS)
    some = values[:5_000]
    centre = float(np.median(some))
    distances = np.abs(some[some != centre] - centre)
    scale = float(np.median(distances)) if len(distances) else 1.0
    with np.errstate(over="ignore"):
        warped = np.arcsinh(np.clip((values - centre) / scale, -1e300, 1e300))
    low = float(warped.min())
    cell_width = max(float(warped.max()) - low, 1e-6) / (GRID_CELLS - 1)
    bandwidth = max(len(values) ** -0.2 * min(float(warped.std()), 1.5), cell_width)
    counts = np.bincount(((warped - low) / cell_width + 0.5).astype(np.int64), None, GRID_CELLS)
    offsets = np.arange(1 - GRID_CELLS, GRID_CELLS) * (cell_width / bandwidth)
    near = np.convolve(counts, (1 + offsets**2) ** -2.0, mode="valid")
    return Axis(centre, scale, low, cell_width, bandwidth), near.astype(np.float64)


@subkernel
def place(axes: Floats, index: int, value: float) -> tuple[int, float]:
    """A number's grid cell on the axis `axes[index]`, and the log penalty for lying beyond it."""
    distance = (value - axes[index, 0]) / axes[index, 1]
    warped = np.arcsinh(min(max(distance, -1e300), 1e300))
    position = (warped - axes[index, 2]) / axes[index, 3]
    inside = min(max(position, 0.0), GRID_CELLS - 1.0)
    beyond = abs(position - inside) * axes[index, 3] / axes[index, 4]
    return int(inside + 0.5), -2.0 * np.log1p(beyond) if beyond > 1e-9 else 0.0
