"""A pronouncer as JSON data, for a model file."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from fewvox.errors import InputError
from fewvox.text.limits import (
    MAX_LEXICON_ENTRIES,
    MAX_RULES,
    MAX_VARIANTS,
    MAX_WORD_CHARACTERS,
    MAX_WORD_PHONES,
    check_limit,
)
from fewvox.text.pronunciation.entries import LazyLexicon, Lexicon
from fewvox.text.pronunciation.epitran import EpitranMap
from fewvox.text.pronunciation.pronouncer import Pronouncer
from fewvox.text.pronunciation.rules import Rule, Rules
from fewvox.text.pronunciation.words import Pronunciation
from fewvox.text.symbols import is_mark, normalise_phone

_Variants: TypeAlias = list[tuple[str, str, float]]
"""The phones, the labels and the log probability of each."""


def to_settings(pronouncer: Pronouncer) -> dict[str, Any]:
    """Everything that a pronouncer knows."""
    rules = pronouncer.rules
    return {
        "language": pronouncer.language,
        "ipa": pronouncer.ipa,
        "lexicon": {
            key: [(" ".join(v.phones), " ".join(v.labels), v.log_probability) for v in variants]
            for key, variants in pronouncer.lexicon.items()
        },
        "rules": [
            [rule.letters, " ".join(rule.phones), " ".join(rule.labels), rule.left, rule.right]
            + ([rule.marks, rule.unreadable] if rule.marks or rule.unreadable else [])
            for rule in (rules.rules if isinstance(rules, Rules) else ())
        ],
    } | ({"epitran": rules.to_settings()} if isinstance(rules, EpitranMap) else {})


def from_settings(settings: Mapping[str, Any]) -> Pronouncer:
    """The reverse of `to_settings`. Raises InputError if the data is damaged."""
    try:
        language, ipa = settings["language"], settings["ipa"]
        if not isinstance(language, str | None) or not isinstance(ipa, bool):
            raise ValueError("wrong type of language or ipa")
        check_limit(len(settings["rules"]), MAX_RULES, "rules", "the rules table")
        lexicon = _stored_lexicon(settings["lexicon"])
        if "epitran" in settings:
            return Pronouncer(lexicon, EpitranMap.from_settings(settings["epitran"]), ipa, language)
        rules = [_stored_rule(*rule) for rule in settings["rules"]]
        return Pronouncer(lexicon, Rules(rules) if rules else None, ipa, language)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"the stored pronunciations are not valid: {error}") from error


def _stored_lexicon(held: Mapping[str, _Variants]) -> Lexicon:
    check_limit(len(held), MAX_LEXICON_ENTRIES, "entries", "the lexicon")
    symbols = set[str]()
    for key, variants in held.items():
        _stored_text(key)
        check_limit(len(variants), MAX_VARIANTS, "pronunciations", "a word")
        for phones, labels, log_probability in variants:
            symbols.update(parted := phones.split())
            count = len(parted if labels == phones else labels.split())
            if not (0 < len(parted) == count <= MAX_WORD_PHONES and -math.inf < float(log_probability) <= 0):
                raise ValueError("a variant's phones and labels do not pair up, or its probability is out of range")
    for symbol in symbols:
        normalise_phone(symbol)
    return LazyLexicon(held, _stored_variants)


def _stored_variants(variants: _Variants) -> list[Pronunciation]:
    return [Pronunciation(*_stored_phones(phones, labels), float(weight)) for phones, labels, weight in variants]


def _stored_text(text: object) -> str:
    if not isinstance(text, str) or len(text) > 4 * MAX_WORD_CHARACTERS:
        raise ValueError("a spelling is not a short text")
    return text


def _stored_phones(phones: str, labels: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    pair = tuple(map(normalise_phone, phones.split())), tuple(labels.split())
    if not len(pair[0]) == len(pair[1]) <= MAX_WORD_PHONES:
        raise ValueError("phones and labels do not pair up")
    return pair


def _stored_rule(
    letters: str, phones: str, labels: str, left: str, right: str, marks: str = "", unreadable: bool = False
) -> Rule:
    if _stored_text(marks) and not is_mark(marks):
        raise ValueError("a rule's marks are not diacritics")
    contexts = _stored_text(left), _stored_text(right)
    return Rule(_stored_text(letters), *_stored_phones(phones, labels), *contexts, marks, bool(unreadable))
