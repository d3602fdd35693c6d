import json
import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import fewvox
from fewvox import audio
from fewvox.formats.records import Alignment, Interval, Utterance
from fewvox.outcomes import Outcome
from fewvox.report.alignment import write_alignment_report
from tests.speech import SAMPLES

MARKUP = '</script><!--<b>$data & "x"</b>'


@pytest.fixture
def alignment(tmp_path):
    """One second: silence, then a 2 kHz tone."""
    times = np.arange(16000) / 16000
    audio.write(tmp_path / "a.wav", 0.5 * np.sin(2 * np.pi * 2000 * times) * (times > 0.5), 16000)
    words = (Interval(0.1, 0.4, "one", 0.2), Interval(0.5, 0.9, "two", 0.9))
    phones = (Interval(0.1, 0.4, "w"), Interval(0.5, 0.6, "t"), Interval(0.6, 0.9, "uː"))
    return Alignment(Utterance("a", tmp_path / "a.wav", "one two", "speaker"), words, phones, 0.9)


def changed(alignment, confidence=0.9, doubt="", **utterance):
    return replace(alignment, utterance=replace(alignment.utterance, **utterance), confidence=confidence, doubt=doubt)


def clips(folder):
    return [json.loads(p.read_text().partition(" = ")[2][:-2]) for p in (folder / "report-files").glob("clip-*")]


def test_the_spectrogram_and_words_are_in_their_places(alignment, tmp_path, visit):
    page = visit(write_alignment_report([alignment], tmp_path))
    picture, word = page.locator("canvas").bounding_box(), page.locator(".words .high").bounding_box()
    assert (word["x"] - picture["x"], word["width"]) == pytest.approx(
        (0.5 * picture["width"], 0.4 * picture["width"]), abs=1
    )
    ink = "(c, [x, y]) => c.getContext('2d').getImageData(x * c.width, y * c.height - 1, 1, 1).data[3]"
    tone, above, before = (
        page.locator("canvas").evaluate(ink, at) for at in ([0.75, 0.75], [0.75, 0.25], [0.25, 0.75])
    )
    assert tone > 240
    assert above == before == 0
    assert page.locator(".words .low").inner_text() == "one"


def test_the_keyboard_alone_plays_words_and_phones(alignment, tmp_path, visit):
    page = visit(write_alignment_report([changed(alignment, start=0.05, end=1.0)], tmp_path))
    page.wait_for_selector(".phones")
    page.get_by_label("Boundaries").focus()
    for key in ["Tab", "Enter", "Tab", "ArrowRight", "Enter", "Tab", "End", "Space", "Escape"]:
        page.keyboard.press(key)
    np.testing.assert_allclose(page.evaluate("played"), [[0, 0.95], [0.45, 0.4], [0.55, 0.3]], atol=1e-3)
    assert page.locator(".detail").inner_text().startswith("uː: 0.600 to 0.900 s")
    assert page.locator(".cursor").count() == 0
    reached = []
    for key in "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowUp", "ArrowUp", "ArrowDown":
        page.keyboard.press(key)
        reached.append(page.locator(":focus").inner_text())
    assert reached == ["two", "t", "w", "one", "one", "w"]


def test_users_text_stays_text_and_keeps_its_direction(alignment, tmp_path, visit):
    odd = changed(alignment, doubt=MARKUP, name=MARKUP, speaker=MARKUP, text=MARKUP)
    odd = replace(odd, words=(Interval(0.1, 0.9, MARKUP),), doubts=(Interval(0.1, 0.2, MARKUP),))
    story = {"outcomes": [Outcome(MARKUP, "failed", MARKUP)], "unknown_words": {MARKUP: MARKUP}, "model": MARKUP}
    page = visit(write_alignment_report([odd, changed(alignment, text="افتح الباب!")], tmp_path / "out #1 é", **story))
    assert page.locator(".words").first.inner_text() == MARKUP
    assert page.locator("section").first.inner_text().count(MARKUP) == 6
    assert page.locator("main").inner_text().count(MARKUP) == 13
    assert page.locator("b").count() == 0
    assert page.locator(".text").evaluate_all("all => all.map(p => getComputedStyle(p).direction)") == ["ltr", "rtl"]


def test_thousands_are_paged_worst_first_and_can_be_searched(alignment, tmp_path, visit):
    short = changed(alignment, start=0.45, end=0.55)
    many = [changed(short, 1 - n / 2000, "wrong" * (n == 7), name=f"n{n}é") for n in range(2000)]
    page = visit(write_alignment_report(many, tmp_path))

    def names():
        return [name.split()[0] for name in page.locator("h2").all_inner_texts()]

    assert names() == ["n7é", *(f"n{n}é" for n in range(1999, 1980, -1))]
    page.get_by_role("button", name="Next").first.click()
    assert names()[0] == "n1980é"
    page.get_by_label("Find").fill("N12E\u0301")
    assert names() == ["n12é"]
    page.get_by_label("Find").fill("")
    page.get_by_label("Order").select_option("Time order")
    assert names()[:4] == ["n0é", "n1é", "n2é", "n3é"]
    page.get_by_label("Show").select_option("Doubted only")
    assert names() == ["n7é"]


