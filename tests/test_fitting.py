import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift.cli.app import run
from oddsift.normal.network import Network
from oddsift.tables import partitions
from oddsift.tables.formats import files
from tests.worlds import altered, day, days, orders


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(partitions, "_SAMPLE_ROWS", (2_000, 2_000))
    monkeypatch.setattr(partitions, "SPLIT_CELLS", 1)


def late_values(rows, seed):
    """Each of the last 40 records has a seller of its own."""
    table = orders(rows, seed)
    sellers = [*table["seller"][:-40], *(f"late {seed} {k}" for k in range(40, 0, -1))]
    return table.with_columns(seller=pl.Series(sellers))


def cells(network):
    return [
        dict(zip(map(tuple, node.counts.combinations.T), node.counts.counts, strict=True))
        for node in network.nodes
    ]


def assert_counts_are_of(model, table):
    normal, records = model.ranker.normal, model.schema.encode(table)
    assert normal.history_rows == len(table) and not any(map(len, records.unseen))
    assert cells(normal.network) == cells(Network.counted(normal.network.families, records.codes))


def test_a_streamed_fit_counts_every_record_however_it_is_cut(small_sample, monkeypatch, tmp_path):
    table, batch = late_values(9_000, 0), late_values(300, 1)
    model = oddsift.fit(table)
    assert len(model.ranker.normal.reference) == 2_000
    assert_counts_are_of(model, table)
    assert model.schema.columns[5].high == table["price"].max()
    for number, part in enumerate(table.iter_slices(2_500)):
        part.write_parquet(tmp_path / f"{number}.parquet")
        part.write_csv(tmp_path / f"{number}.csv")
    monkeypatch.setattr(files, "CHUNK_CELLS", 7_000)
    for source in (table.lazy(), tmp_path / "*.parquet", tmp_path / "*.csv"):
        streamed = oddsift.fit(source)
        assert cells(streamed.ranker.normal.network) == cells(model.ranker.normal.network)
        assert streamed.score(batch).equals(model.score(batch))
    assert model.rank(tmp_path / "*.parquet", top=20).equals(model.rank(table, top=20))


def test_a_column_may_begin_in_a_later_file(small_sample, tmp_path):
    orders(3_000, 0).drop("payment").write_parquet(tmp_path / "a.parquet")
    orders(3_000, 1).write_parquet(tmp_path / "b.parquet")
    whole = pl.concat([orders(3_000, 0).drop("payment"), orders(3_000, 1)], how="diagonal")
    assert_counts_are_of(oddsift.fit(tmp_path), whole)


def test_updating_in_parts_counts_as_all_at_once(small_sample, tmp_path):
    parts = [late_values(rows, seed) for seed, rows in enumerate([1_000, 300, 5_000, 50])]
    model = oddsift.fit(parts[0])
    for part in parts[1:]:
        model.update(part).save(tmp_path / "model")
        model = oddsift.load(tmp_path / "model")
    assert_counts_are_of(model, pl.concat(parts))


@pytest.mark.parametrize("forget", [0, 0.3])
def test_p_values_stay_calibrated(small_sample, forget):
    def sparse(rows, seed):
        users = np.random.default_rng([seed, 1]).zipf(1.3, rows) % 3_000
        return orders(rows, seed).with_columns(user="u" + pl.Series(users).cast(pl.String))

    model = oddsift.fit(sparse(3_000, 0))
    for seed in range(1, 7):
        model = model.update(sparse(1_000, seed), forget)
    pvalues = model.score(sparse(10_000, 99))["p_value"]
    for level in (0.01, 0.05, 0.5):
        assert abs((pvalues <= level).mean() - level) < 3.5 * np.sqrt(level * (1 - level) / 1_600)


def test_the_reference_is_a_fair_sample_of_the_counts(small_sample):
    model = oddsift.fit(altered(orders(8_000, 0), 8_000, payment="old"))
    normal = model.update(orders(4_000, 1), forget=0.5).ranker.normal
    counted = normal.network.nodes[4].value_counts(6)[1] / normal.history_rows
    assert counted == pytest.approx(0.5, abs=0.03)
    assert (normal.reference.codes[4] == 1).mean() == pytest.approx(counted, abs=0.03)


def test_forgetting_drops_whole_days_oldest_first():
    model = oddsift.fit(days(56)).update(day(56), forget=0.25)
    assert_counts_are_of(model, pl.concat(day(number) for number in range(14, 57)))
    assert not [p for p in model.scan(day(57)).patterns if p.kind == "volume"]


@pytest.mark.parametrize("detector", [None, "k-ordered"])
def test_known_patterns_verdicts_and_the_detector_carry_over(detector):
    odd = altered(orders(30, 1), 30, seller="zed")
    model = oddsift.fit(orders(1_000, 0), detector=detector).with_known("audit", odd)
    model = model.feedback(odd[:3].with_columns(verdict=pl.lit("interesting")))
    updated = model.update(late_values(200, 2))
    assert updated.verdicts.equals(model.verdicts)
    assert updated.known[0].examples.value(2, 0) == "zed"
    assert (updated.ranker.published is None) == (detector is None)
    assert updated.rank(odd)["score"].is_finite().all()


def test_refusals():
    model = oddsift.fit(orders(200, 0))
    for table, forget, message in [
        (orders(50, 1), 1.5, "from 0 to 1"),
        (orders(5, 1), 1, "would leave the model 5 records"),
        (orders(50, 1)[:0], 0, "no rows"),
        (orders(50, 1).drop("depot"), 0, "'depot'"),
    ]:
        with pytest.raises(oddsift.InputError, match=message):
            model.update(table, forget)


def test_the_command_updates_a_model_in_place(tmp_path):
    new, model = str(tmp_path / "new.csv"), str(tmp_path / "model")
    orders(100, 1).write_csv(new)
    oddsift.fit(orders(200, 0)).save(model)
    assert run(["fit", new, "--update", model]) == 0
    assert oddsift.load(model).ranker.normal.history_rows == 300
    assert run(["fit", new, "--update", model, "--ignore", "depot"]) == 2
    assert run(["fit", new, "-o", model, "--forget", "0.1"]) == 2
