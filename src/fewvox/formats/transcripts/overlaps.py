"""Square brackets mark noises, and also speech that overlaps. Only the other speaker's text shows which."""

from collections.abc import Iterable, Sequence

import regex

from fewvox.text.conventions import STAMP, names_event

_BRACKETS = regex.compile(rf"(?!{STAMP})\[([^\[\]\n]{{1,200}})\]")
_STAND_IN = regex.compile(r"(?i)\b(?:name|place|redacted|removed|anonymi[sz]ed|pause|silence|sic)\b")


def with_overlaps_marked(texts: Sequence[str], pairs: Iterable[tuple[int, int]]) -> list[str]:
    """The texts, with ⌈ ⌉ and ⌊ ⌋ for the square brackets that hold overlapping speech.

    pairs: the indices of one speaker's text and of another's that may break into it. They overlap if the second starts
    with words in square brackets, and the first has words in square brackets too.
    """
    marked = list(texts)
    for first, second in pairs:
        if not marked[second].startswith("[") or "[" not in marked[first]:
            continue
        above, below = _speech_in_brackets(marked[first]), _speech_in_brackets(marked[second])
        if above and below and below[0].start() == 0:
            for index, span, marks in (first, above[-1], "⌈⌉"), (second, below[0], "⌊⌋"):
                marked[index] = (
                    f"{marked[index][: span.start()]}{marks[0]}{span[1]}{marks[1]}{marked[index][span.end() :]}"
                )
    return marked


def _speech_in_brackets(text: str) -> list[regex.Match[str]]:
    return [span for span in _BRACKETS.finditer(text) if not names_event(span[0]) and not _STAND_IN.search(span[0])]
