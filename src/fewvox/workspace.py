"""The workers of a job, and the scratch folder where they keep its clips."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from fewvox.errors import SetupError
from fewvox.files import TEMPORARY, is_full_disk
from fewvox.parallel import Jobs, workers


@contextmanager
def workspace(jobs: Jobs = None, processes: int = 1) -> Iterator[tuple[Executor, Path]]:
    """An executor from `workers`, and a scratch folder, which is removed once they have stopped."""
    with scratch_folder() as folder, workers(jobs, processes) as executor:
        yield executor, folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder under TMPDIR, which a cluster's workers must share."""
    folder = None
    try:
        with tempfile.TemporaryDirectory(prefix="fewvox-", ignore_cleanup_errors=True) as name:
            TEMPORARY.add(folder := Path(name))
            yield folder
    except OSError as error:
        if not is_full_disk(error):
            raise
        raise SetupError(
            f"The disk is full. fewvox keeps up to 300 MB for each hour of speech in {tempfile.gettempdir()}. Make "
            "room there, or set TMPDIR to a folder on another disk."
        ) from error
    finally:
        TEMPORARY.discard(folder)
