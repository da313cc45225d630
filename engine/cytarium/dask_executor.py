"""A facility's Dask cluster as an executor. Only `connected` opens a connection."""

import pickle
import platform
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

from cytarium.errors import CytariumError, FileError, ParameterError

PATIENCE_SECONDS = 10

_unpickling = threading.Lock()
_function_in = lru_cache(maxsize=1)(pickle.loads)


@contextmanager
def connected(address: str) -> Iterator[Executor]:
    """Leaving it withdraws the tasks that are left, and leaves the cluster running."""
    try:
        import distributed
    except ImportError as error:
        raise ParameterError(
            "scheduler",
            "Work on a cluster needs Dask, which is not installed.",
            'Install Cytarium with its extra, as in pip install ".[dask]", or name no scheduler.',
        ) from error

    try:
        # The client would take a blank address as a request to start a cluster.
        distributed.comm.get_address_host_port(address)
        client = distributed.Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ParameterError(
            "scheduler",
            f"No Dask scheduler could be reached at “{address}” ({error}).",
            "Check that it is running, and give its address as tcp://HOST:PORT.",
        ) from error
    try:
        yield _Cluster(client)
    except distributed.KilledWorker as error:
        raise CytariumError(
            "One sample ended every worker of the cluster that tried it.",
            "Give the workers more memory or fewer threads.",
        ) from error
    except (CancelledError, distributed.client.ClosedClientError) as error:
        raise CytariumError(
            f"The Dask scheduler at {address} dropped the work or was lost.",
            "Check that it is running, and run this again.",
        ) from error
    finally:
        client.close()


class _Cluster(Executor):
    """Sends a function once for all its calls, since it holds every sample's description.

    Dask is given only bytes. It would unpickle anything else beside a running task, and two
    threads that import the same libraries can deadlock.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor: Executor = client.get_executor(pure=False)
        self._function: object = None
        self._sent: Any = None

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        import cloudpickle

        if fn is not self._function:
            # As a task and not as scattered data, so that it outlives the worker that holds it.
            self._sent = self._client.submit(bytes, cloudpickle.dumps(fn), pure=False)
            self._function = fn
        arguments = cloudpickle.dumps((args, kwargs))
        return self._executor.submit(_call, _version(), self._sent, arguments)


def _call(expected: str, function: bytes, arguments: bytes) -> object:
    _check_version(expected)
    with _unpickling:
        fn, (args, kwargs) = _function_in(function), pickle.loads(arguments)
    try:
        return fn(*args, **kwargs)
    except FileError as error:
        raise FileError(
            error.path,
            f"On the worker {platform.node()}: {error.cause}",
            "Every worker needs the same data files at the same paths as this computer.",
        ) from error


def _check_version(expected: str) -> None:
    if _version() != expected:
        raise CytariumError(
            f"The worker {platform.node()} has {_version()}, and this computer has {expected}.",
            "Install the same versions on the cluster.",
        )


@cache
def _version() -> str:
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Cytarium {version('cytarium')} on Python {python}"
