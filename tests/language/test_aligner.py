import shutil

import numpy as np
import pytest
from praatio import textgrid

import fewvox
from tests.speech import COMMANDS, RATE, SAMPLES, hiss, said, sentence, times, write


def aligned(samples, text, **options):
    return fewvox.align_audio(samples, RATE, text, language="en-us", **options)


@pytest.mark.parametrize("model", ["compact", "classic"])
def test_words_lie_where_their_recordings_were_put(model):
    pieces = [piece for command in COMMANDS[:5] for piece in (hiss(0.4), said(command))]
    edges = np.cumsum([len(piece) for piece in pieces]).reshape(-1, 2) / RATE
    words = list(aligned(np.concatenate(pieces), " ".join(COMMANDS[:5]), model=model).words)
    for command, (start, end) in zip(COMMANDS, edges, strict=False):
        own = [words.pop(0) for _ in command.split()]
        loud = start + np.flatnonzero(np.abs(said(command)) > 0.05 * np.abs(said(command)).max()) / RATE
        assert [word.label for word in own] == command.split()
        assert start - 0.05 < own[0].start < loud[0] + 0.05
        assert loud[-1] - 0.1 < own[-1].end < end + 0.05


def test_every_file_gets_ordered_tiers_that_tile_it(tmp_path, command):
    status, _, messages = command("align", SAMPLES / "test", "-o", tmp_path, "--language", "en-us", "--report")
    assert (status, messages.splitlines()[-1]) == (0, "6 done, 0 doubtful, 0 failed")
    assert (tmp_path / "report.html").is_file()
    for voice in "john", "ljspeech":
        grid = textgrid.openTextgrid(str(tmp_path / voice / "11.TextGrid"), includeEmptyIntervals=True)
        assert grid.tierNames == ("words", "phones")
        words, phones = (times(tier.entries) for tier in grid.tiers)
        assert phones[-1, 1] == pytest.approx(len(sentence(11, voice)[0]) / RATE)
        assert set(words.ravel()) <= set(phones.ravel())
        np.testing.assert_array_equal(phones[1:, 0], phones[:-1, 1])


def test_the_result_does_not_depend_on_the_number_of_threads():
    one, three = (fewvox.align(SAMPLES / "train", language="en-us", jobs=jobs).alignments for jobs in (1, 3))
    assert one == three


@pytest.mark.parametrize("change", [lambda x: x * 0.03, lambda x: 0.5 * x + 0.3, lambda x: np.clip(2 * x, -1, 1)])
def test_level_offset_and_clipping_hardly_move_boundaries(change):
    samples, text = sentence(11)
    moved = times(aligned(change(samples), text).words) - times(aligned(samples, text).words)
    assert np.median(np.abs(moved)) < 0.005


def test_speech_up_to_the_last_sample_ends_there():
    samples, text = sentence(12)
    cut = samples[: round((aligned(samples, text).words[-1].end - 0.053) * RATE)]
    assert aligned(cut, text).words[-1].end == len(cut) / RATE


@pytest.mark.parametrize("stand_in", ["[noise]", "ሰላም"])
def test_an_unknown_word_or_a_noise_tag_leaves_its_neighbours_in_place(tmp_path, stand_in):
    samples, text = sentence(1)
    known = aligned(samples, text).words
    longest = max(range(1, len(known) - 1), key=lambda index: known[index].end - known[index].start)
    labels = [stand_in if index == longest else word.label for index, word in enumerate(known)]
    result = fewvox.align(write(tmp_path, "a", samples, " ".join(labels)), language="en-us")
    (found,) = result.alignments
    assert list(result.unknown_words) == [stand_in] * (stand_in[0] != "[")
    assert [word.label for word in found.words] == labels
    assert [phone.label for phone in found.phones if phone.start == found.words[longest].start] == ["spn"]
    assert np.abs(times(found.words) - times(known)).max() < 0.1


def test_every_input_is_accounted_for(tmp_path, command):
    corpus = shutil.copytree(SAMPLES / "train" / "john", tmp_path / "corpus")
    write(corpus, "wrong", sentence(11)[0], sentence(12)[1])
    write(corpus, "half", sentence(12)[0], " ".join(sentence(12)[1].split()[:5]))
    write(corpus, "crowded", sentence(13)[0][8000:11200], "word " * 30)
    write(corpus, "wordless", sentence(13)[0], "...")
    (corpus / "empty.wav").touch()
    (corpus / "empty.txt").write_text("nothing")
    status, _, messages = command("align", corpus, "-o", tmp_path / "out", "--language", "en-us")
    assert (status, messages.splitlines()[-1]) == (1, "10 done, 2 doubtful, 3 failed")
    assert "failed: crowded: Its 30 words cannot be said in 0.20 s" in messages
    assert {path.stem for path in (tmp_path / "out").glob("*.TextGrid") if not path.stem.isdigit()} == {"wrong", "half"}


def test_labels_keep_the_lexicons_symbols(tmp_path):
    (tmp_path / "lexicon.txt").write_text("CALL  K AO1 L\nHOME  HH OW1 M\n")
    found = fewvox.align_audio(said("call home"), RATE, "Call, home!", lexicon=tmp_path / "lexicon.txt")
    assert [i.label for i in (*found.words, *found.phones)] == "Call home K AO1 L HH OW1 M".split()


def test_with_no_pronunciations_nothing_is_done(tmp_path, command):
    status, _, messages = command("align", SAMPLES / "test", "-o", tmp_path)
    assert (status, "--language" in messages, list(tmp_path.iterdir())) == (2, True, [])


def test_a_wrong_transcript_is_doubted_even_when_it_is_all_there_is_to_adapt_to():
    assert aligned(sentence(1)[0], sentence(2)[1]).doubt


def test_a_page_of_the_user_s_stops_a_run_with_a_report_before_it_starts(tmp_path, command):
    (tmp_path / "report.html").write_text("mine")
    arguments = "align", SAMPLES / "test/john/11.ogg", "-o", tmp_path, "--language", "en-us", "--report"
    status, _, messages = command(*arguments)
    assert (status, "--overwrite" in messages, [path.name for path in tmp_path.iterdir()]) == (2, True, ["report.html"])
    assert [command(*arguments, *more)[0] for more in (["--overwrite"], [])] == [0, 0]
