import csv
import shutil
import tracemalloc

import numpy as np
import pytest
import soundfile
from praatio import textgrid

import fewvox
from benchmarks.formants import differences
from fewvox.language.measurement.acoustics import measure_formants, measure_prosody
from tests.speech import SAMPLES, said
from tests.vowels import natural_vowel

RATE = 16000
VOWELS = {"ɑ": (730, 1090, 2440), "ɛ": (530, 1840, 2480), "æ": (660, 1720, 2410)}
MAN, WOMAN, HIGH_WOMAN, CHILD, SMALL_CHILD = (110, 1.0), (200, 1.13), (260, 1.13), (230, 1.38), (300, 1.68)


def write_grid(path, tiers, seconds):
    path.parent.mkdir(parents=True, exist_ok=True)
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, seconds))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def spoken(voice=MAN):
    return np.concatenate([natural_vowel(voice[0], formants, voice[1], RATE) for formants in VOWELS.values()])


def record(path, voice=MAN, labels=tuple(VOWELS), word="word"):
    """Three vowels of 0.3 s, with their TextGrid. The labels share that time evenly."""
    edges = np.linspace(0, 0.9, len(labels) + 1).tolist()
    phones = list(zip(edges, edges[1:], labels, strict=False))
    write_grid(path.with_suffix(".TextGrid"), {"words": [(0, 0.9, word)], "phones": phones}, 0.9)
    soundfile.write(path, spoken(voice), RATE)
    return path


def table(path, delimiter="\t"):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.mark.parametrize(
    ("voice", "ceiling"), [(MAN, 5000), (WOMAN, 5500), (HIGH_WOMAN, 5500), (CHILD, 6500), (SMALL_CHILD, 8000)]
)
def test_each_voice_gets_its_own_ceiling_and_the_values_it_was_made_with(tmp_path, voice, ceiling):
    rows = fewvox.measure(record(tmp_path / "a.wav", voice)).phones
    assert [row.ceiling for row in rows] == [ceiling] * 3
    assert [row.pitch for row in rows] == pytest.approx([voice[0]] * 3, rel=0.01)
    assert [row.duration for row in rows] == pytest.approx([0.3] * 3)
    assert [row.intensity for row in rows] == pytest.approx([20 * np.log10(0.05 / 2e-5)] * 3, abs=0.01)
    # Harmonics are all that there is to go by, so a formant is known only to a part of their spacing.
    found = [(row.f1, row.f2, row.f3) for row in rows]
    np.testing.assert_allclose(found, voice[1] * np.array([*VOWELS.values()]), atol=0.4 * voice[0])


def test_a_speaker_keeps_one_ceiling_unless_the_folder_holds_several_people(tmp_path):
    for name, pitch in {"a": 140, "b": 145, "c": 170, "d": 220}.items():
        record(tmp_path / f"{name}.wav", (pitch, 1.0))
    assert [row.ceiling for row in fewvox.measure(tmp_path).phones[::3]] == [5000, 5000, 5000, 5500]
    assert {row.ceiling for row in fewvox.measure(tmp_path, ceiling=5200).phones} == {5200}
    with pytest.raises(fewvox.InputError, match="between 3000 and 10000"):
        fewvox.measure(tmp_path, ceiling=5.5)


@pytest.mark.parametrize(
    ("labels", "vowels", "stresses", "tones"),
    [
        ("B AH0 N AE1 N OW2", "010101", [None, 0, None, 1, None, 2], [""] * 6),
        ("b ə ˈn a ˌn o", "010101", [None, 0, None, 1, None, 2], [""] * 6),
        ('b @ n "{ S', "01010", [None, 0, None, 1, None], [""] * 5),
        ("m a˧˥ ŋ̍˨ a²¹ a1", "01011", [None] * 5, ["", "˧˥", "˨", "²¹", "1"]),
        ("á ǹ ɛ̂ ã i̯", "10110", [None] * 5, ["˦", "˨", "˥˩", "", ""]),
    ],
)
def test_stress_and_tone_are_read_from_any_alphabet(tmp_path, labels, vowels, stresses, tones):
    rows = fewvox.measure(record(tmp_path / "a.wav", labels=labels.split())).phones
    assert [(row.phone, row.vowel, row.stress, row.tone) for row in rows] == list(
        zip(labels.split(), [flag == "1" for flag in vowels], stresses, tones, strict=True)
    )


def test_the_language_gives_the_stress_that_the_labels_lack(tmp_path):
    path = record(tmp_path / "a.wav", labels="j uː n ɪ v ɜː s ᵻ ɾ i".split(), word="University")
    assert [row.stress for row in fewvox.measure(path, language="en-us").phones if row.vowel] == [2, 0, 1, 0, 0]
    assert {row.stress for row in fewvox.measure(path).phones} == {None}


