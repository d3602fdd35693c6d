"""Words and phones that are already there, with a real model."""

import json
import re
import shutil

import numpy as np
import pytest

import fewvox
from fewvox.language.acoustic.corrected import _best_monotone_path
from tests.formats.samples import edit, labelled
from tests.speech import RATE, hiss, sentence, write


@pytest.fixture
def case(data, tmp_path, command):
    """Aligns a copy of one of the `safety` cases."""
    if not (data.parent / "cases/safety").is_dir():
        pytest.skip("needs the folder cases/safety beside the real speech")
    folder = shutil.copytree(data.parent / "cases/safety", tmp_path / "safety", copy_function=shutil.copyfile)
    for path in [folder, *folder.iterdir()]:
        path.chmod(0o755)

    def run(name, *options):
        status, _, messages = command(
            "align", folder / name, "-o", folder / f"{name}-out", "--language", "en-us", *options
        )
        return status, messages, folder / f"{name}-out"

    return run


def test_a_changed_transcript_wins_and_every_format_has_the_other_words_as_they_were(case):
    for format in "json", "ctm", "textgrid":
        status, messages, out = case("stale", "--format", format)
        assert status == 0
        assert format != "json" or '"tenth" is now "twentieth", "morning" is now "evening"' in messages
    assert [path.name in messages for path in out.glob("*.bak")] == [True]
    for suffix in "json", "TextGrid":
        words = dict(labelled(out / f"arctic_a0003.{suffix}"))["words"]
        assert " ".join(label for *_, label in words) == "For the twentieth time that evening the two men shook hands"
        assert (words[0], words[-1]) == ((0.152037, 0.299413, "For"), (2.612928, 3.140557, "hands"))
    assert "2.612 0.528 hands" in (out / "arctic_a0003.ctm").read_text("utf-8")


def test_rounded_times_do_not_make_a_wrong_transcript_right(case):
    status, messages, out = case("rounded", "--format", "json")
    assert (status, re.findall(r"doubtful: (\w+)", messages)) == (1, ["arctic_a0003"])
    (wrong,) = json.loads((out / "arctic_a0003.json").read_text("utf-8"))["utterances"]
    assert wrong["confidence"] < 0.5
    assert not wrong["corrected"]


def test_every_edit_to_an_elan_output_survives(case):
    for _ in range(2):
        status, _, out = case("elan", "--format", "eaf")
        text = (out / "s.eaf").read_text("utf-8")
        assert (status, list(out.glob("*.bak"))) == (0, [])
        assert all(new in text for new in ("NEW translation", "NEW note", 'PARENT_REF="Ann - words"'))
        assert dict(labelled(out / "s.eaf"))["gloss"] == [(0.382, 0.9, "NEW gloss")]


def test_a_speaker_called_tone_is_named(case):
    assert case("tone")[1].count("'Tone' is not taken as speech") == 1


def test_adapt_takes_an_output_folder_and_learns_nothing_from_a_wrong_transcript_that_was_touched(tmp_path):
    corpus, out = tmp_path / "corpus", tmp_path / "out"
    corpus.mkdir()
    for number in 1, 2, 3:
        write(corpus, str(number), *sentence(number))
    write(corpus, "wrong", sentence(11)[0], sentence(12)[1])
    for path in fewvox.align(corpus, out, language="en-us").files[2:]:
        time = dict(labelled(path))["words"][2][0]
        edit(path, f"= {time} ", f"= {time + 0.004:.6f} ", -1)
    again = fewvox.align(corpus, out, language="en-us").alignments
    assert [(a.utterance.corrected, bool(a.doubt)) for a in again[1:]] == [(False, False), (True, False), (True, True)]
    assert again[3].confidence < 0.5 < again[2].confidence < 1
    trained = fewvox.adapt(out, language="en-us", method="pred")
    assert [outcome.status for outcome in trained.outcomes] == ["done", "done", "done", "doubtful"]


def test_imported_times_of_a_long_recording_are_kept_and_checked(tmp_path):
    pieces = [sentence(number) for number in range(1, 9)]
    samples = np.concatenate([part for sound, _ in pieces for part in (sound, hiss(0.3))])
    assert len(samples) > 25 * RATE
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    write(corpus, "a", samples, " ".join(text for _, text in pieces))
    first = fewvox.align(corpus, tmp_path / "out", language="en-us")
    shutil.copy(first.files[0], corpus)
    (kept,) = fewvox.align(corpus, language="en-us").alignments
    assert [w.start for w in kept.words] == pytest.approx([w.start for w in first.alignments[0].words], abs=1e-6)
    assert (kept.utterance.imported, kept.doubt) == (True, "")
    assert kept.confidence == pytest.approx(first.alignments[0].confidence, abs=0.1)
    write(corpus, "a", np.roll(samples, RATE // 4), kept.utterance.text)
    assert fewvox.align(corpus, language="en-us").outcomes[0].status == "doubtful"


def test_the_score_of_a_fixed_phone_is_that_of_its_best_path():
    scores = np.random.default_rng(0).normal(size=(5, 3))
    paths = (path for path in np.ndindex(*[3] * 5) if list(path) == sorted(path))
    assert _best_monotone_path(scores) == pytest.approx(max(scores[range(5), path].sum() for path in paths))
