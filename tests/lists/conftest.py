import pytest

import oddsift
from oddsift.tables.formats import files
from tests.lists.samples import log, with_cells


@pytest.fixture(scope="session")
def history():
    return log(5_000, 0)


@pytest.fixture(scope="session")
def model(history):
    return oddsift.fit(history, id="ticket")


@pytest.fixture(scope="session")
def batch():
    """Rows 100 to 139 are a surge, and rows 7, 8 and 900 are odd on their own."""
    table = with_cells(log(1_000, 1), range(100, 140), user="sue", command="copy", site="west")
    table = with_cells(table, [7], command="format")
    return with_cells(with_cells(table, [8], bytes=1e6), [900], site="moon")


@pytest.fixture
def small_chunks(monkeypatch):
    """Call it to cut every table into chunks of that many rows, and to keep none of them."""

    def cut(rows):
        monkeypatch.setattr(files, "CHUNK_CELLS", 10 * rows)
        monkeypatch.setattr("oddsift.lists.chunked.HELD_CELLS", 0)

    return cut
