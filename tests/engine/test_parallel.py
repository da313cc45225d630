import threading

import pytest

from cytarium.parallel import map_on_cores
from cytarium.progress import Cancelled, Progress


def test_outcomes_keep_their_order_even_when_calls_nest():
    def row(a):
        return map_on_cores(lambda b: a * b, range(5))

    assert map_on_cores(row, range(30)) == [[a * b for b in range(5)] for a in range(30)]


def test_the_first_failing_item_gives_the_error():
    def work(item):
        if item >= 3:
            raise ValueError(item)

    with pytest.raises(ValueError, match=r"^3$"):
        map_on_cores(work, range(50))


def test_cancelling_leaves_the_rest_undone():
    done = []

    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        map_on_cores(done.append, range(10_000), Progress(cancel))
    assert len(done) < 1_000


def test_a_short_task_does_not_wait_behind_a_long_one():
    release = threading.Event()
    long = threading.Thread(target=map_on_cores, args=(lambda _: release.wait(60), range(256)))
    long.start()
    try:
        assert map_on_cores(abs, [-1, -2, -3]) == [1, 2, 3]
        assert long.is_alive()
    finally:
        release.set()
        long.join()


def test_parts_of_a_progress_nest():
    seen = []
    Progress(lambda fraction, *_: seen.append(fraction)).part(0.5, 1).part(0, 0.5)(0.5)
    assert seen == [0.625]
