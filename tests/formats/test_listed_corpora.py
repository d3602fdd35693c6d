import numpy as np
import pytest
import soundfile

import fewvox
from fewvox.formats.corpus import read_corpus
from tests.formats.samples import make


@pytest.mark.parametrize("given", ["", "ss-corpus-sco.tsv"])
def test_common_voices_spontaneous_speech(tmp_path, given):
    table = (
        "client_id\taudio_id\taudio_file\tprompt\ttranscription\tsplit\n"
        'c\t1\tone.wav\tHow are you?\t"Braw [noise]\ttrain\n'
        "c\t2\ttwo.wav\tWhere is it?\t\t\n"
    )
    make(tmp_path, {"ss-corpus-sco.tsv": table, "audios/one.wav": 1, "audios/two.wav": 1})
    corpus = read_corpus(tmp_path / given)
    assert [(u.name, u.text, u.speaker) for u in corpus.utterances] == [("audios/one", '"Braw [noise]', "c")]
    assert [problem.name for problem in corpus.problems] == ["audios/two"]


def test_kaldis_fifth_column_picks_the_channel(tmp_path):
    segments = "a r 0 1 0\nb r 0 1 1\nc r 1 2 2\nd r 1 2 B\n"
    make(tmp_path, {"wav.scp": "r r.wav\n", "segments": segments, "text": "a a\nb b\nc c\nd d\n"})
    soundfile.write(tmp_path / "r.wav", np.sin(np.arange(32000) / 9)[:, None] * [0.5, 0], 16000)
    assert [(u.channel, u.speaker) for u in read_corpus(tmp_path).utterances] == [(0, "r-0"), (1, "r-1"), (2, "r-2")]
    reasons = " ".join(outcome.reason for outcome in fewvox.check(tmp_path).outcomes)
    for fault in "channel 1, holds only digital silence", "no channel 2", "channel 'B' is not a number":
        assert fault in reasons
