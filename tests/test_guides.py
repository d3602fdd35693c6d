"""Runs the `sh` and `python` blocks of the manual, each page in a folder with the files that its reader would have.

Each line of an `output` block must then have been printed, or written to a table, apart from its numbers.
"""

import gzip
import importlib.metadata
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pympi
import pytest
from praatio import textgrid
from wyoming.client import AsyncTcpClient

import fewvox
from fewvox import audio
from tests.fake_device import FakeDevice
from tests.speech import RATE, SAMPLES, hiss, said, sentence

ROOT = Path(__file__).parent.parent
SPELLING = (
    "ʃ=sh ʒ=zh tʃ=ch dʒ=j θ=th ð=dh ŋ=ng ɡ=g ɹ=r j=y ɾ=tt æ=a ɐ=ä ɑː=aa ɛ=e ə=ë ɚ=ër ɜː=ö ɪ=i i=í iː=ii ᵻ=ï ɔ=o ɔː=oo "
    "ʊ=u uː=uu ʌ=û eɪ=ei aɪ=ai ɔɪ=oi aʊ=au oʊ=ou"
)


def without_numbers(text):
    return {" ".join(re.sub(r"\d+(\.\d+)?", "0", line).split()) for line in text.splitlines()} - {"", "…"}


@pytest.fixture
def follow(tmp_path, monkeypatch, command, capsys):
    monkeypatch.chdir(tmp_path)

    def run(page):
        printed, shown = [], set()
        for kind, code in re.findall(r"(?s)```(sh|python|output)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8")):
            if kind == "output":
                shown |= without_numbers(code)
            if kind == "python":
                exec(code, {})
                printed.append(capsys.readouterr().out)
            for line in code.splitlines() if kind == "sh" else ():
                if words := re.match(r"(?:uv run )?fewvox (.*)", line):
                    status, out, messages = command(*shlex.split(words[1], comments=True))
                    assert status == 0, f"{line}\n{messages}"
                    printed.append(out + messages)
        everything = "\n".join([*printed, *(table.read_text(encoding="utf-8") for table in Path().glob("*.tsv"))])
        assert not shown - without_numbers(everything), everything
        return "\n".join(printed)

    return run


def test_the_readme(follow):
    assert "Recognized 12 of 12" in follow("README.md")
    assert len(list(Path("fewvox-demo").rglob("*.TextGrid"))) >= 6
    assert len(list(Path("fewvox-demo/drafts").rglob("*.eaf"))) == 6
    assert len(list(Path("fewvox-demo/converted").glob("*.wav"))) == 3


def test_the_version_is_the_same_everywhere(command):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\n## {version}" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert command("--version")[:2] == (0, f"fewvox {importlib.metadata.version('fewvox')}\n")


def write_story():
    """English in a made-up spelling with letters of its own for each phone, as an ELAN file and a table."""
    pronouncer, slots, annotations, pieces = fewvox.Pronouncer.create(language="en-us"), [], [], []
    spelling = dict(pair.split("=") for pair in SPELLING.split())
    for number in range(1, 7):
        samples, text = sentence(number)
        words = [word.pronunciations[0].phones for word in pronouncer.transcribe(text)]
        spelling = {phone: phone for word in words for phone in word} | spelling
        start = sum(map(len, pieces))
        pieces += samples, hiss(0.5)
        for edge, time in ("a", start), ("b", start + len(samples)):
            slots.append(f'<TIME_SLOT TIME_SLOT_ID="{edge}{number}" TIME_VALUE="{time // 16}"/>')
        spelled = escape(" ".join("".join(map(spelling.get, word)) for word in words))
        annotations.append(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="u{number}" TIME_SLOT_REF1="a{number}" '
            f'TIME_SLOT_REF2="b{number}"><ANNOTATION_VALUE>{spelled}</ANNOTATION_VALUE>'
            "</ALIGNABLE_ANNOTATION></ANNOTATION>"
        )
    audio.write("corpus/story.wav", np.concatenate(pieces), RATE)
    Path("corpus/story.eaf").write_text(
        '<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"><HEADER/>'
        f"<TIME_ORDER>{''.join(slots)}</TIME_ORDER>"
        f'<TIER LINGUISTIC_TYPE_REF="said" TIER_ID="A">{"".join(annotations)}</TIER>'
        '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="said" TIME_ALIGNABLE="true"/></ANNOTATION_DOCUMENT>',
        encoding="utf-8",
    )
    rows = "".join(f"{letters},{phone}\n" for phone, letters in spelling.items())
    Path("spelling.csv").write_text(f"letters,phones\n{rows}", encoding="utf-8")


def test_the_linguists_guide(follow):
    write_story()
    follow("docs/aligning.md")
    assert textgrid.openTextgrid("for-praat/story.TextGrid", False).tierNames == ("A", "A - words", "A - phones")
    assert fewvox.score("for-elan", "for-praat").within_20_percent > 85


