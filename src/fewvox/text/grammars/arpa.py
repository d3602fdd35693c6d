"""Reading n-gram models in the ARPA format."""

import math
import re
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple, NoReturn

import numpy as np

from fewvox.arrays import Bools, Floats, Ints
from fewvox.errors import InputError
from fewvox.text.grammars.ngram import END, NgramModel, find_keys
from fewvox.text.limits import MAX_NGRAM_ORDER, MAX_NGRAMS, check_limit

_DATA = re.compile(r"^[ \t]*\\data\\[ \t]*$", re.MULTILINE)
# The first line of the files that IRSTLM lays out like ARPA, but fills with other numbers.
_IRSTLM = re.compile(r"\s*([iq]ARPA)\b")
_COUNT = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")
_HEADING = re.compile(rb"\n[ \t]*\\(?:(\d{1,9})-grams:|end\\)[ \t]*(?=\n)")
# By custom, this log probability or less means never.
_NEVER = -99.0
_CHUNK_BYTES = 2**21


def is_arpa(text: str) -> bool:
    return "\\data\\" in text and bool(_DATA.search(text))


class _Rows(NamedTuple):
    line: Ints
    words: Ints  # (rows, order)
    log_probability: Floats
    log_backoff: Floats


class _Reader:
    def __init__(self, name: object) -> None:
        self.name = name
        self.index: dict[bytes, int] = {}

    def refuse(self, line: int, fault: str) -> NoReturn:
        raise InputError(f"{self.name}, line {line}: {fault}. Write the ARPA file again with the tool that made it.")

    def require(self, good: Bools, lines: Ints, fault: str) -> None:
        if not good.all():
            self.refuse(int(lines[~good].min()), fault)

    def _numbers(self, fields: list[bytes], lines: Ints) -> Floats:
        try:
            numbers = np.fromiter(map(float, fields), float, len(fields))
        except ValueError:
            numbers = np.array([_number(field) for field in fields])
        self.require(numbers < -_NEVER, lines, "expected a base-10 logarithm")
        return np.where(numbers <= _NEVER, -np.inf, numbers) * math.log(10)

    def rows(self, chunk: bytes, first_line: int, order: int) -> _Rows:
        """Parse whole lines, without a loop over them."""
        codes = np.frombuffer(chunk, np.uint8)
        blank = (codes == 32) | ((codes >= 9) & (codes <= 13))
        field_starts = np.flatnonzero(~blank & np.append(True, blank[:-1]))
        widths = np.bincount(np.searchsorted(np.flatnonzero(codes == 10), field_starts))
        lines, widths = first_line + np.flatnonzero(widths), widths[widths > 0]
        self.require((widths > order) & (widths <= order + 2), lines, f"expected a number and {order} word(s)")
        fields = np.array(chunk.split(), object)
        first = np.cumsum(widths) - widths
        log_probability = self._numbers(fields[first].tolist(), lines)
        self.require(log_probability < 1e-3, lines, "the probability is above 1")
        log_backoff, backs_off = np.zeros(len(first)), widths == order + 2
        log_backoff[backs_off] = self._numbers(fields[first[backs_off] + order + 1].tolist(), lines[backs_off])
        tokens = fields[(first[:, None] + np.arange(1, order + 1)).ravel()].tolist()
        if order == 1:
            for token in tokens:
                self.index.setdefault(token, len(self.index))
        words = np.fromiter(map(self.index.get, tokens, repeat(-1)), np.int32, len(tokens)).reshape(-1, order)
        self.require(words.min(axis=1) >= 0, lines, "a word is not among the 1-grams")
        # Sphinx's models give the end of a sentence -99 and still end their sentences.
        ends = (words[:, -1] == self.index.get(END.encode(), -1)) & np.isinf(log_probability)
        log_probability[ends] = _NEVER * math.log(10)
        return _Rows(lines, words, log_probability, log_backoff)

    def section(self, body: bytes, line: int, order: int, declared: int) -> _Rows:
        parts, count, heading_line = [], 0, line
        for chunk in _chunks(body):
            parts.append(self.rows(chunk, line, order))
            line += chunk.count(b"\n")
            if (count := count + len(parts[-1].line)) > declared:
                break
        if count != declared:
            found = "more" if count > declared else f"only {count}"
            self.refuse(heading_line, f"the header promises {declared} {order}-grams, but {found} follow")
        return _Rows(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _number(field: bytes) -> float:
    try:
        return float(field)
    except ValueError:
        return math.nan


def _chunks(body: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(body):
        end = body.find(b"\n", start + _CHUNK_BYTES) + 1 or len(body)
        yield body[start:end]
        start = end


def parse_arpa(text: str, name: object = "The language model") -> NgramModel:
    """Read from the line `\\data\\` to the line `\\end\\`. Histories and back-offs may be missing."""
    if not (opening := _DATA.search(text)):
        raise InputError(f"{name} is not an ARPA model: it has no line '\\data\\'.")
    if kind := _IRSTLM.match(text):
        raise InputError(
            f"{name} is in IRSTLM's {kind[1]} format, whose scores are not those of ARPA. Convert it with IRSTLM's "
            "compile-lm."
        )
    reader = _Reader(name)
    # Bytes split at ASCII white space only, so a word may hold any other space.
    data = text[opening.end() :].encode(errors="replace") + b"\n"
    headings = []
    for heading in _HEADING.finditer(data):
        headings.append(heading)
        if heading[1] is None or len(headings) > MAX_NGRAM_ORDER:
            break
    declared = {int(n): int(count) for n, count in _COUNT.findall(data[: headings[0].start() if headings else None])}
    check_limit(max(declared, default=0), MAX_NGRAM_ORDER, "words in an n-gram", name)
    check_limit(sum(declared.values()), MAX_NGRAMS, "n-grams", name)
    if not headings or headings[-1][1] is not None:
        raise InputError(f"{name} is cut short: it has no line '\\end\\'. Copy it again.")
    orders = [int(heading[1]) for heading in headings[:-1]]
    if (
        not declared.get(1)
        or orders != [*range(1, len(orders) + 1)]
        or any(declared[n] for n in declared.keys() - orders)
    ):
        raise InputError(f"{name} needs a line 'ngram N=COUNT' and a section '\\N-grams:' for each order from 1 up.")

    sections = []
    for order, heading, following in zip(orders, headings, headings[1:], strict=False):
        line = 1 + text.count("\n", 0, opening.end()) + data.count(b"\n", 0, heading.end())
        sections.append(
            reader.section(data[heading.end() : following.start() + 1], line, order, declared.get(order, 0))
        )
    if model := _model(reader, sections):
        return model
    for order in range(len(sections) - 1, 1, -1):
        sections[order - 1] = _with_histories(sections[order - 1], sections[order])
        check_limit(sum(len(rows.line) for rows in sections), MAX_NGRAMS, "n-grams", name)
    model = _model(reader, sections)
    assert model
    model.fill_by_backing_off()
    return model


def _model(reader: _Reader, sections: list[_Rows]) -> NgramModel | None:
    """The trie of these n-grams, or None if the history of one is not among the shorter n-grams."""
    keys, log_probabilities, log_backoffs, ends = np.array([-1]), [np.zeros(1)], [np.zeros(1)], []
    for rows in sections:
        size, history = len(reader.index), np.zeros(len(rows.line), np.int64)
        for column in rows.words.T[:-1]:
            history, found = find_keys(keys, history * size + column)
            if not found.all():
                return None
        new = history * size + rows.words[:, -1]
        by_key = np.argsort(new, kind="stable")
        reader.require(np.diff(new[by_key]) > 0, rows.line[by_key][1:], "the n-gram is there twice")
        keys = np.append(keys, new[by_key])
        log_probabilities.append(rows.log_probability[by_key])
        log_backoffs.append(np.zeros(len(new)) if rows is sections[-1] else rows.log_backoff[by_key])
        ends.append(len(keys))
    vocabulary = tuple(token.decode() for token in reader.index)
    return NgramModel(vocabulary, tuple(ends), keys, np.concatenate(log_probabilities), np.concatenate(log_backoffs))


def _with_histories(shorter: _Rows, longer: _Rows) -> _Rows:
    """`shorter`, and the histories of `longer` that pruning took from it, with NaN for their probabilities."""
    words = np.concatenate([shorter.words, longer.words[:, :-1]])
    order = np.lexsort(words.T)  # It is stable, so of equal rows the first is the one from `shorter`.
    firsts = order[np.append(True, np.diff(words[order], axis=0).any(axis=1))[: len(order)]]
    missing = firsts[firsts >= len(shorter.line)] - len(shorter.line)
    added = longer.line[missing], longer.words[missing, :-1], np.full(len(missing), np.nan), np.zeros(len(missing))
    return _Rows(*(np.concatenate(pair) for pair in zip(shorter, added, strict=True)))
