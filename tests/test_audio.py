import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fewvox import audio
from fewvox.errors import InputError, LimitError


def chirp(rate, seconds=2.0):
    """A signal known at any rate, which never repeats."""
    t = np.arange(round(seconds * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (200 * t + 150 * t**2)) * np.sin(np.pi * t / seconds)).astype(np.float32)


def assert_chirp(samples, start=0.0, end=2.0, tolerance=0.002):
    wanted = chirp(16000)[round(start * 16000) : round(end * 16000)]
    assert samples.dtype == np.float32
    assert 0 <= len(samples) - len(wanted) < 400
    assert np.sqrt(np.mean((samples[: len(wanted)] - wanted) ** 2)) < tolerance


def encode(path, codec, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(chirp(48000)[None], format="fltp", layout="mono")
        frame.rate, frame.pts = 48000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize(
    ("name", "rate", "format", "subtype"),
    [
        ("a.wav", 8000, "WAV", "PCM_16"),
        ("a.WAV", 96000, "WAV", "PCM_24"),
        ("a.wav", 44100, "WAV", "PCM_32"),
        ("a.wav", 16000, "WAV", "FLOAT"),
        ("a.flac", 22050, "FLAC", None),
        ("a.mp3", 44100, "MP3", None),
        ("mp3.wav", 16000, "MP3", None),
        ("a.ogg", 32000, "OGG", "VORBIS"),
        ("a.opus", 48000, "OGG", "OPUS"),
    ],
)
def test_every_format_gives_the_same_signal_whole_or_in_part(tmp_path, name, rate, format, subtype):
    path = tmp_path / name
    soundfile.write(path, chirp(rate), rate, subtype, format=format)
    tolerance = 0.02 if format in ("MP3", "OGG") else 0.002
    assert audio.probe(path) == audio.AudioInfo(rate, 1, 2.0)
    assert_chirp(audio.read(path, 16000), tolerance=tolerance)
    assert_chirp(audio.read(path, 16000, start=1.2, end=1.7), 1.2, 1.7, tolerance)
    assert_chirp(audio.read(path, 16000, start=1.2, end=99), 1.2, 2.0, tolerance)


def test_m4a_is_read_with_the_extra_and_names_it_without(tmp_path, monkeypatch):
    path = encode(tmp_path / "a.m4a", "aac")
    assert_chirp(audio.read(path, 16000), tolerance=0.02)
    assert_chirp(audio.read(path, 16000, start=1.2, end=1.7), 1.2, 1.7, 0.02)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"pip install.*media"):
        audio.read(path.rename(tmp_path / "renamed.wav"), 16000)


def test_files_that_do_not_state_their_length_are_read_whole(tmp_path, monkeypatch):
    assert audio.probe(encode(tmp_path / "live.webm", "libopus", live="1")).seconds == pytest.approx(2, abs=0.03)
    soundfile.write(tmp_path / "a.wav", chirp(16000), 16000)
    for size in bytes(4), b"\xff" * 4:
        data = (tmp_path / "a.wav").read_bytes()
        (tmp_path / "b.wav").write_bytes(data[:4] + size + data[8:40] + size + data[44:])
        assert_chirp(audio.read(tmp_path / "b.wav", 16000))
    # A loud start makes the first frames of a variable-rate MP3 the largest, and a length guessed from them short.
    burst = np.concatenate([np.random.default_rng(0).uniform(-0.5, 0.5, 4410), np.zeros(83790)])
    soundfile.write(tmp_path / "a.mp3", burst, 44100)
    data = (tmp_path / "a.mp3").read_bytes()
    (tmp_path / "headless.mp3").write_bytes(data[data.index(data[:2], 200) :])
    assert len(audio.read(tmp_path / "headless.mp3", 16000)) == pytest.approx(32000, abs=1000)
    constant = encode(tmp_path / "constant.mp3", "mp3", write_xing="0")
    monkeypatch.setitem(sys.modules, "av", None)
    assert len(audio.read(constant, 16000)) == pytest.approx(32000, abs=1000)
    with pytest.raises(InputError, match="media"):
        audio.read(tmp_path / "headless.mp3", 16000)


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4", "list.ffconcat"])
def test_a_playlist_is_not_followed(tmp_path, name):
    encode(tmp_path / "a.aac", "aac")
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.aac\n#EXT-X-ENDLIST\n"
    (tmp_path / name).write_text(hls if name.endswith("m3u8") else "ffconcat version 1.0\nfile a.aac\n")
    with pytest.raises(InputError, match="not audio"):
        audio.read(tmp_path / name, 16000)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -1), (0, 1, -1, 0)])
def test_channels_mix_without_loss(tmp_path, gains):
    frames = chirp(16000)[:, None] * np.float32(gains)
    soundfile.write(tmp_path / "a.wav", frames, 16000)
    assert_chirp(audio.read(tmp_path / "a.wav", 16000))
    assert_chirp(audio.from_array(frames.T, 16000))
    assert_chirp(audio.Stream(16000).push(frames))


def test_an_offset_does_not_hide_opposite_phase_and_a_late_second_speaker_is_kept():
    assert_chirp(audio.from_array(chirp(16000)[:, None] * [1, -1] + 0.5, 16000))
    turns = np.zeros((320000, 2), np.float32)
    turns[:32000, 0] = turns[-32000:, 1] = chirp(16000)
    assert_chirp(2 * audio.from_array(turns, 16000)[-32000:])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "0 bytes"),
        (b"hello there, this is text\n" * 50, "not audio"),
        (np.zeros(0), "no samples"),
        (np.zeros(8000), "digital silence"),
        (np.full(8000, 0.25), "digital silence"),
        (np.array([0.1, np.nan, 0.2]), "NaN"),
        (np.array([0.1, np.inf, 0.2]), "infinite"),
        (None, "no file"),
    ],
)
def test_a_bad_file_fails_by_name(tmp_path, content, message):
    path = tmp_path / "bad.wav"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        soundfile.write(path, content, 16000, "FLOAT")
    with pytest.raises(InputError, match=message) as caught:
        audio.read(path, 16000)
    assert "bad.wav" in str(caught.value)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3", "ogg", "w64", "rf64", "au", "m4a"])
