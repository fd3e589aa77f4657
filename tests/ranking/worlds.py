"""Small seeded tables, and the detectors fitted on them."""

import numpy as np
import polars as pl

from oddsift.normal import Normal
from oddsift.ranking.batch import BatchDetector
from oddsift.ranking.record import RecordDetector
from oddsift.tables import Options, learn_schema


def words(prefix, codes):
    return np.char.add(prefix, np.asarray(codes).astype(str))


def sessions(rows, seed):
    """Each user keeps to two commands, and `sent` follows `seconds` closely."""
    rng = np.random.default_rng(seed)
    user, seconds = rng.integers(6, size=rows), rng.normal(50, 10, rows)
    return pl.DataFrame(
        {
            "user": words("u", user),
            "command": words("c", (user + (rng.random(rows) < 0.3)) % 6),
            "site": words("s", rng.integers(10, size=rows)),
            "port": words("p", rng.integers(10, size=rows)),
            "seconds": seconds,
            "sent": 2 * seconds + rng.normal(0, 2, rows),
        }
    )


def surge(rows, seed):
    """Records that are each ordinary, but all at one site and port."""
    return sessions(rows, seed).with_columns(site=pl.lit("s3"), port=pl.lit("p7"))


def fitted(history, **options):
    schema = learn_schema(history, Options(**options))
    return RecordDetector.fit(Normal.fit(schema.encode(history), seed=0))


def encoded(detector, table):
    return detector.normal.schema.encode(table)


def ranked(detector, table, verdicts=None):
    """The batch detector, the records and their scores."""
    records, positions = encoded(detector, table), np.arange(len(table))
    batch = BatchDetector.fit(detector, records, positions, verdicts=verdicts)
    return batch, records, batch.scores(records, positions)


def last_on_top(scores, count):
    """The share of the top `count` places that the last `count` rows take."""
    return np.mean(np.argsort(-scores)[:count] >= len(scores) - count)
