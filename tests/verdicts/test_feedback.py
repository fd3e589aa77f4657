import pickle
import re
from functools import cache

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift import InputError, verdict_tables
from tests.worlds import altered, day, days, orders


def ticketed(table, prefix):
    return table.with_columns(ticket=pl.format(prefix + "{}", pl.int_range(pl.len())))


@cache
def model():
    return oddsift.fit(ticketed(orders(3000, 0), "old"), id="ticket")


def batch(seed=1):
    """Rows 0 to 29 are bartered, and rows 30 to 59 have a price far too high."""
    table = orders(1000, seed)
    dear = table[30:60].with_columns(pl.col("price") + 400)
    return ticketed(pl.concat([altered(table[:30], 30, payment="barter"), dear, table[60:]]), "t")


def said(records, verdict, pattern=None):
    return records.with_columns(verdict=pl.lit(verdict), verdict_pattern=pl.lit(pattern, pl.String))


def mixed():
    return pl.concat([said(batch()[:10], "interesting"), said(batch()[30:45], "normal")])


@cache
def taught():
    return model().feedback(mixed())


def assert_same(one, other):
    assert one.score(batch(2)).equals(other.score(batch(2)))
    assert one.rank(batch(2), top=30).equals(other.rank(batch(2), top=30))
    assert one.verdicts.equals(other.verdicts)


def told(caplog):
    (count,) = re.findall(r"Verdicts moved (\d+)", caplog.text)
    caplog.clear()
    return int(count)


@pytest.mark.parametrize("method", ["score", "rank"])
@pytest.mark.parametrize("bartered_matter", [True, False])
def test_a_later_batch_follows_the_verdicts(method, bartered_matter):
    verdicts = [said(batch()[:15], bartered_matter), said(batch()[30:45], not bartered_matter)]
    listed = getattr(model().feedback(pl.concat(verdicts)), method)(batch(2))
    first = listed.sort("score", descending=True)["row"][:25]
    assert first.is_between(*((0, 29) if bartered_matter else (30, 59))).sum() >= 22


@pytest.mark.parametrize("method", ["score", "rank"])
def test_p_values_stay_valid(method):
    verdicts = pl.concat([mixed(), said(batch()[100:160], "normal")])
    learned = model().feedback(pl.concat([verdicts, said(batch()[200:220], "interesting")]))
    lists = [getattr(learned, method)(ticketed(orders(2500, seed), "n")) for seed in range(5, 9)]
    pvalues = pl.concat(lists)["p_value"]
    for level in (0.01, 0.05, 0.2, 0.5):
        error = np.sqrt(level * (1 - level) * (1 / 3000 + 1 / len(pvalues)))
        assert abs((pvalues <= level).mean() - level) < 3 * error


def test_the_same_verdicts_twice_change_nothing():
    table = pl.concat([mixed(), said(batch()[10:30], "normal", "barter")])
    once = model().feedback(table)
    assert_same(once.feedback(table), once)
    assert_same(once.feedback(table.reverse()[:5]), once)


def test_a_later_verdict_replaces_the_earlier_until_it_is_undone():
    reversal = said(batch()[:1], "normal")
    changed = taught().feedback(reversal)
    assert changed.verdicts["records"].to_list() == [0] + [1] * 25
    direct = model().feedback(pl.concat([mixed()[1:], reversal]))
    assert changed.score(batch()).equals(direct.score(batch()))
    assert_same(changed.without_verdicts(26), taught())


def test_within_a_table_the_last_line_holds():
    table = pl.concat([said(batch()[:1], "normal"), said(batch()[:1], "interesting")])
    learned = model().feedback(table)
    assert learned.verdicts["verdict"].to_list() == ["interesting"]
    assert_same(learned.feedback(table), learned)


def test_undoing_gives_back_the_earlier_scores_exactly(tmp_path):
    assert not taught().score(batch()).equals(model().score(batch()))
    assert_same(taught().without_verdicts(range(11, 26)), model().feedback(mixed()[:10]))
    taught().save(tmp_path / "taught")
    oddsift.load(tmp_path / "taught").without_verdicts().save(tmp_path / "undone")
    model().save(tmp_path / "first")
    assert (tmp_path / "undone").read_bytes() == (tmp_path / "first").read_bytes()
    with pytest.raises(InputError, match="no verdict number 26"):
        taught().without_verdicts([1, 26])


