"""Bytes in any common encoding and line end, as blocks of whole UTF-8 lines."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from oddsift.tables import limits


def utf8_blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup `pieces` so that each block ends with a line feed, the only line end left.

    A line that grows past the limit is given out unfinished, for the caller to refuse.
    """
    rest = b""
    for piece in _line_feeds(_narrowed(iter(pieces))):
        end = piece.rfind(b"\n") + 1
        if end:
            whole = piece if end == len(piece) and not rest else rest + memoryview(piece)[:end]
            yield _as_utf8(whole)
        rest = piece[end:] if end else rest + piece
        if len(rest) > limits.LINE_BYTES:
            yield rest
            rest = b""
    if rest:
        yield _as_utf8(rest + b"\n")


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


def _as_utf8(block: bytes) -> bytes:
    """Bytes that are not UTF-8 are Windows-1252, also where the first is on the last line."""
    return block if block.isascii() else block.decode(errors="oddsift.cp1252").encode()


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error("oddsift.cp1252", _as_cp1252)
