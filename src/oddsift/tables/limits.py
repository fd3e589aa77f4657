"""How large an input may be. Each limit is far above real use and is checked before the cost."""

from oddsift.runtime.messages import InputError

MIB = 2**20

COLUMNS = 5_000
CELL_BYTES = 1 * MIB
LINE_BYTES = 16 * MIB
NESTING = 32
CELLS_AT_ONCE = 1_000_000_000
SHEET_CELLS = 50_000_000
DOCUMENT_BYTES = 1024 * MIB  # a JSON array or a workbook, which cannot be read in parts
UNPACKED_BYTES = 64 * MIB  # a packed file may always grow to this,
UNPACKED_RATIO = 200  # and beyond it to this many times its own size


def check_columns(count: int, source: str) -> None:
    if count > COLUMNS:
        raise InputError(f"{source} has {count:,} columns or more; the limit is {COLUMNS:,}")


def check_nesting(depth: int, source: str) -> None:
    if depth > NESTING:
        raise InputError(f"{source} has fields nested deeper than the limit of {NESTING} levels")


def check_cells(count: int, source: str, most: int) -> None:
    if count > most:
        raise InputError(f"{source} has {count:,} cells or more; the limit at once is {most:,}")


def check_document(size: int, source: str) -> None:
    if size > DOCUMENT_BYTES:
        raise InputError(
            f"{source} must be read whole and is over the limit of {DOCUMENT_BYTES // MIB:,} MiB "
            "for that; save it as CSV, JSON Lines or Parquet"
        )


def check_unpacked(size: int, packed: int, source: str) -> None:
    if size > max(UNPACKED_BYTES, UNPACKED_RATIO * packed):
        raise InputError(
            f"{source} unpacks to over {UNPACKED_BYTES // MIB} MiB and over {UNPACKED_RATIO} "
            "times its size, which is the limit; if that is right, unpack it first"
        )


LONG_LINE = f"the record is longer than the limit of {LINE_BYTES // MIB} MiB"
LONG_CELL = f"a cell is longer than the limit of {CELL_BYTES // MIB} MiB"
