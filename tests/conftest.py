import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real speech."""
    folder = os.environ.get("FEWVOX_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real speech: set FEWVOX_DATA to the folder that docs/data.md describes")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skips_in_ci((yield))


def fail_skips_in_ci(report):
    if report.skipped and os.environ.get("FEWVOX_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure here: {report.longrepr[2]}"
    return report


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `fewvox ARGUMENTS`, and gives its exit status, stdout and stderr."""
    from fewvox.cli.main import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["fewvox", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def english(tmp_path_factory):
    """The file of `compact` adapted to the samples."""
    import fewvox
    from tests.speech import SAMPLES

    path = tmp_path_factory.mktemp("models") / "english.fewvox"
    fewvox.adapt(SAMPLES / "train", path, language="en-us")
    return path


@pytest.fixture(scope="session")
def speller(tmp_path_factory):
    """The file of `compact` taught to write the sample commands."""
    import fewvox
    from tests.speech import SAMPLES

    path = tmp_path_factory.mktemp("models") / "speller.fewvox"
    fewvox.adapt(SAMPLES / "commands", path, model="compact", transcribe=True)
    return path
