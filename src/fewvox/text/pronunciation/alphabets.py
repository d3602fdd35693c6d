"""Phone symbols in IPA, ARPAbet and X-SAMPA, and which of them a table uses."""

from collections import Counter
from collections.abc import Callable, Collection

import regex

from fewvox.errors import InputError
from fewvox.text.symbols import is_ipa, is_mark, is_prosody, normalise_phone


def _pairs(text: str) -> dict[str, str]:
    items = text.split()
    return dict(zip(items[::2], items[1::2], strict=True))


# The IPA is that of eSpeak NG's American English, on which the built-in models learn.
_ARPABET = _pairs("""
    AA ɑː  AE æ  AH ʌ  AH0 ə  AO ɔː  AW aʊ  AX ə  AXR ɚ  AY aɪ  EH ɛ  ER ɜː  ER0 ɚ  EY eɪ  IH ɪ  IX ᵻ  IY iː  IY0 i
    OW oʊ  OY ɔɪ  UH ʊ  UW uː  UX ʉ  B b  CH tʃ  D d  DH ð  DX ɾ  EL l̩  EM m̩  EN n̩  F f  G ɡ  HH h  JH dʒ  K k  L l
    M m  N n  NG ŋ  NX ɾ̃  P p  Q ʔ  R ɹ  S s  SH ʃ  T t  TH θ  V v  W w  WH ʍ  Y j  Z z  ZH ʒ
""")
_XSAMPA = _pairs(r"""
    A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ  R ʁ  S ʃ  T θ  U ʊ  V ʌ  W ʍ
    X χ  Y ʏ  Z ʒ  @ ə  { æ  } ʉ  1 ɨ  2 ø  3 ɜ  4 ɾ  5 ɫ  6 ɐ  7 ɤ  8 ɵ  9 œ  & ɶ  ? ʔ  " ˈ  % ˌ  : ː  :\ ˑ  ' ʲ  ` ˞
    b_< ɓ  d_< ɗ  g_< ɠ  J\_< ʄ  G\_< ʛ  d` ɖ  l` ɭ  n` ɳ  r` ɽ  s` ʂ  t` ʈ  z` ʐ  r\` ɻ  h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ
    r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ  z\ ʑ  B\ ʙ  G\ ɢ  H\ ʜ  I\ ᵻ  J\ ɟ  K\ ɮ  L\ ʟ  M\ ɰ  N\ ɴ  O\ ʘ  R\ ʀ  U\ ᵿ  X\ ħ  @\ ɘ
    3\ ɞ  ?\ ʕ  <\ ʢ  >\ ʡ  !\ ǃ  |\ ǀ  |\|\ ǁ  =\ ǂ  _h ʰ  _j ʲ  _w ʷ  _G ˠ  _?\ ˤ  _> ʼ  _l ˡ  _n ⁿ
    _T ˥  _H ˦  _M ˧  _L ˨  _B ˩  _R ˩˥  _F ˥˩  _1 ¹  _2 ²  _3 ³  _4 ⁴  _5 ⁵  _6 ⁶
""") | {
    "~": "\u0303", "_~": "\u0303", "=": "\u0329", "_=": "\u0329", "_0": "\u0325", "_v": "\u032c", "_t": "\u0324",
    "_k": "\u0330", "_d": "\u032a", "_a": "\u033a", "_m": "\u033b", "_N": "\u033c", "_^": "\u032f", "_}": "\u031a",
    "_+": "\u031f", "_-": "\u0320", '_"': "\u0308", "_x": "\u033d", "_r": "\u031d", "_o": "\u031e", "_A": "\u0318",
    "_q": "\u0319", "_O": "\u0339", "_c": "\u031c", "_X": "\u0306", "_e": "\u0334", "_": "\u0361",
}  # fmt: skip
_XSAMPA_PIECE = regex.compile("|".join(map(regex.escape, sorted(_XSAMPA, key=len, reverse=True))) + "|.")
# These tell ARPAbet in small letters from IPA, and ARPAbet's capitals from X-SAMPA's.
_ARPABET_ONLY = regex.compile(r"[A-Z]{2}.*|(?:[aeiu]h|hh|iy|uw|jh|ax|zh)\d?")
_ROMANISED = regex.compile(r"[a-zü:]+[0-9]?")
_NUMBERED_SYLLABLE = regex.compile(r".*(?:[aeiouüv]|[aeiouüv](?:ng|[nmrptk]))[1-6]")
_PROSODYLAB_FRENCH = {"cinq", "deux", "neuf", "huit"}
_PROSODYLAB_GERMAN = {"&0", "&1", ")1", "B1", "W1", "X1"}

Alphabet = Callable[[str], str]


