"""A short cut through a long lexicon, nearly all of whose lines are a word and phones with no variants or comment."""

import re
from collections.abc import Callable, Iterator

from fewvox.text.pronunciation.columns import Columns
from fewvox.text.pronunciation.entries import Entry
from fewvox.text.tables import MAX_CELL_LINES

HEAD_LINES = 2000
"""These are read in full, and show the layout."""

_WORD = r"""(?P<word>[^\s",;#/'(\ufeff][^\s",;(\ufeff]{0,199})"""
_PROBABILITY = r"(?P<probability>[01]\.[0-9]+)"
_PHONES = (
    r'(?:(?P<slash>/)|(?P<bracket>\[))?(?P<phones>(?![-+.0-9\s])[^\t"|,;~⁓/\[\](#\ufeff]{1,400})'
    r"(?(slash)/)(?(bracket)\])"
)
_NO_COMMENT = r'(?![\s"]*[#/;])'
_MFA_FIGURES = r"(?:(?:\t[0-9]\.[0-9]+){3})?"


def take_plain_entries(lines: list[str], read: Callable[[str], tuple[Columns, list[Entry]]]) -> list[Entry]:
    """The entries on the plain lines after the head. Those lines are emptied, so that `read` can be given the rest."""
    columns, expected = read("\n".join(lines[:HEAD_LINES]))
    for delimiter in "\t,;":
        pattern = re.compile(_headed(columns, delimiter) if columns.places else _unheaded(delimiter))
        found = set(_taken(lines[:HEAD_LINES], expected[0][0] - 1 if expected else 0, pattern))
        if 3 * len(found) > 2 * HEAD_LINES and found.issubset(expected):
            return list(_taken(lines, HEAD_LINES, pattern))
    return []


def _unheaded(delimiter: str) -> str:
    if delimiter == "\t":
        return f"{_WORD}(?:\t{_PROBABILITY}{_MFA_FIGURES}\t|\t| +){_PHONES}"
    return f"{_quoted(_WORD, 'a')}{delimiter}(?:{_PROBABILITY}{delimiter})?{_quoted(_PHONES, 'b')}"


def _headed(columns: Columns, delimiter: str) -> str:
    word, phones, probability = columns.places
    cells = [f'(?:[^"{delimiter}]*|"[^"]*")'] * columns.width
    # Tables that were joined repeat their header.
    cells[word or 0] = _quoted(f"(?!(?i:{re.escape(columns.headings[0])})){_WORD}", "a")
    cells[phones or 0] = _quoted(_PHONES, "b")
    if probability is None or probability in (word, phones):
        return f"{_NO_COMMENT}(?P<probability>){delimiter.join(cells)}"
    cells[probability] = _PROBABILITY + "?"
    return _NO_COMMENT + delimiter.join(cells)


def _quoted(pattern: str, name: str) -> str:
    return f'(?P<{name}>"?){pattern}(?P={name})'


def _taken(lines: list[str], first: int, pattern: re.Pattern[str]) -> Iterator[Entry]:
    spared = MAX_CELL_LINES  # A quoted cell may run over this many lines.
    for index in range(first, len(lines)):
        if not (match := pattern.fullmatch(lines[index])):
            spared = MAX_CELL_LINES if lines[index].count('"') % 2 else spared
        elif spared:
            spared -= 1
        else:
            word, probability, phones = match.group("word", "probability", "phones")
            lines[index] = ""
            yield index + 1, word, float(probability) if probability else 1.0, phones.strip()
