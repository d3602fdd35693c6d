"""Keeping the results of slow steps, so that an interrupted recipe goes on from where it stopped."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from fewvox.files import replacing

Made = TypeVar("Made")


def cached(path: Path, make: Callable[[], Made]) -> Made:
    """What `make` gives. It is made once, and then read from `path`."""
    if not path.exists():
        made = make()
        with replacing(path) as draft, draft.open("wb") as file:
            pickle.dump(made, file)
    with path.open("rb") as file:
        return pickle.load(file)
