"""From a history of any size to what is normal, and from more history to a newer normal.

A table larger than its sample is read twice: once for the sample, and once to count every record.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np

from oddsift.normal import Normal, census, updating
from oddsift.normal.census import Census
from oddsift.normal.structure import Family
from oddsift.runtime import progress, workers
from oddsift.runtime.messages import InputError, notice
from oddsift.runtime.notices import collected
from oddsift.tables import Options, Partition, Partitioned, Records, Schema, Table, learn_schema
from oddsift.tables.formats.files import Expected
from oddsift.tables.partitions import Sample

LEAST_HISTORY = 20  # with fewer, no record could reach a p-value of 0.05


def learned(history: Table, options: Options, seed: int) -> Normal:
    table = Partitioned(history)
    sample = table.sample(seed)
    schema = learn_schema(sample.frame, options)
    if sample.total < LEAST_HISTORY:
        raise InputError(
            f"the history is too short: it has {sample.total} records, "
            f"and at least {LEAST_HISTORY} are needed"
        )
    normal = Normal.fit(_encoded(schema, sample), seed)
    if sample.total == len(sample.frame):
        return normal
    counted = _counted(table, schema, normal.network.families, sample)
    return _normal(counted, normal.reference)


def updated(normal: Normal, history: Table, forget: float, seed: int) -> Normal:
    if isinstance(forget, bool) or not isinstance(forget, Real) or not 0 <= forget <= 1:
        raise InputError(f"forget must be a share from 0 to 1, not {forget!r}")
    # Each update needs draws of its own, or the same places would be spared every time.
    state = zlib.crc32(np.ascontiguousarray(normal.reference.codes))
    rng = np.random.default_rng([seed, state, normal.history_rows])
    new = _added(normal, Partitioned(history), rng)
    old = updating.without(normal, float(forget), rng) if forget else normal
    if forget and old is normal:
        notice(f"nothing was forgotten: forget={forget} is less than the oldest records' share")
    whole = updating.joined(old, new, rng)
    if len(whole.reference) < LEAST_HISTORY:
        raise InputError(
            f"forget={forget} would leave the model {len(whole.reference)} records to compare "
            f"with, and at least {LEAST_HISTORY} are needed"
        )
    return whole


def _added(normal: Normal, table: Partitioned, rng: np.random.Generator) -> Normal:
    """The new records alone, under the structure of `normal`."""
    schema, families = normal.schema, normal.network.families
    sample = table.sample(int(rng.integers(2**63)), Expected(schema.expected.optional))
    if not sample.total:
        raise InputError("the new history has no rows")
    records = _encoded(schema, sample)
    if sample.total == len(records):
        counted = census.merged(schema, [Census.of(families, records)])
    else:
        counted = _counted(table, schema, families, sample)
    return _normal(counted, records.take(rng.permutation(len(records))))


def _encoded(schema: Schema, sample: Sample) -> Records:
    if sample.total == len(sample.frame):
        return schema.encode(sample.frame)
    with collected():  # counting gives these notices, and with the table's own row numbers
        records = schema.with_nothing_told().encode(sample.frame)
    return replace(records, schema=schema)


def _counted(table: Partitioned, schema: Schema, families: list[Family], sample: Sample) -> Census:
    job = partial(_census_of, schema, families, sample.frame.columns)
    with progress.task("Counting every record"):
        counted = census.merged(schema, workers.spread(job, table))
    if counted.rows != sample.total:
        raise InputError(
            f"the history changed while it was read, from {sample.total:,} records to "
            f"{counted.rows:,}; fit on a copy of it"
        )
    return counted


def _census_of(
    schema: Schema, families: list[Family], columns: Sequence[str], partition: Partition
) -> Census:
    chunks = schema.encode_partition(partition, modelled_only=True, optional=columns)
    return census.merged(schema, (Census.of(families, records) for records in chunks))


def _normal(counted: Census, reference: Records) -> Normal:
    schema = counted.novelty.taken_into(reference.schema)
    return Normal(counted.network, reference.under(schema), counted.rows)
