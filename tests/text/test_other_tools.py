"""Tables as other programs, public collections and spreadsheets have them."""

import json
import pickle
import zipfile

import pytest

from fewvox.errors import InputError, LimitError
from fewvox.text.ipa import split_ipa
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.pronunciation.epitran import parse_rewrites
from fewvox.text.pronunciation.espeak import find_language
from fewvox.text.pronunciation.lexicon import parse_lexicon, read_lexicon
from fewvox.text.pronunciation.rule_tables import parse_rules
from fewvox.text.pronunciation.storage import from_settings, to_settings
from fewvox.text.spreadsheets import sheet_as_text
from tests.text.workbooks import ODS, XLSX


def said(pronouncer, text):
    """Each word's variants, which must be the same after the pronouncer is stored or sent to a worker."""
    words = pronouncer.transcribe(text)
    assert from_settings(json.loads(json.dumps(to_settings(pronouncer)))).transcribe(text) == words
    assert pickle.loads(pickle.dumps(pronouncer)).transcribe(text) == words
    return " | ".join(", ".join(" ".join(v.phones) for v in word.pronunciations) or "?" for word in words)


def by_rules(table, text):
    return said(Pronouncer(rules=parse_rules(table)), text)


@pytest.fixture
def cases(data):
    return data.parent / "cases" / "formats"


@pytest.mark.parametrize(
    ("name", "text", "phones"),
    [
        ("epitran/amh-Ethi.csv", "ሰላም", "s ə l a m ɨ"),
        ("epitran/hin-Deva.csv", "किताब आम क्या", "k i t aː b ə | aː m ə | k j aː"),
        ("epitran/kin-Latn.csv", "cyane", "k j a n e"),
        ("epitran/spa-Latn.csv", "Cena chico", "s e n a | tʃ i k o"),
        ("epitran/swa-Latn.csv", "mimi", "m i m i"),
        ("epitran/tha-Thai.csv", "กง", "k ə ŋ ə"),
        ("epitran/tur-Latn.csv", "Ilıca İç", "ɯ l ɯ dʒ a | i tʃ"),
        ("epitran/yor-Latn.csv", "ẹdẹ́", "ɛ d ɛ"),
        ("profiles/test.prf", "aach-on binh", "aː tʃ õ | b ĩ"),
        ("profiles/profile_without_rules.prf", "aabchonn-ih", "aː b tʃ õ n i"),
        ("profiles/profile.csv", "cha-ch", "tʃ tʃ"),
        ("profiles/abui-xsampa.txt", "ngeeʔi bá", "ŋ eː ʔ ɪ | b ɑː"),
    ],
)
def test_public_spelling_rules(cases, name, text, phones):
    assert said(Pronouncer.create(rules=cases / name), text) == phones