def test_the_guide_to_transcribing(follow, monkeypatch):
    """With `compact`, and with one of the two drafts corrected before the second round."""
    adapt, rounds = fewvox.adapt, []

    def adapt_offline(*arguments, **options):
        for path in Path().glob("project/drafts/*.eaf"):
            eaf = pympi.Eaf(str(path))
            start, end, _ = min(eaf.get_annotation_data_for_tier("speech"))
            eaf.remove_annotation("speech", start + 1)
            eaf.add_annotation("speech", start, end, "lights on!")
            eaf.to_file(str(path))
        rounds.append(adapt(*arguments, **options | {"model": "compact"}))
        return rounds[-1]

    monkeypatch.setattr("fewvox.language.training.adaptation.adapt", adapt_offline)
    shutil.copytree(SAMPLES / "commands", "project/transcribed")
    session = np.concatenate([hiss(1), said("lights on"), hiss(1), said("good night"), hiss(1)])
    audio.write("project/recordings/session.wav", session, RATE)
    assert re.search(r"session 3\.\d+ .*igh", follow("docs/transcribing.md"))
    assert [len(result.outcomes) for result in rounds] == [12, 13]
    lines = sorted(pympi.Eaf("project/drafts/session.eaf").get_annotation_data_for_tier("speech"))
    assert (len(lines), lines[0][2]) == (2, "lights on!")


def test_the_developers_guide(follow, monkeypatch):
    shutil.copytree(SAMPLES / "train", "sentences")
    shutil.copytree(SAMPLES / "commands", "tests")
    shutil.copy(SAMPLES / "words.txt", "commands.txt")
    session = np.concatenate([hiss(1), said("lights off"), hiss(1), said("good night"), hiss(1)])
    audio.write("session.wav", session, RATE)
    FakeDevice(session).install(monkeypatch)
    printed = follow("docs/recognizing.md")
    assert re.search(r"word error percent +0\.0", printed)
    assert re.search(r"lights off \(\d+%\)\ngood night", printed)


def test_the_keyword_guide(follow):
    audio.write("recordings/a.wav", sentence(11)[0], RATE)
    Path("keywords.txt").write_text("sentence\ncomputer\n")
    audio.write(
        "session.wav", np.concatenate([said("lights on"), said("good night"), said("lights off"), hiss(1)]), RATE
    )
    printed = follow("docs/keywords.md")
    assert [row.split("\t")[3] for row in Path("hits.tsv").read_text().splitlines()] == ["text", "sentence"]
    assert re.findall(r"good night|command: .*", printed) == ["good night", "command: lights off"]


def write_voices():
    for number, rate in (1, 15000), (2, 17000):
        audio.write(f"voices/good night/{number}.wav", said("good night"), rate)


def test_the_grammar_reference(follow):
    write_voices()
    shutil.copy(SAMPLES / "commands" / "lights-off.ogg", ".")
    Path("names.txt").write_text("good night\n")
    Path("model.arpa.gz").write_bytes(gzip.compress(b"\\data\\\nngram 1=1\n\\1-grams:\n-1 go\n\\end\\\n"))
    follow("docs/grammars.md")
    assert fewvox.info("names.fewvox")["words"] == 1


def test_the_assistants_guide(follow, monkeypatch):
    """The server runs in the background on a free port, to which the guide's client is sent."""

    def serve(*_, **__):
        arguments = [sys.executable, "-m", "fewvox", *sys.argv[1:], "--uri", "tcp://127.0.0.1:0"]
        server = cleanup.enter_context(subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True))
        cleanup.callback(server.terminate)
        port = int(next(line for line in server.stderr if line.startswith("Listening")).rpartition(":")[2])
        monkeypatch.setattr("wyoming.client.AsyncTcpClient", lambda host, _: AsyncTcpClient(host, port))

    shutil.copytree(SAMPLES / "train", "sentences")
    write_voices()
    page = (ROOT / "docs/assistant.md").read_text(encoding="utf-8")
    Path("home").mkdir()
    files = re.findall(r"(?s)```(?:yaml|text)\n(.*?)```", page)
    for name, text in zip(["home/names.yaml", "home/calls.yaml", "wake.txt"], files, strict=True):
        Path(name).write_text(text)
    audio.write("session.wav", np.concatenate([hiss(1), said("good night"), hiss(1), said("call home"), hiss(1)]), RATE)
    monkeypatch.setattr("fewvox.server.serving.serve", serve)
    with ExitStack() as cleanup:
        assert re.search(r"'name': 'good night'.*\n.*'text': 'call home'", follow("docs/assistant.md"))


def test_the_python_reference(follow):
    shutil.copytree(SAMPLES / "train" / "john", "sentences")
    assert "ferry" in follow("docs/python.md")


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
                assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], (
                    page.name,
                    anchor,
                )


@pytest.mark.parametrize(("page", "output"), [("measuring", "phones.csv"), ("reports", "aligned/report.html")])
def test_the_pages_on_aligned_speech(follow, page, output):
    shutil.copytree(SAMPLES / "test/john", "corpus")
    follow(f"docs/{page}.md")
    assert "map" in Path(output).read_text(encoding="utf-8")
