import os
import signal
import subprocess
import sys
import threading

import pytest

from fewvox.parallel import workers

# The hash takes hours in one call to compiled code, which never looks at signals.
STUCK = """
import hashlib, signal, sys
from fewvox import outputs
from fewvox.cli.interrupts import prompt_stop
from fewvox.workspace import workspace

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.

def stuck():
    print(flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, 1000)

with prompt_stop(), workspace(1) as (executor, folder), outputs.replacing("out") as draft:
    (folder / "clip").write_text("speech")
    executor.submit(stuck).result() if sys.argv[1] == "worker" else stuck()
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize(("thread", "number"), [("worker", signal.SIGINT), ("main", signal.SIGTERM)])
def test_a_command_stuck_in_compiled_code_ends_and_leaves_nothing(tmp_path, thread, number):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", STUCK, thread], cwd=tmp_path, env=environment, stdout=-1) as process:
        try:
            process.stdout.readline()
            assert len(list(tmp_path.iterdir())) == 2
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
            process.send_signal(number)
            assert process.wait(30) == 130
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_reaches_a_running_task():
    started, futures = threading.Event(), []

    def long_task():
        started.set()
        for _ in range(2000):
            threading.Event().wait(0.01)

    def interrupted():
        with workers(1) as executor:
            futures.append(executor.submit(long_task))
            started.wait()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert isinstance(futures[0].exception(), KeyboardInterrupt)
