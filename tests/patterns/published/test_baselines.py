from math import comb, log

import numpy as np
import pytest

from oddsift.patterns.published.agd import Tallies, grown_from
from oddsift.patterns.published.apd import fill_fisher


@pytest.mark.parametrize(("drawn", "total"), [(1, 2), (7, 20), (50, 400), (280, 300), (9, 9)])
def test_fishers_test_equals_the_exact_sum(drawn, total):
    rng = np.random.default_rng(0)
    marked = rng.integers(1, total + 1, 60)
    hits = rng.integers(np.maximum(marked + drawn - total, 0), np.minimum(marked, drawn) + 1)
    evidence = np.zeros(60)
    fill_fisher(hits, marked, drawn, total, evidence)
    for found, k, m in zip(evidence, hits.tolist(), marked.tolist(), strict=True):
        ways = sum(comb(m, i) * comb(total - m, drawn - i) for i in range(k, min(m, drawn) + 1))
        expected = log(comb(total, drawn)) - log(ways) if k * total > drawn * m else 0
        assert found == pytest.approx(expected, abs=1e-8)


def refitted_score(tallies, group):
    """Each member's likelihood under a network fitted to the others, over that in the history."""
    score, weight = 0.0, tallies.prior_weight
    for row in group:
        others = [other for other in group if other != row]
        for line in range(0, len(tallies.label), 2):
            same, parents = ((x[others] == x[row]).sum() for x in tallies.label[line : line + 2])
            chance = tallies.chance[line, row]
            score += log((same + weight * chance) / (parents + weight) / chance)
    return score


@pytest.mark.parametrize("seed", range(12))
def test_a_group_grows_as_it_would_by_refitting_for_every_candidate(seed):
    rng = np.random.default_rng(seed)
    parents, values = rng.integers(2, size=(3, 25)), rng.integers(4, size=(3, 25))
    label, chance = np.empty((6, 25), np.int32), np.ones((6, 25))
    label[::2], label[1::2] = 4 * parents + values, parents
    chance[::2] = np.take_along_axis(rng.uniform(0.02, 0.6, (3, 8)), label[::2], axis=1)
    tallies = Tallies(label, chance, rng.choice([0.5, 5.0]))
    members, by_column = grown_from(tallies, 0, largest=8)

    def best_addition(group):
        return max(refitted_score(tallies, [*group, row]) for row in set(range(25)) - set(group))

    for size in range(1, len(members)):
        assert refitted_score(tallies, members[: size + 1]) == pytest.approx(
            best_addition(members[:size])
        )
    assert by_column.sum() == pytest.approx(refitted_score(tallies, members))
    assert len(members) == 8 or best_addition(members) <= by_column.sum() + 1e-8
