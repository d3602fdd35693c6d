import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from praatio import textgrid

from fewvox.errors import InputError
from fewvox.text.ipa import phone_features
from fewvox.text.pronunciation import Pronouncer, Word
from fewvox.text.pronunciation.espeak import speak
from fewvox.text.pronunciation.lexicon import parse_lexicon
from fewvox.text.pronunciation.rule_tables import parse_rules
from fewvox.text.pronunciation.storage import from_settings, to_settings


def variants(pronouncer, text):
    return [[" ".join(v.phones) for v in word.pronunciations] for word in pronouncer.transcribe(text)]


def best(pronouncer, text):
    return " | ".join(found[0] if found else "?" for found in variants(pronouncer, text))


@pytest.fixture
def layered(tmp_path):
    (tmp_path / "lexicon").write_text("chat\t0.5\tk' a\nchat\t0.25\tt a\n<unk>\tspn\n", "utf-16")
    (tmp_path / "rules").write_text("a\ta:\nt\tt\t\t#\nch\tx\n", "utf-8")
    return Pronouncer.create(language="fr", lexicon=tmp_path / "lexicon", rules=tmp_path / "rules")


def test_the_lexicon_wins_and_the_others_fill_its_gaps(layered):
    assert best(layered, "“Chat”, achat; bon!") == "kʼ a | aː x aː t | b ɔ̃"
    assert [word.label for word in layered.transcribe("“Chat”, achat;")] == ["Chat", "achat"]
    assert layered.transcribe("[cough] <unk>") == (Word("[cough]", (), True), Word("<unk>", (), True))


def test_settings_and_pickles_keep_everything(layered):
    for copy in (
        from_settings(json.loads(json.dumps(to_settings(layered)))),
        pickle.loads(pickle.dumps(layered)),
    ):
        assert copy.transcribe("chat achat ta <unk>") == layered.transcribe("chat achat ta <unk>")


@pytest.mark.parametrize(
    "damage",
    [
        {"language": 3}, {"lexicon": []}, {"lexicon": {"a": [["Q", "Q", 0]]}}, {"lexicon": {"a": [["a b", "a", 0]]}},
        {"lexicon": {"a": [["a", "a", float("nan")]]}}, {"rules": [["a"]]}, {"rules": [["", "a", "a", "", ""]]},
    ],
)  # fmt: skip
def test_damaged_settings_are_refused(layered, damage):
    with pytest.raises(InputError, match="not valid"):
        from_settings(to_settings(layered) | damage)


def test_a_new_choice_lies_over_the_remembered_one(layered):
    assert not Pronouncer.create()
    assert Pronouncer.create().over(layered) is layered
    assert best(Pronouncer(parse_lexicon("bon\tb o")).over(layered), "bon chat achat") == "b o | kʼ a | aː x aː t"
    assert best(Pronouncer(language="es").over(layered), "chat achat") == "kʼ a | a tʃ a t"


def test_unknown_words_say_why():
    pronouncer = Pronouncer(parse_lexicon("a\ta"), parse_rules("b\tb"))
    assert pronouncer.transcribe("bq") == (Word("bq", (), False),)
    assert pronouncer.why_unknown("bq") == "it is not in the lexicon, and the rules lack the letter 'q' (U+0071)"
    assert "limit" in pronouncer.why_unknown("b" * 300)
    assert pronouncer.why_unknown("a") == ""


def test_the_lexicon_decides_what_belongs_to_a_word():
    pronouncer = Pronouncer(parse_lexicon("l'\tl\neau\to\nk'\tkʼ\nc++\ts i\nnew york\tn j\neau.\te\nk\tk"))
    assert best(pronouncer, "L’eau, k' k (C++) New York eau-k eau.") == "l o | kʼ | k | s i | n j | o k | o"


def test_an_abbreviation_keeps_its_last_stop():
    assert best(Pronouncer(parse_lexicon("u.s\tu z\nu.s.\tu e s")), "U.S.") == "u e s"


def test_rules_may_spell_with_punctuation():
    assert best(Pronouncer(rules=parse_rules("a a\n' ʔ\na: aː\n! ǃ")), "’a a’, a:a. !a") == "ʔ a | a ʔ | aː a | ǃ a"


def test_text_in_ipa():
    pronouncer = Pronouncer(ipa=True)
    assert best(pronouncer, "/ˈk'a:.t͡ʃa˥/, Ta: [ʃa] jɛ̃. жa") == "kʼ aː tʃ a | t aː | ʃ a | j ɛ̃ | ?"
    assert pronouncer.transcribe("k'a:")[0].pronunciations[0].labels == ("k'", "a:")
    assert pronouncer.transcribe("[noise]")[0].noise


