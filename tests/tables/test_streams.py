import io
import os

import pytest

from oddsift.runtime.messages import InputError
from oddsift.tables import limits, live


def follow(data, fields=("a", "b")):
    faults = []
    parts = list(live(io.BytesIO(data), lambda line, _: faults.append(line), fields))
    rows = [row for frame, _ in parts for row in frame.select("a", "b").rows()]
    return rows, [line for _, lines in parts for line in lines], faults


def test_malformed_csv_lines_are_reported_and_passed_over():
    data = b'Title\r\na;b\r\n1;"x;y"\r\n2\r\n\r\n3;"open\r\n4;caf\xe9'
    assert follow(data) == ([("1", "x;y"), ("4", "café")], [3, 7], [1, 4, 6])


def test_malformed_json_lines_are_reported_and_passed_over():
    deep = b'{"a":' * 50 + b"1" + b"}" * 50
    data = b'junk\n{"a": 1}\n{"a": \n[1]\n{"z": 1}\n' + deep + b'\n{"a": 2}\n'
    assert follow(data) == ([(1, None), (2, None)], [2, 7], [1, 3, 4, 5, 6])


def test_an_endless_line_is_not_held():
    data = b"a,b\n" + b"x" * (2 * limits.LINE_BYTES) + b"\n1,2\n"
    assert follow(data) == ([("1", "2")], [3], [2])


def test_a_stream_without_the_columns_is_an_error():
    with pytest.raises(InputError, match="no header"):
        follow(b"x,y\n1,2\n")


def test_whole_lines_are_given_out_without_waiting():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", buffering=0) as sink:
        frames = live(source, pytest.fail)
        sink.write(b"a,b\n1,2\n3,")
        assert next(frames)[0].rows() == [("1", "2")]
        sink.write(b"4\n")
        assert next(frames)[1] == [3]
