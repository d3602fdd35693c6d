import av
import numpy as np
import pytest
import soundfile

from fewvox import audio
from fewvox.errors import InputError, LimitError

RATE = 48000
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 6 * RATE).astype(np.float32)


def mux(path, codec, *, late=0.0, gap=0.0):
    """A video whose sound starts `late`, and has a gap in its timestamps after about three seconds."""
    with av.open(path, "w") as container:
        video = container.add_stream("mpeg2video" if codec == "mp2" else "mpeg4", rate=25)
        sound = container.add_stream(codec, rate=RATE, layout="mono")
        video.width = video.height = 32
        picture = np.zeros((32, 32, 3), np.uint8)
        packets = [p for _ in range(25) for p in video.encode(av.VideoFrame.from_ndarray(picture))]
        frame = av.AudioFrame.from_ndarray(NOISE[None], format="fltp", layout="mono")
        frame.rate, frame.pts = RATE, 0
        for packet in [*sound.encode(frame), *sound.encode(None)]:
            packet.pts = packet.dts = packet.pts + round((late + gap * (packet.pts >= 3 * RATE)) * RATE)
            packets.append(packet)
        container.mux([*packets, *video.encode(None)])
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_late_start_and_a_gap_are_silence(tmp_path, suffix):
    path = mux(tmp_path / f"a.{suffix}", "alac", late=1.0, gap=0.5)
    before = -(-3 * RATE // 4096) * 4096  # The gap follows a whole frame.
    wanted = np.concatenate([np.zeros(RATE), NOISE[:before], np.zeros(RATE // 2), NOISE[before:]])
    samples = audio.read(path, None)
    assert audio.probe(path).seconds == pytest.approx(7.5, abs=0.1)
    assert len(samples) == pytest.approx(len(wanted), abs=RATE / 1000)
    np.testing.assert_allclose(samples[: 4 * RATE], wanted[: 4 * RATE], atol=1e-4)
    np.testing.assert_allclose(samples[-2 * RATE :], wanted[-2 * RATE :], atol=1e-4)


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp4", "alac"), ("mkv", "mp3"), ("mkv", "libopus"), ("mpg", "mp2"), ("ts", "mp2")]
)
def test_seeking_gives_the_samples_of_a_whole_read(tmp_path, suffix, codec):
    path = mux(tmp_path / f"a.{suffix}", codec, late=0.25, gap=0.5)
    whole = audio.read(path, None)
    for start in 0.125, 2.5, 3.5, 4.25, 5.5:
        part = audio.read(path, None, start=start, end=start + 0.75)
        np.testing.assert_allclose(part, whole[round(start * RATE) :][: 3 * RATE // 4], atol=1e-3)


def test_an_absurd_gap_is_refused(tmp_path):
    with pytest.raises(LimitError, match="gap"):
        audio.read(mux(tmp_path / "a.mkv", "alac", gap=10_000), 16000)


def test_a_header_may_overstate_the_length_a_little(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", NOISE, RATE, "FLOAT")
    whole = path.read_bytes()
    path.write_bytes(whole[: -4 * 2400])
    np.testing.assert_array_equal(audio.read(path, None), NOISE[:-2400])
    path.write_bytes(whole[: -4 * RATE])
    with pytest.raises(InputError, match="truncated"):
        audio.read(path, None)


def test_one_channel_can_be_read(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.stack([NOISE, NOISE[::-1]], 1), RATE, "FLOAT")
    np.testing.assert_array_equal(audio.read(path, None, start=1, channel=1), NOISE[::-1][RATE:])
    with pytest.raises(InputError, match="no channel 2"):
        audio.read(path, None, channel=2)


def test_files_from_other_programs(data):
    folder = data.parent / "cases" / "formats" / "containers"
    assert len(audio.read(folder / "short-header.wav", None)) == 119790 // 2
    late = audio.read(folder / "late.mp4", 16000)
    assert np.argmax(np.abs(late) > 0.02) / 16000 == pytest.approx(1.24, abs=0.05)
    for name in "gap05.mp4", "seek.mpg":
        whole = audio.read(folder / name, None)
        assert len(whole) / RATE == pytest.approx(14, abs=0.03)
        part = audio.read(folder / name, None, start=4, end=7)
        # AAC fills some bands with noise, which depends on where decoding began.
        assert np.std(part - whole[4 * RATE : 7 * RATE]) < 0.05 * np.std(part)
