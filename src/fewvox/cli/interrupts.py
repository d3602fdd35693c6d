"""Stopping promptly on Ctrl-C, even inside a compiled loop, where Python cannot see the signal."""

import os
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_GRACE_SECONDS = 0.6  # What is left of a second goes to removing files.
_INTERRUPTED = 130
_SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def prompt_stop() -> Iterator[None]:
    """After Ctrl-C or SIGTERM, the block has a moment to unwind. If it has not by then, the process ends."""
    # Being told to stop unwinds like Ctrl-C, so that scratch and half-written files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    unwound = threading.Event()
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    earlier = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(receiver, unwound), daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        unwound.set()
        sender.close()


def _watch(signals: socket.socket, unwound: threading.Event) -> None:
    with signals:
        while number := signals.recv(1):
            if number[0] in (signal.SIGINT, signal.SIGTERM) and not unwound.wait(_GRACE_SECONDS):
                _abandon()


def _abandon() -> None:
    try:
        from fewvox.files import TEMPORARY

        for path in TEMPORARY.copy():
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
        if sys.stderr.isatty():  # A progress bar hides the cursor.
            os.write(sys.stderr.fileno(), _SHOW_CURSOR)
    finally:
        os._exit(_INTERRUPTED)
