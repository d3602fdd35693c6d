"""A number of a range as one word, which is written in digits and said in the pronouncer's language."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product

from fewvox.text.limits import MAX_VARIANTS
from fewvox.text.numbers import spell_number
from fewvox.text.pronunciation import Pronouncer, Pronunciation, Word
from fewvox.text.pronunciation.words import ranked

# Variants multiply along a long number, so each way to spell it keeps only its likeliest few.
_VARIANTS_OF_A_SPELLING = 2


def numeral(digits: str, pronouncer: Pronouncer) -> Word:
    """The lexicon's entry for the digits wins. Then come CLDR's spellings, and last the pronouncer's own reading."""
    if listed := pronouncer.lexicon.get(digits):
        return Word(digits, listed, False)
    spellings = spell_number(float(digits) if "." in digits else int(digits), pronouncer.language or "")
    variants = ranked(chain.from_iterable(_joined(pronouncer.transcribe(spelling)) for spelling in spellings))
    if not variants and not digits.startswith("-"):  # The pronouncer would take the sign for punctuation.
        variants = ranked(_joined(pronouncer.transcribe(digits)))
    return Word(digits, variants[:MAX_VARIANTS], False)


def _joined(words: Sequence[Word]) -> Iterator[Pronunciation]:
    for parts in islice(product(*(word.pronunciations for word in words)), _VARIANTS_OF_A_SPELLING):
        phones = tuple(phone for part in parts for phone in part.phones)
        yield Pronunciation(phones, phones, sum(part.log_probability for part in parts))
