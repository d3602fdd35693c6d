"""Fuzzing a server of its own, over loopback.

The server may answer, report an error or hang up. It may not log a fault, hang, or fail a good client afterwards.
"""

import asyncio
import json
import logging
from contextlib import suppress
from logging.handlers import BufferingHandler

from tests.fuzz.mutations import VALUES
from tests.server.serving import HOST, run, transcribe
from tests.speech import COMMANDS, said

CONVERSATIONS = 60
"""To a case, since starting a server takes as long as many of them."""
TYPES = "describe ping transcribe detect audio-start audio-chunk audio-chunk audio-chunk audio-stop other".split()


def message(rng):
    payload = rng.choice([rng.randbytes, bytes])(rng.choice([0, 1, 7, 2048, 9001]))
    data = {"rate": 16000, "width": 2, "channels": 1, "timestamp": 0, "names": None, "text": "a"}
    data |= {key: rng.choice(VALUES) for key in data if rng.random() < 0.08}
    body = json.dumps(data if rng.random() < 0.98 else rng.choice(VALUES)).encode()
    header = {"type": rng.choice(TYPES), "data": {}, "data_length": len(body), "payload_length": len(payload)}
    header |= {key: rng.choice(VALUES) for key in header if rng.random() < 0.02}
    head = bytearray(json.dumps(header).encode() + b"\n" + body)
    if rng.random() < 0.03:
        head[rng.randrange(len(head))] = rng.randrange(256)
    return head + payload


def converse(rng, _=None):
    async def scenario(port):
        for _ in range(CONVERSATIONS):
            sent = b"".join(message(rng) for _ in range(rng.randint(1, 10)))
            reader, writer = await asyncio.open_connection(HOST, port)
            with suppress(OSError):
                writer.write(sent if rng.random() < 0.8 else sent[: rng.randrange(len(sent))])
                if rng.random() < 0.9:
                    writer.write_eof()
                    await reader.read()
            writer.transport.abort()
            assert not faults.buffer, logging.Formatter().format(faults.buffer[0])
        assert await transcribe(port, said("lights on")) == "lights on"

    faults = BufferingHandler(10**6)
    faults.setLevel(logging.ERROR)
    logging.getLogger().addHandler(faults)
    try:
        run(scenario, words=COMMANDS, wake_words=["hello there"], max_clients=64)
    finally:
        logging.getLogger().removeHandler(faults)


TARGETS = {"server": converse}
