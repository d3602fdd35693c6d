"""The TCP server, which keeps its clients apart and within limits, and reloads what it listens for."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Executor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from fewvox.errors import FewvoxError, InputError, LimitError
from fewvox.server.services import Services, Setup
from fewvox.server.session import Session

MAX_HEADER_BYTES = 2**16
MAX_PART_BYTES = 2**20
"""For a message's data, and again for its audio."""
IDLE_SECONDS = 60.0
"""A client that takes longer to send a message, or to take one, is dropped."""
STALLED_SECONDS = 2.0
"""When the server is full, a client that has kept it waiting this long gives its place to a new one."""
RELOAD_SECONDS = 1.0
_LINGER_SECONDS = 1.0

_log = logging.getLogger("fewvox")


class _Reader(asyncio.StreamReader):
    """The `wyoming` library would read whatever length a header declares."""

    async def readexactly(self, n: int) -> bytes:
        if n > MAX_PART_BYTES:
            raise OverflowError
        return await super().readexactly(n)


@dataclass(eq=False)
class _Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    waited_for_since: float | None = field(default_factory=time.monotonic)
    """None while it is the client that waits for the server."""

    @asynccontextmanager
    async def _waited_for(self) -> AsyncIterator[None]:
        self.waited_for_since = time.monotonic()
        async with asyncio.timeout(IDLE_SECONDS):
            yield
        self.waited_for_since = None

    async def receive(self) -> Event | None:
        """None once the client has closed the connection."""
        await asyncio.sleep(0)  # Reading what is already buffered would give the others no turn.
        try:
            async with self._waited_for():
                event = await async_read_event(self.reader)
            if (event is None and self.reader.at_eof()) or (event and isinstance(event.data, dict)):
                return event
        except OverflowError:
            raise LimitError(f"A message is over the limit of {MAX_PART_BYTES:,} bytes. Send less at a time.") from None
        except (LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise InputError(
            f"That is no Wyoming message. Each starts with a JSON line of up to {MAX_HEADER_BYTES:,} bytes."
        )

    async def send(self, events: Iterable[Event]) -> None:
        for event in events:
            async with self._waited_for():
                await async_write_event(event, self.writer)

    async def linger(self) -> None:
        """Discard what is still arriving. Closing with it unread would reset the connection, and lose the answer."""
        self.writer.write_eof()
        async with asyncio.timeout(_LINGER_SECONDS):
            while await self.reader.read(MAX_HEADER_BYTES):
                await asyncio.sleep(0)


class Server:
    def __init__(self, setup: Setup, executor: Executor, max_clients: int) -> None:
        self._setup, self._executor, self._max_clients = setup, executor, max_clients
        self._stamps, self.services = setup.stamps(), setup.load()
        self._clients: set[_Client] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Serve while the block runs. It is given the port, which the system chooses if `port` is 0."""
        listener = await asyncio.get_running_loop().create_server(
            lambda: asyncio.StreamReaderProtocol(_Reader(MAX_HEADER_BYTES), self._admit), host, port
        )
        self._tasks.add(asyncio.create_task(self._reload_on_change()))
        try:
            yield listener.sockets[0].getsockname()[1]
        finally:
            listener.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._clients) >= self._max_clients:
            now = time.monotonic()
            slowest = min(self._clients, key=lambda client: client.waited_for_since or now)
            if now - (slowest.waited_for_since or now) >= STALLED_SECONDS:
                self._clients.remove(slowest)
                slowest.writer.transport.abort()
        client = _Client(reader, writer)
        if len(self._clients) < self._max_clients:
            self._clients.add(client)
        task = asyncio.create_task(self._attend(client))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _attend(self, client: _Client) -> None:
        try:
            with suppress(OSError, EOFError):  # The client vanished, or timed out.
                try:
                    await self._converse(client)
                except InputError as error:
                    await client.send([Error(str(error), type(error).__name__).event()])
                    await client.linger()
                # Let the last answers out, but only for as long as any other wait.
                client.writer.close()
                await asyncio.wait_for(client.writer.wait_closed(), IDLE_SECONDS)
        except Exception:
            _log.exception("error: A client was dropped, because of a fault in fewvox.")
        finally:
            self._clients.discard(client)
            client.writer.transport.abort()

    async def _converse(self, client: _Client) -> None:
        if client not in self._clients:
            raise LimitError(f"The server is at its limit of {self._max_clients} clients. Try again later.")
        session, loop = Session(lambda: self.services), asyncio.get_running_loop()
        while event := await client.receive():
            await client.send(session.accept(event))
            while session.busy and not client.writer.is_closing():
                await client.send(await loop.run_in_executor(self._executor, session.work))

    async def _reload_on_change(self) -> None:
        seen = self._stamps
        while True:
            await asyncio.sleep(RELOAD_SECONDS)
            earlier, seen = seen, await asyncio.to_thread(self._setup.stamps)
            if seen == earlier != self._stamps:  # A file that is still changing may be half written.
                self._stamps = seen
                self.services = await asyncio.to_thread(self._reloaded)

    def _reloaded(self) -> Services:
        try:
            services = self._setup.load()
        except Exception as error:
            message = "error: %s Still listening for what was loaded before."
            _log.error(message, error, exc_info=not isinstance(error, FewvoxError | OSError))
            return self.services
        _log.info("Reloaded.")
        return services
