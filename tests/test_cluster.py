"""A real scheduler and two worker processes on 127.0.0.1."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import polars as pl
import pytest
from distributed import Client, LocalCluster

import oddsift
from oddsift.cli.app import run
from oddsift.runtime import cluster, progress
from oddsift.tables import partitions
from oddsift.tables.formats import files
from tests.worlds import altered, days, orders

pytestmark = pytest.mark.xdist_group("cluster")


def scheduler():
    return LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")


@pytest.fixture(scope="module")
def processes():
    return []


@pytest.fixture(scope="module")
def client(processes):
    with scheduler() as local, Client(local, set_as_default=False) as client:
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        processes += [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            yield client
        finally:
            for process in processes:
                process.kill()
                process.wait()


def jobs_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize("kind", ["parquet", "csv", "frame"])
def test_fit_update_and_rank_are_as_local(client, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(partitions, "_SAMPLE_ROWS", (2_000, 2_000))
    monkeypatch.setattr(files, "CHUNK_CELLS", 15_000)
    table = altered(orders(6_000, 0), 2, seller="rare")
    if kind != "frame":
        for number, part in enumerate(table.iter_slices(2_000)):
            getattr(part, f"write_{kind}")(tmp_path / f"{number}.{kind}")
        table = tmp_path
    before = jobs_done(client)
    here = oddsift.fit(table).update(table, 0.2)
    there = oddsift.fit(table, cluster=client).update(table, 0.2, cluster=client)
    assert there.rank(table, top=50, cluster=client).equals(here.rank(table, top=50))
    assert all(done > before[worker] for worker, done in jobs_done(client).items())


@pytest.mark.parametrize("method", ["default", "fgss"])
def test_scan_is_as_local(client, method):
    model = oddsift.fit(orders(1_000, 0))
    batch = altered(orders(200, 1), 30, payment="gift", product="p9")
    there = model.scan(batch, method=method, replicates=39, cluster=client.scheduler.address)
    assert there.to_json() == model.scan(batch, method=method, replicates=39).to_json()


def test_evaluate_is_as_local(client):
    table, settings = orders(1_000, 0), {"batches": 6, "batch_rows": 100, "methods": []}
    there = oddsift.evaluate(table, cluster=client, **settings)
    assert there.to_dict() == oddsift.evaluate(table, **settings).to_dict()


def test_a_workers_fault_and_notice_reach_the_user(client, tmp_path, caplog):
    model = oddsift.fit(orders(500, 0))
    orders(50, 1).write_csv(tmp_path / "a.csv")
    altered(orders(50, 2).cast(pl.String), 1, price="oops").write_csv(tmp_path / "b.csv")
    model.rank(tmp_path, cluster=client)
    assert caplog.text.count("row 50: 'oops'") == 1
    with pytest.raises(oddsift.InputError, match="lacks the column 'depot'"):
        model.rank(orders(50, 1).drop("depot"), cluster=client)


def test_monitor_is_as_local_when_a_worker_is_killed(client, processes):
    @contextmanager
    def killing(label, total):
        yield lambda _: label == "Scanning periods" and processes[0].kill()

    events = days(24, rows=100)
    with progress.shown_by(killing):
        there = oddsift.monitor(events, cluster=client)
    assert len(client.nthreads()) == 1
    assert there.to_dict() == oddsift.monitor(events).to_dict()


@pytest.mark.parametrize("command", ["fit", "rank", "scan", "monitor", "evaluate"])
def test_an_unreachable_scheduler(command, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    table = str(tmp_path / "t.csv")
    orders(1_000, 0).write_csv(table)
    extra = {"fit": ["-o", str(tmp_path / "model")], "scan": ["--history", table]}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert run([command, table, *extra.get(command, []), "--cluster", address]) == 2
    assert f"cannot reach a Dask scheduler at {address}" in capsys.readouterr().err


def test_a_cluster_without_workers(monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    with scheduler() as local, pytest.raises(oddsift.InputError, match="dask worker"):
        oddsift.fit(orders(100, 0), cluster=local.scheduler_address)


def test_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(oddsift.InputError, match=r"oddsift\[cluster\]"):
        oddsift.fit(orders(100, 0), cluster="tcp://127.0.0.1:1")
