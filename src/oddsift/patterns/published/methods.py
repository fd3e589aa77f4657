"""The published methods by name, behind one interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from oddsift.normal.normal import Normal
from oddsift.patterns.published.agd import Agd
from oddsift.patterns.published.apd import Apd
from oddsift.patterns.published.fgss import Fgss
from oddsift.patterns.published.finding import Finding, Pool, Search, ranked
from oddsift.patterns.published.settings import check
from oddsift.runtime.compiled import Flags, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import Records


@dataclass(frozen=True)
class Method:
    build: Callable[..., Search]  # takes the pool and every setting
    settings: Mapping[str, object]  # with their defaults


def _network_alone(pool: Pool, groups: int) -> Search:
    """Each record stands alone, so the data set scores the mean of its `groups` least likely."""
    surprise = pool.surprise()

    def search(rows: Ints) -> Finding:
        order = ranked(rows, (), surprise)
        return Finding((), float(surprise[order[:groups]].mean()), order)

    return search


_FGSS = {"alpha_max": 0.1, "restarts": 50, "statistic": "berk-jones", "groups": 20}
METHODS = {
    "fgss": Method(Fgss, _FGSS),
    "fgss-constrained": Method(Fgss, {**_FGSS, "radius": 1}),
    "network": Method(_network_alone, {"groups": 20}),
    "apd": Method(Apd, {"flagged_share": 0.2, "rule_level": 1e-4, "groups": 20}),
    "agd": Method(Agd, {"prior_weight": 100.0, "largest_group": 30, "groups": 20}),
}


def prepare(
    name: str, normal: Normal, records: Records, own: Flags, *, seed: int = 0, **settings: object
) -> Search:
    """Do the work that all searches of the pool `records` share. `own` marks its history rows.

    The result takes distinct rows of the pool, one or more, and searches them as a batch. It may be
    called from several threads.
    """
    if not isinstance(name, str) or name not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
    method = METHODS[name]
    if unknown := sorted(settings.keys() - method.settings.keys()):
        raise InputError(
            f"the method {name} has no setting {unknown[0]!r}; it has {', '.join(method.settings)}"
        )
    check(seed=seed, **settings)
    if not len(normal.flaggable):
        raise InputError(f"the method {name} needs a modelled column that is not context")
    pool = Pool(normal, records, np.asarray(own, np.bool_), seed)
    return method.build(pool, **{**method.settings, **settings})
