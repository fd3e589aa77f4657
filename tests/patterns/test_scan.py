import json

import numpy as np
import polars as pl
import pytest

import oddsift
from tests.worlds import altered, named, orders


@pytest.fixture(scope="module")
def model():
    return oddsift.fit(orders(4000, 0))


def test_clean_batches_alert_at_no_more_than_the_level():
    results = [
        oddsift.fit(orders(800, [seed, 0])).scan(orders(200, [seed, 1]), level=0.2, replicates=19)
        for seed in range(100)
    ]
    p_values = np.array([result.p_value for result in results])
    for level in (0.05, 0.2, 0.5):  # within three standard errors
        assert abs(np.mean(p_values <= level) - level) <= 3 * np.sqrt(level * (1 - level) / 100)
    assert all(bool(result.patterns) == (result.p_value <= 0.2) for result in results)


def test_forty_records_with_a_new_value_are_one_whole_group(model):
    result = model.scan(altered(orders(1000, 2), 40, payment="bitcoin"))
    (pattern,) = result.patterns
    assert pattern.rows == tuple(range(40))
    assert (pattern.rule, pattern.columns) == ("payment = bitcoin", ("payment",))
    assert (pattern.observed, pattern.expected) == (40, 0)
    assert (
        pattern.differences[0].text == "payment = bitcoin: 100% of the group, none in the history"
    )
    assert 0 < pattern.p_value == result.p_value < 1e-4
    assert sorted(result.ranking["row"][:40]) == list(range(40))
    assert result.ranking["pattern"].to_list() == [1] * 40 + [None] * 960


def test_rare_values_come_with_an_example(model):
    names = pl.Series([f"new{k // 2}" for k in range(40)] + [None] * 960)
    batch = orders(1000, 2).with_columns(payment=pl.coalesce(names, "payment"))
    assert model.scan(batch).patterns[0].rule.startswith("payment is a rare value such as new")


def test_a_common_condition_is_told_beside_the_rest_of_its_rule():
    def with_coupons(table, coupons, unsigned):
        table = altered(table.with_columns(signed=True), coupons, payment="coupon")
        return altered(table, unsigned, signed=False)

    model = oddsift.fit(with_coupons(orders(4000, 0), 200, 200))
    (pattern,) = model.scan(with_coupons(orders(1000, 2), 70, 50)).patterns
    assert pattern.differences[1].text.endswith("history that meets the rest of the rule")


def test_a_change_in_pieces_leaves_no_empty_pattern(model):
    pieces = [{"region": "r7"}, {"seller": "s99"}, {"depot": "d99"}, {"product": "p99"}]
    batch = pl.concat(
        altered(orders(50, k), 50, payment="bitcoin", **piece) for k, piece in enumerate(pieces)
    )
    patterns = model.scan(batch).patterns
    assert patterns
    assert all(pattern.rows for pattern in patterns)


def test_a_large_event_with_a_core_of_copies_stays_whole(model):
    batch = altered(orders(1000, 2), 100, payment="bitcoin")
    batch = pl.concat([batch[[0] * 70], batch[70:]])
    assert [pattern.rows for pattern in model.scan(batch).patterns] == [tuple(range(100))]


def test_a_surge_of_ordinary_records(model):
    batch = altered(orders(1000, 2), 50, seller="s4", product="p2", payment="cash")
    (pattern,) = model.scan(batch).patterns
    assert "seller = s4" in pattern.rule
    assert "payment = cash" in pattern.rule
    assert len(set(pattern.rows) & set(range(50))) >= 45
    assert 15 < pattern.expected < 35


def test_a_range_of_numbers(model):
    batch = orders(1000, 3)
    prices = np.append(np.linspace(900, 990, 30), batch["price"][30:])
    (pattern,) = model.scan(batch.with_columns(price=prices)).patterns
    assert pattern.rule.startswith("price is")
    assert set(range(30)) <= set(pattern.rows) and len(pattern.rows) < 35


def test_one_amount_repeated(model):
    (pattern,) = model.scan(altered(orders(1000, 3), 20, price=12.34), level=0.01).patterns
    assert pattern.rule == "price = 12.34"


