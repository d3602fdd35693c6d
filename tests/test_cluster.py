import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import fewvox
from fewvox import progress
from fewvox.cluster import Cluster
from tests.speech import COMMANDS, SAMPLES, hiss, said, write


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_the_command_gives_the_threaded_result(client, english, tmp_path, command):
    options = "--language", "en-us", "--scheduler", client.scheduler.address
    assert command("adapt", SAMPLES / "train", "-o", tmp_path / "model", *options)[0] == 0
    assert (tmp_path / "model").read_bytes() == english.read_bytes()


def run_both_ways(client, command, *arguments):
    """A command's status and stdout in this process, and then on the cluster, which must have been given work."""

    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    here, before = command(*arguments, "-o", "here")[:2], tasks_done()
    there = command(*arguments, "-o", "there", "--scheduler", client.scheduler.address)[:2]
    assert tasks_done() > before
    return here, there


def test_transcribe_drafts_the_same(client, speller, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--model", speller, "--format", "srt"
    assert run_both_ways(client, command, "transcribe", SAMPLES / "commands", *options) == 2 * ((0, ""),)
    here, there = ({path.name: path.read_text() for path in Path(side).glob("*.srt")} for side in ("here", "there"))
    assert there == here
    assert sum(map(bool, here.values())) == len(COMMANDS)


def test_find_gives_the_same_hits_in_a_long_recording_and_in_short_ones(client, tmp_path, command, monkeypatch):
    shutil.copytree(SAMPLES / "commands", tmp_path / "corpus")
    write(tmp_path / "corpus", "long", np.concatenate([hiss(61), said("Good night"), hiss(1)]), "")
    monkeypatch.chdir(tmp_path)
    options = "--words", SAMPLES / "words.txt", "--language", "en-us"
    assert run_both_ways(client, command, "find", "corpus", *options) == 2 * ((0, ""),)
    assert Path("there").read_text() == Path("here").read_text()
    assert "long.wav\t61." in Path("here").read_text()


def test_a_worker_killed_in_mid_pass_changes_nothing(client):
    workers = list(client.run(os.getpid).values())

    def kill(stage, done, total):
        if stage == "Adapting to the corpus" and done == 1:
            os.kill(workers.pop(), signal.SIGTERM)

    with progress.watch(kill):
        found = fewvox.align(SAMPLES, language="en-us", jobs=Cluster(client))
    assert len(workers) == 1
    assert found.alignments == fewvox.align(SAMPLES, language="en-us").alignments


def test_a_malformed_address_is_refused(tmp_path, command):
    status, _, messages = command("align", SAMPLES, "-o", tmp_path, "--ipa", "--scheduler", "127.0.0.1:port")
    assert (status, "No Dask scheduler" in messages) == (2, True)


def test_workers_in_another_folder_find_relative_paths(client, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "train", tmp_path / "corpus")
    (tmp_path / "corpus" / "empty.wav").touch()
    (tmp_path / "corpus" / "empty.txt").write_text("hello")
    monkeypatch.chdir(tmp_path)
    assert str(tmp_path) not in client.run(os.getcwd).values()
    found = fewvox.check("corpus", jobs=Cluster(client))
    assert found.outcomes == fewvox.check("corpus").outcomes
    (failed,) = [outcome for outcome in found.outcomes if outcome.status == "failed"]
    assert failed.reason.startswith(os.path.join("corpus", "empty.wav is empty"))  # noqa: PTH118
