"""oddsift inspect"""

import zipfile
from pathlib import Path

import oddsift
from oddsift.cli.options import Output, Reading
from oddsift.cli.output import deliver, guard
from oddsift.runtime import progress


def inspect(
    table: list[str], /, *, reading: Reading = Reading(), output: Output = Output()
) -> None:
    """Show each column's role and why; for a model, also its network.

    Args:
        table: A table, or a model file.
    """
    guard([output], [table])
    from oddsift.report import frames, text_columns
    from oddsift.tables import Options, learn_schema

    if len(table) == 1 and _is_model(Path(table[0])):
        reading.refuse_with_model()
        description = text_columns.describe_model(oddsift.load(table[0]))
        write = text_columns.write_model
    else:
        with progress.task("Reading"):
            schema = learn_schema(table, Options(**reading.keywords()))
        description, write = text_columns.describe_columns(schema), text_columns.write_table
    deliver(
        output,
        lambda page: write(page, description),
        lambda: frames.of_columns(description),
        lambda: description,
    )


def _is_model(path: Path) -> bool:
    """A workbook is a zip file too. One too damaged to open is judged by its name."""
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, NotImplementedError, ValueError, zipfile.BadZipFile):
        return path.suffix in (".oddsift", ".model")
