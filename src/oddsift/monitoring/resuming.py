"""Checks that a stored state belongs to this run's settings and table."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from oddsift.monitoring.events import Events
from oddsift.monitoring.state import State, load
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller

_MOST_LOST = 0.1


def resumed(path: Path, blank: State, events: Events, tell: Teller) -> State:
    """The stored state, if it can be continued. `blank` has this run's settings and columns."""
    state = load(path)
    for name, value in blank.settings.items():
        if state.settings.get(name) != value:
            raise InputError(
                f"{path} was made with {name}={state.settings.get(name)!r}, and this run has "
                f"{name}={value!r}; restore the setting, or use a new state file"
            )
    if 2 * len(set(state.columns) & set(blank.columns)) <= len(state.columns):
        raise InputError(f"{path} was made for a table with other columns; use a new state file")
    if state.periods:
        _check_records(path, state, events, tell)
    return replace(state, columns=blank.columns)


def _check_records(path: Path, state: State, events: Events, tell: Teller) -> None:
    label, needed = events.span.label, state.next - state.settings["history"]
    periods = np.union1d(np.arange(state.first, state.next), np.array(list(state.counts), np.int64))
    before = np.array([state.counts.get(period, 0) for period in periods.tolist()])
    now = events.counts(periods)
    lost = np.where(periods >= needed, np.maximum(before - now, 0), 0)
    gone = lost > np.maximum(before / 2, 2)
    if gone.any() or lost.sum() > _MOST_LOST * before[periods >= needed].sum():
        worst = int(np.argmax(gone if gone.any() else lost))
        raise InputError(
            f"the table lacks records that {path} has seen: {label(int(periods[worst]))} had "
            f"{before[worst]:,} and now has {now[worst]:,}. The state holds no records, so pass "
            f"all from {label(max(needed, min(state.counts)))} on, or use a new state file"
        )
    if lost.any():
        tell(f"records that earlier runs saw are gone from the history: {lost.sum():,}")
    late = np.where(periods >= state.first, np.maximum(now - before, 0), 0)
    if late.any():
        tell(
            f"records that came after their period was finished were not scanned, and serve only "
            f"as history: {late.sum():,}, the first for {label(int(periods[late > 0][0]))}"
        )
