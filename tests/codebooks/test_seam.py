"""A codebook with a front end and an adaptation of its own, added as docs/architecture.md says."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import fewvox
from fewvox.codebooks import Codebook
from fewvox.codebooks.front_end import FrontEnd
from fewvox.hmm.scores import SPECIAL, Scores, States
from fewvox.hmm.tree import Tree
from fewvox.language.acoustic.clips import analyse
from fewvox.language.training.flat_start import Iteration, iterate
from fewvox.workspace import workspace
from tests.speech import RATE, write

# A language of whistles: each vowel is a tone, and the prototypes are silence and those tones.
TONES_HZ = {"a": 500, "i": 1500, "u": 3000}
IPA = fewvox.Pronouncer.create(ipa=True)


class Slicer:
    def __init__(self):
        self.waiting = np.zeros(0, np.float32)

    def push(self, samples):
        joined = np.append(self.waiting, samples).astype(np.float32)
        whole, self.waiting = np.split(joined, [len(joined) // 160 * 160])
        return whole.reshape(-1, 160)

    def finish(self):
        return self.push([])


class RawSamples(FrontEnd):
    width = 160

    def analyser(self):
        return Slicer()


def pitches_hz(frames):
    return 100.0 * np.abs(np.fft.rfft(frames)).argmax(1) * (frames.std(1) > 0.01)


@dataclass(frozen=True, eq=False, repr=False)
class Whistles(Codebook):
    kind = "whistles"
    most_kept = 4
    sizes, context, front_end = (4,), (0, 0), RawSamples()
    centres_hz: np.ndarray

    def score(self, frames, normalisation):
        return Scores.best_of([-np.abs(pitches_hz(frames)[:, None] - self.centres_hz) / 200], self.best)

    def prepare(self, frames, normalisation):
        return pitches_hz(frames)

    def adapted(self, speech):
        heard = np.concatenate([example.inputs for example in speech.examples()])
        nearest = speech.weights.argmax(1)[np.concatenate([example.states for example in speech.examples()])]
        return replace(self, centres_hz=np.array([np.median(heard[nearest == k]) for k in range(4)]))

    def contents(self):
        return {}, {"centres_hz": self.centres_hz}

    @classmethod
    def from_stored(cls, stored):
        return cls(stored.array("centres_hz", (4,), np.float64))


def whistled(text, shift_hz=0):
    """0.2 s for each letter and space, and for a pause at each end."""
    hz = np.repeat([TONES_HZ[letter] + shift_hz if letter != " " else 0 for letter in f" {text} "], RATE // 5)
    return 0.3 * np.sin(2 * np.pi * hz * np.arange(len(hz)) / RATE)


def corpus(folder, shift_hz):
    random = np.random.default_rng(shift_hz)
    for number in range(30):
        text = " ".join(" ".join(random.permutation(list("aiu"))) for _ in range(3))
        write(folder, number, whistled(text, shift_hz), text)
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from fewvox.formats.corpus import read_corpus

    codebook, tree = Whistles(np.array([0.0, *TONES_HZ.values()])), Tree.stump(1)
    weights = np.tile(np.float32([0.01, 0.33, 0.33, 0.33]), (len(tree.leaves), 1))
    weights[0] = 0.97, 0.01, 0.01, 0.01
    flat = fewvox.SpeechModel(codebook, tree, States(weights, np.full(len(weights), 0.8)), np.zeros(len(weights)))
    utterances = read_corpus(corpus(tmp_path_factory.mktemp("source"), 0)).utterances
    with workspace(1) as (executor, folder):
        clips = analyse(utterances, folder, executor, codebook.front_end, pronounce=IPA.transcribe)
        *_, trained = iterate(flat, clips, executor, [Iteration("phone")] * 3, leaves=SPECIAL + 6)
    return replace(trained, pronouncer=IPA)


def test_it_aligns_and_recognizes_in_files_and_streams(model):
    words = fewvox.align_audio(whistled("u a"), RATE, "u a", model=model).words
    np.testing.assert_allclose([(word.start, word.end) for word in words], [(0.2, 0.4), (0.6, 0.8)], atol=0.02)
    recognizer = fewvox.Recognizer(model, ["a i", "i u", "u a"], reject=False)
    assert recognizer.recognize(whistled("i u"), RATE).text == "i u"
    assert [heard.text for heard in recognizer.stream(RATE).listen(np.split(whistled("u a"), 20))] == ["u a"]


def test_it_adapts_itself_and_is_saved_in_the_model(model, tmp_path):
    fewvox.adapt(corpus(tmp_path / "higher", 400), tmp_path / "adapted", model=model)
    assert fewvox.SpeechModel.load(tmp_path / "adapted").codebook.centres_hz.tolist() == [0, 900, 1900, 3400]
    with pytest.raises(fewvox.InputError, match="mllr moves the means"):
        fewvox.adapt(tmp_path / "higher", model=model, method="mllr")