def test_unrelated_records_that_are_odd_in_the_same_columns(model):
    rng, batch = np.random.default_rng(0), orders(1000, 5)
    odd = batch[:25].with_columns(
        depot=pl.Series(named("d", rng.integers(10, size=25))),
        product=pl.Series(named("p", rng.integers(15, size=25))),
    )
    result = model.scan(pl.concat([odd, batch[25:]]))
    assert len(set(result.patterns[0].rows) & set(range(25))) >= 17
    assert (result.ranking["row"][:25] < 25).sum() >= 20


def test_one_value_repeated_in_a_near_unique_column():
    def with_addresses(table, start):
        return table.with_columns(address=pl.Series(named("house ", start + np.arange(len(table)))))

    model = oddsift.fit(with_addresses(orders(2000, 0), 0))
    batch = with_addresses(orders(500, 1), 5000)
    assert not model.scan(batch).patterns
    (pattern,) = model.scan(altered(batch, 40, address="1 High St")).patterns
    assert (pattern.rule, pattern.rows) == ("address = 1 High St", tuple(range(40)))


def in_sessions(sessions, seed):
    """A few lines each, which share their session's region and seller."""
    rng = np.random.default_rng([seed, 1])
    numbers = np.repeat(np.arange(sessions), rng.geometric(0.2, sessions))
    heads = orders(sessions, [seed, 2])[numbers].select("region", "depot", "seller")
    return orders(len(numbers), seed).with_columns(
        heads, session=pl.Series(named(f"{seed}-", numbers))
    )


def retried(count, seed):
    repeats = np.random.default_rng([seed, 1]).geometric(0.4, count)
    return orders(count, seed)[np.repeat(np.arange(count), repeats)]


@pytest.mark.parametrize("draw", [in_sessions, retried])
def test_records_that_come_in_units_are_no_finding(draw):
    model = oddsift.fit(draw(1500, 0))
    assert sum(bool(model.scan(draw(150, seed)).patterns) for seed in range(1, 11)) <= 2
    batch = draw(150, 11).sample(fraction=1, shuffle=True, seed=0)
    assert "bitcoin" in model.scan(altered(batch, 60, payment="bitcoin")).patterns[0].rule


def test_one_huge_session():
    batch = altered(in_sessions(150, 1), 200, session="stuck")
    assert oddsift.fit(in_sessions(1500, 0)).scan(batch).patterns[0].rule == "session = stuck"


def test_a_recoded_column_is_no_turnover():
    def with_site(table, prefix):
        sites = np.random.default_rng(len(table)).integers(100, size=len(table))
        return table.drop("price").with_columns(site=pl.Series(named(prefix, sites)))

    result = oddsift.fit(with_site(orders(4000, 0), "a")).scan(with_site(orders(500, 1), "b"))
    assert "site" in result.patterns[0].columns


def test_a_column_that_was_empty():
    empty = pl.lit(None, pl.String)
    model = oddsift.fit(orders(1000, 0).with_columns(note=empty))
    batch = orders(300, 1).with_columns(note=pl.Series(["yes", "no", "maybe"] * 100))
    assert [pattern.rule for pattern in model.scan(batch).patterns] == ["note is filled in"]


def test_two_events_are_two_disjoint_patterns(model):
    batch = altered(altered(orders(1000, 6), 60, payment="bitcoin").reverse(), 20, region="r7")
    patterns = model.scan(batch).patterns
    assert [pattern.rule for pattern in patterns] == ["payment = bitcoin", "region = r7"]
    assert [pattern.observed for pattern in patterns] == [60, 20]


def test_a_change_to_the_whole_batch_hides_nothing():
    model = oddsift.fit(orders(3000, 0).with_columns(year=1995))
    result = model.scan(altered(orders(600, 1), 20, payment="bitcoin").with_columns(year=1996))
    found = [(pattern.rule, pattern.observed) for pattern in result.patterns]
    assert found == [("year = 1996", 580), ("payment = bitcoin", 20)]
    assert sorted(result.ranking["row"][:20]) == list(range(20))


