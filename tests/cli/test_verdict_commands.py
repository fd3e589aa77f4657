import json
import re
import signal

import polars as pl
import pytest

import oddsift

REVIEW = "review new.csv --model old.oddsift"
FEEDBACK = "feedback --model old.oddsift"


@pytest.fixture
def marked(folder):
    """The wipes as a pattern marked normal, and one record marked interesting."""
    wipes = pl.read_csv("wipes.csv").with_columns(verdict=0, verdict_pattern=pl.lit("wipes"))
    single = pl.read_csv("clean.csv")[:1].with_columns(verdict=1)
    pl.concat([wipes, single], how="diagonal").write_csv("marks.csv")


def saved():
    return pl.read_csv("new-verdicts.csv")["row", "verdict"].rows()


def asked(text):
    return [int(row) for row in re.findall(r"^Row (\d+),", text, re.MULTILINE)]


def test_feedback_list_and_undo(run, folder, marked):
    model, scan = folder / "old.oddsift", "scan new.csv --model old.oddsift --alert-status 3"
    first = model.read_bytes()
    assert "Took in 2 verdicts" in run(f"{FEEDBACK} marks.csv").err
    taught, calm = model.read_bytes(), run(scan)
    assert calm.status == 0
    assert "Patterns marked normal hid 30 records." in calm.out
    assert run(f"{scan} --format json").json()["hidden_by_verdicts"] == 30
    assert "Nothing changed" in run(f"{FEEDBACK} marks.csv").err
    assert model.read_bytes() == taught
    assert "the pattern wipes (30 records)" in run(f"{FEEDBACK} --list").out
    listed = run(f"{FEEDBACK} --list --format json").json()
    assert [(v["number"], v["verdict"]) for v in listed] == [(1, "normal"), (2, "interesting")]
    assert "Can alert again: wipes" in run(f"{FEEDBACK} --undo 1").err
    assert run(scan).status == 3
    run(f"{FEEDBACK} --undo all")
    assert model.read_bytes() == first
    assert "no verdicts" in run(f"{FEEDBACK} --list").out


def test_every_list_says_what_verdicts_hid(run, folder, marked):
    run(f"{FEEDBACK} marks.csv -o taught")
    assert oddsift.load("old.oddsift").verdicts.is_empty()
    before, now = (
        run(f"rank new.csv --model {name} --top 20 --format json").json()
        for name in ("old.oddsift", "taught")
    )
    hidden = len({line["row"] for line in before} - {line["row"] for line in now})
    assert "hidden_by_verdicts" not in before[0]
    assert now[0]["hidden_by_verdicts"] == hidden > 0
    sentence = f"Verdicts moved {hidden} records out of the first 20."
    assert sentence in run("rank new.csv --model taught --report r.html").out
    assert sentence in (folder / "r.html").read_text()
    stream = (folder / "new.csv").read_bytes()
    watched = run("watch --model taught --format json", stream)
    count = json.loads(watched.out.splitlines()[-1])["hidden_by_verdicts"]
    assert f"Verdicts moved {count} record" in watched.err


def test_a_monitor_takes_the_file(run, marked):
    line = "monitor events.csv --start 2024-03-29 --alert-status 3"
    assert run(line).status == 3
    assert run(f"{line} --verdicts marks.csv").status == 0


def test_verdicts_by_id_with_the_batch(run, folder):
    (folder / "ids.csv").write_text("ticket,verdict\nT2-5,yes\nT2-40,no\n")
    run(f"{FEEDBACK} ids.csv --batch new.csv")
    assert oddsift.load("old.oddsift").verdicts["ticket"].to_list() == ["T2-5", "T2-40"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (FEEDBACK, "give one of these"),
        (f"{FEEDBACK} marks.csv --list", "give one of these"),
        (f"{FEEDBACK} marks.csv new.csv", "new.csv: no column of verdicts"),
        (f"{FEEDBACK} absent.csv", "absent.csv"),
        (f"{FEEDBACK} marks.csv -o marks.csv", "is an input"),
        (f"{FEEDBACK} --list -o old.oddsift", "is an input"),
        (f"{FEEDBACK} --undo 1", "no verdict number 1"),
        (f"{FEEDBACK} --undo first", "--undo takes"),
        ("review - --model old.oddsift", "name files"),
        (f"{REVIEW} --verdicts new.csv", "is an input"),
        (f"{REVIEW} --verdicts clean.csv", "clean.csv: no column of verdicts"),
        (f"{REVIEW} --verdicts marks.csv", "not a review of this batch"),
    ],
)
def test_refusals_leave_the_files_alone(run, folder, marked, line, cause):
    files = {path: path.read_bytes() for path in folder.iterdir()}
    run(line).refused(cause)
    assert all(path.read_bytes() == content for path, content in files.items())


def test_a_review_takes_answers_and_resumes(run):
    first = run(REVIEW, b"i\nwhat\nl\ns\nn\nu\nNormal\nq\n")
    rows = asked(first.out)
    assert rows[2] == rows[4]
    assert saved() == [(rows[0], "interesting"), (rows[2], "normal")]
    assert "oddsift feedback new-verdicts.csv --model old.oddsift" in first.out
    second = run("review new.csv --history old.csv", b"i\n")
    assert "Resuming after 2 verdicts" in second.out
    assert (second.status, len(dict(saved()))) == (0, 3)
    assert "Took in 3 verdicts" in run(f"{FEEDBACK} new-verdicts.csv").err


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_no_verdict_is_lost_with_the_process(run, start, ending):
    process, shown = start(REVIEW), b""
    process.stdin.write(b"i\nn\ni\n")
    process.stdin.flush()
    while shown.count(b"[q]uit") < 4:
        shown += (part := process.stdout.read1())
        assert part, process.stderr.read()
    run(REVIEW).refused("another run is using")
    process.send_signal(getattr(signal, ending))
    assert process.wait(30) == (0 if ending == "SIGINT" else -signal.SIGKILL)
    rows = asked(shown.decode())
    assert saved() == list(zip(rows, ["interesting", "normal", "interesting"], strict=False))
    assert asked(run(REVIEW).out) == rows[3:]


def test_a_review_needs_no_history(run):
    first = run("rank old.csv --top 1 --format json").json()[0]
    status, out, _ = run("review old.csv", b"i\nn\nq\n")
    assert status == 0
    assert f"Row {first['row']}," in out
    assert "2 verdicts, 1 interesting" in out
