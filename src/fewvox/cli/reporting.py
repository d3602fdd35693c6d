"""What `--report` does for `align` and `transcribe`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewvox.cli.console import with_flags, with_report
from fewvox.outcomes import Outcome

if TYPE_CHECKING:
    from fewvox.formats.records import Alignment


class Report:
    """Made before the work starts, so that a page which may not be replaced is refused at once."""

    def __init__(self, folder: Path, model: str, overwrite: bool, jobs: int | None) -> None:
        from fewvox.report.alignment import check_report

        check_report(folder, overwrite=overwrite)
        self._settings = {"folder": folder, "model": model, "overwrite": overwrite, "jobs": jobs}

    def written(
        self, write: Callable[..., Path], alignments: Sequence["Alignment"], outcomes: Sequence[Outcome], **more: Any
    ) -> list[Outcome]:
        """The outcomes, with one more if the page could not be written. Its messages name flags, not keywords."""
        shown = [replace(alignment, doubt=with_flags(alignment.doubt)) for alignment in alignments]
        told = [replace(outcome, reason=with_flags(outcome.reason)) for outcome in outcomes]
        return with_report(outcomes, partial(write, shown, outcomes=told, **self._settings, **more))
