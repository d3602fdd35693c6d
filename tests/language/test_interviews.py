import json
import shutil

import numpy as np
import pytest
import soundfile
from praatio import textgrid

import fewvox
from fewvox import audio
from fewvox.formats.annotations.doubts import flattened
from fewvox.formats.annotations.tiers import read_annotation
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Interval
from fewvox.language.screening.corpus import screen_corpus
from fewvox.workspace import workspace
from tests.speech import RATE, hiss, melody, sentence, times, write


@pytest.fixture
def cases(data):
    return data.parent / "cases" / "transcripts"


def aligned(path, **options):
    return fewvox.align(path, language="en-us", **options)


def starts(samples, text):
    return times(fewvox.align_audio(samples, RATE, text, language="en-us").words)[:, 0]


def with_aside(folder):
    """A long sentence with 0.8 s of another after it, and where that is."""
    (samples, text), aside = sentence(12), sentence(3)[0][RATE // 2 :][: RATE * 8 // 10]
    return write(folder, "a", np.concatenate([samples, aside, hiss(0.2)]), text), len(samples) / RATE


@pytest.mark.parametrize(
    ("case", "word", "span", "marks"),
    [
        ("lone-doubtful", "He", (0.16, 0.29), ["not in the transcript"]),
        ("missing-word", "faced", (1.30, 1.60), ["not in the transcript"]),
        ("stereo", "Gregson", (1.60, 2.01), []),
        ("sung", "in", (1.98, 2.83), []),
    ],
)
def test_a_word_has_its_right_times(cases, case, word, span, marks):
    found = aligned(cases / case).alignments[0]
    assert next((w.start, w.end) for w in found.words if w.label == word) == pytest.approx(span, abs=0.04)
    assert [doubt.label for doubt in found.doubts] == marks


def test_every_word_is_found_after_ten_seconds_of_music(cases):
    result = aligned(cases / "music-long")
    (found,), text = result.alignments, (cases / "music-long" / "a.txt").read_text()
    assert [word.label for word in found.words] == list(fewvox.Pronouncer().split(text))
    assert (found.words[0].start, result.outcomes[0].status) == (pytest.approx(10.2, abs=0.05), "done")
    assert sum(doubt.end - doubt.start for doubt in found.doubts if doubt.end < 10.3) > 8


def test_a_long_song_keeps_its_words(cases, tmp_path):
    verse, text = audio.read(cases / "sung" / "a.flac", RATE), (cases / "sung" / "a.txt").read_text()
    (found,) = aligned(write(tmp_path, "song", np.tile(np.append(verse, hiss(0.5)), 4), text * 4)).alignments
    expected = np.arange(4) * (len(verse) / RATE + 0.5) + 1.98
    assert [word.start for word in found.words if word.label == "in"] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("kind", ["speech", "music"])
@pytest.mark.parametrize("before", [0, 5, None])
def test_what_was_not_typed_is_skipped_and_marked(kind, before):
    samples, text = sentence(12)
    clean = starts(samples, text)
    extra = np.pad(melody(1.5) if kind == "music" else sentence(3)[0][RATE // 2 : 2 * RATE], RATE // 10)
    at = len(samples) / RATE if before is None else clean[before] * bool(before)
    found = fewvox.align_audio(np.insert(samples, round(at * RATE), extra), RATE, text, language="en-us")
    # The first word is "A", which any vowel of an aside may pass for.
    assert times(found.words)[1:, 0] == pytest.approx((clean + 1.7 * (clean >= at))[1:], abs=0.11)
    assert all(at - 0.1 < doubt.start < doubt.end < at + 1.8 for doubt in found.doubts)
    assert sum(doubt.end - doubt.start for doubt in found.doubts) > 1


def test_a_reply_25_db_down_in_a_short_clip_is_aligned():
    (question, asked), (reply, said) = sentence(11), sentence(12, "ljspeech")
    found = starts(np.append(question, 0.056 * reply), f"{asked} {said}")
    expected = starts(reply, said) + len(question) / RATE
    assert found[-len(expected) :] == pytest.approx(expected, abs=0.06)


def test_a_last_vowel_does_not_take_in_the_noise_after_it(data, tmp_path):
    for name, text in ("bwr-001-003", "ta"), ("bwr-001-006", "tsa"), ("bwr-001-047", "la"):
        (found,) = fewvox.align(
            write(tmp_path, name, audio.read(data / f"boundaries/bwr/{name}.flac", RATE), text), ipa=True
        ).alignments
        assert found.words[0].end < 0.55  # The audited ends are at 0.36 to 0.43 s, and the clips last over 0.7 s.


def test_short_quiet_replies_in_a_long_recording_are_found(tmp_path):
    reply, said = sentence(12, "ljspeech")
    reply, said = 0.05 * reply[: round(starts(reply, said)[5] * RATE)], " ".join(said.split()[:5])
    turns = [turn for number in range(1, 8) for turn in (sentence(number), (reply, said))]
    result = aligned(write(tmp_path, "a", np.concatenate([x for x, _ in turns]), " ".join(text for _, text in turns)))
    edges = np.cumsum([0, *(len(x) / RATE for x, _ in turns)])
    owners = [index for index, (_, text) in enumerate(turns) for _ in fewvox.Pronouncer().split(text)]
    assert (np.searchsorted(edges, times(result.alignments[0].words).mean(1)) - 1).tolist() == owners


def test_neither_a_gap_nor_half_a_transcript_is_trained_on(tmp_path):
    _, aside = with_aside(tmp_path)
    write(tmp_path, "half", sentence(11)[0], " ".join(sentence(11)[1].split()[:5]))
    write(tmp_path, "wrong", sentence(1)[0], "the sugar")
    pronouncer = fewvox.Pronouncer.create(language="en-us")
    with workspace(1) as (executor, folder):
        speech = screen_corpus(read_corpus(tmp_path), fewvox.SpeechModel.load(), pronouncer, folder, executor)
    assert [outcome.status for outcome in speech.outcomes] == ["done", "doubtful", "doubtful"]
    (clip,) = speech.to_train_on()
    assert [word.label for word in clip.words] == list(pronouncer.split(sentence(12)[1]))[:-1]
    assert clip.end < aside


def test_a_long_recording_that_lost_a_sentence_is_doubtful_and_the_rest_is_trained_on(tmp_path):
    samples, lines = zip(*map(sentence, range(1, 10)), strict=True)
    write(tmp_path, "a", np.concatenate(samples[:4] + samples[5:]), " ".join(lines))
    pronouncer = fewvox.Pronouncer.create(language="en-us")
    with workspace(1) as (executor, folder):
        speech = screen_corpus(read_corpus(tmp_path), fewvox.SpeechModel.load(), pronouncer, folder, executor)
    (item,), cut = speech.items, sum(map(len, samples[:4])) / RATE
    (doubt,) = item.doubts
    assert (item.outcome.status, doubt.start < cut < doubt.end) == ("doubtful", True)
    assert doubt.label.startswith(f"not heard: “{lines[4].split()[0]} ")
    assert sum(len(clip.words) for clip in speech.to_train_on()) == len(
        pronouncer.split(" ".join(lines[:4] + lines[5:]))
    )


def two_microphones(folder, mixing, tiers):
    """Two sentences at once, or in turn if they share a tier. Returns the words' starts when each is alone."""
    (first, a), (second, b) = sentence(11), sentence(12, "ljspeech")
    delay = len(first) if tiers[0] == tiers[1] else RATE // 2
    both = np.zeros((max(len(first), delay + len(second)), 2))
    both[: len(first), 0], both[delay:][: len(second), 1] = first, second
    soundfile.write(folder / "a.wav", 0.5 * both @ mixing, RATE)
    lines = [(0, len(first) / RATE, a), (delay / RATE, (delay + len(second)) / RATE, b)]
    grid = textgrid.Textgrid()
    for name in dict.fromkeys(tiers):
        own = [line for line, tier in zip(lines, tiers, strict=True) if tier == name]
        grid.addTier(textgrid.IntervalTier(name, own, 0, len(both) / RATE))
    grid.save(str(folder / "a.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    return np.append(starts(first, a), starts(second, b) + delay / RATE)


@pytest.mark.parametrize(
    ("mixing", "tiers", "channels"),
    [
        ([[0.15, 1], [1, 0.15]], "AB", [1, 0]),
        ([[1, 0.01], [0.15, 0.07]], "AB", [0, 1]),
        ([[0, 0, 1], [1, 0, 0]], "AB", [2, 0]),
        ([[1, 0], [0, 1]], "AA", [None, None]),
        ([[1, 0.9], [1, 0.9]], "AA", [None, None]),
    ],
    ids=["crossed", "one turned down", "a dead third", "one tier for both", "one microphone"],
)
def test_each_tier_finds_its_channel(tmp_path, mixing, tiers, channels):
    expected, found = two_microphones(tmp_path, mixing, tiers), aligned(tmp_path).alignments
    assert [alignment.utterance.channel for alignment in found] == channels
    assert [word.start for alignment in found for word in alignment.words] == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("number", [11, 12, 13])
def test_what_leaks_into_a_microphone_is_not_taken_for_the_first_word(tmp_path, number):
    (own, text), other = sentence(number), sentence(3, "ljspeech")[0][RATE // 2 :][:RATE]
    near, far = np.pad(own, (len(other), 0)), np.pad(other, (0, len(own)))
    soundfile.write(tmp_path / "a.wav", np.column_stack([near + 0.15 * far, far + 0.15 * near]), RATE)
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    (found,) = aligned(tmp_path, channel="left").alignments
    assert found.words[0].start == pytest.approx(starts(own, text)[0] + 1, abs=0.05)
    assert not [doubt for doubt in found.doubts if doubt.label != "other sound"]


def test_a_channel_can_be_named(cases, tmp_path, command):
    corpus = shutil.copytree(cases / "stereo", tmp_path / "corpus")
    found = aligned(corpus, channel={"A": "mix"}).alignments
    assert [alignment.utterance.channel for alignment in found] == [None, 1]
    arguments = "align", corpus, "-o", tmp_path / "out", "--language", "en-us", "--format", "ctm", "--channel"
    status, _, messages = command(*arguments, "B=left", "--channel", "0")
    assert (status, "doubtful: a (B" in messages) == (1, True)
    assert {line.split()[1] for line in (tmp_path / "out" / "a.ctm").read_text().splitlines()} == {"1"}
    for wrong, said in ("C=left", "'A', 'B'"), ("middle", "not a channel"), ("2", "has no channel 2"):
        status, _, messages = command(*arguments, wrong)
        assert (status, said in messages) == (2, True)


@pytest.mark.parametrize(("format", "suffix"), [("textgrid", ".TextGrid"), ("eaf", ".eaf")])
def test_doubts_are_a_tier_that_is_renewed_and_keeps_the_users_notes(tmp_path, format, suffix):
    (tmp_path / "corpus").mkdir()
    (sound, aside), out = with_aside(tmp_path / "corpus"), tmp_path / "out"
    text, path = sentence(12)[1], out / f"a{suffix}"

    def doubts_after(text):
        sound.with_suffix(".txt").write_text(text, encoding="utf-8")
        aligned(sound, output=out, format=format)
        tiers = {tier.name: tier for tier in read_annotation(path, sound).tiers}
        assert tiers.keys() - {"fewvox doubts"} == {"words", "phones"}
        return [i for i in tiers["fewvox doubts"].intervals if i.label]

    unknown, gap = doubts_after(text.replace(max(text.split(), key=len), "ሰላም"))
    assert (unknown.label, gap.label) == ("no pronunciation", "not in the transcript")
    assert (gap.start, gap.end) == pytest.approx((aside, aside + 0.8), abs=0.1)
    assert len(read_corpus(out).utterances) == 1
    path.write_text(path.read_text("utf-8").replace(gap.label, "her neighbour"), "utf-8")
    assert Interval(gap.start, gap.end, "her neighbour") in (kept := doubts_after(text))
    assert unknown.label not in [doubt.label for doubt in kept]


def test_json_lists_the_doubts(tmp_path):
    (path,) = aligned(with_aside(tmp_path)[0], output=tmp_path / "out", format="json").files
    assert [doubt["label"] for doubt in json.loads(path.read_text())["utterances"][0]["doubts"]] == [
        "not in the transcript"
    ]


def test_a_flattened_tier_has_every_label_at_every_time():
    random = np.random.default_rng(0)
    for _ in range(50):
        spans = np.sort(random.integers(12, size=(4, 2))).tolist()
        doubts = [Interval(*span, label) for span, label in zip(spans, "abcd", strict=True)]
        tier = flattened(doubts)
        for time in np.arange(12) + 0.5:
            found = [label for i in tier if i.start < time < i.end for label in i.label.split("; ")]
            assert sorted(found) == [doubt.label for doubt in doubts if doubt.start < time < doubt.end]
