"""Bytes in any common encoding and line end, as blocks of whole UTF-8 lines."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from oddsift.tables import limits


def line_blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup `pieces` so that each block ends with a line feed, the only line end left.

    A line that grows past the limit is given out unfinished, for the caller to refuse.
    """
    rest = b""
    for piece in _line_feeds(_narrowed(iter(pieces))):
        end = piece.rfind(b"\n") + 1
        if end:
            yield piece if end == len(piece) and not rest else rest + memoryview(piece)[:end]
        rest = piece[end:] if end else rest + piece
        if len(rest) > limits.LINE_BYTES:
            yield rest
            rest = b""
    if rest:
        yield rest + b"\n"


def _narrowed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Drop a byte-order mark, and recode UTF-16, in which one byte does not tell a line end."""
    first = next(pieces, b"")
    encoding = json.detect_encoding(first)  # by the mark, or the zero bytes of the first letters
    if encoding.startswith("utf-8"):
        return chain([first.removeprefix(codecs.BOM_UTF8)], pieces)
    texts = codecs.iterdecode(chain([first], pieces), encoding, errors="replace")
    return (text.encode() for text in texts)


def _line_feeds(pieces: Iterator[bytes]) -> Iterator[bytes]:
    after_return = False
    for piece in pieces:
        piece = piece.removeprefix(b"\n") if after_return else piece
        after_return = piece.endswith(b"\r")
        yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in piece else piece


def as_utf8(lines: bytes) -> bytes:
    """Whole lines in UTF-8 or Windows-1252, as UTF-8."""
    if lines.isascii():
        return lines
    from charset_normalizer import from_bytes

    # With no sample to judge by style, it takes the first encoding that fits. Its judgement of
    # style would misread short UTF-8 tables.
    match = from_bytes(lines, 1, 1, threshold=100, cp_isolation=["utf_8", "cp1252"]).best()
    if match is None:
        raise UnicodeError("the text is not in UTF-8, UTF-16 or Windows-1252")
    return match.output()
