"""JSON Lines, and JSON documents that hold an array of objects."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from oddsift.runtime.messages import InputError
from oddsift.tables import limits
from oddsift.tables.formats.frames import from_records

Record = dict[str, Any]

_START = re.compile(rb'(?:(?:#|//|```)[^\n]*\n|\s)*+(?:\{\s*["}]|\[\s*[\[\]{])')
_SPACE = re.compile(r"\s*")
_RECORDS_AT_ONCE = 20_000


def is_json(block: bytes) -> bool:
    return bool(_START.match(block))


def read_json(blocks: Iterator[bytes], source: str) -> Iterator[pl.DataFrame]:
    first = next(blocks)
    opening, _, following = first.lstrip().partition(b"\n")
    by_line = opening.startswith(b"{") and opening.rstrip().endswith(b"}") and following.strip()
    records = (_by_line if by_line else _whole)(chain([first], blocks), source)
    while batch := list(islice(records, _RECORDS_AT_ONCE)):
        frame = from_records(batch, source)
        if not frame.width:
            raise InputError(f"{source} holds objects with no fields")
        yield frame


def parse_record(line: str) -> Record:
    """One line's object. Raises a ValueError that says what is wrong with it."""
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON ({error.msg}, at character {error.pos + 1})") from None
    except RecursionError:
        raise ValueError(f"nested deeper than the limit of {limits.NESTING} levels") from None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    return record


def _by_line(blocks: Iterator[bytes], source: str) -> Iterator[Record]:
    number = 0
    for block in blocks:
        if not block.endswith(b"\n"):
            raise InputError(f"{source}, line {number + 1}: {limits.LONG_LINE}")
        for line in block.decode().split("\n")[:-1]:
            number += 1
            try:
                if line.strip():
                    yield parse_record(line)
            except ValueError as error:
                raise InputError(f"{source}, line {number}: {error}") from None


def _whole(blocks: Iterator[bytes], source: str) -> Iterator[Record]:
    data = bytearray()
    for block in blocks:
        data += block
        limits.check_document(len(data), source)
    values = list(_values(data.decode(errors="replace"), source))
    if len(values) == 1 and isinstance(values[0], dict):  # as in {"count": 2, "data": [...]}
        arrays = [v for v in values[0].values() if isinstance(v, list) and v and type(v[0]) is dict]
        values = arrays if len(arrays) == 1 else values
    items = chain.from_iterable(value if isinstance(value, list) else [value] for value in values)
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(f"{source}: item {number} is not a JSON object")
        yield item


def _values(text: str, source: str) -> Iterator[Any]:
    """The JSON values of a text, of which a stream of indented objects has many."""
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{source}, line {error.lineno}: not valid JSON ({error.msg})"
            ) from None
        except RecursionError:
            limits.check_nesting(limits.NESTING + 1, source)
        except ValueError as error:
            raise InputError(f"{source}: not valid JSON ({error})") from None
        yield value
