import threading

import pytest

from oddsift import InputError
from oddsift.runtime import workers
from oddsift.runtime.files import replacing
from oddsift.runtime.messages import printable


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("result", "old")]


def test_replacing_keeps_a_private_file_private(tmp_path):
    path = tmp_path / "model"
    path.touch(mode=0o600)
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="absent"), replacing(tmp_path / "absent" / "file"):
        pass


def test_nested_jobs_keep_their_order(monkeypatch):
    monkeypatch.setenv("ODDSIFT_THREADS", "2")
    found = workers.each(lambda a: workers.each(lambda b: 10 * a + b, range(3)), range(4))
    assert found == [[10 * a + b for b in range(3)] for a in range(4)]


def test_the_first_jobs_error_wins_though_it_comes_last(monkeypatch):
    monkeypatch.setenv("ODDSIFT_THREADS", "2")
    second_failed, begun = threading.Event(), []

    def fail(job):
        begun.append(job)
        if job == 0:
            second_failed.wait(10)
        second_failed.set()
        raise InputError(f"job {job}")

    with pytest.raises(InputError, match="job 0"):
        workers.each(fail, range(50))
    assert sorted(begun) == [0, 1]
    assert workers.thread_count() == 2


def test_a_bad_thread_count(monkeypatch):
    monkeypatch.setenv("ODDSIFT_THREADS", "many")
    with pytest.raises(InputError, match="ODDSIFT_THREADS"):
        workers.each(str, range(2))


def test_control_characters_are_spelled_out():
    assert printable("é\x1b[2J\u202e\n") == "é\\x1b[2J\\u202e\\n"
