"""Simulated emergency visits, with or without an airborne release of anthrax.

The experiment follows the FGSS slides: 90 days of history, then the first two days after a
release. Everything here is invented, and none of it is the paper's data. The release's size and
the share of telltale complaints are set so that the network alone does about as well as it does
on the slides. Comparisons of methods rest on these numbers staying as they are.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Flags, Floats, Ints

HISTORY_DAYS, BATCH_DAYS = 90, 2
_FIRST_DAY = np.datetime64("2024-03-04")  # a Monday
_LAYOUT_SEED = 1
_POPULATION, _POSTCODES, _HOSPITALS = 600_000, 90, 7
_DAILY_VISITS = 500
_WEEKDAY_LOAD = np.array([1.12, 1.03, 0.99, 0.97, 0.97, 0.94, 0.98])
_RESIDENTS_BY_DECILE = np.array([11, 12, 13, 13, 13, 14, 11, 8, 5]) / 100
_VISITS_BY_DECILE = np.array([1.2, 0.8, 1.2, 1.0, 0.9, 0.8, 0.9, 1.3, 1.9])
_DECILES = [f"{age}-{age + 9}" for age in range(0, 80, 10)] + ["80+"]
_AWAY_FROM_HOME = 0.2  # the share of people who breathe the plume in another postcode
_MISCODED = 0.01  # the share of complaints filed under another prodrome
_FEWEST_CASES = 10
_RELEASE_SIZE, _RELEASE_SPREAD = 0.12, 0.9  # median, and deviation of the logarithm
_TELLTALE_SHARE = 0.85  # the other cases have the usual respiratory complaints

# For each prodrome: its share of visits, and its complaints from the commonest down.
_PRODROMES = {
    "other": (0.46, "fall, back pain, laceration, ankle injury, road accident, toothache, "
              "earache, anxiety, burn, painful urination, animal bite, overdose"),
    "respiratory": (0.16, "cough, short of breath, sore throat, chest pain, wheezing, congestion, "
                    "asthma, chest tightness, painful breathing, croup, blue lips, stridor"),
    "gastrointestinal": (0.16, "abdominal pain, vomiting, diarrhoea, nausea, constipation, "
                         "heartburn, jaundice"),
    "constitutional": (0.08, "fever, weakness, body aches, fatigue, chills, night sweats"),
    "neurological": (0.08, "headache, dizziness, fainting, seizure, confusion, numbness"),
    "haemorrhagic": (0.03, "nosebleed, rectal bleeding, blood in urine, vomiting blood"),
    "rash": (0.025, "rash, hives, itching, blisters"),
    "botulinic": (0.005, "blurred vision, slurred speech, trouble swallowing, double vision"),
}  # fmt: skip
_TELLTALE = ["chest tightness", "painful breathing"]
_RESPIRATORY = list(_PRODROMES).index("respiratory")
_COMPLAINTS = [name for _, names in _PRODROMES.values() for name in names.split(", ")]
_COMPLAINT_COUNTS = [len(names.split(", ")) for _, names in _PRODROMES.values()]
_PRODROME_OF = np.repeat(np.arange(len(_PRODROMES)), _COMPLAINT_COUNTS)


@dataclass(frozen=True)
class Batch:
    """Two days of visits, and which of them the release caused."""

    visits: pl.DataFrame
    infected: Flags


class Town:
    """One fixed town of postcodes and hospitals, whose visits are drawn from `seed`.

    A visit has a date, hospital, prodrome, age_decile, postcode and complaint.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        rng = np.random.default_rng(_LAYOUT_SEED)
        self.places = rng.normal(0, 9, (_POSTCODES, 2))  # in km
        crowding = rng.lognormal(0, 0.6, _POSTCODES) * np.exp(-np.hypot(*self.places.T) / 20)
        ages = rng.dirichlet(80 * _RESIDENTS_BY_DECILE, _POSTCODES)
        self.residents = _POPULATION * _shares(crowding)[:, None] * ages
        self.hospital_choice = self._hospital_choice(rng)
        self.complaint_by_decile = _complaint_by_decile(rng)

    def history(self) -> pl.DataFrame:
        """The 90 ordinary days before every batch."""
        rng = np.random.default_rng([self.seed, 1])
        return self._table(rng, self._ordinary_visits(rng, np.arange(HISTORY_DAYS)))

    def batch(self, number: int, release: bool) -> Batch:
        """One version of the two days that follow the history, the same for the same arguments."""
        rng = np.random.default_rng([self.seed, 2 + release, number])
        visits = self._ordinary_visits(rng, HISTORY_DAYS + np.arange(BATCH_DAYS))
        ordinary = visits.shape[1]
        while release and visits.shape[1] < ordinary + _FEWEST_CASES:
            visits = np.hstack([visits[:, :ordinary], self._cases(rng)])
        order = np.lexsort([rng.random(visits.shape[1]), visits[0]])
        return Batch(self._table(rng, visits[:, order]), order >= ordinary)

    def _hospital_choice(self, rng: np.random.Generator) -> Floats:
        """Postcode by decile by hospital. Near, large ones draw more; one is for children."""
        sites = self.places[rng.choice(_POSTCODES, _HOSPITALS, replace=False)]
        distance = np.linalg.norm(self.places[:, None] - sites, axis=2)
        pull = rng.lognormal(0, 0.4, _HOSPITALS) / (2 + distance) ** 2
        suits = np.ones((len(_DECILES), _HOSPITALS))
        suits[:, 0] = [12, 4, *[0.02] * (len(_DECILES) - 2)]
        return _shares(pull[:, None] * suits)

    def _ordinary_visits(self, rng: np.random.Generator, days: Ints) -> Ints:
        """Day, postcode, decile and complaint of each visit. Prodromes swing from day to day."""
        patients = _shares((self.residents * _VISITS_BY_DECILE).ravel())
        visits = []
        for day in days:
            count = rng.poisson(_DAILY_VISITS * _WEEKDAY_LOAD[day % 7] * rng.lognormal(0, 0.04))
            postcode, decile = divmod(rng.choice(len(patients), count, p=patients), len(_DECILES))
            swing = rng.lognormal(0, 0.08, len(_PRODROMES))[_PRODROME_OF]
            complaint = _draw(rng, _shares(self.complaint_by_decile * swing)[decile])
            visits.append(np.stack([np.full(count, day), postcode, decile, complaint]))
        return np.hstack(visits)

    def _cases(self, rng: np.random.Generator) -> Ints:
        """The visits caused by one release. A higher dose infects more people, and sooner."""
        dose = self._plume(rng)
        people = self.residents.sum(axis=1)
        infected = rng.binomial(people.astype(np.int64), -np.expm1(-dose))
        breathed_in = np.repeat(np.arange(_POSTCODES), infected)
        median_days = np.clip(4 - 0.8 * np.log10(dose[breathed_in]), 2, 10)
        day = rng.lognormal(np.log(median_days), 0.6).astype(np.int64)
        breathed_in, day = breathed_in[day < BATCH_DAYS], day[day < BATCH_DAYS]

        away = rng.random(len(day)) < _AWAY_FROM_HOME
        postcode = np.where(away, rng.choice(_POSTCODES, len(day), p=_shares(people)), breathed_in)
        decile = _draw(rng, _shares(self.residents)[postcode])
        usual = _shares(self.complaint_by_decile * (_PRODROME_OF == _RESPIRATORY))
        telltale = np.isin(_COMPLAINTS, _TELLTALE) / len(_TELLTALE)
        complaints = (1 - _TELLTALE_SHARE) * usual + _TELLTALE_SHARE * telltale
        return np.stack([HISTORY_DAYS + day, postcode, decile, _draw(rng, complaints[decile])])

    def _plume(self, rng: np.random.Generator) -> Floats:
        """Infectious doses per person in each postcode, under a Gaussian plume."""
        source = rng.choice(self.places, p=_shares(self.residents.sum(axis=1)))
        source = source + rng.normal(0, 1, 2)
        heading = rng.normal(0, 1)  # the wind is mostly from the west
        cos, sin = np.cos(heading), np.sin(heading)
        downwind, across = np.array([[cos, sin], [-sin, cos]]) @ (self.places - source).T
        travelled = 1 + np.abs(downwind)
        width, height = 0.8 + 0.15 * travelled, np.sqrt(travelled)
        amount = _RELEASE_SIZE * rng.lognormal(0, _RELEASE_SPREAD)
        dose = amount * np.exp(-0.5 * (across / width) ** 2) / (width * height)
        return np.where(downwind > 0, dose, 0.0)

    def _table(self, rng: np.random.Generator, visits: Ints) -> pl.DataFrame:
        day, postcode, decile, complaint = visits
        hospital = _draw(rng, self.hospital_choice[postcode, decile])
        miscoded = rng.random(len(day)) < _MISCODED
        prodrome = _PRODROME_OF[np.where(miscoded, rng.permutation(complaint), complaint)]
        return pl.DataFrame(
            {
                "date": _FIRST_DAY + day,
                "hospital": np.array([f"H{n + 1}" for n in range(_HOSPITALS)])[hospital],
                "prodrome": np.array(list(_PRODROMES))[prodrome],
                "age_decile": np.array(_DECILES)[decile],
                "postcode": np.array([f"P{n + 1:02}" for n in range(_POSTCODES)])[postcode],
                "complaint": np.array(_COMPLAINTS)[complaint],
            }
        )


def _complaint_by_decile(rng: np.random.Generator) -> Floats:
    """Within a prodrome complaints thin out geometrically, and each leans to the young or old."""
    within = [_shares(0.6 ** np.arange(count)) for count in _COMPLAINT_COUNTS]
    of_prodrome = np.array([share for share, _ in _PRODROMES.values()])
    lean = np.outer(np.linspace(-1, 1, len(_DECILES)), rng.normal(0, 0.8, len(_COMPLAINTS)))
    return _shares(of_prodrome[_PRODROME_OF] * np.concatenate(within) * np.exp(lean))


def _shares(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def _draw(rng: np.random.Generator, chances: Floats) -> Ints:
    """One outcome for each row of `chances`."""
    outcomes: Ints = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)
    return outcomes
