import threading

from cytarium_desktop import right_of_way as module
from cytarium_desktop.right_of_way import RightOfWay


def giving_way(right):
    job = threading.Thread(target=right.give_way, daemon=True)
    job.start()
    return job


def test_a_job_waits_until_the_window_is_done(monkeypatch):
    monkeypatch.setattr(module, "LONGEST_SECONDS", 600)
    right = RightOfWay()
    with right.taken():
        job = giving_way(right)
        job.join(0.05)
        assert job.is_alive()
    job.join(60)
    assert not job.is_alive()


def test_a_dialog_left_open_does_not_stop_jobs():
    right = RightOfWay()
    with right.taken():
        job = giving_way(right)
        job.join(60)
        assert not job.is_alive()
