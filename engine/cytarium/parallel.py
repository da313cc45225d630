"""Work on all cores, or on another executor. Kernels release the GIL, so threads are enough.

numba's own `parallel=True` is not used: its fallback thread layer aborts the process when two
jobs enter parallel code at once.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from cytarium.progress import SILENT, Progress

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
REPORT_SECONDS = 0.2
VALUES_AT_ONCE = 120_000_000  # about a gigabyte, with the copies that work makes


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding them takes longer than many a job, and only importing a module can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _SingleThreadedBlas:
    """BLAS's own threads would fight ours for the cores, and take several times as long.

    The limit holds for the whole process, so it is lifted when the last job has left.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs:
                self._limit.enter_context(
                    _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")
                )
            self._jobs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                self._limit.close()


single_threaded_blas = _SingleThreadedBlas()
_this_thread = threading.local()
_executor: ContextVar[Executor | None] = ContextVar("executor", default=None)


@contextmanager
def samples_on(executor: Executor | None) -> Iterator[None]:
    """Inside it, this thread's `map_samples` uses `executor`; for None, this computer's cores."""
    token = _executor.set(executor)
    try:
        yield
    finally:
        _executor.reset(token)


def map_samples[Item, Outcome](
    work: Callable[[Item, Progress], Outcome],
    items: Sequence[Item],
    progress: Progress = SILENT,
    message: str = "",
    *,
    values_each: int = 1,
) -> list[Outcome]:
    """`work(item, alive)` for each sample. `alive` lets it be cancelled; whole ones move the bar.

    `work` may run on another computer, and twice. So it must return all that it finds, and hold
    neither a `Progress` nor more data than it needs. `values_each` is the events × channels that
    the largest sample is read into: fewer cores work on large ones, so that memory stays bounded.
    """
    if (executor := _executor.get()) is not None:
        return _map_on(executor, work, items, progress, message)
    done: list[None] = []
    alive = Progress(lambda *_: progress(len(done) / len(items), message))

    def counted(item: Item) -> Outcome:
        outcome = work(item, alive)
        done.append(None)
        return outcome

    cores = max(VALUES_AT_ONCE // max(values_each, 1), 2)
    with single_threaded_blas:
        return map_on_cores(counted, items, alive, cores=cores)


def _map_on[Item, Outcome](
    executor: Executor,
    work: Callable[[Item, Progress], Outcome],
    items: Sequence[Item],
    progress: Progress,
    message: str,
) -> list[Outcome]:
    futures = [executor.submit(work, item, SILENT) for item in items]
    waiting = set(futures)
    try:
        while waiting:
            done, waiting = wait(waiting, REPORT_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            progress(1 - len(waiting) / len(futures), message)
    finally:
        for future in waiting:
            future.cancel()
    return [future.result() for future in futures]


def map_on_cores[Item, Outcome](
    work: Callable[[Item], Outcome],
    items: Sequence[Item],
    progress: Progress = SILENT,
    message: str = "",
    *,
    cores: int = CORES,
) -> list[Outcome]:
    """`[work(item) for item in items]`, one item per core at a time, reporting after each.

    Inside another call's `work` it runs in place, since the cores are busy already.
    """
    if len(items) < 2 or getattr(_this_thread, "is_worker", False):
        outcomes = []
        for item in items:
            outcomes.append(work(item))
            progress(len(outcomes) / len(items), message)
        return outcomes

    outcomes_by_index: dict[int, Outcome] = {}
    pending = iter(range(len(items)))
    taking = threading.Lock()
    failures: dict[int, BaseException] = {}

    def drain() -> None:
        _this_thread.is_worker = True
        try:
            while not failures:
                with taking:
                    index = next(pending, None)
                if index is None:
                    return
                try:
                    outcomes_by_index[index] = work(items[index])
                    progress(len(outcomes_by_index) / len(items), message)
                except BaseException as error:
                    failures[index] = error
        finally:
            _this_thread.is_worker = False

    # The caller works too, so a short task never waits behind another job's long one.
    assistants = [_pool().submit(drain) for _ in range(min(CORES, cores, len(items)) - 1)]
    drain()
    for assistant in assistants:
        if not assistant.cancel():
            assistant.result()
    if failures:
        raise failures[min(failures)]
    return [outcomes_by_index[index] for index in range(len(items))]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(CORES - 1, 1), thread_name_prefix="cytarium-core")
