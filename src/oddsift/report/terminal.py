"""Text for a terminal. Everything passes through `Page`, which obeys no markup or control code."""

from collections.abc import Sequence
from typing import IO, NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from oddsift.runtime.messages import printable

_GAP = "  "
_WIDEST = 120  # longer lines are hard to follow
_LEAST_ROOM = 54  # for a last column of several lines; with less it goes below the others
_NARROWEST = 20
_WIDEST_CELL = 40  # one long value must not push every row aside


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with status 1


class Heading(NamedTuple):
    name: str
    numeric: bool = False


class Page:
    def __init__(self, stream: IO[str]) -> None:
        self.console = _Console(file=stream, markup=False, highlight=False, emoji=False)
        self.width = min(self.console.width, _WIDEST)

    def blank(self) -> None:
        self.console.print()

    def line(self, text: str, style: str = "") -> None:
        """One line that is never broken, for a command, a path or a log."""
        self.console.print(Text(printable(text), style), soft_wrap=True)

    def say(self, text: str, style: str = "", lead: str = "", lead_style: str = "dim") -> None:
        """Wrapped text that hangs to the right of `lead`."""
        lead = printable(lead)
        room = max(self.width - cell_len(lead), _NARROWEST)
        text = printable(text)
        lines = [text]
        if cell_len(text) > room:
            lines = [part.plain for part in Text(text).wrap(self.console, room, overflow="fold")]
        for line in lines:
            shown = Text.assemble((lead, lead_style), (line, style))
            shown.rstrip()
            self.console.print(shown, soft_wrap=True)
            lead = " " * cell_len(lead)

    def table(
        self, headings: Sequence[Heading], rows: Sequence[Sequence[str]], notes: Sequence[str] = ()
    ) -> None:
        """Aligned columns, of which the last is wrapped, and under each row its note, if any."""
        cells = [[printable(cell) for cell in row] for row in ([h.name for h in headings], *rows)]
        widths = [min(max(map(cell_len, c)), _WIDEST_CELL) for c in zip(*cells, strict=True)]
        room = self.width - sum(widths[:-1]) - len(_GAP) * (len(widths) - 1)
        longest = max(cell_len(row[-1]) for row in cells)
        below = room < min(longest, _NARROWEST) or room < min(longest / 2, _LEAST_ROOM)
        for number, row in enumerate(cells):
            lead = "".join(
                _aligned(cell, width, heading.numeric) + _GAP
                for cell, width, heading in zip(row[:-1], widths, headings, strict=False)
            )
            style = "" if number else "bold"
            if not below:
                self.say(row[-1], style, lead, style)
            else:
                self.line(lead.rstrip(), "bold")
                if row[-1]:
                    self.say(row[-1], style, 2 * _GAP)
            if notes and number:
                self.say(notes[number - 1], "dim", 2 * _GAP)


def _aligned(cell: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if right else cell + padding
