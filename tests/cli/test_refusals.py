import csv
import io
from pathlib import Path

import polars as pl
import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("scan absent.csv --history old.csv", "no such file: absent.csv"),
        ("scan new.csv --model absent", "absent"),
        ("scan header.csv --model old.oddsift", "no rows"),
        ("fit header.csv -o m", "no rows"),
        ("rank header.csv --model old.oddsift --fdr 0.1", "no rows"),
        ("rank narrow.csv --model old.oddsift", "command"),
        ("fit short.csv -o m", "too short"),
        ("fit old.csv -o m --ignore colour", "colour"),
        ("scan new.csv --model old.csv", "not an oddsift model"),
        ("inspect cut.oddsift", "cut off"),
        ("scan new.csv", "--history"),
        ("watch", "--model"),
        ("scan new.csv --model old.oddsift --history old.csv", "not both"),
        ("rank new.csv --model old.oddsift --seed 0", "--seed"),
        ("watch --model old.oddsift --no-day-first", "--day-first"),
        ("inspect old.oddsift --ignore size", "--ignore"),
        ("scan new.csv --history old.csv clean.csv", "quote the pattern"),
        ("scan - --history -", "standard input"),
        ("scan new.csv --model old.oddsift --known wipes.csv", "NAME=FILE"),
        ("scan new.csv --model old.oddsift --radius 1", "--method"),
        ("scan new.csv --model old.oddsift --method apd --radius 1", "radius"),
        ("scan new.csv --model old.oddsift --level 5", "--level"),
        ("rank new.csv --top 0", "--top"),
        ("rank new.csv --top many", "--top"),
        ("rank new.csv --format xml", "xml"),
        ("rank new.csv --frd 0.1", "--frd"),
        ("rank new.csv -o out.xlsx", ".xlsx"),
        ("rank new.csv -o nowhere/out.csv", "no folder"),
        ("rank new.csv -o .", "folder"),
        ("rank new.csv -o same --report ./same", "two outputs"),
        ("monitor events.csv --every often", "often"),
        ("fit old.csv", "after -o"),
        ("sacn new.csv", "scan"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, line, cause):
    old = pl.read_csv("old.csv")
    old.head(0).write_csv("header.csv")
    old.head(5).write_csv("short.csv")
    old.drop("command").write_csv("narrow.csv")
    Path("cut.oddsift").write_bytes(Path("old.oddsift").read_bytes()[:500])
    run(line).refused(cause)


@pytest.mark.parametrize(
    "line",
    [
        "fit old.csv -o old.csv",
        "fit old.csv -o link.csv",
        "fit link.csv -o ./old.csv",
        "fit old.csv -o twin.csv",
        "fit 'o*.csv' -o old.csv",
        "fit . -o old.csv",
        "fit old.csv --known purge=wipes.csv -o wipes.csv",
        "scan new.csv --model old.oddsift -o old.oddsift",
        "scan new.csv --history old.csv --report old.csv",
        "scan new.csv --history old.csv --ranking new.csv",
        "rank new.csv -o new.csv",
        "inspect old.csv -o old.csv",
        "watch --model old.oddsift -o old.oddsift",
        "monitor events.csv --state events.csv",
        "monitor events.csv --state old.oddsift -o old.oddsift",
    ],
)
def test_no_input_is_written_over(run, folder, line):
    Path("link.csv").symlink_to("old.csv")
    Path("twin.csv").hardlink_to("old.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    outcome = run(line)
    outcome.refused("two outputs" if "--state old" in line else "will not be written over")
    assert "note:" not in outcome.err  # reading any of these tables gives a notice
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_failed_run_leaves_the_earlier_output(run):
    Path("out.csv").write_text("earlier")
    run("rank new.csv --model old.csv -o out.csv").refused("old.csv")
    assert Path("out.csv").read_text() == "earlier"


@pytest.mark.parametrize("format", ["table", "csv", "json"])
@pytest.mark.parametrize("line", ["scan b.csv", "rank b.csv --values", "watch"])
def test_control_characters_and_markup_stay_text(run, line, format):
    odd, name = "=1+1\x1b[2J[/x]\x9b\u202e:smile:", "@[red]\x07cmd"
    pl.read_csv("old.csv").rename({"command": name}).write_csv("a.csv")
    batch = pl.read_csv("new.csv").with_columns(pl.col("command").replace("wipe", odd))
    batch.rename({"command": name}).write_csv("b.csv")
    status, out, err = run(f"{line} --history a.csv --format {format}", Path("b.csv").read_bytes())
    assert status == 0
    assert "[/x]" in out
    assert "[red]" in out
    assert (out + err).replace("\n", "").isprintable()
    if format == "csv":
        assert not [c for row in csv.reader(io.StringIO(out)) for c in row if c[:1] in ("=", "@")]
