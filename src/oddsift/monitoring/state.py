"""What one run leaves for the next, and the file that holds it."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from oddsift.monitoring.events import Events
from oddsift.monitoring.timeline import Finding, Period
from oddsift.monitoring.tracks import Track
from oddsift.patterns.pattern import Difference, Pattern, Recurrence, Share
from oddsift.runtime import archive
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller

_FORMAT = archive.Format("oddsift monitor state", 1)
_MOST_LOST = 0.1  # of the history that earlier runs saw


@dataclass
class State:
    """Complete periods only. Their rows count from each period's first record."""

    settings: dict[str, Any]
    columns: list[str]
    first: int = 0  # the number in the calendar of `periods[0]`
    periods: list[Period] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)  # of each period's records
    counts: dict[int, int] = field(default_factory=dict)  # records by period, late ones included
    tracks: tuple[Track, ...] = ()
    numbered: int = 0
    delivered: int = 0  # how many of the periods have been handed over
    pending: list[int] = field(default_factory=list)  # numbers of the alerts in the others
    warned: tuple[Track, ...] = ()  # alerts handed over while their period was incomplete

    @property
    def next(self) -> int:
        return self.first + len(self.periods)

    def save(self, path: Path) -> None:
        plain = {
            "periods": [period.to_dict() for period in self.periods],
            "counts": list(self.counts.items()),
            "tracks": [asdict(track) for track in self.tracks],
            "warned": [asdict(track) for track in self.warned],
        }
        archive.save(path, _FORMAT, vars(self) | plain)


def resumed(path: Path, blank: State, events: Events, tell: Teller) -> State:
    """The stored state, if it can be continued. `blank` has this run's settings and columns."""
    state = archive.load(path, _FORMAT, _state)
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


def _state(state: dict[str, Any]) -> State:
    rebuilt: dict[str, Any] = {
        "periods": [_period(period) for period in state["periods"]],
        "counts": dict(state["counts"]),
        "tracks": tuple(map(Track.from_state, state["tracks"])),
        "warned": tuple(map(Track.from_state, state["warned"])),
    }
    return State(**state | rebuilt)


def _tuples(state: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if type(value) is list else value for key, value in state.items()}


def _pattern(state: dict[str, Any]) -> Pattern:
    differences = [
        Difference(**entry | {"shares": tuple(Share(**share) for share in entry["shares"])})
        for entry in state["differences"]
    ]
    return Pattern(**_tuples(state | {"differences": differences}))


def _period(state: dict[str, Any]) -> Period:
    findings = [
        Finding(**_tuples(entry | {"pattern": entry["pattern"] and _pattern(entry["pattern"])}))
        for entry in state["findings"]
    ]
    known = [Recurrence(**_tuples(entry)) for entry in state["known"]]
    edges = {edge: datetime.fromisoformat(state[edge]) for edge in ("start", "stop")}
    return Period(**_tuples(state | edges | {"findings": findings, "known": known}))
