"""The top of a stream: each record as it enters, and then the final list."""

from collections.abc import Sequence
from typing import IO

import polars as pl

from oddsift import Entry, Watch
from oddsift.lists.hidden import counted_in
from oddsift.report import export, sentences
from oddsift.report.terminal import Page
from oddsift.report.text_lists import write_frame
from oddsift.runtime.words import counted


class Feed:
    """In CSV and JSON Lines, `event` is "entered" or "final"."""

    def __init__(self, stream: IO[str], format: str, watch: Watch) -> None:
        self.stream, self.format, self.watch = stream, format, watch
        self.page, self.begun = Page(stream), False
        self.columns = watch.ranking().columns
        self.has_ids = self.columns[1] != "score"

    def entered(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        if self.format == "table":
            for entry in entries:
                self._say(entry)
        else:
            rows = [(e.row, *[e.id] * self.has_ids, e.score, e.p_value, e.reason) for e in entries]
            frame = pl.DataFrame(rows, self.columns, orient="row", infer_schema_length=None)
            self._export(frame, "entered")
        self.begun = True
        self.stream.flush()

    def final(self) -> None:
        ranking = self.watch.ranking()
        if self.format != "table":
            self._export(ranking, "final")
        elif ranking.is_empty():
            self.page.say("No records came.")
        else:
            if self.begun:
                self.page.blank()
            seen = counted(self.watch.seen, "record")
            self.page.say(f"The top {len(ranking):,} of {seen}", "bold")
            self.page.blank()
            write_frame(self.page, ranking)

    def _say(self, entry: Entry) -> None:
        label = f"row {entry.row}" + (f" ({entry.id})" if self.has_ids else "")
        self.page.line(
            f"{label}: score {entry.score:.2f}, {sentences.p_equals(entry.p_value)}", "bold"
        )
        if entry.reason:
            self.page.say(entry.reason, lead="    ")

    def _export(self, frame: pl.DataFrame, event: str) -> None:
        frame = frame.rename({"event": "event_input"}, strict=False)
        frame.insert_column(0, pl.Series("event", [event] * len(frame), pl.String))
        frame = counted_in(frame, self.watch.hidden)
        if self.format == "csv":
            self.stream.writelines(export.csv_parts(frame, header=not self.begun))
        else:
            self.stream.writelines(export.json_lines(frame))
