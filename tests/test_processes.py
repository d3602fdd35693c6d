import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

import fewvox
from fewvox import processes
from fewvox.language.acoustic import clips
from fewvox.language.acoustic.model import as_model
from fewvox.parallel import local_map, ordered_map, workers
from tests.speech import SAMPLES, hiss, write

# Each task gives the number of the process that ran it.
WHERE = partial(eval, "__import__('time').sleep(0.01) or __import__('os').getpid()")


def places(executor, count=12):
    return set(ordered_map(executor, WHERE, count * [{}]))


def is_running(pid):
    return "Z" not in (
        subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout or "Z"
    )


def test_tasks_are_shared_with_as_many_workers_as_there_are_cores_and_work_for():
    for jobs, most, expected in (3, 9, 3), (4, 2, 2), (1, 9, 1), (4, 1, 1):
        with workers(jobs, most) as executor:
            found = places(executor)
            assert (len(found), os.getpid() in found) == (expected, True)
            assert list(ordered_map(executor, partial(pow, 2), range(99))) == [2**power for power in range(99)]
        assert not any(map(is_running, found - {os.getpid()}))


def test_what_a_worker_cannot_do_is_done_here():
    with workers(2, 2) as executor:
        (worker,) = places(executor) - {os.getpid()}
        assert list(ordered_map(executor, lambda number: -number, range(9))) == [-number for number in range(9)]
        assert set(local_map(executor, WHERE, 4 * [{}])) == {os.getpid()}
        for future in [executor.submit(int, "no number") for _ in range(9)]:
            assert isinstance(future.exception(), ValueError)
        assert worker in places(executor)
        os.kill(worker, signal.SIGKILL)
        assert places(executor) == {os.getpid()}


def test_a_program_that_is_not_python_is_not_started_again(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with workers(2, 2) as executor:
        assert places(executor) == {os.getpid()}


SCRIPT = """
import signal
from fewvox.parallel import ordered_map
from fewvox.workspace import workspace

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
TASK = "import os, time; open(f'{os.getpid()}.pid', 'w')\\nfor _ in range(3000): time.sleep(0.01)"
with workspace(2, 2) as (executor, folder):
    list(ordered_map(executor, exec, 3 * [TASK]))
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_of_a_script_with_no_main_guard_end_with_it(tmp_path, ending):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "script.py"], **options) as script:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        script.send_signal(ending)
        script.wait(20)
    wait_until(lambda: not any(is_running(path.stem) for path in tmp_path.glob("*.pid")))
    assert len(list(tmp_path.glob("fewvox-*"))) == (ending == signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_processes_are_used_from_a_quarter_of_an_hour_on(tmp_path):
    path, codebook = write(tmp_path, "a", hiss(10), ""), as_model("compact").codebook
    utterance = clips.Utterance("a", path, "", "")
    assert [clips.processes_for(codebook, count * [utterance]) for count in (0, 80, 95, 365)] == [1, 1, 3, 12]
    assert clips.processes_for(as_model("large").codebook, 365 * [utterance]) == 1
    assert clips.processes_for(codebook, 365 * [clips.Utterance("a", tmp_path / "missing.wav", "", "")]) == 1


def test_processes_align_as_one_thread_does(monkeypatch):
    expected, sent, answered = fewvox.align(SAMPLES, language="en-us", jobs=1), [], []
    call = processes.Worker.call

    def watched(*arguments):
        sent.append(arguments[1])
        result = call(*arguments)
        answered.append(arguments[1])
        return result

    monkeypatch.setattr(processes.Worker, "call", watched)
    monkeypatch.setattr(clips, "_LEAST_PROCESS_SECONDS", 1)
    monkeypatch.setattr(clips, "_PROCESS_SECONDS", 1)
    assert fewvox.align(SAMPLES, language="en-us", jobs=2) == expected
    assert len(answered) == len(sent) > 0