def test_verdicts_are_saved_and_pickled(tmp_path):
    learned = taught().feedback(said(batch()[10:30], "normal", "barter").drop("ticket"))
    learned.save(tmp_path / "model")
    for copy in oddsift.load(tmp_path / "model"), pickle.loads(pickle.dumps(learned)):
        assert_same(copy, learned)
        assert copy.scan(batch(2)).hidden_by_verdicts == 30


def test_a_pattern_is_known_while_its_last_verdict_is_normal():
    later = ticketed(altered(orders(1000, 3), 30, payment="barter"), "u")
    alerting = model().scan(later)
    assert alerting.patterns
    assert "hidden_by_verdicts" not in alerting.to_dict()
    assert alerting.top(1)["reason"][0].startswith(f"in pattern 1: {alerting.patterns[0].rule}")

    calm = model().feedback(said(batch()[:30], "normal", "barter"))
    result = calm.scan(later)
    assert not result.patterns
    assert [(known.name, known.rows) for known in result.known] == [("barter", tuple(range(30)))]
    assert result.to_dict()["hidden_by_verdicts"] == 30
    assert result.ranking["reason"][-1].startswith("in the known pattern barter")
    assert calm.scan(batch(2)).patterns  # the dear ones still alert

    worried = calm.feedback(said(later[:30], "interesting", "barter"))
    assert worried.scan(later).patterns
    assert worried.scan(later).hidden_by_verdicts == 0
    assert worried.without_verdicts(2).scan(later).hidden_by_verdicts == 30


def test_a_pattern_marked_interesting_teaches_the_ranking():
    later = ticketed(orders(1000, 4), "u")
    alike = (pl.col("seller") == "s3") & (pl.col("payment") == "cash")
    learned = model().feedback(said(batch()[60:].filter(alike), "interesting", "cash at s3"))
    found = [later[m.rank(later, top=30)["row"]].filter(alike).height for m in (model(), learned)]
    assert found[1] >= found[0] + 10


def test_normal_verdicts_alone_move_their_like_down_a_later_list():
    learned = model().feedback(said(batch()[:20], "normal"))
    before, now = ((m.rank(batch(2), top=30)["row"] < 30).sum() for m in (model(), learned))
    assert now <= 3 < 10 <= before


def test_copies_of_one_record_make_a_pattern(caplog):
    plain = oddsift.fit(orders(2000, 0))
    copies = pl.concat([orders(1, 5)] * 20)
    learned = plain.feedback(said(copies, "normal", "copies"))
    assert learned.verdicts["records"].to_list() == [20]
    assert learned.scan(pl.concat([copies, orders(500, 6)])).hidden_by_verdicts >= 20
    assert not plain.feedback(said(copies[:2], "normal", "pair")).ledger.known
    assert "'pair' needs 3 records" in caplog.text


def test_a_monitor_knows_the_patterns_marked_normal():
    events = pl.concat([days(30, 150), altered(day(30, 150), 25, payment="barter")])
    verdicts = said(altered(day(40, 150), 25, payment="barter")[:25], "normal", "barter")
    settings = {"start": "2024-01-31", "until": "end"}
    assert oddsift.monitor(events, **settings).alerts
    result = oddsift.monitor(events, verdicts=verdicts, **settings)
    assert not result.alerts
    assert [(known.name, len(known.rows)) for known in result.periods[-1].known] == [("barter", 25)]
    with pytest.raises(InputError, match="lack the records' columns"):
        oddsift.monitor(events, verdicts=verdicts["verdict", "verdict_pattern"])


@pytest.mark.parametrize("wanted", [{"top": 30}, {"fdr": 0.05}, {}, {"by": "seller", "top": 3}])
def test_rank_counts_what_left_the_list(wanted, caplog):
    before, now = (m.rank(batch(2), **wanted).to_series() for m in (model(), taught()))
    first = None if wanted else 100
    assert told(caplog) == len(set(before[:first]) - set(now[:first]))


def test_score_and_watch_count_what_left_the_top(caplog):
    before, now = (m.score(batch(2)).sort("score", descending=True) for m in (model(), taught()))
    assert told(caplog) == len(set(before["row"][:100]) - set(now["row"][:100])) > 0
    watch = taught().watch(30)
    watch.add(batch(2)[:40])
    for record in batch(2)[40:].to_dicts():
        watch.add_one(record)
    assert watch.ranking()["row"].equals(now["row"][:30])
    assert watch.hidden.records == told(caplog)
    assert watch.hidden.records == len(set(before["row"][:30]) - set(now["row"][:30])) > 0
    assert model().watch().hidden is None