@pytest.mark.parametrize(("name", "delimiter"), [("table.tsv", "\t"), ("table.csv", ",")])
def test_the_table_has_neighbours_and_keeps_users_text_as_text(tmp_path, command, name, delimiter):
    record(tmp_path / "in/ana/a.wav", labels=["ɑ", "spn", "sil", "æ"], word='=1+1,\t"é"')
    assert command("measure", tmp_path / "in", "-o", tmp_path / name)[0] == 0
    rows = table(tmp_path / name, delimiter)
    assert {(row["path"], row["speaker"], row["word"]) for row in rows} == {("ana/a", "ana", '\'=1+1, "é"')}
    assert [[row[key] for key in ("previous_phone", "phone", "next_phone", "vowel", "start")] for row in rows] == [
        ["sil", "ɑ", "spn", "TRUE", "0.0000"],
        ["ɑ", "spn", "sil", "", "0.2250"],
        ["sil", "æ", "sil", "TRUE", "0.6750"],
    ]
    assert [bool(row["f1"]) for row in rows] == [True, False, True]


def test_what_has_no_phones_is_aligned_or_named_and_corrections_count(tmp_path, command):
    corpus, out = tmp_path / "ana", tmp_path / "out"
    corpus.mkdir()
    for name in "call-home.ogg", "call-home.txt":
        shutil.copy(SAMPLES / "commands" / name, corpus)
    status, _, message = command("measure", corpus, "-o", tmp_path / "t.tsv")
    assert (status, "--aligned" in message, "--language" in message) == (2, True, True)
    (alignment,) = fewvox.align(corpus, out, language="en-us").alignments
    expected = [("ana", phone.label, round(phone.start, 5), False) for phone in alignment.phones]
    for result in fewvox.measure(corpus, language="en-us"), fewvox.measure(out), fewvox.measure(corpus, aligned=out):
        assert [(row.speaker, row.phone, round(row.start, 5), row.corrected) for row in result.phones] == expected

    grid = out / "call-home.TextGrid"
    grid.write_text(grid.read_text("utf-8").replace('"m"', '"n"'), "utf-8")
    record(corpus / "other.wav")
    (corpus / "other.TextGrid").unlink()
    (corpus / "other.txt").write_text("ah")
    result = fewvox.measure(corpus, aligned=out)
    assert (result.phones[-1].phone, result.phones[-1].corrected) == ("n", True)
    assert [outcome.name for outcome in result.outcomes if outcome.status == "failed"] == ["other"]
    both = fewvox.measure(corpus, aligned=out, language="en-us").phones
    assert [row.phone for row in both] == [*(row.phone for row in result.phones), "ɑː"]


def test_phones_of_another_transcript_or_recording_are_not_measured_in_silence(tmp_path):
    path = record(tmp_path / "mfa/a.wav", word="ah")
    path.with_suffix(".lab").write_text("oh")
    result = fewvox.measure(path)
    assert (len(result.phones), result.outcomes[0].status) == (3, "doubtful")
    assert "transcript differs" in result.phones[0].doubt
    assert {row.word for row in fewvox.measure(path, language="en-us").phones} == {"oh"}

    path.with_suffix(".TextGrid").unlink()
    fewvox.align(path, tmp_path / "out", language="en-us")
    soundfile.write(path, np.tile(spoken(), 2), RATE)
    (outcome,) = fewvox.measure(tmp_path / "out").outcomes
    assert (outcome.status, "not as long as it was" in outcome.reason) == ("failed", True)


def test_another_aligners_folder_has_no_audio_and_may_drop_the_speakers_name(tmp_path, command):
    record(tmp_path / "mfa/a.wav", labels=["AA1", "EH0", "AE2"]).rename(tmp_path / "a.wav")
    write_grid(tmp_path / "corpus/a.TextGrid", {"Ana": [(0, 0.6, "word")]}, 0.9)
    (tmp_path / "a.wav").rename(tmp_path / "corpus/a.wav")
    rows = fewvox.measure(tmp_path / "corpus", aligned=tmp_path / "mfa").phones
    assert [(row.speaker, row.word, row.previous_phone, row.stress) for row in rows] == [
        ("Ana", "word", "sil", 1),
        ("Ana", "word", "AA1", 0),
        ("Ana", "word", "EH0", 2),  # This phone lies outside the transcript's interval.
    ]
    status, _, message = command("measure", tmp_path / "mfa", "-o", tmp_path / "t.tsv")
    assert (status, "--aligned" in message, (tmp_path / "t.tsv").exists()) == (2, True, False)


