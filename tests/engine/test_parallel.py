import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cytarium import parallel
from cytarium.parallel import map_on_cores, map_samples, samples_on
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


def test_few_large_samples_are_held_at_once_however_many_cores(monkeypatch):
    with ThreadPoolExecutor(15) as pool:
        monkeypatch.setattr(parallel, "CORES", 16)
        monkeypatch.setattr(parallel, "_pool", lambda: pool)

        def work(item, alive):
            time.sleep(0.01)
            return threading.get_ident()

        third = parallel.VALUES_AT_ONCE // 3
        assert len(set(map_samples(work, range(40), values_each=third))) <= 3
        assert len(set(map_samples(work, range(40)))) > 3


def test_any_executor_takes_the_samples_and_only_while_it_is_chosen():
    def work(item, alive):
        return item, threading.current_thread().name.startswith("chosen")

    with ThreadPoolExecutor(3, "chosen") as pool:
        with samples_on(pool):
            assert map_samples(work, range(9)) == [(item, True) for item in range(9)]
        assert map_samples(work, range(9)) == [(item, False) for item in range(9)]


def test_blas_has_one_thread_while_samples_are_worked_on_and_its_own_again_after():
    def threads(*_):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def nested(item, alive):
        return map_samples(threads, range(2))[0] | threads()

    with threadpool_limits(2, "blas"):
        before = threads()
        assert all(seen <= {1} for seen in map_samples(nested, range(4)))
        assert threads() == before