def test_the_papers_detectors_keep_their_scores(caplog):
    published = oddsift.fit(orders(2000, 0), detector="frequentist")
    learned = published.feedback(said(batch()[:30], "normal", "barter"))
    assert "take no verdicts" in caplog.text
    assert learned.rank(batch()).equals(published.rank(batch()))
    assert told(caplog) == 0
    assert learned.scan(batch()).hidden_by_verdicts == 30


@pytest.mark.parametrize("naming", [["row"], ["ticket"], ["row", "ticket"]])
def test_rows_or_ids_with_the_batch(naming, tmp_path):
    table = mixed().with_columns(row=pl.col("ticket").str.slice(1)).select(*naming, "verdict")
    table.write_csv(tmp_path / "verdicts.csv")
    batch().write_csv(tmp_path / "batch.csv")
    assert_same(model().feedback(tmp_path / "verdicts.csv", tmp_path / "batch.csv"), taught())


@pytest.mark.parametrize(
    ("heading", "words"),
    [
        ("Verdict", [" Interesting", "", "NORMAL"]),
        ("label", [1, None, 0]),
        ("is_anomaly", [True, None, False]),
        ("feedback", ["true_positive", None, "False positive"]),
        ("interesting", ["yes", " ", "n"]),
    ],
)
def test_usual_spellings(heading, words):
    listed = model().feedback(batch()[:3].with_columns(pl.Series(heading, words))).verdicts
    assert listed["ticket", "verdict"].rows() == [("t0", "interesting"), ("t2", "normal")]


def test_a_ranked_list_with_a_verdict_column_and_clashing_names():
    clashing = {"price": "score", "seller": "verdict", "depot": "row"}
    learned, new = oddsift.fit(orders(500, 0).rename(clashing)), orders(50, 1).rename(clashing)
    listed = learned.rank(new, top=3, values=True).rename({"verdict": "verdict_input"})
    by_values = learned.feedback(listed.with_columns(verdict=pl.lit("normal")))
    assert by_values.verdicts["row"].to_list() == new[listed["row"]]["row"].to_list()
    review = learned.review(new)
    for row in listed["row"]:
        review.judge(row, "normal")
    by_rows = learned.feedback(listed.select("row", verdict=pl.lit("normal")), new)
    assert by_rows.verdicts.equals(by_values.verdicts)
    assert review.model.verdicts.equals(by_values.verdicts)


@pytest.mark.parametrize(
    ("table", "with_batch", "message"),
    [
        ({"row": [1]}, True, "no column of verdicts"),
        ({"row": [1, 2], "verdict": ["normal", "maybe"]}, True, "row 1: .* not 'maybe'"),
        ({"row": [1], "verdict": [-1]}, True, "not '-1'"),
        ({"row": [1], "verdict": ["normal"]}, False, "--batch"),
        ({"verdict": ["normal"]}, True, "name no records"),
        ({"row": [1000], "verdict": ["normal"]}, True, "no row 1000"),
        ({"row": ["x"], "verdict": ["normal"]}, True, "holds 'x'"),
        ({"ticket": ["z"], "verdict": ["normal"]}, True, "no records with ticket 'z'"),
        ({"row": [1], "ticket": ["t2"], "verdict": ["normal"]}, True, "another batch"),
        ({"row": [1] * 4, "verdict": ["normal"] * 4}, True, "more than the 3"),
    ],
)
def test_bad_tables_are_refused(table, with_batch, message, monkeypatch):
    monkeypatch.setattr(verdict_tables, "MOST_LINES", 3)
    with pytest.raises(InputError, match=message):
        model().feedback(pl.DataFrame(table), batch() if with_batch else None)


def test_a_table_without_verdicts_changes_nothing(caplog):
    assert_same(taught().feedback(mixed().clear()), taught())
    assert "holds no verdict" in caplog.text


def test_rows_may_be_written_as_floats():
    marked = pl.DataFrame({"row": [3, 40], "verdict": ["normal", "interesting"]})
    as_floats = marked.with_columns(pl.col("row").cast(pl.Float64).cast(pl.String))
    whole, floats = (model().feedback(table, batch()).verdicts for table in (marked, as_floats))
    assert len(whole) == 2 and floats.equals(whole)


def test_a_pattern_marked_normal_leaves_the_list_and_another_stays():
    excused = model().feedback(said(batch()[:30], "normal", "barters"))
    assert set(range(30)) <= set(model().rank(batch(2), fdr=0.1)["row"])
    kept = set(excused.rank(batch(2), fdr=0.1)["row"])
    assert set(range(30, 60)) <= kept
    assert len(kept & set(range(30))) <= 2
