import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import pytest
import soxr

import fewvox
from fewvox import audio
from tests.fake_device import FakeDevice
from tests.speech import COMMANDS, RATE, SAMPLES, hiss, melody, said, sentence

JSGF = """#JSGF V1.0; grammar home;
public <order> = lights (on {1} | off {0}) | volume (up | down) {volume} | (one | two)+ metres;"""


@pytest.fixture(scope="module")
def recognizer(english):
    return fewvox.Recognizer(english, COMMANDS, alternatives=3)


@pytest.fixture(scope="module")
def session():
    """Three commands with pauses, and the time at which each recording ends."""
    pieces = [piece for command in COMMANDS[:3] for piece in (hiss(1.0), said(command))]
    return np.concatenate([*pieces, hiss(1.0)]), np.cumsum([len(piece) for piece in pieces])[1::2] / RATE


def test_commands_are_recognized_from_several_threads(recognizer):
    with ThreadPoolExecutor(4) as threads:
        heard = list(threads.map(lambda command: recognizer.recognize(said(command), RATE), COMMANDS))
    assert [result.text for result in heard] == COMMANDS
    for result in heard:
        assert " ".join(word.label for word in result.words) == result.text == result.alternatives[0].text
        assert 0.5 < result.confidence <= sum(other.confidence for other in result.alternatives) <= 1 + 1e-9


@pytest.mark.parametrize("samples", [sentence(11)[0], hiss(2), hiss(2, 0.2), np.sin(np.arange(20000) / 5)])
def test_other_speech_and_noise_give_no_match_unless_one_is_demanded(english, recognizer, samples):
    assert not recognizer.recognize(samples, RATE)
    assert fewvox.Recognizer(english, COMMANDS, reject=False).recognize(samples, RATE).text in COMMANDS


def test_part_of_a_phrase_is_refused_and_a_demanded_match_is_whole(english):
    phrases = ["please turn the garden lights on", "never open the door", "do not open the door at any time", "go on"]
    assert not fewvox.Recognizer(english, phrases).recognize(said("open the door"), RATE)
    heard = fewvox.Recognizer(english, phrases, reject=False).recognize(said("open the door"), RATE)
    assert " ".join(word.label for word in heard.words) == heard.text in phrases


def test_digital_silence_gives_no_match(recognizer, tmp_path):
    audio.write(tmp_path / "zeros.wav", np.zeros(RATE), RATE)
    result = fewvox.recognize(tmp_path, model=recognizer.model, grammar=recognizer.grammar)
    assert [bool(heard) for _, heard in result.results] == [False]
    assert [(outcome.status, "digital silence" in outcome.reason) for outcome in result.outcomes] == [("done", True)]
    assert not recognizer.recognize(np.zeros(RATE), RATE)


def test_a_grammar_gives_its_tags_and_nothing_outside_it(recognizer):
    listener = fewvox.Recognizer(recognizer.model, fewvox.Grammar.from_jsgf(JSGF, recognizer.model.pronouncer))
    heard = [listener.recognize(said(command), RATE) for command in ("lights off", "volume up", "call home")]
    assert [(result.text, result.tags) for result in heard] == [
        ("lights off", ("0",)),
        ("volume up", ("volume",)),
        ("", ()),
    ]


def test_all_the_unknown_words_of_a_grammar_are_listed():
    with pytest.raises(fewvox.InputError, match=r"(?s)ሰላም.*ውሃ"):
        fewvox.Grammar.from_words(["ሰላም", "yes", "ውሃ"], fewvox.Pronouncer.create(language="en-us"))


def test_a_language_model_from_plain_text_recognizes_its_sentences(english, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(sentence(number)[1] for number in range(1, 14)))
    fewvox.recognize(SAMPLES / "test", tmp_path / "out.tsv", model=english, lm=tmp_path / "text.txt", order=2)
    assert fewvox.score(tmp_path / "out.tsv", SAMPLES / "test").errors.percent < 15


def test_phones_are_far_better_than_chance(english, tmp_path):
    fewvox.recognize(SAMPLES / "test", tmp_path / "out.tsv", model=english, phones=True)
    assert fewvox.score(tmp_path / "out.tsv", SAMPLES / "test", phones=True, model=english).errors.percent < 60


