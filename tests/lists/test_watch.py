import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddsift


def test_a_score_is_the_same_singly_and_shuffled(model, batch):
    scores = model.score(batch)["score"].to_numpy()
    watch = model.watch(top=len(batch))
    order = np.random.default_rng(0).permutation(len(batch))
    singly = [watch.add_one(record).score for record in batch[order].to_dicts()]
    assert singly == scores[order].tolist()
    assert model.score(batch[order])["score"].to_list() == singly


@pytest.mark.parametrize("size", [1, 37, 1_000])
def test_the_final_list_is_the_top_of_all_scores(model, batch, size):
    watch, whole = model.watch(top=12), model.watch(top=12)
    for chunk in batch.iter_slices(size):
        watch.add_one(chunk.row(0, named=True)) if size == 1 else watch.add(chunk)
    whole.add(batch)
    best = model.score(batch).sort("score", descending=True, maintain_order=True)[:12]
    assert watch.seen == len(batch)
    assert_frame_equal(watch.ranking().drop("reason"), best, check_exact=True)
    assert_frame_equal(watch.ranking(), whole.ranking(), check_exact=True)


def test_a_record_is_told_when_it_beats_the_top_so_far(model, batch):
    scores, watch = model.score(batch)["score"].to_numpy(), model.watch(top=5)
    told = [entry.row for record in batch.to_dicts() if (entry := watch.add_one(record))]
    assert told == [row for row in range(len(batch)) if (scores[:row] >= scores[row]).sum() < 5]


def test_a_chunk_tells_of_those_that_stay(model, batch, small_chunks):
    small_chunks(50)
    watch = model.watch(top=8)
    watch.add(batch[:200])
    entered = [entry.row for entry in watch.add(batch[200:])]
    assert entered == sorted(row for row in watch.ranking()["row"] if row >= 200)
    assert 900 in entered


def test_an_entry_outlives_changes_to_its_record(model, batch):
    record = {name.upper(): cell for name, cell in batch.row(7, named=True).items()}
    entry = model.watch(top=1).add_one(record)
    record.clear()
    assert list(entry.to_dict()) == ["row", "id", "score", "p_value", "reason"]
    assert entry.id == "t1-7" and "format was never seen" in entry.reason


def test_notices_give_the_streams_line(model, batch, caplog):
    model.watch().add(batch[:2].with_columns(bytes=pl.Series(["5", "many"])), lines=[40, 42])
    assert "line 42" in caplog.text


def test_a_bad_record_is_refused_and_not_counted(model):
    watch = model.watch()
    for record in "fred", {"user": "fred"}:
        with pytest.raises(oddsift.InputError):
            watch.add_one(record)
    assert watch.seen == 0 and watch.ranking().is_empty()
