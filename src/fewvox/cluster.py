"""A Dask cluster as an executor. Its workers must see the corpus and TMPDIR at the same paths as this process."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fewvox.audio.sources import relative_to
from fewvox.errors import SetupError, import_extra
from fewvox.parallel import Jobs

_CONNECT_SECONDS = 10


class Cluster(Executor):
    """Wraps a `distributed.Client`, to pass as `jobs`. A function, with the model inside it, is sent only once."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._function: object = None
        self._sent: Any = None

    @property
    def tasks_ahead(self) -> int:
        """How many tasks `ordered_map` should keep submitted."""
        return 8 + 2 * sum(self._client.nthreads().values())

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        if function is not self._function:
            # As a task's result, unlike scattered data, it is made again if the workers that hold it die.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._function, self._sent = function, self._client.submit(_Shipped(function), pure=False)
        future: Future[Any] = self._executor.submit(_Call(arguments, keywords), self._sent)
        return future


class _Shipped:
    """Hides a function from Dask, which would otherwise search a partial's arguments for the keys of other tasks."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self) -> Callable[..., Any]:
        return self._function


class _Call:
    """A task's arguments, and the folder from which the relative paths of its recordings start."""

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._arguments, self._keywords, self._folder = arguments, keywords, Path.cwd()

    def __call__(self, function: Callable[..., Any]) -> Any:
        with relative_to(self._folder):
            return function(*self._arguments, **self._keywords)


@contextmanager
def connected(scheduler: str | None, jobs: Jobs = None) -> Iterator[Jobs]:
    """The cluster whose scheduler is at this address; with no address, `jobs` as it is."""
    if scheduler is None:
        yield jobs
        return
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    try:
        distributed.comm.get_address_host_port(scheduler)  # A client that fails on a wrong form cannot be closed.
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"No Dask scheduler answers at {scheduler}. Start one with: dask scheduler") from error
    with client:
        if not client.nthreads():
            raise SetupError(f"The scheduler has no workers. Start some with: dask worker {scheduler}")
        yield Cluster(client)
