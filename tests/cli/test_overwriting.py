"""Every command that writes, tried against a file of the user's."""

import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer

import fewvox
from fewvox import audio, outputs
from fewvox.cli.main import app
from fewvox.formats.results import write_results
from fewvox.voice.conversion import COMMENT
from fewvox.voice.recording import Take, read_prompts, save_take
from tests.fake_device import FakeDevice
from tests.speech import SAMPLES, said

TESTS = Path(__file__).parent.parent
VOICE, STORED = TESTS / "voice/format1.fewvox", TESTS / "language/stored"
MINE = "An evening's work.\n"

ALIGN = "align in --language en-us --no-adapt -o out"
ALIGNED = "TextGrid", "eaf", "ctm", "json", "srt", "vtt"
TRANSCRIBE = "transcribe in/call-home.ogg --model speller -o out"
RECOGNIZE = "recognize in/call-home.ogg --words words.txt --language en-us"
# A command line, and the path that it would write.
WRITERS = [
    *((f"{ALIGN} --format {suffix.lower()}", f"out/call-home.{suffix}") for suffix in ALIGNED),
    (f"{ALIGN} --report", "out/report.html"),
    *((f"{TRANSCRIBE} --format {suffix.lower()}", f"out/call-home.{suffix}") for suffix in ("eaf", "TextGrid", "txt")),
    (f"{TRANSCRIBE} --report", "out/report.html"),
    ("measure in --language en-us -o out", "out"),
    ("adapt in --language en-us -o out", "out"),
    ("train in --language en-us --leaves 20 -o out", "out"),
    (f"{RECOGNIZE} -o a.eaf", "a.eaf"),
    (f"{RECOGNIZE} --json -o out", "out"),
    (f"{RECOGNIZE} --save-grammar out", "out"),
    ("find in --words words.txt --language en-us -o out", "out"),
    ("find in --words words.txt --language en-us --tiers out", "out/call-home.TextGrid"),
    ("check in --language en-us --write-lexicon out", "out"),
    ("voice train in in --components 1 -o out", "out"),
    ("voice train in in --components 1 -o out --report", "out.html"),
    ("voice convert voice in -o friend", "friend/call-home.wav"),
    ("voice convert voice in/call-home.ogg -o out.wav", "out.wav"),
    ("record words.txt -o me", "me/0001.wav"),
    ("record words.txt -o me", "me/0001.txt"),
    *(
        ("demo out", f"out/{name}")
        for name in ("voice.fewvox", "english.fewvox", "recognized.tsv", "samples/words.txt")
    ),
    ("demo out", "out/converted/11.wav"),
    ("demo out", "out/drafts/john/11.eaf"),
    ("demo out", "out/aligned/john/11.TextGrid"),
]
READERS = {"serve", "info", "score", "voice score", "voice live"}
SLOW = ("demo", "train", "adapt", "record")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in "call-home.ogg", "call-home.txt", "good-night.ogg", "good-night.txt":
        shutil.copy(SAMPLES / "commands" / name, "in")
    Path("words.txt").write_text("call home\n")
    shutil.copy(VOICE, "voice")
    if TRANSCRIBE in request.node.name:
        shutil.copy(request.getfixturevalue("speller"), "speller")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def planted(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(MINE)
    return Path(name)


def commands(group, prefix=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [(prefix + name, command)]


def test_every_command_is_tried_here_or_writes_no_file():
    for name, command in commands(typer.main.get_command(app)):
        options = {parameter.name for parameter in command.params}
        if name in READERS:
            assert not options & {"output", "out", "overwrite"}, name
        else:
            assert "overwrite" in options, name
            assert any(line.startswith(f"{name} ") for line, _ in WRITERS), name


def test_every_public_function_with_an_output_takes_overwrite():
    public = [getattr(fewvox, name) for name in fewvox.__all__]
    savers = [each.save for each in public if hasattr(each, "save")]
    writers = [
        f for f in public if inspect.isfunction(f) and {"output", "write_lexicon"} & {*inspect.signature(f).parameters}
    ]
    assert len(savers) >= 4 <= len(writers)
    assert [f for f in savers + writers if "overwrite" not in inspect.signature(f).parameters] == []


@pytest.mark.parametrize(("line", "output"), WRITERS)
def test_a_users_file_is_refused_by_name_before_anything_is_done(command, line, output):
    path = planted(output)
    before = contents()
    status, _, error = command(*line.split())
    assert (status, contents()) == (2, before)
    assert str(path) in error
    assert "--overwrite" in error
    path.chmod(0o444)
    status, _, error = command(*line.split(), "--overwrite")
    assert (status, contents()) == (2, before)
    assert "read-only" in error


@pytest.mark.parametrize(("line", "output"), [pair for pair in WRITERS if not pair[0].startswith(SLOW)])
def test_an_output_is_replaced_until_it_is_edited(command, line, output):
    path = planted(output)
    path.chmod(0o640)
    mode = path.stat().st_mode
    assert command(*line.split(), "--overwrite")[0] == 0
    assert command(*line.split())[0] == 0
    assert path.stat().st_mode == mode
    assert not list(Path().rglob("*.bak"))
    cut = 200 if path.suffix == ".TextGrid" else 2  # An alignment that can still be read is merged with.
    path.write_bytes(edited := path.read_bytes()[:-cut] + b"?\n")
    assert command(*line.split())[0] == 2
    assert path.read_bytes() == edited


@pytest.mark.parametrize(
    ("kind", "file"),
    [("SpeechModel", "gaussian"), ("Grammar", "grammar"), ("Normalisation", "speaker"), ("VoiceModel", None)],
)
def test_save_replaces_a_model_of_any_format_and_nothing_else(kind, file):
    old = Path(shutil.copy(STORED / f"{file}.fewvox" if file else VOICE, "old"))
    model = getattr(fewvox, kind).load(old)
    for _ in range(2):
        model.save(old)
        assert outputs.seal_holds(old)
    with pytest.raises(fewvox.OverwriteError):
        model.save(mine := planted("mine"))
    assert mine.read_text() == MINE
    model.save(mine, overwrite=True)
    assert fewvox.info(mine)["user_data"]


def test_conversion_never_replaces_takes_that_fewvox_recorded(command):
    (prompt,) = read_prompts("words.txt", "friend")
    save_take(prompt, Take(audio.read("in/call-home.ogg", 16000), 16000, ()))
    shutil.copy(prompt.path, "in/0001.wav")
    before = contents()
    assert command("voice", "convert", "voice", "in", "-o", "friend")[0] == 2
    assert contents() == before


def test_record_replaces_other_prompts_if_told_to(command, monkeypatch):
    planted("me/0001.wav"), planted("me/0001.txt")
    FakeDevice(np.pad(said("call home"), (16000, 160000)), rate=16000).install(monkeypatch)
    monkeypatch.setattr("builtins.input", lambda: "")
    assert command("record", "words.txt", "-o", "me", "--overwrite")[0] == 0
    assert Path("me/0001.txt").read_text() == "call home\n"
    assert audio.probe("me/0001.wav").seconds > 1


@pytest.mark.parametrize("gain", [1, 2])
def test_a_conversion_without_a_checksum_is_replaced_and_kept_if_it_differs(command, gain):
    line = "voice convert voice in/call-home.ogg -o out.wav".split()
    command(*line)
    samples, rate = soundfile.read("out.wav", dtype="int16")
    with soundfile.SoundFile("out.wav", "w", rate, 1, "PCM_16") as file:  # As release 0.1.0 wrote it.
        file.comment = COMMENT
        file.write(samples // gain + 1)
    old = Path("out.wav").read_bytes()
    status, _, error = command(*line)
    assert status == 0
    assert [(copy.name in error, copy.read_bytes()) for copy in Path().glob("*.bak")] == [(True, old)] * (gain - 1)


HEARD = {"path": "a.wav", "text": "mended", "confidence": 0.5, "words": [], "tags": [], "alternatives": []}


@pytest.mark.parametrize("old", ["path\ttext\tconfidence\na.wav\tmended\t0.500\n", json.dumps(HEARD) + "\n"])
def test_results_without_a_record_are_replaced_and_kept(old):
    Path("out").write_bytes(old.encode())
    write_results([("a.wav", "new", 1)], "out")
    assert Path("out.bak").read_text() == old


@pytest.mark.parametrize(
    "theirs",
    [
        "path\ttext\tconfidence\r\na.wav\tx\t0.500\r\n",
        "path\ttext\tconfidence\na\tx\t0.5\n",
        "path\ttext\n",
        "{}\n",
        "x",
    ],
)
def test_a_table_that_another_program_saved_is_refused(theirs):
    Path("out").write_bytes(theirs.encode())
    with pytest.raises(fewvox.OverwriteError):
        write_results([("a.wav", "new", 1)], "out")
