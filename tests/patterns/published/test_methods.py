from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from oddsift.normal.normal import Normal
from oddsift.patterns.published import agd, apd
from oddsift.patterns.published.methods import METHODS, prepare
from oddsift.patterns.published.scan import subset_scan
from oddsift.runtime.messages import InputError
from oddsift.tables import Options, Records, learn_schema

HISTORY, BATCH = 3000, 400
ROWS = np.arange(HISTORY, HISTORY + BATCH)
PLANTED = ROWS[-20:]
each_method = pytest.mark.parametrize("name", METHODS)


def ordinary(rng, rows):
    columns = {name: rng.geometric(0.4, rows).astype(str) for name in ("site", "a", "b", "c", "d")}
    return pl.DataFrame({**columns, "amount": rng.normal(size=rows)})


@pytest.fixture(scope="module")
def pool():
    """A history, and a batch that ends in twenty records with the same rare a, b and c."""
    rng = np.random.default_rng(0)
    history = ordinary(rng, HISTORY)
    planted = ordinary(rng, 20).with_columns(
        a=pl.lit("9"), b=pl.lit("10"), c=pl.lit("9"), d=pl.lit("1")
    )
    options = Options(context=("site",), categorical=("site", "a", "b", "c", "d"))
    schema = learn_schema(history, options)
    normal = Normal.fit(schema.encode(history), seed=0)
    batch = schema.encode(pl.concat([ordinary(rng, BATCH - 20), planted]))
    return normal, Records.concat([normal.reference, batch]), np.arange(HISTORY + BATCH) < HISTORY


def plain(finding):
    groups = [(g.rows.tolist(), g.columns.tolist(), g.score) for g in finding.groups]
    return groups, finding.score, finding.order.tolist()


@each_method
def test_a_planted_group_ranks_first_and_outscores_parts_of_the_history(pool, name):
    search = prepare(name, *pool)
    found = search(ROWS)
    assert np.isin(found.order[:20], PLANTED).sum() >= 18
    assert all(found.score > search(np.arange(n, n + BATCH)).score for n in (0, 1000, 2000))
    if name != "network":
        names = {pool[0].schema.columns[column].name for column in found.groups[0].columns}
        assert names & {"a", "b", "c"}
        assert "site" not in names


@each_method
@pytest.mark.parametrize("size", [1, 2, 300])
def test_groups_are_disjoint_strongest_first_and_within_the_rows(pool, name, size):
    rows = np.random.default_rng(size).choice(HISTORY + BATCH, size, replace=False)
    found = prepare(name, *pool, groups=5)(rows)
    members = [row for group in found.groups for row in group.rows]
    scores = [group.score for group in found.groups]
    assert sorted(found.order) == sorted(rows)
    assert sorted(found.order[: len(members)]) == sorted(members)
    assert scores == sorted(scores, reverse=True)
    assert len(scores) <= 5
    assert np.isfinite(found.score)


@each_method
def test_searches_from_several_threads_agree(pool, name):
    search = prepare(name, *pool, groups=4)
    with ThreadPoolExecutor(3) as threads:
        assert list(map(plain, threads.map(search, [ROWS] * 3))) == [plain(search(ROWS))] * 3


@pytest.mark.parametrize("statistic", ["berk-jones", "higher-criticism"])
def test_fgss_is_the_bare_search_on_the_networks_ranges(pool, statistic):
    normal, records, _ = pool
    bare = subset_scan(
        normal.pvalue_ranges(records.take(ROWS), published=True), 0.05, statistic=statistic
    )
    for name, more in ("fgss", {}), ("fgss-constrained", {"radius": 5}):
        group = prepare(name, *pool, alpha_max=0.05, statistic=statistic, **more)(ROWS).groups[0]
        assert group.score == pytest.approx(bare.score)
        assert group.rows.tolist() == ROWS[bare.rows].tolist()
        assert group.columns.tolist() == normal.flaggable[bare.columns].tolist()


def test_history_rows_are_scored_without_themselves(pool):
    normal, records, own = pool
    left_out, in_sample = (
        prepare("network", normal, records, flags)(np.arange(BATCH)) for flags in (own, own & False)
    )
    assert left_out.score > in_sample.score


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("fgs", {}, "method must be one of fgss, "),
        ("fgss", {"radius": 1}, "fgss has no setting 'radius'"),
        ("fgss", {"alpha_max": 1.5}, "alpha_max must be"),
        ("fgss-constrained", {"radius": -1}, "radius must be"),
        ("network", {"groups": 0}, "groups must be"),
        ("apd", {"flagged_share": 0}, "flagged_share must be"),
        ("apd", {"rule_level": np.nan}, "rule_level must be"),
        ("agd", {"largest_group": 1}, "largest_group must be"),
        ("agd", {"prior_weight": np.inf}, "prior_weight must be"),
    ],
)
def test_bad_settings_are_named(pool, name, settings, message):
    with pytest.raises(InputError, match=message):
        prepare(name, *pool, **settings)


def test_the_baselines_refuse_tables_past_their_limits(pool, monkeypatch):
    monkeypatch.setattr(agd, "MOST_ROWS", 100)
    monkeypatch.setattr(apd, "MOST_COLUMNS", 3)
    with pytest.raises(InputError, match="at most 100 records"):
        prepare("agd", *pool)(ROWS)
    with pytest.raises(InputError, match="at most 3"):
        prepare("apd", *pool)
