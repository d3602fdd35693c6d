"""One client's side of the conversation: Wyoming events in, and the events that answer them."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.event import Event
from wyoming.info import Describe
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from fewvox.arrays import Ints
from fewvox.audio.decoders import check_limits
from fewvox.errors import InputError
from fewvox.language.recognition.keywords import Hit, KeywordSpotter
from fewvox.language.recognition.results import Recognition
from fewvox.server.services import Services

# Audio waits until the model can use it. Shorter steps than these cost more, and longer ones keep others waiting.
_LEAST_SECONDS, _MOST_SECONDS = 0.005, 0.5
# An utterance within these bounds is kept until it is answered, to be heard again as a whole.
_SHORTEST_SECONDS, _HELD_SECONDS, _HELD_SAMPLES = 0.1, 30, 2**22


class _Transcription:
    """Answers once: with the first command, as soon as it ends, or else when the audio stops."""

    def __init__(self, services: Services, rate: int) -> None:
        assert services.recognizer
        self._recognizer, self._rate, self._locale = services.recognizer, rate, services.locale
        self._stream, self._answered = self._recognizer.stream(rate, endpoints=services.endpoints), False
        self._held: list[Ints] = []
        self._room = _HELD_SECONDS * rate

    @property
    def due_seconds(self) -> float:
        return math.inf if self._answered else self._stream.due_seconds

    def push(self, samples: Ints, _: int) -> list[Event]:
        if self._answered:
            return []
        self._room = min(self._room, _HELD_SAMPLES // samples.shape[1]) - len(samples)
        self._held = [*self._held, samples] if self._room >= 0 else []
        return self._answer(heard) if (heard := next(filter(None, self._stream.push(samples)), None)) else []

    def finish(self, _: int) -> list[Event]:
        if self._answered:
            return []
        heard = next(filter(None, self._stream.finish()), Recognition())
        # The client says that this was one utterance, although a hesitation may have cut it up in the stream.
        if not heard and sum(map(len, self._held)) >= _SHORTEST_SECONDS * self._rate:
            heard = self._recognizer.recognize(np.concatenate(self._held), self._rate)
        return self._answer(heard)

    def _answer(self, heard: Recognition) -> list[Event]:
        self._answered, self._held = True, []
        return [Transcript(heard.text, language=self._locale).event()]


class _Detection:
    """Reports each wake word among `names`, or says when the audio stops that there was none."""

    def __init__(self, spotter: KeywordSpotter, rate: int, names: list[str]) -> None:
        self._stream, self._names, self._answered = spotter.stream(rate), names, False

    @property
    def due_seconds(self) -> float:
        return self._stream.due_seconds

    def push(self, samples: Ints, timestamp: int) -> list[Event]:
        return self._answer(self._stream.push(samples), timestamp)

    def finish(self, timestamp: int) -> list[Event]:
        events = self._answer(self._stream.finish(), timestamp)
        return events if self._answered else [NotDetected().event()]

    def _answer(self, hits: list[Hit], timestamp: int) -> list[Event]:
        events = [Detection(hit.text, timestamp).event() for hit in hits if hit.text in (self._names or [hit.text])]
        self._answered |= bool(events)
        return events


class Session:
    """`accept` is quick. While the session is `busy`, call `work`, which is slow and may run on another thread.

    services: gives those in force. A stream keeps the ones that it started with.
    """

    def __init__(self, services: Callable[[], Services]) -> None:
        self._services = services
        self._wake_names: list[str] | None = None if services().recognizer else []
        """None while the client wants a transcript. Empty for any wake word."""
        self._job: _Transcription | _Detection | None = None
        self._format, self._audio, self._stopping = (0, 0, 0), bytearray(), False
        self._timestamp: int | None = None
        self._frames = 0

    @property
    def busy(self) -> bool:
        if self._stopping or not self._job:
            return self._stopping
        wanted = self._job.due_seconds - self._frames / self._format[0]
        return len(self._audio) >= self._bytes(min(max(wanted, _LEAST_SECONDS), _MOST_SECONDS))

    def accept(self, event: Event) -> Iterator[Event]:
        """The immediate answers. Events of other types are ignored, as the protocol asks."""
        if Describe.is_type(event.type):
            yield self._services().info().event()
        elif Ping.is_type(event.type):
            text = Ping.from_event(event).text  # JSON can spell half a character, which UTF-8 cannot send back.
            yield Pong(text.encode(errors="replace").decode() if isinstance(text, str) else None).event()
        elif Transcribe.is_type(event.type):
            self._request(None)
        elif Detect.is_type(event.type):
            names = Detect.from_event(event).names or []
            if not isinstance(names, list):
                raise InputError("The names of wake words must be a list.")
            self._request(names)
        elif AudioStart.is_type(event.type):
            self._start(_format_of(event))
        elif AudioChunk.is_type(event.type):
            if not self._job:
                self._start(_format_of(event))
            elif _format_of(event) != self._format:
                raise InputError("The audio's format changed within a stream. Send audio-start first.")
            self._audio += event.payload or b""
            self._timestamp = stamp if type(stamp := event.data.get("timestamp")) is int else None
        elif AudioStop.is_type(event.type):
            self._stopping = True
            if not self._job:  # No audio is an utterance too, and the client waits for its answer.
                self._start((16000, 2, 1))

    def work(self) -> list[Event]:
        assert self._job
        rate, width, channels = self._format
        size = min(len(self._audio) // (width * channels) * width * channels, self._bytes(_MOST_SECONDS))
        chunk = AudioChunkConverter(width=2).convert(AudioChunk(rate, width, channels, bytes(self._audio[:size])))
        del self._audio[:size]
        self._frames += chunk.samples
        timestamp = 1000 * self._frames // rate if self._timestamp is None else self._timestamp
        if size:
            return self._job.push(np.frombuffer(chunk.audio, "<i2").reshape(-1, channels), timestamp)
        job, self._job, self._stopping = self._job, None, False
        return job.finish(timestamp)

    def _bytes(self, seconds: float) -> int:
        rate, width, channels = self._format
        return round(seconds * rate) * width * channels

    def _request(self, wake_names: list[str] | None) -> None:
        services = self._services()
        if wake_names is None and not services.recognizer:
            raise InputError("This server has no sentences to transcribe. It listens only for wake words.")
        if wake_names is not None:
            if not services.spotter:
                raise InputError("This server has no wake words.")
            known = services.spotter.grammar.tags
            if wake_names and not any(name in known for name in wake_names):
                raise InputError(f"This server has none of those wake words. It has: {', '.join(known)}.")
        self._wake_names, self._job, self._audio = wake_names, None, bytearray()

    def _start(self, audio_format: tuple[int, int, int]) -> None:
        services, rate = self._services(), audio_format[0]
        self._format, self._audio, self._frames, self._timestamp = audio_format, bytearray(), 0, None
        if self._wake_names is None:
            self._job = _Transcription(services, rate)
        else:
            assert services.spotter
            self._job = _Detection(services.spotter, rate, self._wake_names)


def _format_of(event: Event) -> tuple[int, int, int]:
    rate, width, channels = map(event.data.get, ("rate", "width", "channels"))
    if not (type(rate) is int and type(width) is int and type(channels) is int):  # JSON's true is no number.
        raise InputError("Audio needs a rate, a width and a number of channels, each a whole number.")
    if not (1 <= width <= 4 and channels >= 1):
        raise InputError("Audio must have a width of 1 to 4 bytes, and at least one channel.")
    check_limits("The audio", rate, channels)
    return rate, width, channels
