"""A worker process, which runs the tasks that are sent to it.

`multiprocessing` either forks, which is unsafe beside threads, or runs the user's script again in each child. A worker
is a new interpreter that imports only what its tasks need, so it serves a script with no main guard, or a notebook.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NoReturn

_START = "import sys; sys.path[:] = sys.argv[1:]; from fewvox.processes import serve; serve()"
# BLAS's sums change with its thread count, so a worker has one thread, as its parent does.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_SIZE_BYTES = 8


class WorkerError(Exception):
    """The worker has died, or could not unpickle or finish a task."""


class Worker:
    """Raises WorkerError if it cannot be started. Several threads may call it, and are served in turn."""

    def __init__(self) -> None:
        # In a bundled or embedded program, the executable is that program.
        if getattr(sys, "frozen", False) or not os.path.basename(sys.executable).lower().startswith("python"):  # noqa: PTH119
            raise WorkerError
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                start_new_session=True,  # Ctrl-C goes to the parent alone, which then stops its workers.
            )
        except OSError as error:
            raise WorkerError from error
        self._sending, self._receiving, self._function = threading.Lock(), threading.Lock(), b""

    def call(self, function: bytes, arguments: bytes) -> Any:
        """The result of a pickled function on a pickled tuple. The function is sent only when it changes."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        try:
            with self._sending:
                _send(requests, b"" if function is self._function else function, arguments)
                self._function = function
                self._receiving.acquire()  # Before another thread can send, so that each gets its own reply.
            try:
                return pickle.loads(_receive(replies))
            finally:
                self._receiving.release()
        except (OSError, EOFError, ValueError) as error:
            raise WorkerError from error

    def stop(self) -> None:
        """End it at once, even in the middle of a task."""
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def keep_freed_memory() -> None:
    """glibc keeps freed memory for reuse only up to the largest size freed so far. Fresh pages cost 5% of a run."""
    bytes(30 << 20)


def serve() -> NoReturn:
    """The worker's own loop. An empty reply means that the task failed."""
    replies, requests = os.fdopen(os.dup(1), "wb"), SimpleQueue[tuple[bytes, bytes]]()
    os.dup2(2, 1)  # Nothing that is printed may get among the replies.
    threading.Thread(target=_listen, args=(sys.stdin.buffer, requests), daemon=True).start()
    gc.set_threshold(1_000_000)
    keep_freed_memory()
    function: Any = None
    while True:
        new_function, arguments = requests.get()
        reply = b""
        with suppress(Exception):
            if new_function:
                function = None
                function = pickle.loads(new_function)
            reply = pickle.dumps(function(*pickle.loads(arguments)), pickle.HIGHEST_PROTOCOL)
        _send(replies, reply)


def _listen(pipe: IO[bytes], requests: SimpleQueue[tuple[bytes, bytes]]) -> NoReturn:
    """However the parent ends, its pipe closes, and the worker ends with it."""
    try:
        while True:
            requests.put((_receive(pipe), _receive(pipe)))
    finally:
        os._exit(0)


def _send(pipe: IO[bytes], *messages: bytes) -> None:
    for message in messages:
        pipe.write(len(message).to_bytes(_SIZE_BYTES))
        pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    size = int.from_bytes(header := pipe.read(_SIZE_BYTES))
    if len(header) < _SIZE_BYTES or len(message := pipe.read(size)) < size:
        raise EOFError
    return message
