"""Where `transcribe` hears speech and where it puts the words, with a stand-in for the letter model."""

import pickle
from concurrent.futures import Executor, Future
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

import fewvox
from fewvox import audio, progress
from fewvox.codebooks.front_end import LogMel
from fewvox.formats.annotations.single_tier import render_tier
from fewvox.formats.annotations.textgrid import render_textgrid
from fewvox.formats.records import Annotation, Interval, Tier
from fewvox.language.transcription.segmenting import Activity
from fewvox.language.transcription.transcriber import LONGEST_SECONDS
from tests.formats.samples import edit, labelled
from tests.speech import RATE, hiss, melody, said, sentence


class Timer:
    """Hears one word that fills the utterance, and is named after its length in frames."""

    front_end = LogMel()

    def __init__(self, model, *, lm, encoding):
        pass

    def words(self, frames):
        assert frames.shape[1] == 80
        assert 0 < len(frames) <= 100 * LONGEST_SECONDS
        return [Interval(0.0, len(frames) / 100, f"f{len(frames)}", 0.75)]


@pytest.fixture(autouse=True)
def timer(tmp_path, monkeypatch):
    monkeypatch.setattr("fewvox.language.transcription.batch.Transcriber", Timer)
    monkeypatch.setenv("FEWVOX_CACHE", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)


def scene(*parts):
    """Speech, with a pause wherever there is a number. Also gives the start and end of each piece of speech."""
    pieces, spans = [], []
    for part in parts:
        if not isinstance(part, int | float):
            loud = np.flatnonzero(np.abs(part) > 0.05 * np.abs(part).max())
            part = part[loud[0] : loud[-1]]
            spans.append(np.array([0, len(part)]) / RATE + sum(map(len, pieces)) / RATE)
        pieces.append(np.zeros(round(part * RATE)) if isinstance(part, int | float) else part)
    samples = np.concatenate(pieces)
    return samples + hiss(len(samples) / RATE, 1e-4), np.round(spans, 2).tolist()


def spans_of(drafts):
    return [(draft.utterance.start, draft.utterance.end) for draft in drafts]


def assert_just_around(found, spans):
    margins = (np.array(found) - spans) * [-1, 1]
    assert margins.min() > 0
    assert margins.max() < 0.55


def test_a_quiet_second_speaker_is_drafted_and_music_is_not():
    samples, spans = scene(1, sentence(1)[0], 1.2, sentence(11, "ljspeech")[0] / 18, 1.2, said("good night"), 2)
    samples = np.concatenate([samples, melody(6), hiss(2, 0.05)])
    drafts = fewvox.transcribe_audio(samples, RATE, model="compact")
    assert_just_around(spans_of(drafts), spans)
    assert [(word.start, word.end) for draft in drafts for word in draft.words] == spans_of(drafts)


def test_no_speech_is_lost_in_noise():
    samples, spans = scene(1, sentence(1)[0], 1.5, sentence(2, "ljspeech")[0], 1)
    noisy = samples + hiss(len(samples) / RATE, sentence(1)[0].std() / 10**0.5)
    assert_just_around(spans_of(fewvox.transcribe_audio(noisy, RATE, model="compact")), spans)


def test_a_long_run_is_cut_between_its_sentences():
    samples, spans = scene(*(part for number in range(1, 9) for part in (0.3, sentence(number)[0])))
    found = spans_of(fewvox.transcribe_audio(samples, RATE, model="compact"))
    assert 3 <= len(found) <= 8
    assert max(end - start for start, end in found) <= 10
    assert not any(start + 0.05 < cut < end - 0.05 for span in found for cut in span for start, end in spans)


@given(st.lists(st.tuples(st.sampled_from([0.0, 0.3, 1.0]), st.integers(1, 900)), min_size=1, max_size=20))
def test_utterances_hold_all_sure_speech_once_and_are_never_too_long(runs):
    speech = np.repeat(*zip(*runs, strict=True))
    found = Activity(speech, np.sin(np.arange(len(speech)) / 50)).utterances(0, len(speech), 700)
    covered = np.zeros(len(speech), int)
    for first, stop in found:
        assert 0 < stop - first <= 700
        covered[first:stop] += 1
    assert covered.max() <= 1
    assert covered[np.repeat([p == 1 and n >= 12 for p, n in runs], [n for _, n in runs])].all()


def tiled(name, spans, seconds, texts=()):
    edges = [0, *np.ravel(spans).tolist(), seconds]
    labels = dict(zip(map(tuple, spans), texts, strict=False))
    return Tier(name, tuple(Interval(*span, labels.get(span, "")) for span in pairwise(edges)))


