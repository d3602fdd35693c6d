"""Which letter is likely to come next in a word, from the counts of words alone."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.language.transcription.letters import count_words, letters_of, lowered
from fewvox.text.grammars.arpa import is_arpa
from fewvox.text.grammars.ngram import NgramModel
from fewvox.text.kneser_ney import estimate_from_counts
from fewvox.text.language_model import read_unzipped
from fewvox.text.limits import MAX_TEXT_WORDS, check_limit
from fewvox.text.unspaced import is_unspaced

_ORDER = 7
MAX_WORDS = 200_000
"""Different ones. Past this, the rarest are dropped."""
# Anything longer is a phrase, as is a word of a script without spaces, and the model must not hold what was said.
_LONGEST_WORD = 40


def vocabulary(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """The sum of several counts of words. The first that has a word gives its capitals."""
    total, spellings = Counter[str](), dict[str, str]()
    for word, count in (entry for part in counts for entry in part.items()):
        if len(word) <= _LONGEST_WORD and not is_unspaced(word):
            total[spellings.setdefault(lowered(word), word)] += count
    return dict(total.most_common(MAX_WORDS))


def read_words(path: PathLike, encoding: str) -> Counter[str]:
    """The counts of a text's words."""
    text = read_unzipped(path, encoding)
    check_limit(text.count(" ") + text.count("\n"), MAX_TEXT_WORDS, "words", path)
    if is_arpa(text):
        raise InputError(f"{path} is an ARPA model. For transcription, give the plain text that it was made from.")
    if not (counts := count_words(text.splitlines())):
        raise InputError(f"{path} has no words. Give plain text in the language's spelling.")
    return counts


def spellable(words: Mapping[str, int], letters: Sequence[str], name: object) -> dict[str, int]:
    """The words that use only these letters. `name` is for the note on the others."""
    known = set(letters)
    kept = {word: count for word, count in words.items() if known.issuperset(letters_of(lowered(word)))}
    if not kept:
        raise InputError(f"No word of {name} is in the letters of the transcripts. Is it in another spelling?")
    if others := [word for word in words if word not in kept]:
        note = "note: %d words of %s are left out, since they have letters that no transcript has: %s"
        logging.getLogger("fewvox").warning(note, len(others), name, " ".join(others[:5]))
    return kept


def letter_model(words: Mapping[str, int], letters: Sequence[str]) -> NgramModel:
    """Each word is a sentence of letters, whose start mark has the blank's number and whose end has the space's."""
    number = {letter: index for index, letter in enumerate(letters)}
    counts = Counter[tuple[int, ...]]({(index,): 1 for index in range(2, len(letters))} if not words else {})
    for word, count in words.items():
        counts[tuple(number[letter] for letter in letters_of(lowered(word)) if letter in number)] += count
    return estimate_from_counts(counts, len(letters), _ORDER)
