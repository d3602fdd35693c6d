import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fewvox
from fewvox import store
from fewvox.codebooks.network import Layer
from fewvox.language.acoustic.model import BUILT_IN, BUILT_IN_FOLDER
from fewvox.language.acoustic.speller import Speller
from fewvox.language.transcription.transcriber import Transcriber
from fewvox.text.kneser_ney import estimate_bigrams, estimate_ngrams
from tests.speech import RATE, SAMPLES, said

STORED = Path(__file__).parent / "stored"


def test_saving_changes_nothing(english, tmp_path):
    fewvox.SpeechModel.load(english).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == english.read_bytes()


def test_the_built_in_models_open_and_are_small():
    assert [fewvox.info(name)["codebook"] for name in BUILT_IN] == ["gaussian", "compact", "w2v-bert"]
    assert sum(path.stat().st_size for path in BUILT_IN_FOLDER.iterdir()) < 20e6


@pytest.mark.parametrize("kind", ["gaussian", "compact", "large"])
def test_files_of_format_1_give_what_they_gave(kind, request):
    """The files in `stored` are never made again: they stand for those that users have saved."""
    if kind == "large":
        request.getfixturevalue("data")
    expected = json.loads((STORED / "expected.json").read_text(encoding="utf-8"))[kind]
    model, speaker = (
        fewvox.SpeechModel.load(STORED / f"{kind}.fewvox"),
        fewvox.Normalisation.load(STORED / "speaker.fewvox"),
    )
    recognizer = fewvox.Recognizer(model, fewvox.Grammar.load(STORED / "grammar.fewvox"), reject=False)
    heard = recognizer.recognize(said("call home"), RATE, speaker=speaker)
    assert model.describe().items() >= expected["info"].items()
    assert (heard.text, list(heard.tags)) == (expected["text"], expected["tags"])
    np.testing.assert_allclose([word.start for word in heard.words], expected["starts"], atol=0.021)
    assert [v.phones for v in model.pronouncer.transcribe("home")[0].pronunciations] == [("h", "oʊ", "m")]


def damaged(array):
    yield from (array[:0], array[None], array[:-1], array[..., :-1])
    if array.dtype.kind == "f":
        yield from (
            np.full_like(array, np.nan),
            np.full_like(array, 6e4),
            np.full_like(array, -6e4),
            np.zeros_like(array),
        )
    elif array.dtype.kind == "i":
        yield from (array + 10**6, array - 2, np.zeros_like(array), array[::-1])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["gaussian", "compact", "grammar"])
def test_a_damaged_file_is_refused_or_runs_within_bounds(kind, tmp_path):
    with store.opened(STORED / f"{kind}.fewvox") as good:
        arrays = [
            (good.settings, {**good.arrays, name: bad}) for name in good.arrays for bad in damaged(good.arrays[name])
        ]
        settings = [
            ({**good.settings, name: bad}, good.arrays)
            for name in good.settings
            for bad in (None, -1, 1e-320, "x", [1], {})
        ]
    model, grammar, refused = STORED / "gaussian.fewvox", fewvox.Grammar.load(STORED / "grammar.fewvox"), 0
    for contents in arrays + settings:
        store.save(path := tmp_path / "damaged", store.Stored(good.kind, *contents))
        try:
            chosen = (model, fewvox.Grammar.load(path)) if kind == "grammar" else (path, grammar)
            assert 0 <= fewvox.Recognizer(*chosen).recognize(said("call home")[:6000], RATE).confidence <= 1
        except fewvox.InputError:
            refused += 1
    assert refused > len(arrays + settings) / 2


def test_a_damaged_speller_is_refused_or_runs_within_bounds(tmp_path):
    tiny = fewvox.SpeechModel.load(STORED / "compact.fewvox")
    trunk, random = tiny.codebook.network.trunk, np.random.default_rng(0)
    output = Layer(random.normal(size=(len(trunk.layers[0].bias), 4)).astype("f"), np.zeros(4, "f"))
    good = replace(tiny, speller=Speller(trunk, output, ("", " ", "a", "b"), {"ab": 2})).to_stored()
    own = [name for name in good.arrays if name.startswith("speller")]
    cases = [(good.settings, {**good.arrays, name: bad}) for name in own for bad in damaged(good.arrays[name])]
    for name, value in good.settings["speller"].items():
        for bad in None, -1, "x", [1], {"é": 1}, {"a": -1}, {"": 1}, list(value)[::-1], list(value)[:-1]:
            cases.append(({**good.settings, "speller": {**good.settings["speller"], name: bad}}, good.arrays))
    refused = 0
    for contents in cases:
        store.save(path := tmp_path / "damaged", store.Stored(good.kind, *contents))
        try:
            transcriber = Transcriber(fewvox.SpeechModel.load(path))
            words = transcriber.words(transcriber.front_end.frames(said("call home")))
            assert all(0 <= word.confidence <= 1.001 for word in words)
        except fewvox.InputError:
            refused += 1
    assert len(cases) > refused > len(cases) / 2


def test_the_wrong_kind_of_file_is_named(tmp_path):
    with pytest.raises(fewvox.ModelError, match="is a grammar model, but a speech model is needed"):
        fewvox.align(tmp_path, model=STORED / "grammar.fewvox")
    with pytest.raises(fewvox.ModelError, match="classic, compact, large"):
        fewvox.SpeechModel.load("compcat")


def test_an_adapted_model_holds_counts_and_no_sentence(english):
    model = fewvox.SpeechModel.load(english)
    texts = [path.read_text(encoding="utf-8") for path in (SAMPLES / "train").rglob("*.txt")]
    spoken = [[p for word in model.pronouncer.transcribe(t) for p in word.pronunciations[0].phones] for t in texts]
    assert sum(model.phone_bigrams.values()) == sum(len(phones) + 1 for phones in spoken)
    assert list(model.phone_bigrams) == sorted(model.phone_bigrams)
    assert not any(" ".join(phones[:4]).encode() in english.read_bytes() for phones in spoken)
    assert "no sentences" in fewvox.info(english)["user_data"]


def test_info_says_that_a_file_of_format_1_holds_sentences_and_saving_drops_them(tmp_path):
    with store.opened(STORED / "gaussian.fewvox") as stored:
        sentences = [sentence.split() for sentence in stored.settings["phone_text"]]
    assert f"{len(sentences)} of the transcripts, READABLE" in fewvox.info(STORED / "gaussian.fewvox")["user_data"]
    fewvox.SpeechModel.load(STORED / "gaussian.fewvox").save(tmp_path / "again")
    assert "no sentences" in fewvox.info(tmp_path / "again")["user_data"]
    counted, whole = (
        estimate_bigrams(fewvox.SpeechModel.load(tmp_path / "again").phone_bigrams),
        estimate_ngrams(sentences),
    )
    for phones in *sentences, sentences[0][::-1]:
        assert counted.log_probability(phones) == pytest.approx(whole.log_probability(phones))