def test_the_segments_of_a_textgrid_are_filled_and_its_pauses_are_not():
    turns = (
        said("lights on"),
        sentence(11, "ljspeech")[0],
        said("call home"),
        sentence(12, "ljspeech")[0],
        said("good night"),
    )
    samples, spans = scene(*(part for turn in turns for part in (0.7, turn)), 1)
    audio.write("in/talk.wav", samples, RATE)
    seconds = len(samples) / RATE
    tiers = (
        tiled("A", spans[::2], seconds, ["mine"]),
        tiled("B", spans[1::2], seconds),
        tiled("notes", spans[:1], seconds),
    )
    Path("in/talk.TextGrid").write_text(render_textgrid(Annotation((*tiers, tiled("C", [], seconds)), 0, seconds)))
    for _ in range(2):
        (path,) = fewvox.transcribe("in", "out", model="compact").files
        grid = textgrid.openTextgrid(str(path), False)
        assert [[[e.start, e.end] for e in grid.getTier(name).entries] for name in ("A", "B", "C", "notes")] == [
            spans[::2], spans[1::2], [], []
        ]  # fmt: skip
        assert grid.getTier("A").entries[0].label.startswith("mine")
        edit(path, "mine", "mine, corrected")
    edit(path, f'"{grid.getTier("B").entries[0].label}"', '""')
    assert spans_of(fewvox.transcribe("in", "out", model="compact").drafts) == list(map(tuple, spans[2:]))


def test_a_segment_of_any_length_is_filled_as_one():
    samples, _ = scene(*(part for number in range(1, 9) for part in (0.8, sentence(number)[0])))
    audio.write("talk.wav", samples, RATE)
    segments = Interval(0.5, 27.123, ""), Interval(27.5, 27.503, ""), Interval(99, 100, "")
    Path("talk.eaf").write_text(render_tier(Tier("A", segments), Path("talk.wav"), 0, Path("talk.eaf")))
    result = fewvox.transcribe("talk.eaf", "out", model="compact")
    assert spans_of(result.drafts) == [(0.5, 27.123)]
    assert len(result.drafts[0].words) >= 7
    assert result.outcomes[0].reason == "No words were heard in 2 of its segments, the first at 27.50 s."


@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid"])
def test_what_nobody_has_segmented_is_cut_into_utterances(suffix):
    samples, spans = scene(0.5, said("lights on"), 1, said("call home"), 60, said("good night"), 1)
    audio.write("talk.wav", samples, RATE)
    begun = Tier("A", (Interval(*spans[0], "mine"),))
    Path("talk" + suffix).write_text(render_tier(begun, Path("talk.wav"), len(samples) / RATE, Path("talk" + suffix)))
    first, *others = dict(labelled(fewvox.transcribe("talk.wav", "out", model="compact").files[0]))["A"]
    assert first == (*spans[0], "mine")
    assert_just_around([line[:2] for line in others], spans[1:])


def test_every_recording_ends_in_a_file_or_a_failure(command):
    audio.write("in/a/speech.wav", scene(0.5, said("lights on"), 1, said("call home"), 0.5)[0], RATE)
    audio.write("in/b/speech.wav", melody(3), RATE)
    audio.write("in/zeros.wav", np.zeros(RATE), RATE)
    line = "transcribe in --model compact -o out --format txt".split()
    status, _, messages = command(*line)
    assert (status, messages.count("No speech was found")) == (0, 2)
    lines = {path.as_posix(): len(path.read_text().splitlines()) for path in Path("out").rglob("*.txt")}
    assert lines == {"out/a/speech.txt": 2, "out/b/speech.txt": 0, "out/zeros.txt": 0}
    Path("in/bad.wav").write_text("no sound")
    status, _, messages = command(*line, "missing.eaf")
    assert status == 1
    assert all(part in messages for part in ("failed: bad:", "failed: missing:", "3 done, 0 doubtful, 2 failed"))


class Elsewhere(Executor):
    """Runs each task on a copy, as a cluster does."""

    def __init__(self):
        self.heard = 0

    def submit(self, function, argument):
        function, argument = pickle.loads(pickle.dumps((function, argument)))
        self.heard += any(isinstance(bound, Timer) for bound in function.args)
        (future := Future()).set_result(function(argument))
        return future


def test_one_recording_is_shared_among_workers_and_gives_the_same_drafts():
    audio.write("talk.wav", scene(*(part for number in range(1, 6) for part in (1, sentence(number)[0])))[0], RATE)
    steps, cluster = [], Elsewhere()
    with progress.watch(lambda _, done, total: steps.append(done / total)):
        drafts = fewvox.transcribe("talk.wav", model="compact", jobs=cluster).drafts
    assert drafts == fewvox.transcribe("talk.wav", model="compact", jobs=2).drafts
    assert cluster.heard >= 3
    assert (steps[0], steps[-1], len(set(steps)) > 3) == (0, 1, True)
    assert steps == sorted(steps)
