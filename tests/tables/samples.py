"""A small table with every kind of column, and a way to compare two readings of it."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from oddsift.tables import learn_schema


def orders(rows=60, seed=0):
    generator = np.random.default_rng(seed)
    start = datetime(2024, 3, 1, 8, 30)
    return pl.DataFrame(
        {
            "order": [f"A{row:04}" for row in range(rows)],
            "when": [start + timedelta(hours=11 * row) for row in range(rows)],
            "city": generator.choice(["Zürich", "São Paulo", "Salem, OR", 'The "Hub"', "NA"], rows),
            "zip": generator.choice(["02134", "10001", "94105"], rows),
            "amount": (generator.lognormal(7, 1, rows) - 500).round(2),
            "quantity": generator.integers(1, 3000, rows),
            "paid": generator.random(rows) < 0.5,
            "note": [None if row % 3 else "late" for row in range(rows)],
        }
    )


def reading(table, schema=None, options=None):
    """All that the rest of the library can see of a table."""
    schema = schema or learn_schema(table, options)
    records = schema.encode(table)
    return {
        "columns": [(c.name, c.role, c.labels, c.edges.tolist()) for c in schema.columns],
        "codes": records.codes.tolist(),
        "numbers": np.nan_to_num(records.numbers, nan=-1e300).tolist(),
        "times": None if records.times is None else records.times.tolist(),
    }


def values(records, column=0):
    return [records.value(column, row) for row in range(len(records))]


def written(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