def test_a_stream_gives_the_same_for_any_blocks_and_soon_after_each_utterance(recognizer, session):
    samples, ends = session
    outputs = []
    for block in 160, 441, 4096:
        stream = recognizer.stream(RATE)
        timed = [(r, at + block) for at in range(0, len(samples), block) for r in stream.push(samples[at : at + block])]
        outputs.append([(result.text, round(result.confidence, 3), result.words[0].start) for result, _ in timed])
        assert not stream.finish()
        if block == 160:
            assert all(0 < at / RATE - r.words[-1].end <= 0.7 for r, at in timed)
            assert np.abs([result.words[-1].end for result, _ in timed] - ends).max() < 0.3
    assert [text for text, _, _ in outputs[0]] == COMMANDS[:3]
    assert outputs[0] == outputs[1] == outputs[2]


@pytest.mark.parametrize("rest", ["call home", "set a timer"])
def test_a_stream_waits_longer_for_a_phrase_that_may_go_on(english, rest):
    first, second = (x[slice(*np.flatnonzero(np.abs(x) > 0.01)[[0, -1]])] for x in map(said, ("lights on", rest)))
    samples = np.concatenate([hiss(0.5), first, hiss(0.25), second, hiss(1)])
    stream = fewvox.Recognizer(english, ["lights on", rest, f"lights on {rest}"]).stream(RATE)
    assert [result.text for result in stream.push(samples)] == [f"lights on {rest}"]


@pytest.mark.parametrize("rule", ["lights on [call home]", "/1/ lights on | /500/ lights on call home"])
def test_a_command_that_starts_a_longer_one_is_given_once_the_look_ahead_has_its_pause(english, rule):
    grammar = fewvox.Grammar.from_jsgf(f"public <s> = {rule};", fewvox.Pronouncer.create(language="en-us"))
    stream, samples = fewvox.Recognizer(english, grammar).stream(RATE), np.append(said("lights on"), hiss(1))
    ((heard, at),) = [(r, at) for at in range(160, len(samples), 160) for r in stream.push(samples[at - 160 : at])]
    assert heard.text == "lights on"
    assert 0.4 <= at / RATE - heard.words[-1].end < 0.55


def test_a_stream_takes_single_samples_and_starts_with_zeros(recognizer):
    samples = np.concatenate([np.zeros(4000), said(COMMANDS[0])])
    assert [result.text for result in recognizer.stream(RATE).listen(samples[:, None])] == COMMANDS[:1]


def test_a_running_stream_changes_its_grammar(recognizer):
    stream, samples = recognizer.stream(RATE), np.concatenate([hiss(0.5), said("call home"), hiss(1.2)])
    stream.set_grammar(["good night", "next song"])
    assert [result.text for result in stream.push(samples)] == [""]
    assert not stream.push(samples[:14000])
    stream.set_grammar(["good night", "call home"])
    assert [result.text for result in stream.push(samples[14000:])] == ["call home"]


def test_what_a_stream_learns_of_a_speaker_can_be_saved_and_passed_on(recognizer, session, tmp_path):
    stream = recognizer.stream(RATE)
    stream.push(session[0])
    stream.speaker.save(tmp_path / "speaker.fewvox")
    loaded = fewvox.Normalisation.load(tmp_path / "speaker.fewvox")
    np.testing.assert_array_equal(loaded.total, stream.speaker.total)
    assert recognizer.stream(RATE, speaker=loaded).speaker.count > 100
    assert recognizer.recognize(said("call home"), RATE, speaker=loaded).text == "call home"


def test_the_microphone_gives_a_row_for_each_utterance(english, session, command, monkeypatch):
    device = FakeDevice(soxr.resample(session[0], RATE, 44100), rate=44100).install(monkeypatch)
    status, table, _ = command("recognize", "--microphone", "--model", english, "--words", SAMPLES / "words.txt")
    assert (status, device.open_streams) == (0, 0)
    assert [row.split("\t")[1] for row in table.splitlines()] == ["text", *COMMANDS[:3]]


def test_a_saved_grammar_gives_the_same_without_espeak(english, tmp_path, command):
    saved, inputs = tmp_path / "home.grammar", [SAMPLES / "commands" / "lights-on.ogg", "--model", english, "--json"]
    (tmp_path / "home.jsgf").write_text(JSGF)
    _, first, _ = command("recognize", *inputs, "--grammar", tmp_path / "home.jsgf", "--save-grammar", saved)
    program = "import sys; sys.modules['espeakng_loader'] = None; import fewvox.__main__"
    again = subprocess.run(
        [sys.executable, "-c", program, "recognize", *inputs, "--grammar", saved], capture_output=True
    )
    assert json.loads(again.stdout) == json.loads(first)
    assert json.loads(first)["tags"] == ["1"]
    assert [word["label"] for word in json.loads(first)["words"]] == ["lights", "on"]


def test_the_table_never_lands_on_an_input(english, tmp_path, command):
    (words := tmp_path / "words.txt").write_text("yes\n")
    assert command("recognize", SAMPLES / "commands", "--model", english, "--words", words, "-o", words)[0] == 2
    assert words.read_text() == "yes\n"