def test_a_truncated_file_fails(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix == "m4a":
        encode(path, "aac", movflags="faststart")
    else:
        soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 80000), 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged"):
        audio.read(path, 16000)


def test_limits_and_impossible_times(tmp_path):
    for rate, channels in (100, 1), (500_000, 1), (16000, 65):
        soundfile.write(tmp_path / "a.wav", np.ones((10, channels)), rate)
        with pytest.raises(LimitError):
            audio.probe(tmp_path / "a.wav")
    audio.write(tmp_path / "a.wav", chirp(16000), 16000, overwrite=True)
    for start, end in (3, None), (1, 1), (-1, 1), (np.nan, None):
        with pytest.raises(InputError, match="Correct the times"):
            audio.read(tmp_path / "a.wav", 16000, start=start, end=end)


def test_blocks_hold_little_of_a_long_file(tmp_path):
    with audio.writing(tmp_path / "a.wav", 16000) as append:
        for _ in range(150):
            append(chirp(16000))
    tracemalloc.start()
    count = sum(map(len, audio.blocks(tmp_path / "a.wav", 8000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300 * 8000
    assert peak < 4e6


def test_a_stream_does_not_depend_on_its_blocks():
    frames = (chirp(44100, 0.2)[:, None] * [32767, -32767]).astype(np.int16)
    outputs = []
    for size in 1, 160, 441, 4096:
        stream = audio.Stream(44100, 16000)
        pieces = [stream.push(frames[at : at + size]) for at in range(0, len(frames), size)]
        outputs.append(np.concatenate([*pieces, stream.push([]), stream.flush()]))
    assert len(outputs[0]) == 3200
    assert all(np.array_equal(output, outputs[0]) for output in outputs)


def test_integers_are_scaled_and_odd_arrays_refused():
    assert audio.from_array(np.int16([-32768, 16384]), 16000).tolist() == [-1, 0.5]
    assert audio.from_array(np.uint8([0, 128, 192]), 16000).tolist() == [-1, 0, 0.5]
    for bad in np.zeros((2, 2, 2)), ["a"], np.int64([1, 2]), [1e300, 0.0], np.ones(4, complex):
        with pytest.raises(InputError):
            audio.from_array(bad, 16000)


@given(arrays(np.float32, (50, 2), elements=st.floats(-(2**31), 2**31, width=32)), st.integers(4000, 96000))
def test_output_is_finite(frames, rate):
    stream = audio.Stream(rate, 16000)
    assert np.isfinite(np.concatenate([stream.push(frames), stream.flush()])).all()


def test_writing_clips_keeps_a_comment_and_is_atomic(tmp_path):
    path = tmp_path / "a.wav"
    audio.write(path, np.float32([2, -2, 0.5]), 16000, comment="synthetic")
    with pytest.raises(InputError, match="not finite"):
        audio.write(path, np.float32([0, np.nan]), 16000)
    with soundfile.SoundFile(path) as file:
        assert (file.comment, file.read(dtype="int16").tolist()) == ("synthetic", [32767, -32768, 16384])
    assert list(tmp_path.iterdir()) == [path]


def test_found_names_never_collide(tmp_path):
    for name in "a/x.wav", "a/é 1.2.WAV", "a/s/y.wav", "a/s/y.mp3", "a/._x.wav", "a/x.txt", "b/x.flac":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [name for _, name in audio.find_audio(tmp_path / "a")] == ["s/y.mp3", "s/y.wav", "x", "é 1.2"]
    found = audio.find_audio([tmp_path / "a/x.wav", tmp_path / "b", tmp_path / "a/x.wav", tmp_path / "missing.wav"])
    assert [name for _, name in found] == ["a/x", "b/x", "missing"]


def test_tags_that_are_not_utf8_do_not_stop_an_m4a(tmp_path):
    with av.open(str(path := tmp_path / "a.m4a"), "w") as container:
        container.metadata["title"] = "cafe!"
        stream = container.add_stream("aac", rate=16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.sin(np.arange(16000, dtype="f") / 9)[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    clean = audio.read(path, 16000)
    assert b"cafe!" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    np.testing.assert_array_equal(audio.read(path, 16000), clean)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_video_gives_its_sound_track(tmp_path, suffix):
    with av.open(tmp_path / f"a.{suffix}", "w") as container:
        video, sound = container.add_stream("mpeg4", rate=10), container.add_stream("alac", rate=48000, layout="mono")
        video.width = video.height = 32
        for number in range(20):
            picture = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 10 * number, np.uint8))
            container.mux(video.encode(picture))
        frame = av.AudioFrame.from_ndarray(chirp(48000)[None], format="fltp", layout="mono")
        frame.rate, frame.pts = 48000, 0
        container.mux([*video.encode(None), *sound.encode(frame), *sound.encode(None)])
    assert_chirp(audio.read(tmp_path / f"a.{suffix}", 16000))


def test_a_wav_has_no_name_until_it_is_whole(tmp_path):
    with audio.writing(tmp_path / "a.wav", 16000) as append:
        append(chirp(16000))
        assert sys.platform == "win32" or not list(tmp_path.iterdir())  # Windows lists it until it is closed.
    assert_chirp(audio.read(tmp_path / "a.wav", 16000))
