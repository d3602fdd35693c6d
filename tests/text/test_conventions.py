import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewvox.errors import InputError
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.pronunciation.lexicon import parse_lexicon
from fewvox.text.pronunciation.rule_tables import parse_rules
from fewvox.text.tokens import split_words, word_keys
from fewvox.text.unspaced import Segmenter


def variants(pronouncer, text, at=0):
    return [" ".join(variant.phones) for variant in pronouncer.transcribe(text)[at].pronunciations]


def with_lexicon(entries, **sources):
    return Pronouncer(parse_lexicon(entries.replace("|", "\n").replace(" > ", "\t")), **sources)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("so (laughs) no (an aside) *coughs* (rires) （笑）", "so|(laughs)|no|an|aside|*coughs*|(rires)|（笑）"),
        ("a ((points at it)) b (.) (0.5) (long pause) (3) c (( )) @@", "a|b|3|c|(( ))|@@"),
        ("(Of Gospel Music) (para ler) (Both laugh)", "Of|Gospel|Music|para|ler|(Both laugh)"),
        ("[00:01:23] a (1:02) b #00:01:02-5# at 10:30", "a|b|at|10:30"),
        ("th- the, sh-, a - b -- c", "th-|the|sh-|a|b|c"),
        ("tom[orrow °seen° 20° so::rry ⌈yes⌉ kitap=ı", "tom[orrow|seen|20|°|so::rry|yes|kitap=ı"),
        ("€50.000, $5 million, US$3 (or £2), $5 milk", "50.000|€|5|million|$|3|US|$|or|2|£|5|$|milk"),
        ("5 € 6 € R$ 7", "5|€|6|€|7|R$"),
    ],
)
def test_words(text, words):
    assert split_words(text) == words.split("|")


def test_events_and_the_hyphen_of_a_false_start_are_not_scored():
    assert word_keys("Th- the (laughs) end") == ["th", "the", "end"]


@pytest.mark.parametrize(
    ("language", "text", "phones"),
    [
        ("en-us", "sh- sh- sharply", "ʃ"),
        ("en-us", "th- uh the", "ð"),
        ("en-us", "th- I mean", "θ"),
        ("en-us", "str- street", "s t ɹ"),
        ("de", "sp- nein", "ʃ p"),
        ("ru", "ш- да", "ʃ"),
        ("en-us", "mhm", "m h m"),
        ("de", "Mm-hmm", "m h m"),
        ("ru", "ммм", "m"),
        ("en-us", "shh", "ʃ"),
    ],
)
def test_false_starts_and_hums_are_not_spelled_out(language, text, phones):
    assert variants(Pronouncer(language=language), text)[0] == phones


def test_a_lexicon_alone_gives_false_starts_hums_and_clitics():
    pronouncer = with_lexicon("street > s t ɹ iː t|s > ɛ s|ev > e v|=de > d e|kitabı > k i t a b ɯ")
    texts = "s- street", "stree- street", "s-s-street", "hmm", "ev=de", "kitab=ı"
    phones = "s", "s t ɹ iː", "s s s t ɹ iː t", "h m", "e v d e", "k i t a b ɯ"
    assert all(expected in variants(pronouncer, text) for text, expected in zip(texts, phones, strict=True))
    assert variants(pronouncer, "s- street")[0] == "s"


def test_marks_inside_a_word_are_silent_and_xxx_is_unknown_speech():
    english = Pronouncer(language="en-us")
    for marked, plain in ("tom[orrow", "tomorrow"), ("so::rry", "sorry"), ("can=not", "cannot"):
        assert variants(english, marked) == variants(english, plain)
    assert variants(Pronouncer(ipa=True), "ev=de") == ["e v d e"]
    assert variants(Pronouncer(rules=parse_rules("a,a\nb,b\n")), "a[b=a") == ["a b a"]
    assert variants(english, "xxx") == []
    assert "not made out" in english.why_unknown("xxx")


@pytest.mark.parametrize(
    ("language", "typed", "said"),
    [
        ("en-us", "5:00", "five o'clock"),
        ("en-us", "5:05", "five oh five"),
        ("en-us", "17:45", "quarter to six"),
        ("en-us", "1984", "nineteen eighty-four"),
        ("en-us", "1980s", "nineteen eighties"),
        ("en-us", "105", "a hundred and five"),
        ("en-us", "May 3", "May third"),
        ("en-us", "$5 million", "five million dollars"),
        ("en-us", "$5.50", "five dollars and fifty cents"),
        ("en-us", "10-15", "ten to fifteen"),
        ("de", "am 3. Mai", "am dritten Mai"),
        ("de", "5:30 Uhr", "fünf Uhr dreißig"),
        ("de", "1984", "neunzehnhundertvierundachtzig"),
        ("de", "3,50 €", "drei Euro fünfzig"),
        ("fr", "2e", "deuxième"),
        ("fr", "5h30", "cinq heures et demie"),
        ("fr", "50 000", "cinquante mille"),
        ("es", "21 casas", "veintiuna casas"),
        ("pt-br", "R$ 5", "cinco reais"),
        ("ru", "5-й", "пятый"),
        ("sw", "$5", "dola tano"),
        ("cmn", "50%", "百分之五十"),
    ],
)
def test_numerals_have_their_usual_readings(language, typed, said):
    pronouncer = Pronouncer(language=language)
    rest = {" ".join(p for word in pronouncer.transcribe(said) for p in word.pronunciations[0].phones) + " "}
    for word in pronouncer.transcribe(typed):
        starts = [" ".join(variant.phones) + " " for variant in word.pronunciations]
        rest = {phones.removeprefix(start) for phones in rest for start in starts if phones.startswith(start)}
    assert "" in rest


def test_number_words_come_from_the_lexicon_too():
    assert "t u" in variants(with_lexicon("two > t u", language="en-us"), "2")


@given(st.text("0159.,:- $€h%st", max_size=9), st.sampled_from(["en-us", "de", "fr", "sw"]))
def test_any_numeral_keeps_its_digits(text, language):
    labels = "".join(word.label for word in Pronouncer(language=language).transcribe(text))
    assert list(filter(str.isdigit, labels)) == list(filter(str.isdigit, text))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("研究 研究生 生命 起源", "研究|生命|起源"),
        ("わたし は き", "わたし|は|きょう猫|3"),
        ("ไป เรียน รี", "ไป|เรียน"),
        ("มา ก", "มา|เก"),
    ],
)
def test_a_lexicon_splits_text_without_spaces(keys, words):
    assert Segmenter(keys.split()).split(words.replace("|", "")) == words.split("|")


def test_chinese_is_split_without_changing_its_readings():
    words = Pronouncer(language="zh").transcribe("我去银行")
    assert [word.label for word in words] == ["我", "去", "银行"]
    assert words[2].pronunciations[0].phones[-3:] == ("χ", "ɑ", "ŋ")  # Alone, 行 is xíng.


def test_a_kana_may_be_a_particle():
    japanese = Pronouncer(language="ja")
    assert variants(japanese, "はなわあかい")[0] in variants(japanese, "はなはあかい")


@pytest.mark.parametrize(("language", "text"), [("ja", "日曜日です"), ("th", "สวัสดีครับ")])
def test_scripts_that_espeak_cannot_read_are_refused_or_unknown(language, text):
    with pytest.raises(InputError, match=r"cannot read.*lexicon="):
        Pronouncer(language=language).transcribe(text)
    assert variants(with_lexicon("も > m o", language=language), text) == []
