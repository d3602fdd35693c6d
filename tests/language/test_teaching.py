"""`adapt` with `transcribe=True`."""

import json
import shutil

import numpy as np
import pytest

import fewvox
from fewvox import audio
from fewvox.formats.corpus import read_corpus
from fewvox.language.error_rates import error_rate
from fewvox.language.transcription import training
from fewvox.language.transcription.letters import spelled
from fewvox.language.transcription.transcriber import Transcriber
from tests.speech import RATE, SAMPLES, sentence, write


def heard(transcriber, samples):
    return transcriber.words(transcriber.front_end.frames(samples))


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(training, "_EPOCHS", 1)


@pytest.fixture
def corpus(tmp_path):
    return shutil.copytree(SAMPLES / "train" / "john", tmp_path / "corpus")


@pytest.fixture(scope="module")
def mboshi(data, tmp_path_factory):
    """Two minutes, in which one recording has another's transcript, and 20 other utterances."""
    said, folder = read_corpus(data / "targets" / "mdw" / "adapt").utterances, tmp_path_factory.mktemp("mboshi")
    for number, utterance in enumerate(said[:40]):
        write(folder / "corpus", f"{number}", audio.read(utterance.audio, RATE), said[number or 100].text)
    return fewvox.adapt(folder / "corpus", folder / "mboshi.fewvox", transcribe=True), folder, said[-20:]


def test_two_minutes_teach_a_spelling_with_tones_and_spaces(mboshi):
    result, folder, others = mboshi
    transcriber = Transcriber(fewvox.SpeechModel.load(folder / "mboshi.fewvox"))
    words = [heard(transcriber, audio.read(utterance.audio, RATE)) for utterance in others]
    pairs = [(spelled(" ".join(w.label for w in own)), spelled(u.text)) for own, u in zip(words, others, strict=True)]
    assert error_rate(pairs).percent < 36
    assert result.character_errors.with_twice_the_data < result.character_errors.percent < 45
    known = set(result.model.speller.words)
    assert any(
        w.label in u.text.split() and w.label not in known for own, u in zip(words, others, strict=True) for w in own
    )
    for own in words:
        times = np.ravel([(word.start, word.end) for word in own])
        assert (np.diff(times) >= 0).all()
        assert all(word.start < word.end and 0 < word.confidence <= 1 for word in own)


def test_a_wrong_transcript_is_doubted_and_not_learned_from(mboshi):
    doubted = [outcome.name for outcome in mboshi[0].outcomes if outcome.status != "done"]
    assert doubted[0] == "0"
    assert len(doubted) <= 2  # From so little speech, one right transcript in 40 may be doubted too.


def test_the_file_holds_words_but_no_two_in_their_order(mboshi):
    _, folder, _ = mboshi
    words = list(fewvox.SpeechModel.load(folder / "mboshi.fewvox").speller.words)
    assert words == sorted(words)
    assert not any(" " in word for word in words)
    assert f"{len(words)} words" in fewvox.info(folder / "mboshi.fewvox")["user_data"]


@pytest.mark.usefixtures("brief")
def test_more_text_and_a_lexicon_add_words_and_pronunciations_adapt_the_aligner_too(corpus, tmp_path, command):
    (corpus / "more.txt").write_text("The weather in Denver\nthe weather\nжук\n", encoding="utf-8")
    (tmp_path / "lexicon.tsv").write_text("otter\tɑ t ɚ\n", encoding="utf-8")
    status, printed, messages = command(
        "adapt", corpus, "--transcribe", "-m", "compact", "--lm", corpus / "more.txt", "--language", "en-us",
        "--lexicon", tmp_path / "lexicon.tsv", "-o", tmp_path / "m", "--json",
    )  # fmt: skip
    model = fewvox.SpeechModel.load(tmp_path / "m")
    assert (status, "phones_needing_examples" in json.loads(printed), "жук" in messages) == (0, True, True)
    assert {"Denver", "weather", "otter"} <= model.speller.words.keys()
    assert not fewvox.align_audio(sentence(11)[0], RATE, sentence(11)[1], model=model).doubt


@pytest.mark.usefixtures("brief")
def test_every_input_is_accounted_for_and_threads_change_nothing(corpus):
    samples, text = sentence(11)
    write(corpus, "long", np.tile(samples, 20), text * 20)
    write(corpus, "short", samples[:8000], text)
    write(corpus, "tags", samples, "(laughs) xxx")
    one, two = (fewvox.adapt(corpus, transcribe=True, model="compact", jobs=jobs) for jobs in (1, 2))
    failed = {outcome.name: outcome.reason for outcome in one.outcomes if outcome.status == "failed"}
    assert [failed[name][:17] for name in sorted(failed)] == [
        "It lasts over 60 ",
        "It is too short f",
        "Its transcript ha",
    ]
    np.testing.assert_array_equal(one.model.speller.output.weight, two.model.speller.output.weight)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--transcribe", "-m", "classic"], "Start from large or compact"),
        (["--lm", SAMPLES / "words.txt", "--language", "en-us"], "Add --transcribe"),
        (["--transcribe", "--method", "mapcr"], "how words are pronounced"),
        (["--transcribe", "--lm", "missing.txt"], "missing.txt"),
    ],
)
def test_what_cannot_work_is_refused_at_once(corpus, tmp_path, command, arguments, complaint):
    status, _, messages = command("adapt", corpus, "-o", tmp_path / "m", *arguments)
    assert (status, complaint in messages) == (2, True)
