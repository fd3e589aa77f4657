import numpy as np
import polars as pl
import pytest

from oddsift.detectors import INDEPENDENCE, UNIFORM, KOrdered, Projected, build_k_ordered
from oddsift.ranking.paper import fitted
from tests.ranking.paper import naive


def random_case(seed):
    """A detector's scores, and the paper's verdict on each pair of the same records."""
    rng = np.random.default_rng(seed)
    history, table = naive.random_table(rng, 120), naive.random_table(rng, 40, values=5)
    parts = [
        Projected(
            rng.choice(list("abcd"), rng.integers(1, 4), replace=False).tolist(),
            [UNIFORM, INDEPENDENCE][rng.integers(2)],
        )
        for _ in range(rng.integers(1, 6))
    ]
    choices = np.array([0.5, 0.9, 1, 1.2, 3, np.inf])
    cuts = [None if rng.random() < 0.3 else choices[rng.random(6) < 0.4] for _ in parts]
    ratios = list(zip(*(naive.ratios(part, history, table) for part in parts), strict=True))
    verdicts = np.array([[naive.compare(one, other, cuts) for other in ratios] for one in ratios])
    return naive.scores(KOrdered(parts, cuts), history, table), verdicts


@pytest.mark.parametrize("seed", range(50))
def test_every_k_ordered_detector_is_transitive_and_its_scores_follow_it(seed):
    """Theorem 6.2."""
    scores, verdicts = random_case(seed)
    at_least = verdicts >= 0
    assert not (at_least @ at_least & ~at_least).any()
    assert (np.sign(scores[:, None] - scores) == verdicts).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_score_short_of_room_ties_records_but_never_swaps_them(seed, monkeypatch):
    monkeypatch.setattr(fitted, "PLACES", 12)
    scores, verdicts = random_case(seed)
    assert (np.sign(scores[:, None] - scores) * verdicts >= 0).all()
    assert len(set(scores)) <= 12


def test_too_many_intervals_give_a_notice(caplog):
    detector = KOrdered([Projected("user")] * 60, [[1]] * 60)
    scores = naive.scores(detector, naive.EXAMPLE_HISTORY, naive.EXAMPLE_RECORDS)
    assert scores[1] > scores[0]
    assert "leave some records tied" in caplog.text


def test_the_built_detector_watches_each_related_pair_and_names_the_broken_one():
    rng = np.random.default_rng(0)

    def table(rows):
        a, c, e = rng.integers(6, size=(3, rows))
        columns = {"a": a, "b": a, "c": c, "d": c, "e": e}
        return pl.DataFrame(columns).select(pl.all().cast(pl.String).name.keep() + "x")

    history, batch = table(5000), table(300)
    batch[0, "a"], batch[0, "b"], batch[1, "c"], batch[1, "d"] = "0x", "1x", "0x", "1x"
    detector = build_k_ordered(history)
    assert {part.columns for part in detector.parts} == {("a", "b"), ("c", "d")}
    scores = naive.scores("k-ordered", history, batch)
    assert scores.tolist() == naive.scores(detector, history, batch).tolist()
    assert scores[:2].min() > scores[2:].max()
    first, second = naive.reasons("k-ordered", history, batch[:2])
    assert first.startswith("a = 0x and b = 1x")
    assert second.startswith("c = 0x and d = 1x")
