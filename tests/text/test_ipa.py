import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewvox.errors import InputError
from fewvox.text.chart import CONSONANTS, VOWELS
from fewvox.text.ipa import FEATURE_NAMES, normalise_phone, phone_features, split_ipa

LETTERS = [*CONSONANTS, *VOWELS]
MARKS = st.text("ʰʲʷˠˤʼːˑ˞ⁿ˥\u0303\u0325\u0329\u032a\u0324\u0330\u0301\u030c\u0308\u0323\u031a", max_size=3)
PHONES = st.builds(str.__add__, st.sampled_from(LETTERS), MARKS)


def answers(phone):
    return [{name for name, yes in zip(FEATURE_NAMES, row, strict=True) if yes} for row in phone_features(phone)]


@pytest.mark.parametrize(
    ("written", "phone"),
    [
        ("g", "ɡ"), ("k'", "kʼ"), ("k’", "kʼ"), ("a:", "aː"), ("a˥", "a"), ("ˈá", "a"), ("a55", "a"), ("t͡ʃ", "tʃ"),
        ("ʧ", "tʃ"), ("č", "tʃ"), ("c\u0327", "ç"), ("e\u0303\u0301", "ẽ"), ("ə˞", "ɚ"), ("ŋ̊", "ŋ̥"), ("ss", "sː"),
    ],
)  # fmt: skip
def test_spellings_of_one_phone(written, phone):
    assert normalise_phone(written) == phone


@pytest.mark.parametrize("symbol", ["", "A", "@", "2", "˥", "ʰ", "a b", "ж"])
def test_what_is_not_ipa_is_refused(symbol):
    with pytest.raises(InputError, match="not an IPA symbol"):
        phone_features(symbol)


@pytest.mark.parametrize(
    ("phone", "start", "end"),
    [
        ("kʼ", "ejective velar voiceless_stop +cg", "ejective"),
        ("ɬ", "+lat voiceless_fricative alveolar", "+lat"),
        ("t͡ʃ", "stop affricate postalveolar", "fricative affricate sibilant"),
        ("ai", "open diphthong ends_front", "close front diphthong starts_open"),
        ("ⁿd", "nasal prenasalised", "voiced_stop prenasalised"),
        ("k͡p", "velar complex", "bilabial complex"),
        ("ɔ̃ː", "nasal_vowel back_rounded long", "nasal_vowel long"),
        ("ɚ", "rhotic_vowel central", "rhotic"),
        ("ᵻ", "near_close_or_above central reduced", "vowel"),
    ],
)
def test_start_and_end(phone, start, end):
    first, last = answers(phone)
    assert set(start.split()) <= first
    assert set(end.split()) <= last


def test_common_phones_differ_and_every_question_is_used():
    extras = "tʃ dʒ ts tɕ pf aɪ aʊ eɪ oʊ iː ã kʰ kʼ kʷ tʲ t̪ sˤ ɫ ɚ n̩ m̥ mb ɡb a̤ r̝ e̞ t̟ s̺ ă"
    features = np.array([phone_features(phone) for phone in [*LETTERS, *extras.split()]])
    assert len(set(FEATURE_NAMES)) == len(FEATURE_NAMES)
    assert len(np.unique(features, axis=0)) == len(features)
    assert features.any(axis=(0, 1)).all()


@pytest.mark.parametrize(
    ("rare", "relative"), [("kʼ", "k"), ("ɓ", "b"), ("ʂ", "ʃ"), ("ɴ", "ŋ"), ("ʈʂ", "tʃ"), ("õ", "o")]
)
def test_a_rare_phone_lies_nearest_to_its_relative(rare, relative):
    common = "p b t d k ɡ tʃ dʒ f v s z ʃ ʒ x h m n ŋ l r j w i e a o u"
    assert min(common.split(), key=lambda phone: np.sum(phone_features(phone) != phone_features(rare))) == relative


@given(PHONES)
def test_any_letter_takes_any_marks_in_either_unicode_form(phone):
    normal = normalise_phone(phone)
    assert normalise_phone(normal) == normal == normalise_phone(unicodedata.normalize("NFD", phone))
    assert phone_features(phone).shape == (2, len(FEATURE_NAMES))


@given(st.lists(PHONES, max_size=6))
def test_splitting_loses_nothing(phones):
    phones = [unicodedata.normalize("NFC", phone) for phone in phones]
    assert split_ipa(".".join(phones)) == tuple(phones)
    assert "".join(split_ipa("".join(phones))) == "".join(phones)


def test_running_ipa():
    assert split_ipa("ˈt͡saːi̯ⁿda˥ k'a.tʃʰits") == ("t͡s", "aːi̯", "ⁿd", "a˥", "k'", "a", "tʃʰ", "i", "t", "s")


def test_a_doubled_letter_is_long_however_often_its_marks_are_repeated():
    assert normalise_phone("a::a:") == normalise_phone("aːaː") == "aː"
