"""One period's scan joined to the patterns that were open before it."""

from dataclasses import replace

import polars as pl

from oddsift.lists.shortlist import evenly_spaced
from oddsift.monitoring.calendar import Span
from oddsift.monitoring.events import Events
from oddsift.monitoring.signature import Signature
from oddsift.monitoring.timeline import Finding, Status
from oddsift.monitoring.tracks import LEAST_MATCH, Sighting, Track
from oddsift.patterns.pattern import Pattern
from oddsift.runtime.words import against, joined
from oddsift.tables import Records

_RAREST = 10_000  # periods; a tail fitted to a few dozen of them says no more than this
_CLEAR = 1.0  # nats for or against a pattern's presence; short of that, a period says nothing


class Follower:
    """Call `reported` for each pattern and then `others`; `tracks` then holds those still open.

    `numbered` is how many patterns there have been.
    """

    def __init__(
        self,
        events: Events,
        history: int,
        period: int,
        records: Records,
        tracks: tuple[Track, ...],
        numbered: int,
    ) -> None:
        self.events, self.history, self.period, self.records = events, history, period, records
        self.numbered = numbered
        self.tracks = {track.number: track for track in tracks}
        self.seen = {track.number: track.sighting(period, records) for track in tracks}
        self.unreported = dict(self.tracks)
        self.escalated = {t.number for t in tracks if t.has_escalated(period, self.seen[t.number])}

    def reported(self, pattern: Pattern, signature: Signature | None) -> Finding:
        """Patterns come strongest first. Several may continue one track, as parts of one event."""
        matches = {
            number: self.tracks[number].match(pattern, signature, seen)
            for number, seen in self.seen.items()
            if number not in self.escalated
        }
        number = max(matches, key=matches.__getitem__, default=0)
        status: Status = "continuing"
        if matches.get(number, 0) < LEAST_MATCH:
            track, status = self._begun(pattern, signature), "new"
            self.tracks[track.number] = track
        elif self.unreported.pop(number, None):
            track = self.tracks[number] = self.tracks[number].reported(self.seen[number])
        else:
            track = self.tracks[number]
        chance = _chance(pattern, self.events.span)
        text = f"{_summary(pattern)}; by chance {chance}"
        finding = self._finding(track, status, pattern.rule, pattern, text)
        examples = self.records.take(evenly_spaced(pattern.rows)) if pattern.rows else None
        found = replace(
            finding, p_value=pattern.p_value, chance=chance, pattern=pattern, examples=examples
        )
        return self._with_rows(found, pattern.rows)

    def others(self) -> list[Finding]:
        """What became of the tracks that the scan did not report.

        A lasting change enters the history and stops being significant. Its records are still
        counted, so that it is not called over, and does not alert again if it flickers.
        """
        findings = []
        for number, track in self.unreported.items():
            seen, rule = self.seen[number], track.rule
            counts, presence = against(seen.observed, seen.expected), track.presence(seen)
            if ending := self._ending(track, presence, counts):
                findings.append(self._finding(track, "ended", rule, seen, f"{rule}: {ending}"))
                del self.tracks[number]
            elif presence >= _CLEAR:
                text = f"{rule}: {counts} before it began"
                rows = tuple(seen.rows.tolist()) if track.kind == "group" else ()
                findings.append(
                    self._with_rows(self._finding(track, "continuing", rule, seen, text), rows)
                )
                self.tracks[number] = replace(track, doubtful=False)
            elif self._is_of_fair_size(track):
                self.tracks[number] = replace(track, doubtful=True)
        return findings

    def _ending(self, track: Track, presence: float, counts: str) -> str:
        if presence <= -_CLEAR:
            return f"over, with {counts}"
        if presence < _CLEAR and track.doubtful and self._is_of_fair_size(track):
            return "no longer seen"
        if track.number in self.escalated and self._is_overtaken(track):
            return "it has grown into a new pattern"
        if self.period - track.since >= self.history / 2:
            return "it has lasted so long that it now counts as usual"
        return ""

    def _is_of_fair_size(self, track: Track) -> bool:
        return len(self.records) > track.period_size / 2

    def _is_overtaken(self, track: Track) -> bool:
        return any(t.since == self.period and t.kind == track.kind for t in self.tracks.values())

    def _begun(self, pattern: Pattern, signature: Signature | None) -> Track:
        self.numbered += 1
        usual = () if signature else self.events.usual_counts(self.period, self.history)
        track = Track(
            self.numbered,
            self.period,
            pattern.kind,
            _lasting_rule(pattern, signature),
            pattern.is_shortfall,
            signature,
            usual,
            len(self.records),
        )
        return track.reported(track.sighting(self.period, self.records))

    def _finding(
        self, track: Track, status: Status, rule: str, counts: Pattern | Sighting, text: str
    ) -> Finding:
        label = self.events.span.label
        return Finding(
            period=label(self.period),
            number=track.number,
            status=status,
            since=label(track.since),
            kind=track.kind,
            rule=rule,
            observed=counts.observed,
            expected=counts.expected,
            text=text,
        )

    def _with_rows(self, finding: Finding, rows: tuple[int, ...]) -> Finding:
        ids = self.records.ids
        named = (
            () if ids is None or not rows else ids.gather(list(rows)).cast(pl.String).fill_null("")
        )
        return replace(finding, rows=rows, ids=tuple(named))


def _summary(pattern: Pattern) -> str:
    """The rule and its counts, with the telling columns that the rule did not need."""
    fit = f" ({pattern.rule_fit})" if pattern.rule_fit else ""
    others = [name for name in pattern.columns if name not in pattern.rule]
    also = f"; also unusual in {joined(others)}" if others else ""
    return f"{pattern.rule}: {against(pattern.observed, pattern.expected)}{fit}{also}"


def _chance(pattern: Pattern, span: Span) -> str:
    """How often an ordinary period's best pattern is as strong."""
    periods = min(1 / pattern.p_value, _RAREST)
    is_bound = pattern.p_value_is_bound or periods == _RAREST
    return f"{'less than ' * is_bound}once in {span.spelled(round(float(f'{periods:.2g}')))}"


def _lasting_rule(pattern: Pattern, signature: Signature | None) -> str:
    """Without "31% fewer" or "has stopped", which may hold of the first period alone."""
    if pattern.kind == "group":
        return pattern.rule
    change = f"a {'fall' if pattern.is_shortfall else 'rise'} in records"
    if signature is None or not (trait := signature.traits[0]).values:
        return change
    return f"{change} with {trait.column} = {trait.values[0]}"