def _from_arpabet(symbol: str) -> str:
    name = symbol.upper()
    return _ARPABET.get(name) or _ARPABET.get(name[:-1] if name[-1] in "012" else "", "?")


def from_xsampa(symbol: str) -> str:
    """A symbol that is not ASCII stays as it is, since some tables mix IPA in."""
    return "".join(_XSAMPA.get(piece, piece) for piece in _XSAMPA_PIECE.findall(symbol)) if symbol.isascii() else symbol


def split_xsampa(text: str, affricates: Collection[str] = ()) -> tuple[str, ...]:
    """Running X-SAMPA as one symbol for each phone."""
    symbols = [""]
    for piece in _XSAMPA_PIECE.findall(text):
        joins = (
            symbols[-1].endswith("_")
            or symbols[-1] + piece in ("tS", "dZ")
            or from_xsampa(symbols[-1] + piece) in affricates
        )
        if not joins and is_ipa(from_xsampa(piece)):
            symbols.append(piece)
        elif piece not in '"%.':
            symbols[-1] += piece
    return tuple(filter(None, symbols))


def choose_alphabet(symbols: Counter[str], name: object, *, said_to_be_ipa: bool = False) -> Alphabet:
    """The reading into IPA that leaves the fewest symbols unread. IPA itself wins a tie.

    Raises InputError for other alphabets in ASCII, whose letters would pass for IPA or X-SAMPA and mean other sounds.
    """

    def unread(alphabet: Alphabet) -> Counter[str]:
        readable = is_ipa, is_prosody, is_mark
        return Counter({s: n for s, n in symbols.items() if not any(test(alphabet(s)) for test in readable)})

    def count(alphabet: Alphabet) -> int:
        # A digit alone is a phone in X-SAMPA. In IPA it could only be a tone.
        return unread(alphabet).total() + sum(n for s, n in symbols.items() if alphabet(s)[:1].isdigit())

    candidates: list[Alphabet] = [str]
    if any(_ARPABET_ONLY.fullmatch(symbol) and _from_arpabet(symbol) != "?" for symbol in symbols):
        candidates.insert(0, _from_arpabet)
        if 2 * count(_from_arpabet) < symbols.total() < 2 * count(str):
            return _from_arpabet
    # A few capitals among IPA letters are slips or archiphonemes. Where they outnumber those letters, they are X-SAMPA.
    own_letters = {letter for symbol in symbols for letter in symbol if not letter.isascii()}
    capitals = {letter for symbol in symbols for letter in symbol if letter in _XSAMPA and letter.isupper()}
    if not own_letters or len(capitals) > len(own_letters) + 1:
        candidates.append(from_xsampa)
    alphabet = min(candidates, key=count)
    if alphabet is _from_arpabet or (said_to_be_ipa and alphabet is str):
        return alphabet
    remedy = "Convert its phones to IPA, ARPAbet or X-SAMPA."
    romanised = sum(n for symbol, n in symbols.items() if _ROMANISED.fullmatch(symbol))
    numbered = sum(n for symbol, n in symbols.items() if _NUMBERED_SYLLABLE.fullmatch(symbol))
    if romanised > 0.95 * symbols.total() and 5 * numbered > symbols.total():
        raise InputError(
            f"{name} seems to be in numbered pinyin or a like romanisation. {remedy} If they are IPA, add a header "
            "that names their column 'ipa'."
        )
    if len(_PROSODYLAB_FRENCH & symbols.keys()) > 1:
        raise InputError(f"{name} is in Prosodylab's French alphabet, whose N stands for two sounds. {remedy}")
    if len(_PROSODYLAB_GERMAN & symbols.keys()) > 2:
        raise InputError(f"{name} is in Prosodylab's German alphabet, whose letters X-SAMPA reads otherwise. {remedy}")
    strange = unread(alphabet)
    if (alphabet is from_xsampa or not own_letters) and strange.total() > max(3, 0.03 * symbols.total()):
        listed = " ".join(symbol[:20] for symbol, _ in strange.most_common(10))
        raise InputError(f"{name} has phones in an unknown alphabet, with symbols such as: {listed}\n{remedy}")
    return alphabet


def read_symbol(symbol: str, alphabet: Alphabet) -> str:
    """The phone that a symbol stands for, or "" for stress and tone marks."""
    ipa = alphabet(symbol)
    if is_prosody(ipa):
        return ""
    if not is_ipa(ipa):
        name = "an ARPAbet" if alphabet is _from_arpabet else "an IPA" if alphabet is str else "an IPA or X-SAMPA"
        raise InputError(f"'{symbol}' is not {name} symbol")
    return normalise_phone(ipa)
