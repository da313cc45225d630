"""On a cluster of two worker processes that the tests start, on the loopback address."""

import contextlib
import os
import shutil
import signal
import socket
import sys
import zipfile

import pandas as pd
import pytest

import cytarium
from batch_study import write_study
from cytarium import dask_executor
from cytarium.cli import main
from cytarium.errors import CytariumError, FileError
from cytarium.parallel import map_samples, samples_on
from cytarium.progress import Cancelled, Progress
from sameness import assert_same
from small_data import write_plate
from spectral_data import write_small_study

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.long


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        # Without the dashboard there is still a page of health checks, which needs a free port.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        dashboard_address=None,
        silence_logs=100,
    )


class Tally(distributed.SchedulerPlugin):
    name = "tally"

    def __init__(self):
        self.samples = set()

    def transition(self, key, start, finish, *args, **kwargs):
        if finish == "memory" and not key.startswith("bytes"):
            self.samples.add(key)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        cluster.scheduler.add_plugin(Tally())
        yield cluster


def tasks_run(cluster):
    return len(cluster.scheduler.plugins["tally"].samples)


@pytest.mark.parametrize(
    ("step", "options", "tasks"),
    [
        ("deef", {}, 10),
        ("deef", {"estimator": "landmark"}, 10),
        ("bootstrap", {"grid_points": 8}, 15),
        ("statistics", {}, 5),
        ("acquisition", {}, 5),
    ],
)
def test_the_cluster_gives_the_same_result(cluster, plate, step, options, tasks):
    before = tasks_run(cluster)
    remote = cytarium.Analysis(plate, scheduler=cluster.scheduler_address).run(step, **options)
    assert tasks_run(cluster) - before == tasks
    assert_same(remote, cytarium.Analysis(plate).run(step, **options))


def test_batches_are_fitted_and_corrected_on_the_cluster(cluster, tmp_path):
    before, study = tasks_run(cluster), write_study(tmp_path)
    remote = cytarium.Analysis(study, scheduler=cluster.scheduler_address)
    far = remote.run("statistics", batch="batch")
    assert tasks_run(cluster) - before == 2 * len(far.samples)
    near = cytarium.Analysis(study)
    assert_same(far, near.run("statistics", batch="batch"))
    assert_same(remote.run("clusters"), near.run("clusters"))


def test_raw_spectral_files_are_unmixed_on_the_cluster(cluster, tmp_path):
    before, study = tasks_run(cluster), write_small_study(tmp_path, samples=2)
    analysis = cytarium.Analysis(study / "raw", scheduler=cluster.scheduler_address)
    far = analysis.run("statistics", controls=study / "controls")
    assert tasks_run(cluster) - before == 2
    assert_same(
        far, cytarium.Analysis(study / "raw").run("statistics", controls=study / "controls")
    )


def test_data_in_memory_is_sent_along(cluster, plate):
    samples = [cytarium.read_fcs(path) for path in sorted(plate.glob("*.fcs"))]
    assert_same(cytarium.deef(samples, scheduler=cluster.scheduler_address), cytarium.deef(samples))


def test_a_worker_killed_half_way_changes_nothing(cluster, tmp_path):
    for seed in range(8):
        write_plate(tmp_path / f"plate {seed}", seed)
    start, killed = tasks_run(cluster), []

    class Killer(distributed.SchedulerPlugin):
        def transition(self, key, before, after, *args, **kwargs):
            # Each of the 40 samples is read in one task, and has its density in another.
            busy = [each for each in cluster.scheduler.workers.values() if each.processing]
            if busy and not killed and tasks_run(cluster) - start >= 60:
                killed.append(busy[0].address)
                pid = next(n.pid for n in cluster.workers.values() if n.worker_address in killed)
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    cluster.scheduler.add_plugin(Killer())
    remote = cytarium.deef(tmp_path, scheduler=cluster.scheduler_address)
    assert killed and killed[0] not in cluster.scheduler.workers
    assert_same(remote, cytarium.deef(tmp_path))


def test_the_address_is_written_nowhere(cluster, plate, tmp_path):
    address, out, before = cluster.scheduler_address, tmp_path / "out", tasks_run(cluster)
    assert main(["deef", str(plate), "--scheduler", address, "--out", str(out)]) == 0
    assert tasks_run(cluster) > before
    analysis = cytarium.Analysis.open(out / "analysis.cytarium")
    assert analysis.scheduler is None
    with zipfile.ZipFile(out / "analysis.cytarium") as project:
        texts = [project.read(name) for name in project.namelist()]
    texts += [path.read_bytes() for path in out.iterdir()]
    assert not any(b"127.0.0.1" in text for text in texts)

    before = tasks_run(cluster)
    place = ["place", str(out / "analysis.cytarium"), str(write_plate(tmp_path / "new", 1))]
    assert main([*place, "--scheduler", address, "--out", str(tmp_path / "far")]) == 0
    assert main([*place, "--out", str(tmp_path / "near")]) == 0
    assert tasks_run(cluster) == before + 5
    far, near = (pd.read_csv(tmp_path / name / "placed.csv") for name in ("far", "near"))
    pd.testing.assert_frame_equal(far, near)


def test_a_file_that_a_worker_cannot_see_is_explained(cluster, plate):
    cohort = cytarium.Analysis(plate).run("cohort")
    shutil.rmtree(plate)
    with (
        pytest.raises(FileError, match=r"well_0.fcs: On the worker .* same paths"),
        dask_executor.connected(cluster.scheduler_address) as executor,
        samples_on(executor),
    ):
        map_samples(lambda row, alive: cohort.read(row, ["CD3"]), [0])


def test_another_version_on_the_workers_is_refused(cluster, plate, monkeypatch):
    monkeypatch.setattr(dask_executor, "_version", lambda: "Cytarium 0")
    with pytest.raises(CytariumError, match="this computer has Cytarium 0"):
        cytarium.deef(plate, scheduler=cluster.scheduler_address)


def test_waiting_for_workers_can_be_cancelled(plate):
    with local_cluster(0) as empty:

        def cancel(*_):
            if empty.scheduler.tasks:
                raise Cancelled

        with pytest.raises(Cancelled):
            cytarium.deef(plate, scheduler=empty.scheduler_address, progress=Progress(cancel))


def test_a_lost_scheduler_is_explained(plate, monkeypatch):
    monkeypatch.setattr(dask_executor, "PATIENCE_SECONDS", 2)
    with local_cluster(0) as empty:

        def close(*_):
            if empty.scheduler.tasks:
                empty.close()

        with pytest.raises(CytariumError, match="was lost"):
            cytarium.deef(plate, scheduler=empty.scheduler_address, progress=Progress(close))


def test_an_address_without_a_scheduler_is_explained(plate, monkeypatch):
    monkeypatch.setattr(dask_executor, "PATIENCE_SECONDS", 0.3)
    with contextlib.closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "", "127.0.0.1:port"):
            with pytest.raises(CytariumError, match="No Dask scheduler"):
                cytarium.deef(plate, scheduler=address)


def test_without_the_extra_the_command_says_what_to_install(plate, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["stats", str(plate), "--scheduler", "", "--out", str(tmp_path / "out")]) == 1
    assert "[dask]" in capsys.readouterr().err
