import numpy as np
import pytest
from praatio import textgrid

import fewvox
from fewvox import audio
from fewvox.formats.annotations.eaf import Eaf
from tests.speech import COMMANDS, RATE, hiss, said, sentence

KEYWORDS = ["sentence", "useful tool", "computer"]


def trimmed(samples):
    return samples[slice(*np.flatnonzero(np.abs(samples) > 0.01)[[0, -1]])]


@pytest.fixture(scope="module")
def talk(english):
    """Three sentences with no pauses between, and where the aligner finds the keywords in them."""
    samples, texts = zip(*map(sentence, (13, 11, 12)), strict=True)
    joined = np.concatenate([*map(trimmed, samples)])
    words = {w.label: w for w in fewvox.align_audio(joined, RATE, " ".join(texts), model=english).words}
    return joined, [(words["sentence"].start, words["sentence"].end), (words["useful"].start, words["tool"].end)]


def assert_found(hits, spans):
    assert [hit.text for hit in hits] == KEYWORDS[:2] * (len(spans) // 2)
    np.testing.assert_allclose([(hit.start, hit.end) for hit in hits], spans, atol=0.1)


def test_keywords_are_found_inside_speech_and_at_its_very_end(english, talk):
    assert_found(fewvox.KeywordSpotter(english, KEYWORDS).find(talk[0], RATE), talk[1])
    assert fewvox.KeywordSpotter(english, KEYWORDS, sensitivity=0).find(talk[0], RATE) == []


@pytest.mark.parametrize(("between", "texts"), [("pause", ["good night open the door"]), ("talk", [])])
def test_a_phrase_may_hold_a_pause_but_no_other_speech(english, between, texts):
    middle = hiss(0.4) if between == "pause" else trimmed(sentence(11)[0])
    samples = np.concatenate([trimmed(said("good night")), middle, trimmed(said("open the door"))])
    hits = fewvox.KeywordSpotter(english, ["good night open the door"]).find(samples, RATE)
    assert [hit.text for hit in hits] == texts


def test_half_of_a_long_phrase_is_no_hit_and_does_not_stop_the_search(english, talk):
    spotter = fewvox.KeywordSpotter(english, [f"{sentence(13)[1]} of {sentence(2)[1]}", "useful tool"])
    assert [hit.text for hit in spotter.find(talk[0], RATE)] == ["useful tool"]


def test_no_path_can_reach_a_place_that_it_cannot_leave(english, talk):
    stream = fewvox.KeywordSpotter(english, KEYWORDS).stream(RATE)
    for block in np.array_split(talk[0], 100):
        stream.push(block)
        assert not stream._search.frames or not stream._search._decoder.ended()


def test_a_long_stream_gives_each_hit_once_and_soon_in_bounded_memory(english, talk):
    samples, spans = talk
    stream, pcm = (
        fewvox.KeywordSpotter(english, KEYWORDS).stream(RATE),
        (np.tile(samples, 4) * 32767).astype("<i2").tobytes(),
    )
    timed = [
        (hit, (at + 3201) / 2 / RATE) for at in range(0, len(pcm), 3201) for hit in stream.push(pcm[at : at + 3201])
    ]
    hits = [hit for hit, _ in timed] + stream.finish()
    assert_found(hits, np.concatenate([np.add(spans, turn * len(samples) / RATE) for turn in range(4)]))
    assert all(0 < now - hit.end < 0.8 for hit, now in timed)
    assert sum(map(len, stream._search._held)) < 1100


@pytest.mark.parametrize("format", ["textgrid", "eaf"])
def test_the_command_writes_a_table_and_a_tier(english, talk, tmp_path, command, format):
    audio.write(path := tmp_path / "in" / "a.wav", talk[0], RATE)
    (tmp_path / "in" / "broken.wav").write_text("no sound")
    (tmp_path / "words").write_text("\n".join(KEYWORDS))
    options = "--model", english, "--words", tmp_path / "words", "--tiers", tmp_path / "out", "--format", format
    status, table, messages = command("find", tmp_path / "in", *options)
    header, *rows = (line.split("\t") for line in table.splitlines())
    assert (status, "failed: broken" in messages, header) == (1, True, ["path", "start", "end", "text", "confidence"])
    assert {row[0] for row in rows} == {str(path)}
    assert_found([fewvox.Hit(float(a), float(b), text, 1) for _, a, b, text, _ in rows], talk[1])
    if format == "eaf":
        entries = Eaf.read(tmp_path / "out" / "a.eaf").annotation(path).tiers[0].intervals
    else:
        entries = textgrid.openTextgrid(tmp_path / "out" / "a.TextGrid", False).getTier("keywords").entries
    assert_found([fewvox.Hit(entry.start, entry.end, entry.label, 1) for entry in entries], talk[1])


@pytest.mark.parametrize("pause", [0, 1.5])
def test_only_the_command_after_a_wake_word_is_heard(english, pause):
    talk, wake, order = (trimmed(x) for x in (sentence(11)[0], said("good night"), said("open the door")))
    parts = [said("lights on"), hiss(1), talk, wake, hiss(pause), order, hiss(1), said("call home"), hiss(1)]
    stream = fewvox.Recognizer(english, COMMANDS).stream(RATE, wake=["good night"])
    assert [heard.text for heard in stream.listen(parts)] == ["open the door"]


def test_a_stream_goes_back_to_sleep_if_nothing_follows_the_wake_word(english):
    endpoints = fewvox.Endpoints(after_wake=2)
    stream = fewvox.Recognizer(english, COMMANDS).stream(RATE, wake=["good night"], endpoints=endpoints)
    assert (stream.push(np.append(said("good night"), hiss(1))), stream.woken_by.text) == ([], "good night")
    assert (list(stream.listen([hiss(2), said("call home")])), stream.woken_by) == ([], None)
