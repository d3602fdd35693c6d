import asyncio
import json
import random
import re
import signal
import socket
import subprocess
import sys

import hassil
import home_assistant_intents
import numpy as np
import pytest
import soxr
from wyoming.audio import AudioChunk
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.event import async_read_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

import fewvox
from fewvox import audio
from fewvox.formats.corpus import read_corpus
from fewvox.server import connections
from fewvox.server.services import Setup
from fewvox.server.session import Session
from tests.fuzz.server_messages import converse
from tests.server.serving import HOST, pcm, run, send_audio, transcribe
from tests.speech import COMMANDS, RATE, SAMPLES, hiss, said, sentence


def intent_of(text, locale):
    intents = hassil.Intents.from_dict(home_assistant_intents.get_intents(locale))
    lists = {name: hassil.TextSlotList.from_strings([]) for name in ("name", "area", "floor")}
    context = {"area": {"value": "hall", "text": "hall"}}
    return hassil.recognize_best(text, intents, slot_lists=lists, intent_context=context).intent.name


def test_the_published_english_sentences_are_heard_from_several_clients_at_once():
    async def scenario(port):
        return await asyncio.gather(*(transcribe(port, samples) for samples in [*map(said, spoken), sentence(11)[0]]))

    spoken = {"lights off": "HassTurnOff", "open the door": "HassTurnOn", "next song": "HassMediaNext"}
    *texts, other = run(scenario)
    assert ([intent_of(text, "en") for text in texts], other) == ([*spoken.values()], "")


def test_the_published_arabic_sentences_are_heard_in_real_speech(data):
    async def scenario(port):
        return [await transcribe(port, audio.read(each.audio, RATE)) for each in utterances]

    utterances = [each for each in read_corpus(data / "targets/ar/test").utterances if each.text == "التالي"][:6]
    texts = run(scenario, sources={"language": "ar", "lexicon": data / "targets/ar/lexicon.tsv"})
    assert [intent_of(text, "ar") for text in texts if text].count("HassMediaNext") >= len(utterances) / 2


def test_the_answer_needs_no_audio_stop_and_any_pcm_format_gives_it():
    async def scenario(port):
        wide = np.frombuffer(pcm(np.repeat(soxr.resample(samples, RATE, 44100), 2)), "<i2").astype("<i4") << 16
        return [
            await transcribe(port, samples, stop=False),
            await transcribe(port, samples, size=333),
            await transcribe(port, wide.tobytes(), rate=44100, width=4, channels=2, size=100_001),
            await transcribe(port, b""),
        ]

    samples = np.append(said("call home"), hiss(1))
    assert run(scenario, words=COMMANDS) == ["call home"] * 3 + [""]


def test_a_hesitation_does_not_lose_a_command_whose_end_the_client_marks():
    samples = np.concatenate([said("open the door"), hiss(0.7), said("good night")])
    assert run(lambda port: transcribe(port, samples), words=["open the door good night"]) == "open the door good night"


def test_wake_words_are_described_detected_and_chosen_by_name():
    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(Describe().event())
            events = [await client.read_event()]
            for names in None, ["open the door"], ["nobody"]:
                await client.write_event(Detect(names).event())
                if names != ["nobody"]:
                    await send_audio(client, pcm(np.concatenate([hiss(1), said("close the window"), hiss(1)])))
                events.append(await client.read_event())
            return events

    info, found, missed, unknown = run(scenario, published=False, wake_words=["close the window", "open the door"])
    info = Info.from_event(info)
    assert (info.asr, [(m.name, m.languages) for m in info.wake[0].models]) == (
        [],
        [("close the window", ["en"]), ("open the door", ["en"])],
    )
    assert Detection.from_event(found).name == "close the window"
    assert 1500 < Detection.from_event(found).timestamp < 3600
    assert NotDetected.is_type(missed.type)
    assert "It has: close the window, open the door" in Error.from_event(unknown).text


def test_changed_files_are_reloaded_and_a_broken_one_changes_nothing(tmp_path, monkeypatch, caplog):
    async def changed(port, name, text, message):
        caplog.clear()
        (tmp_path / name).write_text(text)
        while message not in caplog.text:
            await asyncio.sleep(0.01)
        return await transcribe(port, said("call home"))

    async def scenario(port):
        return [
            await transcribe(port, said("call home")),
            await changed(port, "b.yml", "lists: {who: {values: [home]}}", "Reloaded"),
            await changed(port, "b.yml", "lists: [", "b.yml, line 1, is not YAML"),
        ]

    monkeypatch.setattr(connections, "RELOAD_SECONDS", 0.02)
    monkeypatch.setattr(connections._log, "propagate", True)
    caplog.set_level("INFO", "fewvox")
    (tmp_path / "a.yaml").write_text("intents: {Call: {data: [{sentences: ['call {who}', 'volume up']}]}}")
    assert run(scenario, sentences=[tmp_path], published=False) == ["", "call home", "call home"]


def header(**fields):
    return json.dumps(fields).encode() + b"\n"


