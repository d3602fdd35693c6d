"""The usual readings of numbers, years, ordinals, clock times and sums of money, as words of the language."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise, product
from string import Formatter

import regex

from fewvox.text.numbers import MAX_DIGITS, spell_number, spell_ordinal, spell_year
from fewvox.text.tokens import CURRENCY_SIGN, HOUR_WORDS

Reading = tuple[str, float]
"""Words, and their log probability relative to eSpeak NG's own reading. Numbers among the words may be in digits."""

# Round figures, not tuned.
_LIKELIER, _OTHER, _RARE = 1.0, -1.0, -2.0
_MAX_READINGS = 32

# By language and by minutes past the hour; None is any number of minutes.
# h: the hour. n: the next hour. m: the minutes past. r: the minutes to the next hour.
_CLOCK: dict[str, dict[int | None, str]] = {
    "en": {0: "{h} o'clock", 15: "quarter past {h}|a quarter past {h}|quarter after {h}", 30: "half past {h}",
           45: "quarter to {n}|a quarter to {n}", None: "{m} past {h}|{r} to {n}"},
    "de": {0: "{h} Uhr", 15: "Viertel nach {h}", 30: "halb {n}", 45: "Viertel vor {n}|dreiviertel {n}",
           None: "{h} Uhr {m}|{m} nach {h}|{r} vor {n}"},
    "nl": {0: "{h} uur", 15: "kwart over {h}", 30: "half {n}", 45: "kwart voor {n}",
           None: "{h} uur {m}|{m} over {h}|{r} voor {n}"},
    "sv": {15: "kvart över {h}", 30: "halv {n}", 45: "kvart i {n}", None: "{h} och {m}|{m} över {h}|{r} i {n}"},
    "da": {15: "kvart over {h}", 30: "halv {n}", 45: "kvart i {n}", None: "{m} over {h}|{r} i {n}"},
    "nb": {15: "kvart over {h}", 30: "halv {n}", 45: "kvart på {n}", None: "{m} over {h}|{r} på {n}"},
    "fr": {0: "{h} heures", 15: "{h} heures et quart", 30: "{h} heures et demie", 45: "{n} heures moins le quart",
           None: "{h} heures {m}|{n} heures moins {r}"},
    "es": {0: "{h} en punto|{h} horas", 15: "{h} y cuarto", 30: "{h} y media", 45: "{n} menos cuarto",
           None: "{h} y {m}|{n} menos {r}"},
    "ca": {0: "{h} en punt|{h} hores", 15: "{h} i quart|un quart de {n}", 30: "{h} i mitja|dos quarts de {n}",
           45: "tres quarts de {n}", None: "{h} i {m}|{n} menys {r}"},
    "pt": {0: "{h} horas", 30: "{h} e meia", None: "{h} e {m}|{h} horas e {m}|{r} para as {n}"},
    "it": {0: "{h} in punto", 15: "{h} e un quarto", 30: "{h} e mezza|{h} e mezzo", 45: "{n} meno un quarto",
           None: "{h} e {m}|{n} meno {r}"},
    "ru": {0: "{h} часов|{h} часа|{h} ноль ноль", None: "{h} часов {m} минут|{h} часа {m} минут"},
    "tr": {30: "{h} buçuk"},
    "cmn": {0: "{h} 点", 30: "{h} 点 半", None: "{h} 点 {m}|{h} 点 {m} 分"},
}  # fmt: skip
# The forms that each sign takes after a number. eSpeak NG knows one form at most.
_SIGNS = {
    "en": {"$": "dollars|dollar", "€": "euros|euro", "£": "pounds|pound", "¥": "yen|yuan", "₹": "rupees|rupee",
           "₽": "roubles", "¢": "cents|cent", "°": "degrees|degree"},
    "de": {"$": "Dollar", "€": "Euro", "£": "Pfund", "°": "Grad"},
    "nl": {"$": "dollar", "€": "euro", "£": "pond", "°": "graden"},
    "fr": {"$": "dollars|de dollars", "€": "euros|d'euros", "£": "livres|de livres", "°": "degrés"},
    "es": {"$": "dólares|dólar|pesos|peso|de dólares|de pesos", "€": "euros|euro|de euros", "£": "libras|libra",
           "°": "grados"},
    "ca": {"$": "dòlars|dòlar|de dòlars", "€": "euros|euro|d'euros", "£": "lliures|lliura", "°": "graus"},
    "pt": {"$": "dólares|dólar|de dólares", "€": "euros|euro|de euros", "£": "libras|libra",
           "R$": "reais|real|de reais", "°": "graus"},
    "it": {"$": "dollari|dollaro|di dollari", "€": "euro|di euro", "£": "sterline|sterlina", "°": "gradi"},
    "ru": {"$": "долларов|доллара|доллар", "€": "евро", "₽": "рублей|рубля|рубль", "%": "процентов|процента|процент"},
    "uk": {"$": "доларів|долари|долар", "€": "євро", "₴": "гривень|гривні|гривня", "%": "відсотків|відсотки|відсоток"},
    "pl": {"$": "dolarów|dolary|dolar", "€": "euro", "£": "funtów|funty|funt"},
    "cs": {"$": "dolarů|dolary|dolar", "€": "eur|eura|euro", "%": "procent|procenta|procento"},
    "tr": {"$": "dolar", "€": "euro|avro", "₺": "lira"},
    "hi": {"₹": "रुपये|रुपया"},
    "sw": {"$": "dola", "%": "asilimia"},
    "cmn": {"$": "美元", "€": "欧元", "¥": "元|块", "￥": "元|块", "%": "百分之"},
}  # fmt: skip
# w: the whole units. u: their name. c: the cents.
_CENTS = {
    "en": "{w} {u} and {c} cents|{w} {u} {c} cents|{c} cents|{w} {u} {c} pence|{c} pence", "de": "{w} {u} und {c} Cent",
    "nl": "{w} {u} en {c} cent", "fr": "{w} {u} et {c} centimes", "es": "{w} {u} con {c}|{w} con {c} {u}",
    "ca": "{w} {u} amb {c}|{w} amb {c} {u}", "pt": "{w} {u} e {c} centavos|{w} {u} e {c}", "it": "{w} {u} e {c}",
    "ru": "{w} {u} {c} копеек",
}  # fmt: skip
_RANGE_WORDS = {
    "en": "to", "de": "bis", "nl": "tot", "fr": "à", "es": "a", "ca": "a", "pt": "a", "it": "a", "sv": "till",
}  # fmt: skip
# Where these signs are said before their number.
_CURRENCY_FIRST = {"sw", "si", "mi"}
_PERCENT_FIRST = {"cmn", "yue", "tr", "sw"}
_DECIMAL_POINT = {"en", "cmn", "yue", "ja", "ko", "hi", "he", "sw", "ta", "te", "bn", "ur", "ms", "ga", "cy", "mt"}
# Where a full stop after a number makes it an ordinal.
_DOTTED_ORDINALS = {"de", "da", "nb", "fi", "hu", "hr", "sr", "tr", "lb", "is", "et", "lv", "cs", "sk", "sl", "pl"}
# Where the day of a date is an ordinal that is written as a plain number.
_PLAIN_ORDINALS = {"en", "ru", "be", "bg", "sv", "uk", "pl"}