@pytest.mark.parametrize(
    ("name", "word", "phones"),
    [
        ("wikipron/deu_latn_broad.tsv", "Suada", "s u̯ aː d a, z u̯ aː d a"),
        ("wikipron/eng_latn_us_broad.tsv", "Charles ayuh hehe", "tʃ ɑ˞ l z | e ɪ ə | h ɛ h ɛ, h i h i"),
        ("wikipron/vie_latn_hanoi_narrow.tsv", "A Phú Hãn", "ʔ aː f u h aː n"),
        ("mfa/guarani_cv.dict", "ahasami", "a x a s a ᵐb i"),
        ("mfa/maltese_cv.dict", "abbord", "ɐ b b ɔ r d"),
        ("mfa/turkish_mfa.dict", "'LIK", "ɫ ɯ k"),
    ],
)
def test_public_lexicons_are_read_whole(cases, caplog, name, word, phones):
    assert said(Pronouncer.create(lexicon=cases / name), word) == phones
    assert not caplog.text


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("lexicon", "mfa/mandarin_pinyin.dict", "numbered pinyin"),
        ("lexicon", "mfa/french_prosodylab.dict", "Prosodylab"),
        ("lexicon", "gloss.tsv", "column 3"),
        ("rules", "example.csv", "column 3"),
    ],
)
def test_public_tables_that_would_be_misread_are_refused(cases, source, name, cause):
    with pytest.raises(InputError, match=cause):
        Pronouncer.create(**{source: cases / name})


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_lexicon, "cat\tkæt\tfeline\nmen\tmɛn\tguys", "column 3"),
        (parse_lexicon, "cat k æ t feline\nmen m ɛ n guys", "gloss"),
        (parse_lexicon, "word ipa gloss\nmen m ɛ n boy", "column 'gloss'"),
        (parse_lexicon, "word,gloss\nmen,boys", "no column of phones"),
        (parse_lexicon, "live\tl ɪ|aɪ v", "unclear"),
        (parse_lexicon, "你好\tn i3 h ao3\n吗\tm a5", "pinyin"),
        (parse_lexicon, "a\tS $ t\nb\tb + t\nc\tt $ +\nd\t$ + S", "unknown alphabet"),
        (parse_rules, "a,a,,cat\nt,t", "column 4"),
        (parse_rules, "ch tʃ church\nsh ʃ ship", "example"),
        (parse_rules, "Orth,Phon\nক,kV\nত,tV", "pre and post"),
        (parse_rewrites, "a -> b / _ (a{99}){99}", "repeats"),
        (parse_rewrites, "::a:: = ::a::::a::\n::a:: -> b / _", "limit"),
        (parse_rewrites, "a -> b / _ ::vowel::", "not defined"),
    ],
)
def test_what_would_be_misread_is_refused(parse, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


@pytest.mark.parametrize(
    "cell", ["lɪv|laɪ̯v", "l ɪ v | l aɪ̯ v", "l ɪ v|l aɪ̯ v", "/lɪv/, /laɪ̯v/", "lɪv ~ laɪ̯v", "[lɪv] [laɪ̯v]", "lɪv/laɪ̯v"]
)
def test_one_cell_may_hold_variants(cell):
    assert said(Pronouncer(parse_lexicon(f"live\t{cell}")), "live") == "l ɪ v, l aɪ̯ v"


def test_a_quoted_cell_may_have_line_breaks():
    lexicon = parse_lexicon('word,ipa,gloss\nlive,"l ɪ v\nl aɪ v",be\nno,n o,"not\nso, a ""denial"""\nis,ɪ z,be')
    assert said(Pronouncer(lexicon), "live no so is") == "l ɪ v, l aɪ v | n o | ? | ɪ z"
    assert said(Pronouncer(parse_lexicon('chip,"tSIp\nin,"In')), "chip in") == "tʃ ɪ p | ɪ n"


def test_loose_marks_optional_sounds_and_breaks():
    lexicon = parse_lexicon("a\tˤː a ⁿ d a ː\nb\tt⁽ʲ⁾ (ə) n ²¹⁴⁻²¹\nso be\ts o | b i\nc\tm a 55")
    assert said(Pronouncer(lexicon), "a b so be c") == "ˤːa ⁿd aː | tʲ ə n, tʲ n | s o b i | m a"


def test_a_few_bad_lines_are_named_and_their_words_are_unknown(caplog):
    assert said(Pronouncer(parse_lexicon("a\tɑ\nb\tb Q\nc\tk\nd\td")), "a b") == "ɑ | ?"
    assert not Pronouncer(parse_lexicon("a\tɑ\nb\tb Q\nc\tk")).transcribe("b")[0].noise
    assert by_rules("a\tɑ\nc\tk\nch\tQ\nh\th", "cah cha") == "k ɑ h | ?"
    assert "line 2: 'Q' is not" in caplog.text
    assert "line 3: 'Q' is not" in caplog.text


def test_an_aspirated_affricate_is_one_phone():
    assert split_ipa("tsʰaʈʂʰatsʼats") == ("tsʰ", "a", "ʈʂʰ", "a", "tsʼ", "a", "t", "s")
    for text in "ca\ttsʰa\nza\ttsa", "ca\tts_ha\nza\ttsa":
        assert said(Pronouncer(parse_lexicon(text)), "ca za") == "tsʰ a | ts a"


def test_capitals_are_letters_of_their_own_only_where_the_rules_say_so():
    assert by_rules("a a\nA a\nn n\nN ŋ\nth tʰ\ntH θ\nh h", "ANan Hath atH") == "a ŋ a n | h a tʰ | a θ"


def test_capitals_follow_the_language(tmp_path):
    turkish = Pronouncer(parse_lexicon("ılık\tɯ l ɯ k\nilik\ti l i k\nIrak\tɯ r a k\nsik\ts i k"))
    assert said(turkish, "Ilık ILIK İLİK ırak SIK") == "ɯ l ɯ k | ɯ l ɯ k | i l i k | ɯ r a k | ?"
    assert by_rules("ı ɯ\ni i\nl l", "Il İl") == "ɯ l | i l"
    (tmp_path / "l").write_text("KIZ\tk ɯ s\n", "utf-8")
    assert said(Pronouncer.create(lexicon=tmp_path / "l", language="tr-TR"), "kız") == "k ɯ s"
    german = Pronouncer(parse_lexicon("maße\tm aː s\nmasse\tm a s\nfuß\tf uː s\nGROSS\tɡ r oː s\nin\tɪ n"))
    assert said(german, "Maße Masse FUSS groß In") == "m aː s | m a s | f uː s | ɡ r oː s | ɪ n"


@pytest.mark.parametrize(
    ("code", "voice"),
    [
        ("zh-HK", "yue"), ("zh_Hant_HK", "yue"), ("zh-TW", "zh"), ("zh-hak", "hak"), ("es-AR", "es-419"),
        ("es-ES", "es"), ("es-MX", "es-mx"), ("en-CA", "en-us"), ("pt_BR.UTF-8", "pt-br"), ("pt-Latn-BR", "pt-br"),
    ],
)  # fmt: skip
def test_a_region_picks_its_voice(code, voice):
    assert find_language(code) == voice


def test_a_language_is_not_taken_for_its_relative():
    with pytest.raises(InputError, match="no language"):
        find_language("zh-min-nan")


def test_profiles_and_tables_without_spaces():
    profile = "Grapheme\tIPA\n^k\tkʰ\nk\tk\na\tá/a\na$\tə\nx\tk s\n:\tː\n \tNULL\nh\tNULL\n"
    assert by_rules(profile, "kaka xa:hk") == "kʰ a k ə | k s aː k"
    assert by_rules("ሰ,sə\nጸ,tsʼə\nአ,ai", "ሰጸአ") == "s ə tsʼ ə ai"


def test_epitrans_rules_apply_around_a_map_in_its_folders(tmp_path):
    files = {
        "map/x.csv": "Orth,Phon\nk,kə\na,a\nS,ʃ\ns,s\nt,t\n:,ː\n",
        "pre/x.txt": "% Before t\ns -> S / # _ t\n",
        "post/x.txt": "::v:: = a|i\nə -> 0 / _ (::v::)\n(?P<sw1>t)(?P<sw2>s) -> 0 / _ #\n",
        "strip/x.csv": "\u0323\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text, "utf-8")
    assert said(Pronouncer.create(rules=tmp_path / "map/x.csv"), "Stạk ka:ts ko") == "ʃ t a k ə | k aː s t | ?"


def workbook(path, members):
    with zipfile.ZipFile(path, "w") as book:
        for name, content in members.items():
            book.writestr(name, content)
    return path


@pytest.mark.parametrize("members", [XLSX, ODS], ids=["xlsx", "ods"])
def test_spreadsheets(tmp_path, members):
    assert read_lexicon(workbook(tmp_path / "a", members)) == parse_lexicon("ship\tʃ ɪ p\ntrue\tt ɹ uː")


def test_a_cover_sheet_is_passed_over(tmp_path, caplog):
    cover = '<table name="about"><table-row><table-cell><p>made in May</p></table-cell></table-row></table>'
    content = ODS["content.xml"].replace('<table name="empty"/>', cover)
    assert list(read_lexicon(workbook(tmp_path / "a", {"content.xml": content}))) == ["ship", "true"]
    assert "and not: about" in caplog.text


def test_unusable_spreadsheets_are_refused(tmp_path):
    with pytest.raises(InputError, match="not a spreadsheet"):
        read_lexicon(workbook(tmp_path / "a.docx", {"word/document.xml": "<a/>"}))
    endless = ODS["content.xml"].replace('"1048000"><table-cell/>', '"999999999"><table-cell><p>a</p></table-cell>')
    with pytest.raises(LimitError):
        Pronouncer.create(rules=workbook(tmp_path / "a.ods", {"content.xml": endless.replace(">a<", f">{'a' * 999}<")}))
    (tmp_path / "a.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(100))
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        read_lexicon(tmp_path / "a.xls")


def test_a_profile_that_needs_its_replacements_is_refused(tmp_path):
    (tmp_path / "a.prf").write_text("Grapheme\tIPA\na\ta\nn\tn\n", "utf-8")
    (tmp_path / "a.rules").write_text("a n, ã\n", "utf-8")
    with pytest.raises(InputError, match=r"a\.rules, which fewvox cannot apply"):
        Pronouncer.create(rules=tmp_path / "a.prf")


def test_a_repeated_row_is_written_out(tmp_path):
    content = ODS["content.xml"].replace('"1048000"><table-cell/>', '"3"><table-cell><p>a</p></table-cell>')
    assert sheet_as_text(workbook(tmp_path / "a", {"content.xml": content}), 100).split("\n")[6:] == ["a"] * 3