def test_missing_sound_is_explained(alignment, tmp_path, visit):
    path = write_alignment_report([changed(alignment, audio=tmp_path / "gone.wav")], tmp_path)
    assert "no file at" in visit(path).locator(".scroll .doubt").inner_text()
    (tmp_path / "report-files").rename(tmp_path / "elsewhere")
    assert "Keep its folder" in visit(path).locator(".scroll .doubt").inner_text()


@pytest.mark.parametrize("pause", [0, 0.1])
def test_a_long_recording_is_cut_between_words_and_loses_none(alignment, tmp_path, pause):
    audio.write(alignment.utterance.audio, np.random.default_rng(0).normal(0, 0.1, 8000 * 200), 8000)
    words = tuple(Interval(0.75 * n, 0.75 * (n + 1) - pause, f"w{n}") for n in [*range(100), *range(200, 260)])
    write_alignment_report([replace(alignment, words=words, phones=words)], tmp_path)
    parts = sorted(clips(tmp_path), key=lambda clip: clip["start"])
    starts = [part["start"] for part in parts]
    assert np.diff([*starts, 200]).max() <= 30
    assert [word[3] for part in parts for word in part["words"]] == [word.label for word in words]
    assert not any(word.start < cut < word.end for word in words for cut in starts)


def test_writing_again_removes_only_its_own_old_clips(alignment, tmp_path):
    write_alignment_report([alignment, changed(alignment, start=0.2)], tmp_path)
    (tmp_path / "report-files" / "notes.js").write_text("mine")
    write_alignment_report([alignment], tmp_path)
    assert [clip["start"] for clip in clips(tmp_path)] == [0]
    assert (tmp_path / "report-files" / "notes.js").exists()


@pytest.fixture
def long(alignment):
    """100 s, with a word every half second but for a silence from 40 to 80 s."""
    audio.write(alignment.utterance.audio, np.random.default_rng(0).normal(0, 0.1, 8000 * 100), 8000)
    words = tuple(Interval(n / 2, n / 2 + 0.45, f"w{n}x", 0.6 + n / 1000) for n in [*range(80), *range(160, 200)])
    return replace(alignment, words=words, phones=words)


def test_a_doubt_or_correction_marks_only_its_own_part_and_silence_comes_last(long, tmp_path, visit):
    corrected = changed(long, doubt="It lost words.", corrected=True, edits=((1.0, 1.45),))
    page = visit(write_alignment_report([replace(corrected, doubts=(Interval(91, 93, "not heard"),))], tmp_path))
    cards = page.locator("section")
    assert page.locator("section .doubt").all_inner_texts() == ["91.00 to 93.00 s: not heard"]
    assert "w182x" in cards.first.locator(".text").inner_text()
    band, word = (cards.first.locator(f).bounding_box() for f in (".doubted", ".words :text('w182x') >> .."))
    assert (band["x"], band["width"]) == pytest.approx((word["x"], word["width"] * 2 / 0.45), abs=1)
    assert 0 < band["x"] < page.viewport_size["width"]
    silent = [text == "(no words here)" for text in page.locator(".text").all_inner_texts()]
    assert silent[-1]
    assert silent == sorted(silent)
    assert "It lost words." in page.locator("#story").inner_text()
    page.get_by_label("Order").select_option("Time order")
    assert [n for card in cards.all() for n in card.locator(".text").inner_text().split() if n[-1] == "x"] == [
        word.label for word in long.words
    ]
    page.get_by_label("Find").fill("not heard")
    assert cards.count() == 1
    page.get_by_label("Find").fill("")
    page.get_by_label("Show").select_option("Corrected only")
    assert ["w2x" in text for text in page.locator(".text").all_inner_texts()] == [True]


def test_a_doubt_with_no_place_marks_the_worst_part(long, tmp_path, visit):
    page = visit(write_alignment_report([replace(long, doubt="wrong")], tmp_path))
    assert page.locator("section:has(.doubt) .text").inner_text().startswith("w0x")


def test_search_ignores_case_accents_punctuation_and_file_suffixes(alignment, tmp_path, visit):
    texts = {"ana/1": "L’École, Straße", "ana/11": "ΟΔΌΣ काम", "bo/1.b": "कम"}
    page = visit(write_alignment_report([changed(alignment, name=n, text=t) for n, t in texts.items()], tmp_path))
    for query, expected in {
        "l'ecole strasse": ["ana/1"],
        "οδος": ["ana/11"],
        "कम": ["bo/1.b"],
        "11.WAV": ["ana/11"],
        "C:\\out\\ana\\1.TextGrid": ["ana/1"],
        "1.b.flac": ["bo/1.b"],
        "2.wav": [],
    }.items():
        page.get_by_label("Find").fill(query)
        assert page.locator("h2").all_inner_texts() == expected, query