_WHOLE = r"[0-9]{1,3}(?:(?P<group>[ ,.'’])[0-9]{3})(?:(?P=group)[0-9]{3})*|[0-9]{1,2}(?:,[0-9]{2})+,[0-9]{3}|[0-9]+"
_INTEGER = regex.compile(_WHOLE)
_DECIMAL = regex.compile(r"([0-9]+)([.,])([0-9]+)")
_TIME = regex.compile(rf"(?i)([01]?[0-9]|2[0-4])(?:[:.h]([0-5][0-9])|h)(?: ?([ap]m)| ({HOUR_WORDS}))?")
_MONEY = regex.compile(
    rf"(?P<sign>{CURRENCY_SIGN})? ?(?P<whole>.+)[.,](?P<cents>[0-9]{{2}}) ?(?P<sign>{CURRENCY_SIGN})?"
)
_SUFFIXED = regex.compile(r"([0-9]+)[-:'’]?(\p{L}{1,5})")
_RANGE = regex.compile(r"([0-9]{1,4})-([0-9]{1,4})")
_MONTH = regex.compile(
    r"(?i)(?:jan|febr?)(?:uary)?|march|april|may|june|july|aug(?:ust)?|(?:sept|oct|nov|dec)(?:[eo]m?ber)?"
)
_DOTTED = regex.compile(r"(?<![\w.,])([0-9]{1,3})\.(?![0-9])")
# Endings that mark an ordinal without being its last letters.
_ORDINAL_MARKS = {"º": "", "ª": "a", "ème": "e", "eme": "e", "ère": "e"}
_IS_SIGN = regex.compile(CURRENCY_SIGN).fullmatch


def _base(language: str) -> str:
    base = language.partition("-")[0]
    return {"zh": "cmn", "no": "nb"}.get(base, base)


