import pytest

from fewvox.text.pronunciation.espeak import speak


@pytest.mark.parametrize(
    ("language", "word", "phones"),
    [("ru", "мыл", "m ɨ l"), ("de", "rot", "ʁ oː t"), ("de", "mir", "m iː ɐ"), ("hi", "चाय", "tʃ aː j")],
)
def test_letters_that_a_voice_misuses_become_the_ipa_for_the_sound(language, word, phones):
    assert " ".join(speak([word], language)[0].phones) == phones
