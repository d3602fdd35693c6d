"""Words that are written with digits or signs, and said in the pronouncer's language."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product

import regex

from fewvox.text.limits import MAX_VARIANTS
from fewvox.text.numbers import spell_number
from fewvox.text.pronunciation import Pronouncer, Pronunciation, Word
from fewvox.text.pronunciation.words import ranked

_AROUND_A_NUMBER = regex.compile(r"(\D*?)((?:^-)?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,9})?)(\D*)")
# Variants multiply along a long number, so each way to spell it keeps only its likeliest few.
_VARIANTS_OF_A_SPELLING = 2


def as_written(token: str, pronouncer: Pronouncer) -> Word:
    """One word with exactly this label, such as `21`, `50%` or `'r`."""
    if match := _AROUND_A_NUMBER.fullmatch(token):
        parts = (*pronouncer.transcribe(match[1]), _numeral(match[2], pronouncer), *pronouncer.transcribe(match[3]))
    else:
        parts = pronouncer.transcribe(token)
    return Word(token, ranked(islice(_joined(parts), MAX_VARIANTS)), False)


def _numeral(digits: str, pronouncer: Pronouncer) -> Word:
    """The lexicon's entry for the digits wins. Then come CLDR's spellings, and last the pronouncer's own reading."""
    if listed := pronouncer.lexicon.get(digits):
        return Word(digits, listed, False)
    spellings = spell_number(float(digits) if "." in digits else int(digits), pronouncer.language or "")
    for texts in spellings, () if digits.startswith("-") else (digits,):  # A pronouncer drops the sign.
        joined = (islice(_joined(pronouncer.transcribe(text)), _VARIANTS_OF_A_SPELLING) for text in texts)
        if variants := ranked(chain.from_iterable(joined)):
            break
    return Word(digits, variants, False)


def _joined(words: Sequence[Word]) -> Iterator[Pronunciation]:
    for parts in product(*(word.pronunciations for word in words)):
        phones = tuple(phone for part in parts for phone in part.phones)
        yield Pronunciation(phones, phones, sum(part.log_probability for part in parts))
