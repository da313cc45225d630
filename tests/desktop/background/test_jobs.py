import threading

import pytest
from PySide6.QtCore import QObject, QThread

from cytarium_desktop.background.jobs import Task, running_jobs, wait_for_cancelled


@pytest.fixture
def task(application):
    owner = QObject()
    task = Task(owner, wants_partial=True)
    yield task
    task.cancel()
    wait_for_cancelled()
    assert running_jobs() == 0


def forever(progress):
    while True:
        progress(0.5)


def test_work_runs_in_a_thread_of_its_own_and_reports_back(task, qtbot):
    heard = []

    def work(progress):
        progress(0.5, "half", "rough")
        return QThread.currentThread()

    task.partial.connect(heard.append)
    task.start(work, lambda thread: heard.append(thread is not QThread.currentThread()))
    qtbot.waitUntil(lambda: not task.busy)
    assert heard == ["rough", True]


def test_a_newer_job_disconnects_the_older_even_if_that_ends_well(task, qtbot):
    heard, release = [], threading.Event()
    task.start(lambda _: release.wait() and "old", heard.append)
    task.start(lambda _: "new", heard.append)
    release.set()
    qtbot.waitUntil(lambda: running_jobs() == 0)
    qtbot.wait(20)
    assert heard == ["new"]


def test_cancel_stops_the_work_and_says_nothing(task, qtbot):
    task.start(forever, pytest.fail)
    task.failed.connect(pytest.fail)
    task.cancel()
    qtbot.waitUntil(lambda: running_jobs() == 0)


def test_an_error_reaches_the_window(task, qtbot):
    with qtbot.waitSignal(task.failed) as failure:
        task.start(lambda _: 1 / 0, pytest.fail)
    assert isinstance(failure.args[0], ZeroDivisionError)


def test_a_job_ends_with_the_widget_that_started_it(qtbot):
    owner = QObject()
    Task(owner).start(forever)
    owner.deleteLater()
    qtbot.waitUntil(lambda: running_jobs() == 0)
