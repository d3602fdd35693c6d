"""Fuzz the server by hand, over loopback: `python -m tests.fuzz.server_messages 20`.

The server may answer, report an error or hang up. It may not log a fault, hang, or fail a good client afterwards.
"""

import argparse
import asyncio
import json
import logging
import math
import random
import time
from contextlib import suppress
from logging.handlers import BufferingHandler

from tests.server.serving import HOST, run, transcribe
from tests.speech import COMMANDS, said

TYPES = "describe ping transcribe detect audio-start audio-chunk audio-chunk audio-chunk audio-stop other".split()
ODD = [
    None,
    True,
    -1,
    0,
    1,
    3,
    4,
    64,
    4000,
    384_000,
    10**30,
    0.5,
    math.nan,
    "",
    "2",
    "\ud800",
    [],
    [[]],
    ["a"],
    {"a": 1},
]


def message(rng):
    payload = rng.choice([rng.randbytes, bytes])(rng.choice([0, 1, 7, 2048, 9001]))
    data = {"rate": 16000, "width": 2, "channels": 1, "timestamp": 0, "names": None, "text": "a"}
    data |= {key: rng.choice(ODD) for key in data if rng.random() < 0.08}
    body = json.dumps(data if rng.random() < 0.98 else rng.choice(ODD)).encode()
    header = {"type": rng.choice(TYPES), "data": {}, "data_length": len(body), "payload_length": len(payload)}
    header |= {key: rng.choice(ODD) for key in header if rng.random() < 0.02}
    head = bytearray(json.dumps(header).encode() + b"\n" + body)
    if rng.random() < 0.03:
        head[rng.randrange(len(head))] = rng.randrange(256)
    return head + payload


def fuzz(*, seconds=math.inf, conversations=math.inf, seed=0):
    """Returns the number of conversations that were had."""

    async def scenario(port):
        rng, count, deadline = random.Random(seed), 0, time.monotonic() + seconds
        while count < conversations and time.monotonic() < deadline:
            count += 1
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
        return count

    faults = BufferingHandler(10**6)
    faults.setLevel(logging.ERROR)
    logging.getLogger().addHandler(faults)
    try:
        return run(scenario, words=COMMANDS, wake_words=["hello there"], max_clients=64)
    finally:
        logging.getLogger().removeHandler(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, help="at most 100")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(fuzz(seconds=min(options.seconds, 100), seed=options.seed), "conversations, and no fault")
