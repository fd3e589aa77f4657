"""Files and frames in, integer codes out. The only place that knows formats and column types."""

from oddsift.tables.bins import bin_codes, bin_edges
from oddsift.tables.columns import Column, Role
from oddsift.tables.formats.paths import input_files
from oddsift.tables.learning.clock import parse_times
from oddsift.tables.learning.history import learn_schema
from oddsift.tables.novelty import Novelty
from oddsift.tables.options import Options
from oddsift.tables.partitions import Partition, Partitioned, sample_size
from oddsift.tables.reading import Table, chunks, read
from oddsift.tables.records import Records
from oddsift.tables.schema import Schema
from oddsift.tables.streams import live
from oddsift.tables.times import NO_TIME

__all__ = [
    "NO_TIME",
    "Column",
    "Novelty",
    "Options",
    "Partition",
    "Partitioned",
    "Records",
    "Role",
    "Schema",
    "Table",
    "bin_codes",
    "bin_edges",
    "chunks",
    "input_files",
    "learn_schema",
    "live",
    "parse_times",
    "read",
    "sample_size",
]
