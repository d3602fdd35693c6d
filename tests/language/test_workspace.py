import errno
import threading
import time

import pytest

from fewvox import SetupError
from fewvox.workspace import workspace


def test_a_full_disk_names_the_remedy_and_leaves_nothing_though_a_worker_still_writes():
    folders, started = [], threading.Event()

    def write_late(folder):
        started.set()
        time.sleep(0.1)
        (folder / "clips").mkdir(parents=True)

    def fail():
        with workspace(1) as (executor, folder):
            folders.append(folder)
            executor.submit(write_late, folder)
            started.wait()
            raise OSError(errno.ENOSPC, "No room")

    with pytest.raises(SetupError, match="TMPDIR"):
        fail()
    assert not folders[0].exists()