def test_a_stream_gives_partial_results_and_takes_pcm_bytes(recognizer):
    pcm = (np.concatenate([hiss(0.5), said("play some music"), hiss(1)]) * 32767).astype("<i2").tobytes()
    stream, partials, results = recognizer.stream(RATE), [], []
    for at in range(0, len(pcm), 1001):
        results += stream.push(pcm[at : at + 1001])
        partials.append(stream.partial)
    assert [result.text for result in results] == ["play some music"]
    assert [text for text, _ in groupby(partials)][-4:] == ["play", "play some", "play some music", ""]


def test_a_longer_endpoint_bridges_a_longer_pause(english):
    samples = np.concatenate([said("lights on"), hiss(0.6), said("call home"), hiss(2)])
    recognizer = fewvox.Recognizer(english, ["lights on", "call home", "lights on call home"])
    patient = fewvox.Endpoints(open_command=1.5, pause=1.5)
    assert [result.text for result in recognizer.stream(RATE).push(samples)] == ["lights on", "call home"]
    assert [result.text for result in recognizer.stream(RATE, endpoints=patient).push(samples)] == [
        "lights on call home"
    ]
    with pytest.raises(fewvox.InputError, match="open_command <= pause"):
        fewvox.Endpoints(pause=0.3)


@pytest.mark.parametrize("kind", ["hiss", "music", "talk"])
def test_a_stream_hears_commands_on_time_though_the_room_is_never_silent(recognizer, session, kind):
    samples, ends = session
    talk = np.concatenate([sentence(number, "ljspeech")[0] for number in range(1, 5)])
    behind = {"hiss": hiss(10), "music": melody(10), "talk": talk}[kind][: len(samples)]
    mixed = samples + behind * said(COMMANDS[0]).std() / behind.std() * (0.1 if kind == "talk" else 0.25)
    stream = recognizer.stream(RATE)
    timed = [(r.text, at / RATE) for at in range(0, len(mixed), 1600) for r in stream.push(mixed[at : at + 1600]) if r]
    assert [text for text, _ in timed] == COMMANDS[:3]
    assert ([at for _, at in timed] < ends + 1).all()


def test_the_threshold_decides_what_is_a_match(english, command):
    clip, options = SAMPLES / "commands" / "call-home.ogg", ["--model", english, "--words", SAMPLES / "words.txt"]
    texts = [command("recognize", clip, *options, "--threshold", least)[1].split("\t")[-2] for least in (0.5, 1)]
    assert texts == ["call home", ""]
    assert fewvox.Recognizer(english, COMMANDS, threshold=0).recognize(sentence(11)[0], RATE)
    with pytest.raises(fewvox.InputError, match="no meaning with"):
        fewvox.Recognizer(english, COMMANDS, reject=False, threshold=0.5)


@pytest.mark.parametrize(("case", "expected"), [("near-miss", ""), ("false-reject", "will we ever forget it")])
def test_real_speech_is_matched_only_if_every_word_is_right(data, case, expected):
    folder = data.parent / "cases" / "commands" / case
    ((_, heard),) = fewvox.recognize(folder / "a.flac", words=folder / "w.txt", language="en-us").results
    assert heard.text == expected


def test_optional_words_are_not_found_in_faint_talk_after_a_command(english):
    model = fewvox.SpeechModel.load(english)
    endings = " | ".join(dict.fromkeys(word for n in range(1, 11) for word in model.pronouncer.split(sentence(n)[1])))
    grammar = f"#JSGF V1.0; grammar g; <end> = {endings.lower()}; public <a> = call home <end>*;"
    command, talk = said("call home"), np.concatenate([sentence(n, "ljspeech")[0] for n in (11, 12)])
    samples = np.concatenate([command, hiss(0.3), talk * np.abs(command).max() / np.abs(talk).max() / 5])
    recognizer = fewvox.Recognizer(model, fewvox.Grammar.from_jsgf(grammar, model.pronouncer))
    assert recognizer.recognize(samples, RATE).text == "call home"


def test_a_phrase_in_the_midst_of_conversation_is_no_command(recognizer):
    talk = [sentence(number)[0] for number in (11, 12, 13)]
    command = said("call home") * talk[0].std() / said("call home").std()
    running = np.concatenate([*talk[:2], command[2400:-1600], talk[2][2400:], hiss(22), command, hiss(1)])
    (heard,) = filter(None, recognizer.stream(RATE).listen([running]))
    assert (heard.text, heard.words[0].start > 25) == ("call home", True)
