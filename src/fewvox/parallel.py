"""Running work on threads, processes or any other executor, with results that do not depend on how many there are."""

import ctypes
import os
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, TypeAlias, TypeVar, cast

from threadpoolctl import ThreadpoolController

from fewvox.errors import InputError
from fewvox.processes import Worker, WorkerError, keep_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")

Jobs: TypeAlias = int | Executor | None
"""A number of cores (None: all), or an executor to borrow."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
"""Those that this process may use."""

# Tasks submitted ahead of the one awaited: enough to keep a big machine busy, few enough to bound memory.
_AHEAD = max(8, 2 * CORES)
# A function that pickles to more than this, such as a huge grammar's search, is not copied into every process.
_MOST_SENT_BYTES = 2**28


class _OneBlasThread(ContextDecorator):
    """BLAS's sums change with its thread count. The setting is the process's, so the last user to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits.enter_context(_libraries(len(sys.modules)).limit(limits=1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Finding the loaded libraries takes milliseconds, so it is done again only after more `modules` are imported."""
    return ThreadpoolController()


one_blas_thread = _OneBlasThread()


class _Threads(ThreadPoolExecutor):
    """Python gives Ctrl-C to the main thread alone. These threads can be given it too, in the middle of a task."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.is_single = count == 1
        self._busy: set[int] = set()
        self._guard, self._interrupted = threading.Lock(), False

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        return super().submit(self._run, partial(function, *arguments, **keywords))

    def interrupt(self) -> None:
        """Raise KeyboardInterrupt in each running task, as soon as it is out of compiled code."""
        with self._guard:
            self._interrupted = True
            for thread in self._busy:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))

    def _run(self, task: Callable[[], Result]) -> Result:
        try:
            with self._guard:
                if self._interrupted:
                    raise KeyboardInterrupt
                self._busy.add(threading.get_ident())
            return task()
        finally:
            with self._guard:
                self._busy.discard(threading.get_ident())


class _Processes(_Threads):
    """Each worker holds up to two tasks, so that its next is always waiting. If all are full, one more runs here.

    What a worker cannot do is also done here. So a task's error is raised as usual, and a worker's death loses nothing.
    """

    def __init__(self, children: list[Worker], cores: int) -> None:
        self._children, self._places = children, deque(2 * children)
        self._function: object = None
        self._pickled = b""
        self.threads = _Threads(cores)
        """For `local_map`."""
        self.tasks_ahead = 3 * _AHEAD
        """Enough for this process to work on while the workers start."""
        super().__init__(len(self._places) + 1)

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        if function is not self._function:
            self._function, self._pickled = function, _pickled(function)
        return super().submit(
            self._delegate, b"" if keywords else self._pickled, partial(function, *arguments, **keywords), arguments
        )

    def _delegate(self, function: bytes, task: Callable[[], Result], arguments: tuple[Any, ...]) -> Result:
        with suppress(WorkerError), self._free_worker() as worker:
            if worker and function and (pickled := _pickled(arguments)):
                return cast(Result, worker.call(function, pickled))
        if not self._children:  # They were stopped, and the result is no longer wanted.
            raise CancelledError
        return task()

    @contextmanager
    def _free_worker(self) -> Iterator[Worker | None]:
        worker = None
        with suppress(IndexError):
            worker = self._places.popleft()
        try:
            yield worker
        finally:
            if worker:
                self._places.append(worker)

    def interrupt(self) -> None:
        self._stop_children()
        self.threads.interrupt()
        super().interrupt()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._stop_children()
        self.threads.shutdown(wait, cancel_futures=cancel_futures)
        super().shutdown(wait, cancel_futures=cancel_futures)

    def _stop_children(self) -> None:
        stopping, self._children = self._children, []
        for worker in stopping:
            worker.stop()


def _pickled(value: object) -> bytes:
    """Nothing if it cannot be sent, or is too large to be."""
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        if len(data := pickle.dumps(value, pickle.HIGHEST_PROTOCOL)) <= _MOST_SENT_BYTES:
            return data
    return b""


def _started(cores: int, processes: int) -> _Threads:
    children = []
    with suppress(WorkerError):
        for _ in range(min(cores, processes) - 1):
            children.append(Worker())
    return _Processes(children, cores) if children else _Threads(cores)


@contextmanager
def workers(jobs: Jobs = None, processes: int = 1) -> Iterator[Executor]:
    """An executor for `jobs`. BLAS keeps to one thread meanwhile.

    processes: the most that the work is large enough for, with this one. Tasks must then be safe to run twice.
    """
    if isinstance(jobs, int) and jobs < 1:
        raise InputError("The number of jobs must be at least 1.")
    executor = jobs if isinstance(jobs, Executor) else _started(jobs or CORES, processes)
    keep_freed_memory()
    with one_blas_thread:
        try:
            yield executor
        except KeyboardInterrupt:
            if executor is not jobs and isinstance(executor, _Threads):
                executor.interrupt()
            raise
        finally:
            if executor is not jobs:
                executor.shutdown(cancel_futures=True)


def local_map(executor: Executor, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For steps too short to send away, which may share arrays: on the executor's own threads, or else here."""
    executor = executor.threads if isinstance(executor, _Processes) else executor
    return list((executor.map if isinstance(executor, ThreadPoolExecutor) else map)(function, items))


def ordered_map(executor: Executor, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `executor.map`, but holding only a few results at a time."""
    if isinstance(executor, _Threads) and executor.is_single:  # Taking turns with one other thread only costs time.
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    ahead = getattr(executor, "tasks_ahead", _AHEAD)
    for item in items:
        pending.append(executor.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_groups(items: Iterable[Item], size: Callable[[Item], float], full: float) -> list[list[Item]]:
    """The items in order. A group is closed once their sizes add up to `full`."""
    groups, room = list[list[Item]](), 0.0
    for item in items:
        if room <= 0:
            groups.append([])
            room = full
        groups[-1].append(item)
        room -= size(item)
    return groups
