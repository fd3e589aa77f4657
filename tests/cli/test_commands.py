import inspect
import json
import re
from dataclasses import fields
from pathlib import Path
from typing import get_args

import polars as pl
import pytest

import oddsift
from oddsift.cli.commands.scan import Method, Settings
from oddsift.cli.options import Learning
from oddsift.patterns.published.methods import METHODS


def test_every_keyword_of_fit_and_every_published_setting_is_an_option():
    keywords = set(inspect.signature(oddsift.fit).parameters) - {"history"}
    assert {field.name for field in fields(Learning)} <= keywords
    assert {"time", "id", "ignore", "context", "seed"} <= set(vars(Learning()))
    assert keywords - {field.name for field in fields(Learning)} <= {"cluster"}
    assert set(get_args(Method)) == {"default", *METHODS}
    settings = {name for method in METHODS.values() for name in method.settings}
    assert {field.name for field in fields(Settings)} == settings - {"groups"}


def test_scan_describes_the_planted_group(run):
    status, out, _ = run("scan new.csv --model old.oddsift")
    assert status == 0
    assert out.startswith("Found 1 pattern in 300 records")
    assert all(part in out for part in ("1. command = wipe", "30 records, against", "T2-0, T2-1"))
    assert max(map(len, out.splitlines())) <= 80


def test_nothing_found_says_what_was_compared(run):
    status, out, _ = run("scan clean.csv --model old.oddsift --alert-status 3")
    assert status == 0
    assert "Nothing found in 300 records" in out
    assert "a history of 2,000 records" in out


def test_a_saved_model_gives_what_its_history_gives(run):
    options = "--ignore size,site --context user --seed 3"
    assert run(f"fit old.csv -o m {options}")[:2] == (0, "")
    saved = run("scan new.csv --model m --format json").json()
    assert saved == run(f"scan new.csv --history old.csv --format json {options}").json()
    assert sorted(saved["patterns"][0]["rows"]) == list(range(30))


def test_scan_writes_every_output_and_sets_the_status(run):
    line = "scan new.csv --model old.oddsift -o p.csv --ranking r.csv --report r.html"
    assert run(f"{line} --alert-status 3")[:2] == (3, "")
    assert pl.read_csv("p.csv")["rule"].to_list() == ["command = wipe"]
    assert pl.read_csv("r.csv")["pattern"].to_list() == [1] * 30 + [None] * 270
    assert "wipe" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("model", ["old.oddsift --known purge=wipes.csv", "known.oddsift"])
def test_a_known_pattern_is_named_and_raises_no_alert(run, model):
    run("fit old.csv -o known.oddsift --known purge=wipes.csv")
    status, out, _ = run(f"scan new.csv --alert-status 3 --model {model}")
    assert status == 0
    assert "Nothing new found" in out
    assert "purge: 30 records" in out


def test_a_published_method_takes_its_settings(run):
    line = "scan new.csv --model old.oddsift --format json --method fgss --replicates 19"
    result = run(f"{line} --restarts 5 --alpha-max 0.01 --groups 1").json()
    assert (result["method"], result["replicates"], len(result["patterns"])) == ("fgss", 19, 1)


@pytest.mark.parametrize("normal", ["--model old.oddsift", "--history old.csv"])
def test_rank_puts_the_planted_records_first(run, normal):
    listed = run(f"rank new.csv {normal} --top 30 --format csv").csv()
    assert list(listed[0]) == ["row", "ticket", "score", "p_value", "q_value", "reason"]
    assert sum(int(line["row"]) < 30 for line in listed) >= 28
    assert "wipe" in listed[0]["reason"]


def test_rank_of_a_table_against_itself_is_the_librarys(run):
    listed = run("rank old.csv --ignore size --format json").json()
    assert listed == oddsift.rank("old.csv", ignore=["size"]).to_dicts()


def test_only_a_table_is_cut_to_a_screenful_and_it_says_so(run):
    assert "The first 20." in run("rank new.csv --model old.oddsift").out
    assert "The first" not in run("rank new.csv --model old.oddsift --top 21").out
    assert run("rank new.csv --model old.oddsift -o all.jsonl").out == ""
    assert len(pl.read_ndjson("all.jsonl")) == 300


def test_rank_by_rate_and_by_group(run):
    kept = run("rank new.csv --model old.oddsift --fdr 0.1 --format json --values").json()
    assert 30 <= len(kept) < 45
    assert max(line["q_value"] for line in kept) <= 0.1
    assert kept[0]["command"] == "wipe"
    assert "Nothing found" in run("rank clean.csv --model old.oddsift --fdr 0.001").out
    assert run("rank clean.csv --model old.oddsift --fdr 0.001 --format json").json() == []
    users = run("rank new.csv --model old.oddsift --by user --format csv --report r.html").csv()
    assert sum(int(line["records"]) for line in users) == 300
    report = Path("r.html").read_text(encoding="utf-8")
    assert "wipe" in report
    assert re.findall(r"<li>\s*<strong>(.*?)<", report) == [line["user"] for line in users[:20]]


def test_rank_opens_with_a_verdict(run):
    assert run("rank new.csv --model old.oddsift").out.startswith("At least 20 records stand out.")
    assert run("rank clean.csv --model old.oddsift").out.startswith("No record stands out.")


