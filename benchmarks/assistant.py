"""Enrolment by voice, and the server under load.

python -m benchmarks.assistant enrolment | words | orders | templates [--streams 1 20] [--seconds 30] [--pause 0.4]

All but the first start `fewvox serve` on a free loopback port and at most two cores. Each client sends one
command after another in real time, and never says that its audio has stopped until it has had to wait two seconds.
Each number of streams gives a row of the table in docs/assistant.md.
"""

import argparse
import asyncio
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

import fewvox
from benchmarks.results import hardware, markdown
from fewvox import audio
from fewvox.formats.corpus import read_corpus
from fewvox.walkthrough import SAMPLES
from recipes.sources import data_folder

RATE = 16000
CHUNK = 512
PATIENCE_SECONDS = 2
PARTS = {"words": "A word list", "orders": "A grammar of coffee orders", "templates": "The published English sentences"}
HEADER = (
    "Listening for",
    "Streams",
    "Commands",
    "Right",
    "Within 0.6 s",
    "Median delay (s)",
    "Worst (s)",
    "CPU (% of a core)",
)
PUBLISHED = "lights-on lights-off open-the-door close-the-window next-song volume-up volume-down what-time-is-it"


def enrolment() -> None:
    """Each speaker enrols every digit with their first two recordings of it, and the rest are recognized."""
    takes, counts = defaultdict(lambda: defaultdict(list)), defaultdict(Counter)
    for each in read_corpus(data_folder() / "targets/en-digits/test").utterances:
        takes[each.speaker][each.text].append((audio.read(each.audio, RATE), RATE))
    model, spelled = fewvox.SpeechModel.load("compact"), fewvox.Pronouncer.create(language="en-us")
    for speaker, words in takes.items():
        enrolled = fewvox.enrol({word: clips[:2] for word, clips in words.items()}, model)
        others = [other for name, other in takes.items() if name != speaker]
        for row, pronouncer, tested in (
            ("spelled", spelled, [words]),
            ("enrolled, same speaker", enrolled, [words]),
            ("enrolled, other speakers", enrolled, others),
        ):
            recognizer = fewvox.Recognizer(model, fewvox.Grammar.from_words(words, pronouncer))
            for word, clip in ((w, clip) for some in tested for w, clips in some.items() for clip in clips[2:]):
                heard = recognizer.recognize(*clip)
                best = heard.alternatives[0].text if heard.alternatives else ""
                counts[row].update(clips=1, best=int(best == word), accepted=int(heard.text == word))
                counts[row].update(wrong=int(heard.text not in ("", word)))
    for row, count in counts.items():
        shares = ", ".join(f"{name} {count[name] / count['clips']:.1%}" for name in ("best", "accepted", "wrong"))
        print(f"{row}: {count['clips']} clips, {shares}")


class Command(NamedTuple):
    text: str
    pcm: bytes
    last_word_end: float


def command(path, text: str) -> Command:
    """A recording, followed by as much faint noise as a client has patience for."""
    samples = audio.read(path, RATE)
    end = fewvox.align_audio(samples, RATE, text, language="en-us").words[-1].end
    noise = np.random.default_rng(0).normal(0, 3e-4, PATIENCE_SECONDS * RATE)
    padded = np.append(samples, noise)[: round((end + PATIENCE_SECONDS) * RATE)]
    return Command(text, (np.clip(padded, -1, 1) * 32767).astype("<i2").tobytes(), end)


async def ask(port: int, spoken: Command) -> tuple[bool, float]:
    """Whether the answer was right, and how long after the last word it came."""

    async def speak() -> None:
        for at in range(0, len(spoken.pcm), 2 * CHUNK):
            await asyncio.sleep(began + (at / 2 + CHUNK) / RATE - time.monotonic())
            await client.write_event(AudioChunk(RATE, 2, 1, spoken.pcm[at : at + 2 * CHUNK]).event())
        await client.write_event(AudioStop().event())

    async with AsyncTcpClient("127.0.0.1", port) as client:
        await client.write_event(Transcribe().event())
        await client.write_event(AudioStart(RATE, 2, 1).event())
        began, speaking = time.monotonic(), asyncio.create_task(speak())
        try:
            heard = Transcript.from_event(await client.read_event()).text
            return heard == spoken.text, time.monotonic() - began - spoken.last_word_end
        finally:
            speaking.cancel()


async def load(port: int, commands: list[Command], streams: int, seconds: float) -> list[tuple[bool, float]]:
    async def client(number: int) -> None:
        await asyncio.sleep(2 * number / streams)
        while time.monotonic() < deadline:
            answers.append(await ask(port, commands[number % len(commands)]))
            number += 1

    answers, deadline = [], time.monotonic() + seconds
    async with asyncio.timeout(seconds + 30):
        await asyncio.gather(*map(client, range(streams)))
    return answers


def cpu_seconds(process: int) -> float:
    with open(f"/proc/{process}/stat") as file:  # noqa: PTH123
        return sum(map(int, file.read().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")


def figures(process: int, port: int, commands: list[Command], streams: int, seconds: float) -> list[str]:
    used, began = cpu_seconds(process), time.monotonic()
    answers = asyncio.run(load(port, commands, streams, seconds))
    share = (cpu_seconds(process) - used) / (time.monotonic() - began)
    delays = [delay for _, delay in answers]
    right, prompt = sum(right for right, _ in answers), sum(right and delay <= 0.6 for right, delay in answers)
    counts = map(str, (streams, len(answers), right, prompt))
    return [*counts, f"{np.median(delays):.2f}", f"{max(delays):.2f}", f"{100 * share:.0f}"]


def serve(part: str, options: list, commands: list[Command], streams: list[int], seconds: float) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # The server inherits it.
    arguments = [sys.executable, "-m", "fewvox", "serve", "--uri", "tcp://127.0.0.1:0", "--language", "en-us", *options]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            ports = (re.match(r"Listening on .*:(\d+)", line) for line in server.stderr)
            port = int(next(filter(None, ports))[1])
            rows = [[PARTS[part], *figures(server.pid, port, commands, count, seconds)] for count in streams]
        finally:
            server.send_signal(signal.SIGTERM)
    print(f"{markdown(HEADER, rows)}\nHardware: {hardware()}, shared by the server and its clients.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["enrolment", *PARTS])
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 20])
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--pause", help="passed to the server")
    options = parser.parse_args()
    if options.part == "enrolment":
        return enrolment()
    if options.part == "orders":
        folder = data_folder() / "targets/en-coffee"
        grammar = fewvox.Grammar.read(folder / "grammar.jsgf", "jsgf", fewvox.Pronouncer.create(language="en-us"))
        recognizer, commands = fewvox.Recognizer("compact", grammar, reject=False), []
        for path, _ in audio.find_audio(folder / "test")[:30]:
            commands.append(command(path, recognizer.recognize(audio.read(path, RATE), RATE).text))
        listened = ["--grammar", folder / "grammar.jsgf"]
    else:
        commands = [command(SAMPLES / "commands" / f"{name}.ogg", name.replace("-", " ")) for name in PUBLISHED.split()]
        listened = ["--words", SAMPLES / "words.txt"] if options.part == "words" else []
    listened += ["--pause", options.pause] if options.pause else []
    return serve(options.part, listened, commands, options.streams, options.seconds)


if __name__ == "__main__":
    main()
