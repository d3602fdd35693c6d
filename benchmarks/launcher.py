"""Runs a command and writes what it cost as JSON: `python -S launcher.py REPORT COMMAND...`. Linux only.

A process inherits its parent's peak memory, so the parent has to be as small as this one. It also adopts orphans,
so that a worker process which nobody waits for is still counted.
"""

import ctypes
import json
import os
import resource
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environ), 0)
    wall_seconds = time.perf_counter() - start
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = [os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss * 1024]
    with open(report, "w") as file:  # noqa: PTH123  (pathlib would add a megabyte)
        json.dump(figures, file)
