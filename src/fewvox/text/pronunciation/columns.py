"""Finding the columns of a lexicon or of spelling rules by their headings."""

from collections.abc import Mapping
from typing import NamedTuple

import regex

from fewvox.errors import InputError
from fewvox.text.tables import Fault, Row, under_header

PHONES_HEADING = r"(?:.*_)?(?:ipa|x-?sampa|arpabet|phon|phones?|sounds?|(?:pron[ou]n|phon[eé][mt]|transcri|ausspr).*)"
_COMMENTARY = regex.compile(r"gloss(?:es)?|(?:meaning|example|translation|note|comment)s?|pos")
_BOOKKEEPING = regex.compile(r"id|no\.?|nr\.?|number|index|count|freq.*|prob.*|weight|definition")
_PHONES_ALONE = regex.compile(r"ipa|x-?sampa|arpabet|phones|(?:pronunciation|transcription)s?")
_HEADER_ROWS = 5


class Columns(NamedTuple):
    rows: list[Row]
    headings: tuple[str, ...] = ()  # Of the columns found, in the order asked for. Empty if there is no header.
    faults: tuple[Fault, ...] = ()
    places: tuple[int | None, ...] = ()  # Where those columns are, among the `width` that the header has.
    width: int = 0


def _is_other(heading: str) -> bool:
    """Whether a heading is of a column that holds neither spellings nor phones."""
    return bool(_COMMENTARY.fullmatch(heading) or _BOOKKEEPING.fullmatch(heading))


def named_columns(rows: list[Row], patterns: Mapping[str, str], name: object) -> Columns:
    """The rows under the header, with their cells in the order of `patterns`. With no header, the rows as they are.

    patterns: for each column, a regular expression for its heading. The first two columns must be there.
    """

    def positions(headings: list[str]) -> list[int | None]:
        words = headings if len(headings) > 1 else headings[0].split("_")
        return [next((i for i, x in enumerate(words) if regex.fullmatch(p, x)), None) for p in patterns.values()]

    def names_both(headings: list[str]) -> bool:
        first, second, *_ = positions(headings)
        return first is not None and second is not None and first != second

    def lacks_the_first(headings: list[str]) -> bool:
        first, phones, *_ = positions(headings)
        alone = len(named := list(filter(None, headings))) == 1 and _PHONES_ALONE.fullmatch(named[0])
        return first is None and phones is not None and bool(alone or any(map(_is_other, headings)))

    # In the very first row, a heading for the phones is enough: the other may be in any language.
    table = under_header(rows, lambda headings: positions(headings)[:2] == [None, 1] and not _is_other(headings[0]), 1)
    table = table or under_header(rows, names_both, _HEADER_ROWS)
    if table is None:
        if under_header(rows, lacks_the_first, _HEADER_ROWS):
            wanted = next(iter(patterns))
            raise InputError(f"The header of {name} names no '{wanted}' column. Add that column, or give it that name.")
        if under_header(rows, lambda h: positions(h)[0] is not None and any(map(_COMMENTARY.fullmatch, h)), 1):
            raise InputError(f"The header of {name} names no column of phones. Name that column 'phones'.")
        return Columns(rows)
    if len(table.headings) == 1:  # Spaces part the headings, so they cannot show where a row's cells lie.
        if other := next(filter(_COMMENTARY.fullmatch, table.headings[0].split("_")), None):
            raise InputError(f"{name} has a column '{other}', which spaces cannot part from the phones. Use tabs.")
        return Columns([row for row in rows if row.line > table.header.line and row.cells != table.header.cells])
    first, *others = positions(table.headings)
    columns = [first or 0, *others]
    picked = [
        row
        if len(row.cells) == 1
        else Row(row.line, [row.cells[i] if i is not None and i < len(row.cells) else "" for i in columns])
        for row in table.rows
    ]
    headings = tuple("" if i is None else table.headings[i] for i in columns)
    faults = tuple((line, "more cells than the header has") for line in table.too_wide)
    return Columns(picked, headings, faults, tuple(columns), len(table.headings))
