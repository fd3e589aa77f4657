"""Files and frames in, integer codes out. The only place that knows formats and column types."""

from oddsift.tables.bins import bin_edges
from oddsift.tables.core import (
    Column,
    Options,
    Records,
    Role,
    Schema,
    Table,
    chunks,
    learn_schema,
    read,
)

__all__ = [
    "Column",
    "Options",
    "Records",
    "Role",
    "Schema",
    "Table",
    "bin_edges",
    "chunks",
    "learn_schema",
    "read",
]