def in_spoken_order(labels: list[str], language: str) -> list[str]:
    """The words, with the signs that this language says before their number moved there."""
    currency, percent = _base(language) in _CURRENCY_FIRST, _base(language) in _PERCENT_FIRST
    ordered = list(labels)
    for at, label in enumerate(labels[1:] if currency or percent else (), 1):
        leads = (percent and label == "%") or (currency and _IS_SIGN(label))
        if leads and labels[at - 1][0].isdigit() and not (labels[at + 1 : at + 2] or [""])[0][:1].isdigit():
            ordered[at - 1 : at + 1] = label, ordered[at - 1]
    return ordered


def possible_ordinals(text: str, labels: Sequence[str], language: str) -> set[str]:
    """The plain numbers of a text that may be ordinals: German `3. Mai`, or English `May 3`."""
    if _base(language) in _DOTTED_ORDINALS and (dotted := set(_DOTTED.findall(text))):
        return dotted
    if _base(language) not in _PLAIN_ORDINALS or len(labels) < 2:
        return set()
    numbers = {label for label in labels if label.isdecimal() and len(label) <= 4 and label[0] != "0"}
    if _base(language) == "en":
        numbers &= {label for pair in pairwise(labels) if any(map(_MONTH.fullmatch, pair)) for label in pair}
    return {n for n in numbers if int(n) <= 31 or (len(n) == 4 and _base(language) not in ("en", "sv"))}


def ordinal_readings(label: str, language: str) -> list[Reading]:
    return [(form, _RARE) for form in spell_ordinal(int(label), language)]


@lru_cache(maxsize=2**14)
def readings(label: str, language: str) -> tuple[Reading, ...]:
    """The ways to say a numeral or a sign, in the language that eSpeak NG calls `language`. Empty for other words."""
    if names := _SIGNS.get(_base(language), {}).get(label):
        return tuple((name, _OTHER if rank else _LIKELIER) for rank, name in enumerate(names.split("|")))
    if len(label) > 2 * MAX_DIGITS or not any(map(str.isdecimal, label)):
        return ()
    plain = " ".join("".join(str(int(c)) if c.isdecimal() else c for c in label).split())
    found = (
        reading for kind in (_money, _time, _integer, _decimal, _suffixed, _range) for reading in kind(plain, language)
    )
    return tuple(sorted(islice(found, _MAX_READINGS), key=lambda reading: -reading[1]))


def _forms(number: int, language: str) -> Sequence[str]:
    """A number's commonest forms, for use inside a longer reading."""
    forms = spell_number(number, language)
    return forms[: 4 if number == 1 else 2] if forms and _base(language) != "ja" else [str(number)]


def _filled(templates: str, weight: float, **fields: Sequence[str]) -> Iterator[Reading]:
    """Each of the `|`-separated templates with each choice of its fields. One that has an empty field gives nothing."""
    for template in filter(None, templates.split("|")):
        names = [name for _, name, _, _ in Formatter().parse(template) if name]
        for choice in islice(product(*(fields[name] for name in names)), 4):
            yield template.format_map(dict(zip(names, choice, strict=True))), weight


def _digits(digits: str, language: str) -> Iterable[str]:
    spaced = " ".join(digits)
    return dict.fromkeys([spaced, spaced.replace("0", "oh")] if _base(language) == "en" else [spaced])


def _integer(label: str, language: str) -> Iterator[Reading]:
    if not (match := _INTEGER.fullmatch(label)):
        return
    number, english = int(regex.sub("[^0-9]", "", label)), _base(language) == "en"
    if label[0] == "0" and len(label) > 1:
        yield from ((digits, _OTHER) for digits in _digits(label, language) if label.isdecimal())
    elif match["group"] == " ":  # It may also be two numbers.
        yield from ((str(number), _LIKELIER), (label.replace(" ", ", "), _RARE))
    elif match["group"] and label.count(match["group"]) == 1 and match["group"] == _decimal_mark(language):
        yield str(number), _OTHER
    else:
        cardinals = spell_number(number, language)
        if label.isdecimal() and 1100 <= number < 2100:
            weight = _LIKELIER if english and not 2000 <= number < 2010 else _OTHER
            yield from ((form, weight) for form in spell_year(number, language))
        yield from ((form, _OTHER) for form in cardinals)
        if english:
            yield from ((form, _OTHER) for form in _informal_english(number, cardinals))
        if label.isdecimal() and len(label) > 2:
            yield from ((digits, _RARE) for digits in _digits(label, language))


def _informal_english(number: int, cardinals: Sequence[str]) -> Iterator[str]:
    """Oh, a hundred and five, three fifty, twenty-five hundred."""
    if not number:
        yield "oh"
    yield from ("a" + form.removeprefix("one") for form in cardinals if form.startswith("one "))
    if 100 < number < 10_000 and number % 1000:
        hundreds, rest = divmod(number, 100)
        yield f"{hundreds} " + ("hundred" if not rest else f"oh {rest}" if rest < 10 else str(rest))


