"""Whether a column of whole numbers measures something, names something, or numbers the rows."""

import numpy as np

from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import times
from oddsift.tables.columns import Role
from oddsift.tables.names import quoted, vocabulary, words

NEAR_UNIQUE = 0.9
FEW_ROWS = 20  # below this, all values may differ by chance

_KEY_WORDS = vocabulary("id uid uuid guid key pk serial rowid userid")
_SURE_CODE_WORDS = _KEY_WORDS | vocabulary("code type category status")
_CODE_WORDS = _SURE_CODE_WORDS | vocabulary(
    "cd no nr nbr number port sport dport srcport dstport statuscode zip zipcode "
    "postcode postal plz fips sku ean upc isbn mcc sic naics icd pid ppid gid asn vlan errno "
    "class kind proto protocol phone account acct user customer client employee "
    "vendor supplier merchant store shop branch site station hospital department dept region "
    "district county country product item flight route terminal device machine invoice"
)
_COUNTING_WORDS = vocabulary(
    "count cnt n num total of year years month months day days hour hours minute minutes seconds "
    "ms time"
)
_QUANTITY_WORDS = vocabulary(
    "sum mean avg min max per rate ratio pct percent amount amt price cost value balance salary "
    "income revenue sales fee gain loss qty quantity size bytes length len width height weight "
    "volume distance duration latency delay age score level population"
)
_MEASURE_WORDS = _COUNTING_WORDS | _QUANTITY_WORDS
_DATE_WORDS = vocabulary("date datetime timestamp when")
_TIME_WORDS = _DATE_WORDS | vocabulary("time ts epoch day dt at created updated")
_HTTP_STATUSES = np.r_[100:104, 200:209, 300:309, 400:432, 451, 499:512]
_SERVICE_PORTS = np.array([21, 22, 23, 25, 53, 80, 123, 143, 443, 445, 993, 3306, 3389, 8080])


def is_named_as_key(name: str) -> bool:
    return not _KEY_WORDS.isdisjoint(words(name)[-1:])


def is_named_as_code(name: str) -> bool:
    """Beyond doubt: `price_code` is a code, while `bytes_per_port` and `total_number` are not."""
    return not _SURE_CODE_WORDS.isdisjoint(words(name)[-1:])


def judge_integers(name: str, values: Floats, counts: Ints) -> tuple[Role, str]:
    """The role of a column with these sorted distinct values, and the reason for it."""
    named = words(name)
    rows = int(counts.sum())
    near_unique = len(values) >= NEAR_UNIQUE * rows and (rows >= FEW_ROWS or is_named_as_key(name))
    measured = not _MEASURE_WORDS.isdisjoint(named) and not is_named_as_code(name)
    if measured or values[0] < -1:
        if near_unique and _QUANTITY_WORDS.isdisjoint(named) and _never_repeats(values, rows):
            return Role.ID, "whole numbers that count the rows"
        return Role.NUMBER, "whole numbers"
    if named and named[-1] in _CODE_WORDS:
        reason = f"whole numbers named as a code ({quoted(named[-1])})"
        return (Role.ID if near_unique else Role.CATEGORY), reason
    if near_unique and (_never_repeats(values, rows) or _common_digits(values) >= 8):
        return Role.ID, "whole numbers that count or key the rows"
    if not near_unique and (kind := _kind_of_code(values, counts)):
        return Role.CATEGORY, kind
    return Role.NUMBER, "whole numbers"


def time_unit(name: str, values: Floats) -> str | None:
    """How the numbers spell times, if both their name and their size say that they do."""
    if _TIME_WORDS.isdisjoint(words(name)):
        return None
    unit = times.unit_of(values)
    since_1970 = any(0.9 < values[0] / s <= values[-1] / s < 2.6 for s in (1e9, 1e12, 1e15, 1e18))
    spreadsheet = unit == "spreadsheet days" and not _DATE_WORDS.isdisjoint(words(name))
    return unit if unit in times.COMPACT or since_1970 or spreadsheet else None


def _never_repeats(values: Floats, rows: int) -> bool:
    """A measure with this many rows in this range would repeat; a key does not."""
    chance_repeats = rows**2 / (2 * (values[-1] - values[0] + 1))
    return bool(chance_repeats >= 8 and rows - len(values) <= chance_repeats / 4)


def _common_digits(values: Floats) -> int:
    """The number of digits, if all the values have the same."""
    shortest, longest = (len(f"{value:.0f}") for value in values[[0, -1]])
    return shortest if shortest == longest else 0


def _kind_of_code(values: Floats, counts: Ints) -> str | None:
    shares = counts / counts.sum()
    commonest = values[counts.argmax()]
    if commonest == 200 and np.isin(values, _HTTP_STATUSES).all() and np.any(values % 100):
        return "HTTP status codes"
    services = np.isin(values, _SERVICE_PORTS)
    if 443 in values and services.sum() >= 3 and shares[services].sum() > 0.5:
        return "port numbers"
    # Prices, terms, sizes and timetables repeat too, but on round numbers.
    rounded = (np.isin(values % 10, (0, 5, 9)), values % 6 == 0, values % 8 == 0)
    if commonest == 0 or max(shares[among].sum() for among in rounded) > 0.55:
        return None
    sparse = np.median(np.diff(values)) > 3
    if _common_digits(values) >= 5 and sparse and np.median(counts) >= 3:
        return "long numbers of one length that repeat, like postcodes"
    if len(values) >= 20 and np.median(counts) >= 3 and _is_jagged(counts):
        return "whole numbers whose frequencies bear no relation to their order"
    return None


def _is_jagged(counts: Ints) -> bool:
    """Neighbouring values of a measure are about equally common. Those of a code are not."""
    logs = np.log(counts)
    spread = logs.var()
    beyond_chance = spread > 0.5 + 2 * np.mean(1 / counts)
    steps = [np.mean((logs[lag:] - logs[:-lag]) ** 2) / 2 for lag in (1, 2)]
    return bool(beyond_chance and min(steps) > 0.6 * spread)
