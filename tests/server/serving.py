"""A server on a free loopback port, and the real Wyoming client's side of each exchange."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

import fewvox
from fewvox.server.connections import Server
from fewvox.server.services import Setup
from tests.speech import RATE

HOST = "127.0.0.1"


def run(scenario, *, model="compact", sources=None, max_clients=8, **options):
    """Await `scenario(port)` while a server with these options listens."""

    async def both(server):
        async with asyncio.timeout(120), server.listening(HOST, 0) as port:
            return await scenario(port)

    setup = Setup(fewvox.SpeechModel.load(model), sources or {"language": "en-us"}, **options)
    with ThreadPoolExecutor(2) as executor:
        return asyncio.run(both(Server(setup, executor, max_clients)))


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


async def send_audio(client, audio, *, rate=RATE, width=2, channels=1, size=2048, stop=True):
    await client.write_event(AudioStart(rate, width, channels).event())
    for at in range(0, len(audio), size):
        await client.write_event(AudioChunk(rate, width, channels, audio[at : at + size]).event())
    if stop:
        await client.write_event(AudioStop().event())


async def transcribe(port, audio, **options):
    async with AsyncTcpClient(HOST, port) as client:
        await client.write_event(Transcribe().event())
        await send_audio(client, audio if isinstance(audio, bytes) else pcm(audio), **options)
        return Transcript.from_event(await client.read_event()).text
