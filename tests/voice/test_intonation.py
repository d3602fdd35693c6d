import numpy as np
import pytest

from fewvox.voice.intonation import Intonation, held_share

TARGET = np.array([np.log(120), 0.17])


def phrase(hertz, frames=400):
    """Syllables on a contour with a deviation of 0.17, then a pause."""
    times = np.arange(frames)
    return np.r_[hertz * np.exp(0.24 * np.sin(times * np.pi / 50)) * (times % 50 < 44), np.zeros(80)].astype("f4")


def converted(track, source=None, size=10**9, **options):
    intonation = Intonation(TARGET, source, 0, **{"live": False, "singing": None} | options)
    return np.concatenate([*map(intonation.push, np.split(track, range(size, len(track), size))), intonation.finish()])


def centre(track):
    return np.exp(np.log(track[track > 0]).mean())


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("source", [None, np.array([np.log(220), 0.17])])
def test_each_speaker_of_a_dialogue_lands_in_the_targets_range(live, source):
    track = np.concatenate([phrase(hertz) for hertz in (220, 220, 95, 220, 95, 340)])
    whole = converted(track, source, live=live)
    np.testing.assert_array_equal(whole > 0, track > 0)
    np.testing.assert_array_equal(converted(track, source, 7, live=live), whole)
    np.testing.assert_allclose([centre(turn) for turn in np.split(whole, 6)], 120, rtol=0.1 if live else 0.02)


def test_one_speakers_higher_phrase_stays_higher():
    turns = np.split(converted(np.concatenate([phrase(200), phrase(200), phrase(200), phrase(225)])), 4)
    assert centre(turns[3]) > 1.07 * centre(turns[2])


def test_notes_with_vibrato_are_held_and_speech_is_not():
    notes = np.repeat([220, 247, 330, 294], 90) * 2 ** (np.sin(np.arange(360) * 2 * np.pi * 5.7 / 200) / 15)
    assert held_share(notes) > 0.9
    assert held_share(phrase(200)) == 0
    assert held_share(np.tile(np.r_[np.full(62, 180.0), np.zeros(10)], 5)) == 0  # A level speaker's long syllables.


def test_a_song_keeps_one_octave_through_its_rests_and_speech_after_it_is_speech():
    song = np.concatenate([np.r_[np.full(100, hertz), np.zeros(70)] for hertz in (262, 392, 523, 1047)]).astype("f4")
    found = converted(np.concatenate((song, phrase(220))))
    np.testing.assert_allclose(found[: len(song)], song / 2, rtol=1e-5)
    assert centre(found[len(song) :]) == pytest.approx(120, rel=0.01)
    assert centre(converted(song[:170], singing=False)) == pytest.approx(120, rel=0.01)


def test_an_endless_sound_is_not_held_back_for_ever():
    assert len(Intonation(TARGET, None, 0, live=False, singing=None).push(np.full(5000, 200, "f4"))) >= 3400