@pytest.mark.parametrize(
    ("language", "text", "phones"),
    [
        ("fr", "un œillet", "œ̃ n | œ j ɛ"),
        ("fr", "les chats", "l e | ʃ a"),
        ("fr", "L’EAU l' eau", "l o | l | o"),
        ("fr", "il y a 2", "i l | i | a | d ø"),
        ("fr", "un wombat", "œ̃ | w ɒ m b a t"),
        ("en_US", "a car", "ɐ | k ɑː ɹ"),
        ("el", "ο γάτoς", "o | ɣ a t o s"),
        ("cs", "v domě v tom", "v | d o m ɲ e | f | t o m"),
        ("am", "ጠ", "tʼ ə"),
        ("sv-SE", "ja", "j ɑː"),
        ("fr", "中文 oui", "? | w i"),
    ],
)
def test_forms_in_a_sentence(language, text, phones):
    assert best(Pronouncer(language=language), text) == phones


@pytest.mark.parametrize(
    ("language", "word", "forms"),
    [
        ("fr", "dix", "d i s|d i z|d i"), ("fr", "cheveux", "ʃ ə v ø|ʃ v ø"), ("fr", "arbre", "a ʁ b ʁ|a ʁ b ʁ ə"),
        ("fr", "wapiti", "w a p i t i"), ("en-us", "a", "eɪ|ɐ"), ("en-us", "US", "ʌ s|j uː ɛ s"), ("ru", "в", "v|f"),
        ("en-us", "water", "w ɔː ɾ ɚ|w ɔː t ɚ"),
    ],
)  # fmt: skip
def test_a_word_alone_has_the_forms_of_every_context(language, word, forms):
    assert set(forms.split("|")) <= set(variants(Pronouncer(language=language), word)[0])


def test_no_liaison_before_a_consonant():
    assert variants(Pronouncer(language="fr"), "les chats")[0] == ["l e"]


@pytest.mark.parametrize("code", ["zz", "fo"])
def test_a_language_without_a_working_voice_is_an_error(code):
    with pytest.raises(InputError, match=f"no language '{code}'"):
        Pronouncer(language=code).transcribe("word")


def test_a_word_that_crashes_espeak_is_only_unknown():
    danish = Pronouncer(language="da")
    assert "crashes" in danish.why_unknown(("illustrati" * 19)[:182])
    assert variants(danish, "ja")[0]


def test_threads_do_not_mix_languages():
    requests = [([str(number)], language) for number in range(40) for language in ("fr", "de", "el")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda request: speak(*request), requests)) == [speak(*request) for request in requests]


def test_espeak_starts_only_when_a_word_needs_it():
    code = """if True:
        import sys
        from fewvox.text.pronunciation import Pronouncer
        Pronouncer(ipa=True, language="fr").transcribe("ʃa [noise]")
        sys.exit("espeakng_loader" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("language", ["am", "ar", "el", "fr", "sl"])
def test_every_word_of_real_sentences_is_modelled(data, language):
    rows = (data / "targets" / language / "adapt" / "validated.tsv").read_text("utf-8").splitlines()
    column, pronouncer = rows[0].split("\t").index("sentence"), Pronouncer(language=language)
    words = [word for row in rows[1:100] for word in pronouncer.transcribe(row.split("\t")[column])]
    assert words
    assert all(word.pronunciations for word in words)
    assert all(phone_features(phone).any() for phone in {p for w in words for v in w.pronunciations for p in v.phones})


def test_each_symbol_of_real_transcriptions_is_one_phone(data):
    paths = sorted((data / "boundaries").rglob("*.TextGrid"))
    assert paths
    for path in paths:
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="silence")
        labels = [entry.label for entry in grid.getTier(next(n for n in grid.tierNames if "phone" in n)).entries]
        (variant,) = parse_lexicon("w\t" + " ".join(labels))["w"]
        assert len(variant.phones) == len(labels)


@pytest.mark.parametrize("wrong", [{"b": 1}, ["b"], 1, None])
@pytest.mark.parametrize("place", range(4))
def test_a_stored_rewrite_rule_must_be_text(place, wrong):
    def stored(rewrite):
        epitran = {"sounds": {"a": "a"}, "before": [], "after": [rewrite], "strip": ""}
        return from_settings(to_settings(Pronouncer()) | {"epitran": epitran})

    rewrite = ["a", "b", "", ""]
    assert stored(rewrite).transcribe("a")[0].pronunciations[0].phones == ("b",)
    rewrite[place] = wrong
    with pytest.raises(InputError, match="not text"):
        stored(rewrite)
