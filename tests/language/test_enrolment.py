import numpy as np
import pytest
import soxr

import fewvox
from fewvox import audio
from tests.speech import RATE, SAMPLES, hiss, said, sentence


def takes(command):
    """A slower and a faster one, so that neither is the recording that is recognized afterwards."""
    return [(soxr.resample(said(command), RATE, RATE * stretch), RATE) for stretch in (1.06, 0.95)]


@pytest.fixture
def voices(tmp_path):
    for word, command in ("ሰላም", "good night"), ("Next, please", "next song"):
        for number, take in enumerate(takes(command)):
            audio.write(tmp_path / "voices" / word / f"{number}.wav", *take)
    return tmp_path / "voices"


def test_recordings_replace_a_spelling_in_a_grammar_and_other_words_keep_theirs():
    pronouncer = fewvox.enrol({"banana": takes("call home")}, pronouncer=fewvox.Pronouncer.create(language="en-us"))
    grammar = fewvox.Grammar.from_jsgf("public <a> = Banana | lights (on | off);", pronouncer)
    recognizer = fewvox.Recognizer("compact", grammar)
    heard = [recognizer.recognize(said(command), RATE).text for command in ("call home", "lights off", "volume up")]
    assert heard == ["Banana", "lights off", ""]


def test_a_saved_list_needs_no_language_and_no_recordings(voices, tmp_path, command):
    (tmp_path / "words.txt").write_text("ሰላም\nnext please\n", encoding="utf-8")
    saved = tmp_path / "words.fewvox"
    assert command("recognize", "--words", tmp_path / "words.txt", "--enrol", voices, "--save-grammar", saved)[0] == 0
    voices.rename(tmp_path / "gone")
    clips = [SAMPLES / "commands" / f"{name}.ogg" for name in ("good-night", "next-song")]
    assert [heard.text for _, heard in fewvox.recognize(clips, grammar=saved).results] == ["ሰላም", "next please"]
    assert saved.stat().st_size < 2000
    assert "Leave out --enrol" in command("recognize", *clips, "--grammar", saved, "--enrol", tmp_path / "gone")[2]


def test_an_enrolled_word_is_found_in_other_speech(voices, tmp_path):
    audio.write(tmp_path / "talk.wav", np.concatenate([sentence(11)[0], said("good night"), sentence(12)[0]]), RATE)
    found = fewvox.find(tmp_path / "talk.wav", words=["ሰላም"], enrol=voices)
    assert [hit.text for _, hit in found.hits] == ["ሰላም"]


def test_an_enrolled_phrase_that_the_grammar_splits_is_named(voices, tmp_path, command):
    (tmp_path / "g.gram").write_text("public <a> = ሰላም | next please;", encoding="utf-8")
    options = "--grammar", tmp_path / "g.gram", "--enrol", voices, "--language", "en-us"
    assert "double quotes): Next, please\n" in command("recognize", *options, "--save-grammar", tmp_path / "g")[2]


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ({"a": [(hiss(1), RATE)]}, "Recording 1 of 'a' holds no speech"),
        ({"a": [(said("call home"), RATE), (sentence(11)[0], RATE)]}, "Recording 2 of 'a' has .* nothing else"),
        ({"a": [(np.tile(hiss(1), 32), RATE)]}, "limit of 30 seconds"),
        ({"a": []}, "and recordings"),
        ({"?": takes("call home")}, "needs a name"),
        (SAMPLES / "commands", "Give each word a folder"),
        (SAMPLES / "missing", "Give each word a folder"),
    ],
)
def test_unusable_examples_are_refused_by_name(examples, message):
    with pytest.raises(fewvox.InputError, match=message):
        fewvox.enrol(examples)
