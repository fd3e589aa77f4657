"""A small audit log, in which each user has a favourite command."""

import numpy as np
import polars as pl

USERS = np.array(["fred", "sue", "ann", "bob"])
COMMANDS = np.array(["edit", "view", "copy", "execute"])


def log(rows, seed):
    rng = np.random.default_rng(seed)
    user = rng.integers(0, 4, rows)
    command = np.where(rng.random(rows) < 0.97, user, rng.integers(0, 4, rows))
    return pl.DataFrame(
        {
            "ticket": [f"t{seed}-{row}" for row in range(rows)],
            "user": USERS[user],
            "command": COMMANDS[command],
            "site": rng.choice(["north", "south", "west"], rows, p=[0.6, 0.3, 0.1]),
            "bytes": rng.lognormal(5, 0.5, rows).round(2),
        }
    )


def with_cells(table, rows, **cells):
    chosen = pl.int_range(pl.len()).is_in(list(rows))
    return table.with_columns(
        pl.when(chosen).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in cells.items()
    )
