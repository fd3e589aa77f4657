"""What one run leaves for the next, and the file that holds it."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from oddsift.monitoring.timeline import Finding, Period
from oddsift.monitoring.tracks import Track
from oddsift.patterns.pattern import Difference, Pattern, Recurrence, Share
from oddsift.runtime import archive

_FORMAT = archive.Format("oddsift monitor state", 1)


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


def load(path: Path) -> State:
    return archive.load(path, _FORMAT, _state)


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
