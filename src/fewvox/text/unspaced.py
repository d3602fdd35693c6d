"""Finding the words in scripts that are written without spaces."""

from collections.abc import Callable, Iterable

import regex

from fewvox.text.tokens import word_key

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = regex.compile(f"[{_SCRIPTS}]")
# No word ends inside one of these: a letter with the vowel signs and small kana that lean on it, or other text.
_UNIT = regex.compile(rf"[เ-ไເ-ໄ]?[{_SCRIPTS}](?:[្္]\p{{L}}|[\p{{M}}\p{{Cf}}ะาำະາຳーゃゅょャュョ々])*+|[^{_SCRIPTS}]++")
_HAN_OR_NOT = regex.compile(r"\p{Han}+|\P{Han}+")
_LONGEST_HAN_WORD = 4


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED.search(text))


class Segmenter:
    """Splits text into the words of a lexicon: it covers as much as it can, with the fewest words."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._words = frozenset(filter(is_unspaced, keys))
        self._prefixes = frozenset(key[:length] for key in self._words for length in range(1, len(key) + 1))

    def split(self, text: str) -> list[str]:
        """The lexicon's words, and between them the runs of text that it lacks."""
        units: list[str] = _UNIT.findall(text)
        keys = list(map(word_key, units))
        # For the text from each unit on: the units left unknown, the words, and minus the end of its first word.
        best = [(0, 0, 0)] * (len(units) + 1)
        known = [False] * len(units)
        for start in reversed(range(len(units))):
            best[start], key = (best[start + 1][0] + 1, best[start + 1][1], -start - 1), ""
            for end in range(start + 1, len(units) + 1):
                if (key := key + keys[end - 1]) not in self._prefixes:
                    break
                if key in self._words and (cost := (best[end][0], best[end][1] + 1, -end)) < best[start]:
                    best[start], known[start] = cost, True
        words: list[list[str]] = []
        start, in_unknown_run = 0, False
        while start < len(units):
            end, joins = -best[start][2], not known[start] and is_unspaced(units[start])
            if not (joins and in_unknown_run):
                words.append([])
            words[-1] += units[start:end]
            start, in_unknown_run = end, joins
        return list(map("".join, words))


def split_han(text: str, is_word: Callable[[str], bool]) -> list[str]:
    """Chinese as single characters, but for the longest runs that `is_word` claims."""
    words = []
    for run in _HAN_OR_NOT.findall(text):
        start = 0
        while start < len(run):
            ends = range(min(start + _LONGEST_HAN_WORD, len(run)), start + 1, -1)
            end = next((end for end in ends if is_word(run[start:end])), start + 1) if is_unspaced(run) else len(run)
            words.append(run[start:end])
            start = end
    return words
