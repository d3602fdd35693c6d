"""How each input of a batch ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from fewvox.errors import InputError


@dataclass(frozen=True)
class Outcome:
    """One input's fate. A doubtful input is written but never trained on; a failed one has no output."""

    name: str
    status: Literal["done", "doubtful", "failed"] = "done"
    reason: str = ""
    """For a doubtful or failed input, the cause and the remedy. For a done one, anything worth a note."""


def tally(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return f"{counts['done']} done, {counts['doubtful']} doubtful, {counts['failed']} failed"


def nothing_to_train_on(outcomes: Iterable[Outcome]) -> InputError:
    return InputError("No recording can be trained on:" + "".join(f"\n  {o.name}: {o.reason}" for o in outcomes))