def test_nonsense_gets_an_error_and_harms_no_other_client(caplog):
    async def answer(port, message):
        reader, writer = await asyncio.open_connection(HOST, port)
        writer.write(message)
        event = await async_read_event(reader)
        writer.close()
        return Error.from_event(event).text

    async def scenario(port):
        return await asyncio.gather(transcribe(port, said("lights on")), *(answer(port, each) for each in nonsense))

    nonsense = {
        b"GET / HTTP/1.1\r\n\r\n": "no Wyoming message",
        b"[]\n": "no Wyoming message",
        b"[" * 60_000 + b"\n": "no Wyoming message",
        b"x" * 66_000: "up to 65,536 bytes",
        header(type="audio-chunk", payload_length=2**40): "limit of 1,048,576 bytes",
        header(type="ping", data_length=2**20 + 1): "limit of 1,048,576 bytes",
        header(type="audio-start"): "needs a rate",
        header(type="audio-start", data={"rate": 1, "width": 2, "channels": 1}): "rate of 1 Hz",
        header(type="audio-start", data={"rate": RATE, "width": 2, "channels": True}): "each a whole number",
        header(type="detect"): "no wake words",
    }
    text, *errors = run(scenario, words=COMMANDS, max_clients=16)
    assert text == "lights on"
    assert [wanted for wanted, error in zip(nonsense.values(), errors, strict=True) if wanted not in error] == []
    assert "fault" not in caplog.text


def test_a_full_server_refuses_until_a_client_stalls_or_vanishes(monkeypatch):
    async def pinged(port):
        await (client := AsyncTcpClient(HOST, port)).connect()
        await client.write_event(Ping("a").event())
        return client, await client.read_event()

    async def scenario(port):
        (stalled, first), (vanishing, _) = await pinged(port), await pinged(port)
        refused, refusal = await pinged(port)
        assert (Pong.from_event(first).text, "limit of 2 clients" in Error.from_event(refusal).text) == ("a", True)
        monkeypatch.setattr(connections, "STALLED_SECONDS", 0)
        assert await transcribe(port, said("lights on")) == "lights on"
        assert await stalled.read_event() is None
        await vanishing.write_event(AudioChunk(RATE, 2, 1, pcm(hiss(20))).event())
        vanishing._writer.transport.abort()
        assert await transcribe(port, said("lights off")) == "lights off"
        monkeypatch.setattr(connections, "IDLE_SECONDS", 0.05)
        await (idle := AsyncTcpClient(HOST, port)).connect()
        assert await idle.read_event() is None
        for client in stalled, refused, idle:
            await client.disconnect()

    monkeypatch.setattr(connections, "STALLED_SECONDS", 1000)
    run(scenario, words=COMMANDS, max_clients=2)


def test_holding_audio_until_it_is_due_delays_no_answer():
    services = Setup(fewvox.SpeechModel.load(), {"language": "en-us"}, words=COMMANDS).load()
    sound = pcm(np.append(said("lights on"), hiss(1)))
    chunks = [sound[at : at + 320] for at in range(0, len(sound), 320)]
    stream, session, answers = services.recognizer.stream(RATE), Session(lambda: services), {}
    soonest = next(number for number, chunk in enumerate(chunks) if stream.push(chunk))
    for number, chunk in enumerate(chunks[: soonest + 1]):
        assert not list(session.accept(AudioChunk(RATE, 2, 1, chunk).event()))
        while session.busy:
            answers[number] = [event.data["text"] for event in session.work()]
    assert answers[soonest] == ["lights on"]
    assert len(answers) <= soonest / 6


def test_damaged_conversations_cause_no_fault():
    converse(random.Random(0))


def test_the_command_serves_until_it_is_told_to_stop():
    command = "serve", "--uri", f"tcp://{HOST}:0", "--language", "en-us", "--words", SAMPLES / "words.txt"
    with subprocess.Popen([sys.executable, "-m", "fewvox", *command], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.fullmatch(r"Listening on tcp://127.0.0.1:(\d+)\n", server.stderr.readline())[1])
            assert asyncio.run(transcribe(port, said("lights on"))) == "lights on"
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.stderr.read(), server.wait()) in [("", 0), ("", 130)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--uri", "tcp://:10300"], "must name a host and a port"),
        (["--uri", "http://127.0.0.1:1"], "must name a host and a port"),
        ([], "Say which language"),
        (["--language", "eo"], "publishes no sentences for 'eo'"),
        (["--language", "en-us", "--no-published"], "Say what to listen for"),
        (["--language", "en-us", "--words", "a", "--grammar", "b"], "only one of"),
    ],
)
def test_wrong_options_are_refused(command, options, message):
    status, _, said_ = command("serve", "--uri", f"tcp://{HOST}:0", *options)
    assert (status, message in said_) == (2, True)


def test_a_port_in_use_is_named(command):
    with socket.create_server((HOST, 0)) as taken:
        uri = f"tcp://{HOST}:{taken.getsockname()[1]}"
        status, _, message = command("serve", "--uri", uri, "--language", "en-us", "--words", SAMPLES / "words.txt")
    assert (status, f"Cannot listen on {uri}" in message) == (2, True)


def test_by_default_only_this_machine_can_connect(command, monkeypatch):
    from fewvox.server import serving

    monkeypatch.setattr(serving, "serve", lambda uri, **_: print(uri))
    assert command("serve")[1].strip() == serving.URI == "tcp://127.0.0.1:10300"
