"""How the library speaks to its user: one error type, and notices."""

import logging

logger = logging.getLogger("oddsift")


class InputError(ValueError):
    """A fault in what the user passed. The message names the file, column or line."""


def printable(text: str) -> str:
    """Spell out control and direction characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def notice(message: str) -> None:
    """Tell the user of a choice made for them. It reaches standard error unless logging is set."""
    logger.warning(printable(message))