def _decimal_mark(language: str) -> str:
    return "." if _base(language) in _DECIMAL_POINT else ","


def _decimal(label: str, language: str) -> Iterator[Reading]:
    """eSpeak NG reads the decimals one by one. Two of them are also read as a number, and as a price is."""
    if (match := _DECIMAL.fullmatch(label)) and len(match[3]) <= 2:
        whole, mark, fraction = match.groups()
        if mark != _decimal_mark(language):
            yield whole + _decimal_mark(language) + fraction, _OTHER
            return
        point = {"en": "point", "de": "Komma", "nl": "komma", "fr": "virgule", "es": "coma", "ca": "coma"}
        if word := point.get(_base(language)):
            yield f"{whole} {word} {fraction}", _OTHER
        if len(fraction) == 2:
            yield f"{whole} {fraction}", _RARE
        if whole == "0" and word == "point":
            yield from ((f"{zero} point {' '.join(fraction)}", _OTHER) for zero in ("", "oh", "nought"))


def _time(label: str, language: str) -> Iterator[Reading]:
    if not (match := _TIME.fullmatch(label)) or (label.endswith("h") and _base(language) not in ("fr", "pt", "es")):
        return
    hour, minute, table = int(match[1]), int(match[2] or 0), _CLOCK.get(_base(language), {})
    half_day, unit = f" {match[3][0].upper()}M" if match[3] else "", match[4] or ""
    weight = _RARE if "." in label and not (half_day or unit) else _LIKELIER
    minutes = _forms(minute, language)[:1]
    if 0 < minute < 10:
        minutes = [f"oh {minute}"] if _base(language) == "en" else [*minutes, f"0 {minute}"]
    hours = [form for h in dict.fromkeys((hour, hour % 12 or 12)) for form in _forms(h, language)]
    plain = f"{{h}} {unit} {{m}}" if minute else f"{{h}} {unit}"
    idioms = (table.get(None, "") + "|" if minute else "") + table.get(minute, "")
    fields = {
        "h": hours,
        "n": _forms(hour % 12 + 1, language),
        "m": _forms(minute, language)[:1],
        "r": _forms(60 - minute, language)[:1] if minute > 30 else [],
    }
    # The h of 5h30 is said, and so is the "o'clock" of a full hour. Other times are mostly read as they are written.
    plain_first = bool(unit or half_day or (minute and "h" not in label))
    found = [_filled(plain, 0.0, h=hours, m=minutes), _filled(idioms, 0.0, **fields)][:: 1 if plain_first else -1]
    for rank, (words, _) in enumerate(chain(*found)):
        yield words + half_day, weight + _OTHER * (rank > 0)


def _money(label: str, language: str) -> Iterator[Reading]:
    if not (match := _MONEY.fullmatch(label)) or not match["sign"] or not _INTEGER.fullmatch(match["whole"]):
        return
    whole, cents = int(regex.sub("[^0-9]", "", match["whole"])), int(match["cents"])
    names = _SIGNS.get(_base(language), {}).get(match["sign"], match["sign"]).split("|")
    fields = {"w": _forms(whole, language), "u": names[:2], "c": _forms(cents, language)[:1]}
    usual = "{u} {w}" if _base(language) in _CURRENCY_FIRST else "{w} {u}"
    yield from _filled(usual + " {c}" * bool(cents), _LIKELIER, **fields)
    if cents:
        others = (t for t in _CENTS.get(_base(language), "").split("|") if "{w}" in t or not whole)
        decimal = f"{whole}{_decimal_mark(language)}{match['cents']} {{u}}"
        yield from _filled("|".join(["{w} {c}", "{w} {c} {u}", decimal, *others]), 0.0, **fields)


def _suffixed(label: str, language: str) -> Iterator[Reading]:
    """The forms that end as the label does: `21st`, `2e`, `3ª`, `5-й`, `1980s`."""
    if not (match := _SUFFIXED.fullmatch(label)):
        return
    number, suffix = int(match[1]), match[2].lower()
    if _base(language) == "en" and suffix == "s" and not number % 10:
        forms = spell_year(number, language)
        yield from ((regex.sub("y$", "ie", form) + "s", _LIKELIER) for form in forms)
        return
    forms = spell_ordinal(number, language) + spell_number(number, language) * ("-" in label)
    yield from ((form, _LIKELIER) for form in forms if form.endswith(_ORDINAL_MARKS.get(suffix, suffix)))


def _range(label: str, language: str) -> Iterator[Reading]:
    if match := _RANGE.fullmatch(label):
        words = dict.fromkeys((_RANGE_WORDS.get(_base(language), ""), ""))
        yield from ((f"{match[1]} {word} {match[2]}", _LIKELIER) for word in words)
