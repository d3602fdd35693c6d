"""The table of measurements, with a row for each phone."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

from fewvox import outputs
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.results import text_cell


@dataclass(frozen=True, slots=True)
class PhoneMeasurement:
    """One row of the table. Times are in seconds, and frequencies in hertz. None is a value that it does not have."""

    path: str
    """The recording's path in the corpus, without its suffix."""
    speaker: str
    word: str
    word_start: float | None
    word_end: float | None
    phone: str
    previous_phone: str
    next_phone: str
    """Either neighbour is `sil` at a pause."""
    vowel: bool | None
    stress: int | None
    """Of a vowel: 1 primary, 2 secondary, 0 none."""
    tone: str
    start: float
    end: float
    duration: float
    intensity: float | None
    """Mean power, in Praat's decibels."""
    pitch: float | None
    """The median of the voiced frames."""
    f1: float | None
    f2: float | None
    f3: float | None
    """The formants are those at the midpoint of a vowel, or of any other voiced phone."""
    ceiling: float
    """The formant ceiling of this voice."""
    corrected: bool
    """Whether someone has corrected the utterance since fewvox aligned it."""
    doubt: str
    """What the aligner found wrong here."""


_COLUMNS = [field.name for field in fields(PhoneMeasurement)]
_DECIMALS = dict.fromkeys(("word_start", "word_end", "start", "end", "duration"), 4) | {"intensity": 1, "pitch": 1}


def check_table(path: PathLike, inputs: Iterable[PathLike], *, overwrite: bool) -> None:
    """Before long work: raise unless the table can be written there."""
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} names a workbook. End the table's name in .csv or .tsv, which spreadsheets open.")
    outputs.check([path], inputs, overwrite=overwrite)


def write_table(rows: Iterable[PhoneMeasurement], path: PathLike, *, overwrite: bool) -> None:
    """In UTF-8, with commas if the name ends in .csv and otherwise with tabs."""
    delimiter = "," if Path(path).suffix.lower() == ".csv" else "\t"
    with outputs.replacing(path, overwrite=overwrite) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(_COLUMNS)
        writer.writerows([_cell(getattr(row, name), _DECIMALS.get(name, 0)) for name in _COLUMNS] for row in rows)


def _cell(value: str | float | None, decimals: int) -> str:
    if isinstance(value, bool):
        return str(value).upper()  # R, pandas and spreadsheets all read TRUE and FALSE.
    return "" if value is None else text_cell(value) if isinstance(value, str) else f"{value:.{decimals}f}"