def test_a_table_against_itself_shows_no_p_values(run):
    out = run("rank old.csv --report r.html").out
    assert "p_value" not in out and "q-value" not in Path("r.html").read_text(encoding="utf-8")
    assert run("rank old.csv --history ./old.csv").out == out


def test_a_report_leaves_the_list_as_it_is(run):
    line = "rank new.csv --model old.oddsift"
    assert run(f"{line} --report r.html").out == run(line).out


def test_a_table_can_come_from_standard_input(run):
    piped = run("rank - --model old.oddsift --format csv", Path("new.csv").read_bytes())
    assert piped.csv() == run("rank new.csv --model old.oddsift --format csv").csv()


def test_inspect_shows_roles_and_how_options_change_them(run):
    roles = {c["column"]: (c["role"], c["use"]) for c in run("inspect old.csv --format csv").csv()}
    assert roles["ticket"] == ("ID", "labels rows")
    assert roles["size"] == ("number", "modelled")
    changed = run("inspect old.csv --context user --ignore size --format json").json()["columns"]
    uses = {column["column"]: column["use"] for column in changed}
    assert (uses["user"], uses["size"]) == ("context", "left out")


def test_inspect_shows_a_models_network(run):
    columns = run("inspect old.oddsift --format json").json()["columns"]
    links = [{c["column"], parent} for c in columns for parent in c["depends_on"]]
    assert links == [{"user", "site"}]
    assert "depends on" in run("inspect old.oddsift").out


def test_column_lists_split_at_commas_that_are_not_part_of_a_name():
    given = Learning(ignore=["a,b", "Amount, net", r"x\,y"])
    assert given.keywords() == {"ignore": ["a", "b", "Amount, net", "x,y"]}


def test_monitor_alerts_once(run):
    line = "monitor events.csv --start 2024-03-27 --until end --state s --alert-status 3"
    status, out, _ = run(f"{line} --report r.html")
    assert status == 3
    assert "2024-03-29" in out
    assert "command = wipe" in out
    assert "wipe" in Path("r.html").read_text(encoding="utf-8")
    assert run(line)[:2] == (0, "No new period since the last run.\n")
    assert run(f"{line} --format csv").csv() == []
    assert run(f"{line} --format json").json()["alerts"] == []


def test_monitor_tells_each_pattern_once_and_marks_the_open_period(run):
    out = run("monitor events.csv --start 2024-03-28 --level 0.005").out
    assert out.startswith("Found 1 new pattern in 3 days.")
    assert out.count("Pattern 1") == 1
    assert "2024-03-30: 60 records so far" in out


def test_a_first_run_that_is_too_short_says_so(run):
    _, out, err = run("monitor events.csv --every monthly --state s")
    assert out == "No period can be scanned yet.\n"
    assert "shorter `every`" in err


def test_monitor_as_csv_and_with_a_known_pattern(run):
    line = "monitor events.csv --time day --every 1d --start 2024-03-28 --history 25 --format csv"
    line += " --level 0.005"
    new = [finding for finding in run(line).csv() if finding["alert"] == "true"]
    assert [(f["period"], f["rule"]) for f in new] == [("2024-03-29", "command = wipe")]
    assert run(f"{line} --known purge=wipes.csv --alert-status 3").csv() == []


def test_watch_passes_over_malformed_lines_and_ends_with_the_top(run):
    lines = Path("new.csv").read_bytes().splitlines(keepends=True)
    lines.insert(5, b"too,few\n")
    status, out, err = run("watch --model old.oddsift --top 5 --format json", b"".join(lines))
    final = [line for line in map(json.loads, out.splitlines()) if line["event"] == "final"]
    best = oddsift.load("old.oddsift").score("new.csv")["score"].top_k(5).sort(descending=True)
    assert status == 0
    assert [line["score"] for line in final] == pytest.approx(best.to_list())
    assert "line 6 " in err
    assert "300 records read; 1 malformed line passed over" in err


def test_watch_reads_json_lines_and_writes_the_final_list_to_a_file(run):
    stream = pl.read_csv("new.csv").write_ndjson().encode()
    entered = run("watch --history old.csv --top 3 -o top.csv", stream).csv()
    assert {line["event"] for line in entered} == {"entered"}
    assert pl.read_csv("top.csv")["event"].to_list() == ["final"] * 3
    assert "The top 3 of 300 records" in run("watch --model old.oddsift --top 3", stream).out
    assert run("watch --model old.oddsift")[:2] == (0, "No records came.\n")


def test_the_demo_finds_the_blizzard_and_replaces_only_its_own_report(run, folder):
    Path("oddsift-demo.html").write_text("mine")
    for _ in range(2):
        status, out, _ = run("demo")
        ordinary, blizzard = out.split("8 February")
        assert status == 0
        assert "Nothing found" in ordinary
        assert "cancelled = yes" in blizzard
    assert Path("oddsift-demo.html").read_text() == "mine"
    assert len(list(folder.glob("*.html"))) == 2
    assert "cancelled" in Path("oddsift-demo-2.html").read_text(encoding="utf-8")


def test_the_demo_goes_on_where_it_cannot_write(run, folder, monkeypatch):
    (gone := folder / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    status, out, err = run("demo")
    assert status == 0
    assert "cancelled = yes" in out
    assert "cannot write oddsift-demo.html" in err
