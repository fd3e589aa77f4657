"""What a schema can tell a reader in advance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Expected:
    optional: Sequence[str] = ()  # fields that every JSON record may leave out
    numbers: Mapping[str, pl.DataType] = field(default_factory=dict)  # worth parsing on the way in


NOTHING = Expected()
