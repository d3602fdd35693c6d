"""Reading spelling rules: fewvox's own tables, orthography profiles and Epitran's maps."""

from collections import Counter
from pathlib import Path

import regex

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.limits import MAX_RULES, MAX_RULES_BYTES, MAX_WORD_CHARACTERS, check_limit
from fewvox.text.pronunciation.columns import PHONES_HEADING, named_columns
from fewvox.text.pronunciation.epitran import EpitranMap, epitran_map
from fewvox.text.pronunciation.rules import EDGE, Rule, Rules, parse_context
from fewvox.text.pronunciation.transcriptions import SymbolReader, split_variants, syllable_letters
from fewvox.text.tables import Row, leave_out_lines, read_text_or_sheet, refuse_lines, split_rows
from fewvox.text.tokens import word_key

_HEADINGS = {
    "letters": r"letters?|spellings?|orth.*|graph.*|characters?|from",
    "phones": PHONES_HEADING + "|to|mapping|replacement",
    "left": r"left.*|preced.*",
    "right": r"right.*|follow.*",
}
_SILENT = {"∅", "-", "_", "NULL"}
_REMEDY = "Each line needs letters, then their phones (∅ if silent), then any contexts."


def read_rules(path: PathLike, encoding: str = "utf-8") -> Rules | EpitranMap:
    return parse_rules(read_text_or_sheet(path, MAX_RULES_BYTES, encoding), path, Path(path), encoding)


def parse_rules(
    text: str, name: object = "The rules table", path: Path | None = None, encoding: str = "utf-8"
) -> Rules | EpitranMap:
    """Read rows of letters, phones, left context and right context.

    path, encoding: where the text came from, to find and read the files that go with it.
    """
    rows, headings, too_wide, *_ = named_columns(split_rows(text, name), _HEADINGS, name)
    check_limit(len(rows), MAX_RULES, "rules", name)
    refuse_lines(name, too_wide, "Name every column, and keep the phones in one cell.")
    if not rows:
        raise InputError(f"{name} has no rules. Write letters and their phones on each line.")
    if headings == ("orth", "phon", "", ""):
        return epitran_map(rows, name, path, encoding)
    rows = [Row(line, cells if len(cells) > 1 else cells[0].split(None, 1)) for line, cells in rows]
    if not headings:
        _refuse_commentary(rows, name)
    elif headings[0] == "grapheme":
        rows = [Row(line, _from_profile(cells)) for line, cells in rows]
        if path is not None and (others := path.with_suffix(".rules")).is_file() and others != path:
            raise InputError(
                f"The profile {name} goes with the replacements in {others}, which fewvox cannot apply. Write them "
                "into the profile as rows with contexts, and then move that file away."
            )
    return _rules(rows, name, headings[1] if headings else "")


def _from_profile(cells: list[str]) -> list[str]:
    """Orthography profiles write word edges as `^` and `$`, and `source/sound` for a symbol that was corrected."""
    if len(cells) < 2:
        return [*cells, ""]
    letters, sounds, *contexts = cells
    letters = regex.sub(r"^\^(?=.)|(?<=.)\$$", EDGE, letters)
    if sounds == "NA":  # An empty cell, as R writes it.
        sounds = ""
    elif not sounds.startswith("/"):
        sounds = " ".join(symbol.rpartition("/")[2] for symbol in sounds.split())
    return [letters, sounds, *contexts]


def _refuse_commentary(rows: list[Row], name: object) -> None:
    """With no header, the third and fourth columns are contexts. An example or a note there would disable its rule."""
    spelled = set(word_key("".join(cells[0] for _, cells in rows)))
    faults = []
    for line, cells in rows:
        letters = word_key(cells[0]).strip(EDGE)
        for column, cell in enumerate(cells[2:4], 3):
            words = regex.findall(r"[\p{L}\p{M}]{3,}", regex.sub(r"\[[^\]]*\]", " ", word_key(cell)))
            if any(len(word) > 3 or letters in word or not spelled.issuperset(word) for word in words):
                faults.append((line, f"column {column} looks like an example or a note, and not like a context"))
        if any(cells[4:]):
            faults.append((line, "more than four columns"))
    refuse_lines(name, faults, "Add a header that names the columns, such as: letters, phones, left, right, example.")


def _rules(rows: list[Row], name: object, heading: str) -> Rules:
    sounds: dict[int, list[list[str]]] = {}
    faults = {}
    for line, cells in rows:
        try:
            sounds[line] = [[s for s in symbols if s not in _SILENT] for symbols in split_variants("".join(cells[1:2]))]
        except InputError as error:
            faults[line] = str(error)
    variants = [symbols for listed in sounds.values() for symbols in listed]
    reader = SymbolReader(Counter(symbol for symbols in variants for symbol in symbols), name, heading)
    # A table that never puts a space between phones means two by a cell such as `ka`.
    running = all(len(symbols) < 2 for symbols in variants)
    rules = []
    for line, cells in rows:
        letters = cells[0].strip(EDGE).replace("◌", "")
        if len(cells) > 1 and sounds.get(line) == [[]] and not word_key(letters):
            continue  # A profile may list the space, or an edge, as silent.
        place = None
        try:
            place = _place(cells)
            if len(cells) < 2 or line in faults:
                raise InputError(faults.get(line, "no phones"))
            rules += [_with_phones(place, symbols, reader, running) for symbols in sounds[line]]
        except InputError as error:
            faults[line] = str(error)
            if place is None and word_key(letters) and EDGE not in letters:  # It is unknown which words it covers.
                refuse_lines(name, faults.items(), _REMEDY)
            rules += [place._replace(unreadable=True)] if place else []
    leave_out_lines(name, list(faults.items()), len(rows), _REMEDY)
    return Rules(rules)


def _place(cells: list[str]) -> Rule:
    """A rule with the row's letters and contexts, and no phones yet."""
    letters, _, left, right, *_ = *cells, "", "", ""
    if max(map(len, cells)) > MAX_WORD_CHARACTERS:
        raise InputError(f"a cell is over the limit of {MAX_WORD_CHARACTERS} characters")
    # Edges may be written on the letters themselves: #kn, e#.
    left, right = left or EDGE * letters.startswith(EDGE), right or EDGE * letters.endswith(EDGE)
    letters = letters.strip(EDGE).replace("◌", "")
    if not word_key(letters) or EDGE in word_key(letters):
        raise InputError("no letters")
    parse_context(left), parse_context(right)
    return Rule(letters, (), (), left, right)


def _with_phones(rule: Rule, symbols: list[str], reader: SymbolReader, running: bool) -> Rule:
    if running and symbols and syllable_letters(reader.alphabet(symbols[0])):
        symbols = list(reader.split(symbols[0]))
    if word := next((symbol for symbol in symbols if syllable_letters(reader.alphabet(symbol)) > 3), None):
        raise InputError(f"'{word}' looks like an example, and not like a phone")
    marks = ""
    if symbols and reader.is_mark(symbols[0]):
        marks, symbols = reader.alphabet(symbols[0]).replace("◌", ""), symbols[1:]
    phones, labels = reader.read(symbols)
    return rule._replace(phones=phones, labels=labels, marks=marks)
