import json
import zipfile

import pytest

import oddsift
from tests.worlds import altered, day, days, orders


@pytest.fixture(scope="module")
def model():
    refunds = altered(day(0)[:20], 20, payment="refund")
    return oddsift.fit(days(21, 100)).with_known("refunds", refunds)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.oddsift")
    return tmp_path / "model.oddsift"


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return path


def test_a_loaded_model_gives_the_same_results(model, path):
    batch = altered(altered(day(21, 100), 15, payment="refund").reverse(), 10, region="r8")
    loaded = oddsift.load(path)
    assert loaded.score(batch).equals(model.score(batch))
    assert loaded.rank(batch).equals(model.rank(batch))
    assert loaded.scan(batch).to_json() == model.scan(batch).to_json()
    assert loaded.scan(batch).known


def test_saving_is_repeatable(path):
    oddsift.load(path).save(path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_a_cut_off_file(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(oddsift.InputError, match="cut off or damaged"):
        oddsift.load(path)


def test_a_foreign_file(tmp_path):
    orders(50, 0).write_csv(tmp_path / "table.csv")
    orders(50, 0).write_excel(tmp_path / "table.xlsx")
    for name in ("table.csv", "table.xlsx"):
        with pytest.raises(oddsift.InputError, match="is not an oddsift model"):
            oddsift.load(tmp_path / name)


def test_no_such_file(tmp_path):
    with pytest.raises(oddsift.InputError, match="absent"):
        oddsift.load(tmp_path / "absent")


def test_a_newer_format(path):
    with pytest.raises(oddsift.InputError, match=r"format 99.*Upgrade"):
        oddsift.load(rewritten(path, lambda manifest: manifest.update(version=99)))


def test_an_edge_to_no_column(path):
    def change(manifest):
        nodes = manifest["state"]["normal"]["network"]["nodes"]
        next(node for node in nodes if node["parents"])["parents"][0] = 500

    with pytest.raises(oddsift.InputError, match="damaged"):
        oddsift.load(rewritten(path, change))


def test_too_short_a_history():
    with pytest.raises(oddsift.InputError, match="too short: it has 5 records"):
        oddsift.fit(orders(5, 0))