def test_a_segment_is_measured_on_its_own_channel(tmp_path):
    corpus = tmp_path / "kaldi"
    phones = [(0.3 * n, 0.3 * n + 0.3, label) for n, label in enumerate(VOWELS)]
    tiers = {f"{who} - {tier}": phones for who in ("he", "she") for tier in ("words", "phones")}
    write_grid(tmp_path / "out/r.TextGrid", tiers, 0.9)
    corpus.mkdir()
    soundfile.write(corpus / "r.wav", np.column_stack((spoken(MAN), spoken(WOMAN))), RATE)
    for name, text in {
        "wav.scp": "r r.wav",
        "text": "a ɑ ɛ æ\nb ɑ ɛ æ",
        "utt2spk": "a he\nb she",
        "segments": "a r 0 0.9 0\nb r 0 0.9 1",
    }.items():
        (corpus / name).write_text(f"{text}\n", "utf-8")
    rows = fewvox.measure(corpus, aligned=tmp_path / "out").phones
    assert [(row.speaker, round(row.pitch, -1)) for row in rows] == [("he", 110), ("she", 200)] * 3


def test_a_tier_is_measured_on_the_channel_that_it_leads_in(tmp_path):
    """Her microphone is turned up so far that it is the louder one even while he speaks."""
    he, she = np.pad(spoken(MAN), (0, 14400)), np.pad(spoken(WOMAN), (14400, 0))
    soundfile.write(tmp_path / "a.wav", np.column_stack((0.1 * (he + 0.1 * she), 2 * (she + 0.1 * he))), RATE)
    spans = {"he": (0, 0.9), "she": (0.9, 1.8)}
    tiers = {f"{who} - {tier}": [(*span, "a")] for who, span in spans.items() for tier in ("words", "phones")}
    write_grid(tmp_path / "a.TextGrid", tiers, 1.8)
    for channel, gains in (None, [0.1, 2]), ("right", [0.2, 2]), ({"she": 0}, [0.1, 0.01]):
        found = [row.intensity for row in fewvox.measure(tmp_path, channel=channel).phones]
        assert found == pytest.approx(20 * np.log10(np.array(gains) * 0.05 / 2e-5), abs=0.1)


def test_a_typed_dialogue_keeps_its_speakers_and_doubts(tmp_path):
    corpus, out = tmp_path / "corpus", tmp_path / "out"
    corpus.mkdir()
    soundfile.write(corpus / "a.wav", np.concatenate([said("call home"), said("good night")]), RATE)
    (corpus / "a.txt").write_text("ANA: call home\nBO: good night\n")
    (lexicon := tmp_path / "lexicon.tsv").write_text("call\tk ɔː l\nhome\th oʊ m\nnight\tn aɪ t\n", "utf-8")
    fewvox.align(corpus, out, lexicon=lexicon)
    for result in fewvox.measure(corpus, lexicon=lexicon), fewvox.measure(out), fewvox.measure(corpus, aligned=out):
        assert [row.speaker for row in result.phones] == ["ANA"] * 6 + ["BO"] * 4
        assert [row.word for row in result.phones if "no pronunciation" in row.doubt] == ["good"]


def test_bad_recordings_fail_by_name_and_no_input_is_replaced(tmp_path):
    for name in "good", "broken", "short":
        record(tmp_path / f"{name}.wav")
    (tmp_path / "broken.wav").write_text("not sound")
    soundfile.write(tmp_path / "short.wav", spoken()[:8000], RATE)
    result = fewvox.measure(tmp_path)
    assert {o.name: o.status for o in result.outcomes} == {"good": "done", "broken": "failed", "short": "failed"}
    assert {row.path for row in result.phones} == {"good"}
    for name, message in ("good.TextGrid", "one of the inputs"), ("table.xlsx", "workbook"):
        with pytest.raises(fewvox.InputError, match=message):
            fewvox.measure(tmp_path, tmp_path / name, overwrite=True)


def test_a_long_recording_gives_the_same_values_without_being_held_whole(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile(spoken(), 400), RATE)
    phones = tuple(fewvox.Interval(0.9 * n + 0.3, 0.9 * n + 0.6, "ɛ") for n in range(400))
    utterance = fewvox.Utterance("a", tmp_path / "a.wav", "", "", phones=phones)
    measure_prosody(fewvox.Utterance("a", tmp_path / "a.wav", "", "", phones=phones[:1]))  # Compiles the loops.
    tracemalloc.start()
    prosody, (formants,) = measure_prosody(utterance), measure_formants(utterance, [5000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    values = np.column_stack((prosody.intensity_db, prosody.pitch_hz, formants))
    np.testing.assert_allclose(values, np.tile(values[0], (400, 1)), rtol=1e-3)
    assert peak < 4 * 360 * RATE / 2


@pytest.mark.skipif(not shutil.which("praat"), reason="needs praat on PATH")
@pytest.mark.parametrize(("speaker", "ceiling"), [("john", 5000), ("ljspeech", 5500)])
def test_vowels_agree_with_praat(speaker, ceiling):
    folder = SAMPLES / "test" / speaker
    rows = fewvox.measure(folder, language="en-us").phones
    f1, f2, f3, pitch, intensity = np.nanmedian(differences(rows, folder, ".ogg", ceiling), axis=0)
    assert (f1 < 10, f2 < 20, f3 < 30, pitch < 3, intensity < 0.1) == (True,) * 5