def test_two_events_in_one_column_are_told_apart(model):
    first = {"payment": "bitcoin", "region": "r0", "depot": "d9", "seller": "s1", "price": 3.0}
    second = {"payment": "barter", "region": "r4", "depot": "d2", "seller": "s7", "price": 9.0}
    batch = altered(altered(orders(1000, 6), 30, **first).reverse(), 20, **second)
    assert [pattern.observed for pattern in model.scan(batch).patterns] == [30, 20]


@pytest.mark.parametrize("method", ["default", "fgss", "fgss-constrained"])
def test_ten_groups_with_99_replicates(model, method):
    batch = altered(orders(200, 7), 15, payment="bitcoin", region="r7")
    result = model.scan(batch, method=method, groups=10, replicates=99, level=1)
    rows = [row for pattern in result.patterns for row in pattern.rows]
    assert 1 < len(result.patterns) <= 10
    assert len(rows) == len(set(rows))
    assert result.replicates == 99
    assert all(pattern.p_value > 0 for pattern in result.patterns)
    assert sorted(result.ranking["row"]) == list(range(200))


def test_context_is_never_a_finding():
    model = oddsift.fit(orders(5000, 0), context=["seller"])
    one_seller = orders(5000, 1).filter(seller="s3")
    assert not model.scan(one_seller).patterns
    assert not model.scan(orders(300, 2).with_columns(seller=pl.lit("new"))).patterns
    (pattern,) = model.scan(altered(one_seller, 30, payment="gift", region="r0")).patterns
    assert "seller" not in pattern.columns


def test_a_known_pattern_is_named_and_hides_no_other(model):
    refunds = {"payment": "refund", "seller": "s2"}
    knowing = model.with_known("refund run", altered(orders(20, 8), 20, **refunds))
    batch = altered(orders(1000, 3), 60, **refunds)
    result = knowing.scan(batch)
    assert not result.patterns
    assert [(known.name, known.rows) for known in result.known] == [
        ("refund run", tuple(range(60)))
    ]
    assert sorted(result.ranking["row"][-60:]) == list(range(60))
    both = knowing.scan(altered(batch.reverse(), 20, region="r7"))
    assert [(p.rule, p.rows) for p in both.patterns] == [("region = r7", tuple(range(20)))]
    assert not knowing.scan(orders(1000, 10)).known


def test_a_batch_that_is_all_known(model):
    refunds = altered(orders(70, 8), 70, payment="refund")
    result = model.with_known("refunds", refunds[:20]).scan(refunds[20:])
    assert (result.p_value, len(result.known[0].rows), len(result.ranking)) == (1, 50, 50)


def test_the_thread_count_changes_nothing(monkeypatch):
    def run(threads):
        monkeypatch.setenv("ODDSIFT_THREADS", threads)
        result = oddsift.fit(orders(3000, 0)).scan(altered(orders(600, 1), 15, payment="gift"))
        return result.to_json(), result.ranking.rows()

    assert run("1") == run("3")


def test_more_than_64_columns():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({f"c{k}": named("v", rng.integers(6, size=1300)) for k in range(150)})
    (pattern,) = oddsift.fit(table[300:]).scan(altered(table[:300], 25, c140="new")).patterns
    assert (pattern.rule, pattern.observed) == ("c140 = new", 25)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_tiny_batch(model, rows):
    result = model.scan(orders(rows, 1))
    assert not result.patterns
    assert len(result.ranking) == rows
    assert json.loads(result.to_json())["patterns"] == []


def test_a_history_of_identical_rows():
    same = pl.DataFrame({"a": ["x"] * 200, "b": [1] * 200})
    assert oddsift.fit(same).scan(same[:50]).p_value == 1
    assert oddsift.fit(same).scan(altered(same[:50], 9, a="y")).patterns[0].rule == "a = y"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"level": 0}, "level"),
        ({"groups": 0}, "groups"),
        ({"replicates": 1.5}, "replicates"),
        ({"method": "magic"}, "magic"),
        ({"radius": 2}, "radius"),
    ],
)
def test_bad_settings_are_named(model, settings, named):
    with pytest.raises(oddsift.InputError, match=named):
        model.scan(orders(50, 1), **settings)
