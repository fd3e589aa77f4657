from collections import Counter

import numpy as np
import polars as pl
import pytest

from oddsift.normal import Normal
from oddsift.normal.gains import STRENGTHS, Scorer
from oddsift.tables import Options, learn_schema
from tests.worlds import altered, named, orders


def fitted(table, **options):
    return Normal.fit(learn_schema(table, Options(**options)).encode(table), seed=0)


def edges(normal):
    names = [column.name for column in normal.schema.columns]
    return {(names[p], names[node.column]) for node in normal.network.nodes for p in node.parents}


def slow_log_likelihood(history, record, column, parents, strength, arity, own):
    alike = [row for row in history if all(row[p] == record[p] for p in parents)]
    count = sum(row[column] == record[column] for row in history) - own
    share = (count + 0.5) / (len(history) + 0.5 * (arity + 1))
    together = sum(row[column] == record[column] for row in alike) - own
    if not parents:
        return np.log(share)
    return np.log((together + strength * share) / (len(alike) - own + strength))


@pytest.mark.parametrize("own", [False, True])
def test_cells_equal_the_formula(own):
    normal = fitted(orders(600, 0).drop("price"))
    batch = altered(orders(40, 1), 5, product="new", region="r9")
    records = normal.reference.take(slice(40)) if own else normal.schema.encode(batch)
    history, found = normal.reference.codes.T.tolist(), normal.log_likelihoods(records, own)
    assert edges(normal)
    for node, column in zip(normal.network.nodes, normal.schema.columns, strict=True):
        family = (node.column, node.parents, node.strength, column.arity)
        expected = [slow_log_likelihood(history, r, *family, own) for r in records.codes.T.tolist()]
        assert found[node.column] == pytest.approx(expected, abs=1e-4)


def test_published_smoothing():
    normal = fitted(orders(600, 0).drop("price"))
    node = next(node for node in normal.network.nodes if node.parents)
    codes, arity = normal.reference.codes, normal.schema.columns[node.column].arity
    cells = Counter(map(tuple, codes[[*node.parents, node.column]].T))
    parents = Counter(map(tuple, codes[list(node.parents)].T))
    expected = [
        (cells[key] + 1 / arity) / (parents[key[:-1]] + 1)
        for key in map(tuple, codes[[*node.parents, node.column]].T)
    ]
    found = normal.log_likelihoods(normal.reference, published=True)[node.column]
    assert np.exp(found) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("parents", [(), (1,), (1, 3), (5,), (1, 5, 4)])
def test_family_gains_equal_leaving_each_row_out(parents):
    """Wide families are counted from sorted rows, and narrow ones in full tables."""
    arities = np.array([4, 3, 40, 2, 6, 50])
    codes = np.random.default_rng(0).integers(arities[:, None], size=(6, 120), dtype=np.int32)
    codes[2] *= 2**16
    rows, gains = codes.T.tolist(), Scorer(codes).gains(0, parents, np.array([2, 4]))

    def total(family, strength):
        return sum(slow_log_likelihood(rows, row, 0, family, strength, 4, True) for row in rows)

    expected = [[total((*parents, c), s) - total((), s) for s in STRENGTHS] for c in (2, 4)]
    assert gains == pytest.approx(np.array(expected))


def test_the_true_dependencies_are_found():
    found = {frozenset(edge) for edge in edges(fitted(orders(5000, 0)))}
    pairs = [("region", "depot"), ("seller", "product"), ("product", "price")]
    assert found == set(map(frozenset, pairs))


def test_independent_columns_get_no_edges():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({f"c{k}": named("v", rng.integers(20, size=5000)) for k in range(30)})
    assert not edges(fitted(table))


def test_context_columns_have_no_parents():
    found = edges(fitted(orders(3000, 0), context=["product"]))
    assert ("product", "seller") in found
    assert all(child != "product" for _, child in found)


def test_memory_follows_the_combinations_seen():
    users = np.random.default_rng(0).permutation(np.arange(300_000) % 100_000)
    table = pl.DataFrame({"user": named("u", users), "host": named("h", users * 7 % 50_000)})
    normal = fitted(table, categorical=["user", "host"])
    assert edges(normal)
    assert max(len(node.counts.counts) for node in normal.network.nodes) == 100_000


def test_further_beyond_the_range_is_stranger():
    normal = fitted(pl.DataFrame({"x": np.random.default_rng(0).uniform(0, 10, 1000)}))
    batch = pl.DataFrame({"x": [5.0, 10.5, 15.0, 1e6, np.inf]})
    (likelihoods,) = normal.log_likelihoods(normal.schema.encode(batch))
    assert np.isfinite(likelihoods).all()
    assert (np.diff(likelihoods) < 0).all()


@pytest.mark.parametrize("published", [False, True])
def test_pvalue_ranges_are_calibrated(published):
    normal = fitted(orders(4000, 0))
    ranges = normal.pvalue_ranges(normal.schema.encode(orders(20_000, 1)), published)
    low, high = ranges[..., 0], ranges[..., 1]
    for level in (0.01, 0.1):
        shares = ((level - low) / (high - low)).clip(0, 1).mean(axis=0)
        assert shares.mean() == pytest.approx(level, rel=0.2)
