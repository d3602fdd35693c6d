import pytest
import soundfile

from fewvox.voice.training import train_voice
from tests.speech import SAMPLES
from tests.vowels import HIGH, LOW, sentence


@pytest.fixture(scope="session")
def speakers():
    """Four sentences from a high voice and from a low one."""
    return [[sentence(number, **voice) for number in range(4)] for voice in (HIGH, LOW)]


@pytest.fixture(scope="session")
def voice(speakers):
    return train_voice(*speakers, rate=16000, components=8).model


@pytest.fixture(scope="session")
def john():
    """`auto`, from four sentences of the demo's man and no source."""
    return train_voice(sorted((SAMPLES / "train/john").glob("*.ogg"))[:4]).model


@pytest.fixture(scope="session", params=["voice", "john"])
def either(request):
    """A regression, and then a model with an encoder."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def folders(speakers, tmp_path):
    for name, sentences in zip(("source", "target"), speakers, strict=True):
        (tmp_path / name).mkdir()
        for number, samples in enumerate(sentences):
            soundfile.write(tmp_path / name / f"{number}.wav", samples, 16000)
    return tmp_path / "source", tmp_path / "target"
