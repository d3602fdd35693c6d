"""Limits on text inputs, set well above real use, and reading a text file within a limit."""

import unicodedata
from pathlib import Path

import regex

from fewvox.errors import LimitError
from fewvox.files import PathLike, read_text

MAX_WORD_CHARACTERS = 200
MAX_WORD_PHONES = 400
MAX_VARIANTS = 64
MAX_MARKS_ON_A_LETTER = 200
MAX_TABLE_LINE_CHARACTERS = 5000
MAX_LEXICON_BYTES = 64 * 2**20
MAX_LEXICON_ENTRIES = 1_000_000
MAX_RULES_BYTES = 2**20
MAX_RULES = 10_000
MAX_CONTEXTS = 500
MAX_REWRITE_CHARACTERS = 500_000
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_SHEET_ROWS = 2**20
MAX_SHEET_COLUMNS = 256
MAX_WORD_LIST_BYTES = 16 * 2**20
MAX_WORD_LIST_ENTRIES = 50_000
MAX_WORD_LIST_CHARACTERS = 4_000_000
MAX_ENTRY_CHARACTERS = 1000
MAX_GRAMMAR_BYTES = 4 * 2**20
MAX_GRAMMAR_TOKENS = 500_000
MAX_GRAMMAR_NESTING = 100
MAX_GRAMMAR_ARCS = 1_000_000
MAX_LANGUAGE_MODEL_BYTES = 256 * 2**20
MAX_NGRAMS = 5_000_000
MAX_NGRAM_ORDER = 9
MAX_TEXT_WORDS = 5_000_000


_TOO_MANY_MARKS = regex.compile(rf"(?<!\p{{M}})\p{{M}}{{{MAX_MARKS_ON_A_LETTER + 1}}}")


def check_limit(amount: int, limit: int, what: str, where: object) -> None:
    if amount > limit:
        raise LimitError(f"{where} is over the limit of {limit:,} {what}. Make it smaller.")


def read_limited(path: PathLike, max_bytes: int, encoding: str) -> str:
    """The text of a file with Unix line ends, refused unread if it is too large."""
    if Path(path).is_file():
        check_limit(Path(path).stat().st_size, max_bytes, "bytes", path)
    return unix_lines(read_text(path, encoding))


def composed(text: str, where: object = "The text") -> str:
    """The text in NFC. A long run of marks is refused, since normalising it takes quadratic time."""
    if len(text) > MAX_MARKS_ON_A_LETTER and not text.isascii() and (run := _TOO_MANY_MARKS.search(text)):
        check_limit(len(run[0]), MAX_MARKS_ON_A_LETTER, "marks on one letter", where)
    return unicodedata.normalize("NFC", text)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
