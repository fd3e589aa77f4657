import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddsift
from oddsift.detectors import INDEPENDENCE, KOrdered, Projected
from oddsift.lists import shortlist
from oddsift.lists.chunked import Chunks
from tests.lists.samples import log, with_cells

DETECTORS = [
    "frequentist",
    "projected",
    "k-ordered",
    KOrdered([Projected(["user", "command"], INDEPENDENCE), Projected(["site"])], [[2, 10], None]),
    Projected(["command"], lambda values, _: np.where(values["command"] == "execute", 4, 1)),
]


def assert_same(left, right):
    assert_frame_equal(left, right, check_exact=True)


def test_scores_come_in_input_order_with_the_id(model, batch):
    scored = model.score(batch)
    assert scored.columns == ["row", "ticket", "score", "p_value"]
    assert scored["row"].to_list() == list(range(len(batch)))
    assert scored["ticket"].equals(batch["ticket"])


def test_the_list_is_best_first_and_finds_what_was_planted(model, batch):
    ranked = model.rank(batch)
    assert ranked.columns == ["row", "ticket", "score", "p_value", "q_value", "reason"]
    assert ranked["score"].is_sorted(descending=True)
    assert ranked["p_value"].is_sorted() and ranked["q_value"].is_sorted()
    assert ranked["ticket"].equals(batch["ticket"].gather(ranked["row"]))
    assert len(set(ranked["row"][:60]) & set(range(100, 140))) >= 36


def test_q_values_are_those_of_benjamini_and_hochberg(model, batch):
    ranked = model.rank(batch)
    shares = ranked["p_value"].to_numpy() * len(batch) / np.arange(1, len(batch) + 1)
    assert np.allclose(ranked["q_value"], [shares[at:].min() for at in range(len(batch))])


def test_top_and_fdr_cut_the_whole_list(model, batch):
    whole = model.rank(batch)
    discoveries = whole.filter(pl.col("q_value") <= 0.2)
    assert 30 < len(discoveries) < 80
    assert_same(model.rank(batch, top=17), whole[:17])
    assert_same(model.rank(batch, top=10**12), whole)
    assert_same(model.rank(batch, fdr=0.2), discoveries)
    assert_same(model.rank(batch, top=5, fdr=0.2), discoveries[:5])


@pytest.mark.parametrize("rows", [97, 400])
def test_results_do_not_depend_on_the_chunks(
    model, batch, rows, small_chunks, monkeypatch, tmp_path
):
    for module in "shortlist", "ranker":  # so that the sample is only a part of the batch
        monkeypatch.setattr(f"oddsift.lists.{module}.SAMPLE_ROWS", 300)
    batch = with_cells(batch, range(0, 1_000, 45), site="mars")

    def results(table):
        return [
            model.score(table),
            model.rank(table, values=True),
            model.rank(table, top=20),
            model.rank(table, by="ticket", top=20),
            model.explain(table, [900, 7]),
        ]

    expected = results(batch)
    batch.write_csv(tmp_path / "batch.csv")
    small_chunks(rows)
    for got, wanted in zip(
        results(batch.lazy() if rows < 100 else tmp_path), expected, strict=True
    ):
        assert_same(got, wanted)


def test_parts_merge_alike_in_any_order(model, batch, small_chunks):
    small_chunks(100)
    scorer = model.ranker.scorer
    table = batch.with_columns(bytes=150.0)  # many ties
    parts = [shortlist.candidates(chunk, scorer, 60, None) for chunk in Chunks(model.schema, table)]
    expected = np.sort(np.argsort(-model.score(table)["score"].to_numpy(), kind="stable")[:60])
    for order in parts, pickle.loads(pickle.dumps(parts[::-1])):
        found, tally = shortlist.merged_candidates(order, scorer, 60)
        assert found.positions.tolist() == expected.tolist()
        assert tally.counts.sum() == len(batch)


def test_the_sample_is_drawn_from_the_whole_batch(model, batch, small_chunks, monkeypatch):
    small_chunks(100)
    monkeypatch.setattr(shortlist, "SAMPLE_ROWS", 200)
    parts = (shortlist.sampled(chunk, 0) for chunk in Chunks(model.schema, batch))
    quarters = np.bincount(shortlist.merged(parts, 200).positions // 250)
    assert quarters.sum() == 200 and quarters.min() > 30


def test_values_stand_beside_the_list(model, batch):
    ranked = model.rank(with_cells(batch, [7], site=None), values=True).sort("row")
    assert ranked.columns[6:] == ["user", "command", "site", "bytes"]
    assert ranked["command"].equals(batch["command"])
    assert ranked["bytes"].cast(pl.Float64).equals(batch["bytes"])
    assert ranked["site"][7] is None


def test_columns_named_like_ours_get_a_suffix(history, batch):
    names = {"ticket": "row", "bytes": "score", "site": "score_input", "user": "records"}
    model, table = oddsift.fit(history.rename(names), id="row"), batch.rename(names)
    assert model.score(table).columns == ["row", "row_input", "score", "p_value"]
    assert model.rank(table, 1, values=True).columns[-2:] == ["score_input", "score_input_input"]
    assert model.rank(table, by="records").columns[:2] == ["records_input", "records"]
    assert model.explain(table, 0).columns[:2] == ["row", "row_input"]


def test_an_empty_batch_gives_empty_frames(model, batch):
    for ask in model.score, model.rank, lambda table: model.rank(table, by="user", values=True):
        assert ask(batch[:0]).is_empty()
        assert ask(batch[:0]).schema == ask(batch[:3]).schema


@pytest.mark.parametrize(
    "bad", [{"top": 0}, {"top": 2.5}, {"fdr": 0}, {"fdr": 10}, {"fdr": "1"}, {"by": ["user"]}]
)
def test_a_bad_setting_is_named(model, batch, bad):
    with pytest.raises(oddsift.InputError, match=next(iter(bad))):
        model.rank(batch, **bad)


@pytest.mark.parametrize("detector", [None, "frequentist"])
def test_no_record_vouches_for_itself(history, detector):
    table = with_cells(history, [11], command="format")
    ranked = oddsift.rank(table, top=3, id="ticket", detector=detector)
    assert "never seen" in ranked.filter(row=11)["reason"].item()


def test_a_table_against_itself_refuses_fdr(history):
    with pytest.raises(oddsift.InputError, match="needs a history"):
        oddsift.rank(history, fdr=0.1, id="ticket")


@pytest.mark.parametrize("detector", DETECTORS)
def test_the_papers_detectors_are_calibrated_and_saved(history, batch, detector, tmp_path):
    model = oddsift.fit(history, id="ticket", detector=detector)
    assert (model.score(log(5_000, 2))["p_value"] <= 0.05).mean() < 0.065
    scored, ranked = model.score(batch), model.rank(batch)
    assert ranked.sort("row")["score"].equals(scored["score"])
    watch = model.watch(top=5)
    for record in batch[:30].to_dicts():
        watch.add_one(record)
    watch.add(batch[30:])
    assert_same(watch.ranking(), ranked[:5].drop("q_value"))
    assert model.explain(batch, 7)["contribution"].is_null().all()
    model.save(tmp_path / "model")
    assert_same(oddsift.load(tmp_path / "model").rank(batch), ranked)


def test_a_used_model_can_be_pickled(model, batch):
    ranked = model.rank(batch, top=30)
    assert_same(pickle.loads(pickle.dumps(model)).rank(batch, top=30), ranked)
