"""What transcribers write that is no ordinary word: events, remarks, time stamps, false starts and overlap marks."""

import regex

# Words that name an event or an omission, by language. Past tenses are left out, since prose has them in parentheses.
_EVENTS = frozenset(
    """
    laugh laughs laughing laughter chuckle chuckles chuckling giggle giggles giggling cough coughs coughing sigh sighs
    sighing sneeze sneezes sniff sniffs sniffles breath breathes breathing inhales exhales gasps groans sobs sobbing
    cries crying yawns throat applause clapping cheering music noise noises rings ringing beep crosstalk overlapping
    inaudible unintelligible unclear indistinct indistinctly incomprehensible mumbles mumbling
    rire rires rit toux tousse soupir soupire bruit bruits musique applaudissements incompréhensible
    lacht lachen gelächter hustet husten seufzt räuspert räuspern geräusch musik applaus unv unverständlich
    risa risas ríe ríen tos tose suspira suspiro ruido música aplausos ininteligible incomprensible
    riu riuen riure rialles soroll aplaudiments inintel·ligible riso risos ri tosse ruído inaudível ininteligível
    ride ridono risata risate tossisce sospira rumore musica applausi incomprensibile
    gelach hoest zucht muziek onverstaanbaar skratt skrattar hostar ohörbart latter ler griner hoster naurua nauraa
    śmiech śmieje kaszel muzyka niezrozumiałe smích smiech kašel nesrozumitelné nevet nevetés râde râsete
    gülüyor gülüşmeler güler öksürük müzik anlaşılmıyor tertawa tawa batuk kicheko anacheka cười
    смех смеется смеётся смеются кашель кашляет вздох вздыхает шум музыка аплодисменты неразборчиво нрзб сміх сміється
    γέλια γέλιο γελάει ضحك يضحك تضحك خنده צחוק צוחק צוחקת हँसी हंसी 笑 笑い 笑声 咳 咳嗽 拍手 掌声 웃음 기침 박수 หัวเราะ
    """.split()
)
_PAUSES = frozenset("pause pauses silence pausa pauze paus pauza silencio stille пауза".split())
_MAX_TAG_WORDS = 4
_TAG_WORD = regex.compile(r"[\p{L}\p{M}·]+")

CLOCK = r"(?:[0-9]{1,2}:)?[0-9]{1,3}:[0-5][0-9](?:[.,-][0-9]{1,3})?"
"""A time stamp without its brackets: 1:23, 00:01:23.500, or 00:01:23-5 with tenths of a second."""
STAMP = rf"[\[(<{{#] ?{CLOCK}(?: ?(?:-|–|-->) ?{CLOCK})? ?[\])>}}#]"
"""A time stamp in brackets or between number signs."""
_TIMED_PAUSE = r"\([0-9]{0,2}\.[0-9]{1,2}\)"
_UNSPOKEN = regex.compile(f"{STAMP}|{_TIMED_PAUSE}")
ASIDE = rf"{STAMP}|\(\([^()\n]{{0,500}}\)\)|[(（][^()（）\n]{{1,60}}[)）]|\*[^*\n]{{1,60}}\*|@{{2,}}"
"""Text that may be an event or a remark, and may be speech."""

INSIDE_WORD = r"[⌈⌉⌊⌋]|(?<=\p{L}):{2,}(?=\p{Ll})"
"""The edge of an overlap, and the colons of a drawn-out sound."""
_NOT_SOUNDS = regex.compile(rf"{INSIDE_WORD}|(?<=[\p{{L}}\p{{M}}])[=\[\]]|=(?=\p{{L}})")
_UNINTELLIGIBLE = regex.compile(r"x{2,}|X{3,}|Xxx+|y{3,}|[хХ]{3,}")
_CUT_OFF = regex.compile(r".*[\p{L}\p{M}][-‐‑]")


def _tag_words(tag: str) -> list[str]:
    words: list[str] = _TAG_WORD.findall(tag.lower())
    return words if len(words) <= _MAX_TAG_WORDS else []


def names_event(tag: str) -> bool:
    """Whether a tag, in any brackets, names a sound that is no word or speech that was not made out."""
    words = _tag_words(tag)
    if len(words) == 1:
        return words[0] in _EVENTS or is_unintelligible(words[0])
    # Among other words, a short one may be of another language, and one in a title such as (Of Gospel Music) is read.
    return not tag.istitle() and any(word in _EVENTS and (len(word) > 3 or not word.isascii()) for word in words)


def is_event(aside: str) -> bool:
    """Whether this match of ASIDE stands for a sound: `(laughs)`, `*coughs*`, `@@`, `(?)` or an empty `(( ))`."""
    return names_event(aside) or not aside.strip("(?@ )")


def is_remark(aside: str) -> bool:
    """Whether this match of ASIDE, if it is no event, takes no time: `((points))`, `(pause)`, `(0.5)`, `[00:01:23]`."""
    words = _tag_words(aside)
    is_pause = len(words) <= 2 and not _PAUSES.isdisjoint(words)
    return aside.startswith("((") or is_pause or bool(_UNSPOKEN.fullmatch(aside))


def is_unintelligible(word: str) -> bool:
    """Whether the word is `xxx`, which stands for speech that the transcriber could not make out."""
    return bool(_UNINTELLIGIBLE.fullmatch(word))


def is_cut_off(word: str) -> bool:
    """Whether the word is a false start, such as `th-`."""
    return word[-1:] in "-‐‑" and bool(_CUT_OFF.fullmatch(word))


def without_marks(word: str) -> str:
    """The word without clitic signs, overlap brackets and the colons that draw a sound out."""
    return word if word.isalpha() else _NOT_SOUNDS.sub("", word)