def test_search_scrolls_to_the_match_and_zoom_keeps_it_there(long, tmp_path, visit):
    page = visit(write_alignment_report([long], tmp_path))
    page.get_by_label("Find").fill("W185X, w186")
    match, view = page.locator(".match").first, page.locator(".scroll").bounding_box()
    before = match.bounding_box()
    assert page.locator(".match").all_inner_texts() == ["w185x", "w186x"]
    page.get_by_label("Zoom in").click()
    page.keyboard.press("+")
    after = match.bounding_box()
    assert after["width"] == pytest.approx(4 * before["width"], abs=1)
    assert [before["x"], after["x"]] == pytest.approx([view["x"] + view["width"] / 2] * 2, abs=6)


def test_boundary_lines_stand_at_the_edges_and_can_be_hidden(alignment, tmp_path, visit):
    page = visit(write_alignment_report([alignment], tmp_path))
    picture = page.locator("canvas").bounding_box()
    for kind, times in {".word-edges": [0.1, 0.4, 0.5, 0.9], ".phone-edges": [0.6]}.items():
        places = [(line.bounding_box()["x"] - picture["x"]) / picture["width"] for line in page.locator(kind).all()]
        assert places == pytest.approx(times, abs=2e-3)
    page.get_by_label("Boundaries").uncheck()
    assert page.locator(".overlay :visible").count() == 0


def test_clicking_a_word_at_the_edge_moves_nothing(long, tmp_path, visit):
    page = visit(write_alignment_report([long], tmp_path))
    view, row = page.locator(".scroll").first.bounding_box(), page.locator(".words").first.bounding_box()
    page.mouse.click(view["x"] + view["width"] - 5, row["y"] + 10)
    word = page.locator(":focus").bounding_box()
    assert word["x"] + word["width"] > view["x"] + view["width"]
    page.wait_for_selector(".cursor", state="detached")
    assert len(page.evaluate("played")) == 1
    assert page.locator(".words").first.bounding_box() == row


def test_without_outcomes_the_page_does_not_claim_that_nothing_failed(alignment, tmp_path, visit):
    story = visit(write_alignment_report([alignment], tmp_path)).locator("#story").inner_text()
    assert "Inputs that failed are not on this page" in story


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "corpus"
    folder.mkdir()
    shutil.copy(SAMPLES / "commands/call-home.ogg", folder)
    (folder / "call-home.txt").write_text("call home")
    (folder / "broken.wav").write_text("not sound")
    (folder / "broken.txt").write_text("call")
    (tmp_path / "lexicon.tsv").write_text("call\tk ɔː l\n", encoding="utf-8")
    return folder


def test_a_run_shows_its_failures_unknown_words_date_model_and_files(corpus, tmp_path, command, visit):
    command("align", corpus, "-o", tmp_path / "out", "--lexicon", tmp_path / "lexicon.tsv", "--no-adapt", "--report")
    page = visit(tmp_path / "out/report.html")
    assert page.locator(".failed li").inner_text().startswith("broken: ")
    assert "home: it is not in the lexicon" in page.locator("#story").inner_text()
    assert "Failed: 1." in page.locator("#story").inner_text()
    about = page.locator("#about").inner_text()
    assert (str(date.today()) in about, about.endswith("Model: compact.")) == (True, True)
    assert page.locator(".files").inner_text() == f"{corpus / 'call-home.ogg'} → call-home.TextGrid"


def test_no_later_run_leaves_a_report_that_looks_current(corpus, tmp_path, command, visit):
    out, line = tmp_path / "out", ["align", corpus, "-o", tmp_path / "out", "--language", "en-us", "--no-adapt"]
    command(*line, "--report")
    assert visit(out / "report.html").get_by_role("alert").count() == 0
    command(*line)
    fewvox.align(corpus, out, language="en-us", adapt=False)
    page = visit(out / "report.html")
    assert "Out of date" in page.get_by_role("alert").inner_text()
    assert page.locator(".words").inner_text().split() == ["call", "home"]

    (corpus / "call-home.txt").write_text("")
    assert command(*line, "--report")[0] == 2
    page = visit(out / "report.html")
    assert [page.locator(part).count() for part in ("[role=alert]", ".failed li", "section")] == [0, 2, 0]
    assert not clips(out)

    (out / "report.html").write_bytes(edited := (out / "report.html").read_bytes() + b"<p>My remark</p>")
    assert "report.html is from an earlier run" in command(*line)[2]
    assert (out / "report.html").read_bytes() == edited
