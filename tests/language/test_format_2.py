"""Files of format 2, as release 0.2.0 wrote them. They stand for those that users have saved, so are never made again.

The speech models are tiny, and were trained on just three of the sample commands, with the times that `compact` gave.
`compact.fewvox` also has a branch, a speller and confidences of its own. `large.fewvox` has an Epitran map.
"""

from pathlib import Path

import numpy as np
import pytest

import fewvox
from fewvox import store
from fewvox.dsp.filterbank import log_mel
from tests.speech import RATE, said

STORED = Path(__file__).parent / "stored" / "format2"
# What each recording says: its rule, its slots, and the starts of its words.
COMMANDS = {
    "call home": ("call", {"place": "home"}, [0.19, 0.48]),
    "good night": ("sleep", {"asleep": True}, [0.2, 0.39]),
    "lights on": ("light", {"level": 1}, [0.2, 0.53]),
}


@pytest.mark.parametrize("name", ["gaussian", "compact", "large", "grammar", "speaker"])
def test_a_file_opens_whole(name, tmp_path):
    kind = {"grammar": fewvox.Grammar, "speaker": fewvox.Normalisation}.get(name, fewvox.SpeechModel)
    kind.load(STORED / f"{name}.fewvox").save(tmp_path / "again")
    with store.opened(STORED / f"{name}.fewvox") as old, store.opened(tmp_path / "again") as new:
        assert {key: new.settings[key] for key in old.settings} == old.settings
        for key, array in old.arrays.items():
            np.testing.assert_allclose(new.arrays[key], array, rtol=1e-6, err_msg=key)


@pytest.mark.parametrize(
    ("name", "language"), [("gaussian", None), ("compact", None), ("compact", "en-us"), ("large", None)]
)
def test_a_speech_model_and_a_grammar_recognize_what_is_said(name, language, request):
    if name == "large":
        request.getfixturevalue("data")  # Only where real speech is set up, since it downloads its encoder.
    model = fewvox.SpeechModel.load(STORED / f"{name}.fewvox").for_language(language)
    recognizer = fewvox.Recognizer(model, fewvox.Grammar.load(STORED / "grammar.fewvox"), reject=False)
    for text, (rule, slots, starts) in COMMANDS.items():
        heard = recognizer.recognize(said(text), RATE)
        assert (heard.text, heard.rule, heard.slots) == (text, rule, slots)
        np.testing.assert_allclose([word.start for word in heard.words], starts, atol=0.045)


@pytest.mark.parametrize("name", ["compact", "large"])
def test_a_speech_model_remembers_its_lexicon_and_rules(name):
    words = fewvox.SpeechModel.load(STORED / f"{name}.fewvox").pronouncer.transcribe("on thasa")
    assert [[" ".join(v.phones) for v in word.pronunciations] for word in words] == [["ɑː n", "ɔ n"], ["tʰ a z a"]]


def test_a_speller_writes_what_is_said():
    model = fewvox.SpeechModel.load(STORED / "compact.fewvox")
    for text in COMMANDS:
        assert [draft.utterance.text for draft in fewvox.transcribe_audio(said(text), RATE, model=model)] == [text]


def test_a_speaker_has_the_mean_spectrum_of_their_speech():
    stored = fewvox.Normalisation.load(STORED / "speaker.fewvox")
    measured = fewvox.Normalisation().updated(log_mel(said("call home")))
    np.testing.assert_allclose(stored.total / stored.count, measured.total / measured.count, atol=0.05)
