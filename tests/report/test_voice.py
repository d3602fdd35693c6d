import re
from dataclasses import replace
from datetime import date
from functools import partial
from importlib.resources import files

import pytest

from fewvox.outcomes import Outcome
from fewvox.report.voice import write_voice_report
from fewvox.voice.training import train_voice
from tests.vowels import HIGH, LOW, sentence


def test_the_page_plays_all_three_and_shows_the_pitch_moving_to_the_targets(tmp_path, visit):
    source, target = (sorted((files("fewvox") / "samples/train" / v).glob("*.ogg"))[:3] for v in ("ljspeech", "john"))
    training = train_voice(source, target, method="blr", examples=1)
    training = replace(training, outcomes=(Outcome("<b>7</b>", "doubtful", "another sentence"),))
    page = visit(write_voice_report(training, tmp_path / "voice.html"))
    for role in "source", "converted", "target":
        page.get_by_role("button", name=f"Play {role}").click()
    example = training.examples[0]
    seconds = [len(samples) / example.rate for samples in (example.source, example.converted, example.target)]
    assert [length for _, length in page.evaluate("played")] == pytest.approx(seconds, abs=1e-3)
    text = page.locator("main").inner_text()
    source_hz, converted_hz, target_hz = map(int, re.findall(r"median pitch (\d+)", text))
    assert abs(converted_hz - target_hz) < 0.3 * abs(source_hz - target_hz)
    assert f"{training.distortion_after:.2f} dB after" in text
    assert "doubtful: <b>7</b>: another sentence" in text
    assert page.locator("tr").count() == 4
    worst = max(training.pairs, key=lambda pair: pair.after)
    assert page.locator("h2").first.inner_text() == worst.name
    assert f"{worst.after:.2f} dB, the worst of 3" in text
    assert f"Written on {date.today()}" in text


def test_training_again_marks_the_old_page(tmp_path, visit):
    sentences = [[sentence(number, **voice) for number in range(2)] for voice in (LOW, HIGH)]
    train = partial(train_voice, *sentences, tmp_path / "voice", method="blr", components=1, rate=16000)
    path = write_voice_report(train(), tmp_path / "voice.html")
    assert visit(path).get_by_role("alert").count() == 0
    train()
    assert "Out of date" in visit(path).get_by_role("alert").inner_text()
