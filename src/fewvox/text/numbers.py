"""Whole numbers in words, by the rules of the Unicode CLDR."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

# The rules go through floating point, which holds this many digits exactly.
MAX_DIGITS = 15
# CLDR's names for the languages that eSpeak NG names otherwise, or whose numbers are another's.
_LOCALES = {"nb": "no", "cmn": "zh", "zh_HK": "yue", "tl": "fil", "hyw": "hy", "pt": "pt_PT", "pt_BR": "pt"}
# These rule sets give other characters for the same spoken words.
_WRITTEN_ONLY = ("financial", "days")


def spell_number(number: float, language: str) -> tuple[str, ...]:
    """The ways to say a whole number in a language, as words. The form used for counting comes first.

    `spell_number(21, "es")` is ("veintiuno", "veintiún", "veintiuna"): one for each gender and case.
    `language` is a code such as `en-us` or `pt_BR`. The result is empty if no rules cover the language or the number.
    """
    return _spell(number, language, "cardinal")


def spell_ordinal(number: int, language: str) -> tuple[str, ...]:
    """The ways to say a position, such as "twenty-first". Empty if no rules cover the language or the number."""
    return _spell(number, language, "ordinal")


def spell_year(number: int, language: str) -> tuple[str, ...]:
    """The ways to say a year, such as "nineteen eighty-four". Empty if no rules cover the language or the number."""
    return _spell(number, language, "year")


@lru_cache(maxsize=2**14)
def _spell(number: float, language: str, kind: str) -> tuple[str, ...]:
    from unicode_rbnf.engine import RbnfError

    engine = _engine(language)
    if engine is None or abs(number) >= 10**MAX_DIGITS:
        return ()
    forms = []
    for name in _rule_sets(language, kind):
        try:
            forms.append("".join(engine.iter_format_number(number, name)))
        except (RbnfError, RecursionError):  # Where a rule set ends, it asks for digits.
            continue
    plain = (" ".join(form.replace("\xad", "").replace("\u200b", " ").split()) for form in forms)
    return tuple(dict.fromkeys(form for form in plain if form and not any(map(str.isdigit, form))))


@cache
def _rule_sets(language: str, kind: str) -> list[str]:
    engine = _engine(language)
    rule_sets = engine.rulesets.items() if engine else ()
    names = [name for name, rules in rule_sets if not rules.is_private and name.startswith("spellout")]
    of_kind = (name for name in names if _kind(name) == kind and not any(part in name for part in _WRITTEN_ONLY))
    return sorted(of_kind, key=lambda name: name != "spellout-numbering")


def _kind(rule_set: str) -> str:
    return next((kind for kind in ("ordinal", "year") if kind in rule_set), "cardinal")


@cache
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    base, *subtags = language.strip().lower().replace("_", "-").split("-")
    for name in (*(f"{base}_{subtag.upper()}" for subtag in subtags), base):
        if (locale := _LOCALES.get(name, name)) in RbnfEngine.get_supported_languages():
            return RbnfEngine.for_language(locale)
    return None
