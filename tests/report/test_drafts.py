import numpy as np

from fewvox import audio
from fewvox.formats.records import Alignment, Interval, Utterance
from fewvox.formats.reports import mark_outdated
from fewvox.outcomes import Outcome
from fewvox.report.alignment import write_draft_report
from tests.speech import RATE, hiss


def test_the_least_certain_draft_comes_first_and_its_words_play(tmp_path, visit):
    audio.write(sound := tmp_path / "talk.wav", hiss(3), RATE)
    drafts = [
        Alignment(Utterance("talk", sound, text, "", at, at + 1), (Interval(at + 0.2, at + 0.7, text, sure),), (), sure)
        for at, (text, sure) in enumerate([("wá", 0.9), ("<b>na</b>", 0.3), ("ma", 0.6)])
    ]
    outcomes = [Outcome("song", "done", "No speech was found in it.")]
    page = visit(path := write_draft_report(drafts, tmp_path, outcomes=outcomes, files=[tmp_path / "talk.eaf"]))
    assert page.title() == "Transcription report"
    assert page.locator(".text").all_inner_texts() == ["<b>na</b>", "ma", "wá"]
    assert "song: No speech was found" in page.locator("#story").inner_text()
    assert "talk.eaf" in page.locator(".files").first.inner_text()
    page.locator(".words .low").click()
    np.testing.assert_allclose(page.evaluate("played"), [[0.2, 0.5]], atol=1e-3)
    assert page.locator(".phones").count() == page.get_by_label("Show").count() == 0
    page.get_by_label("Order").select_option("Time order")
    assert page.locator(".text").all_inner_texts() == ["wá", "<b>na</b>", "ma"]
    mark_outdated(path)
    assert "Out of date" in visit(path).get_by_role("alert").inner_text()
