"""What a server listens for, and the files that it is read from."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from wyoming.info import AsrModel, AsrProgram, Attribution, Info, WakeModel, WakeProgram

from fewvox.dsp.filterbank import RATE_HZ
from fewvox.errors import InputError
from fewvox.files import PathLike, walk
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.recognition.batch import pronouncer_for
from fewvox.language.recognition.endpoints import Endpoints
from fewvox.language.recognition.enrolment import Examples, files_to_enrol, note_unused
from fewvox.language.recognition.grammar import Form, Grammar
from fewvox.language.recognition.keywords import SENSITIVITY, KeywordSpotter
from fewvox.language.recognition.recognizer import Recognizer
from fewvox.language.sources import Sources, files_of
from fewvox.server.sentences import locale_of, read_sentences, sentence_files
from fewvox.text.pronunciation import Pronouncer


@dataclass(frozen=True)
class Services:
    locale: str
    recognizer: Recognizer | None
    spotter: KeywordSpotter | None
    endpoints: Endpoints | None

    def info(self) -> Info:
        """The answer to `describe`."""
        about: dict[str, Any] = {
            "attribution": Attribution("fewvox", ""),
            "installed": True,
            "version": version("fewvox"),
        }
        info = Info()
        if self.recognizer:
            model = AsrModel(self.locale, description="Commands", languages=[self.locale], **about)
            info.asr.append(AsrProgram("fewvox", description="Speech to text", models=[model], **about))
        if self.spotter:
            models = [
                WakeModel(phrase, description=phrase, languages=[self.locale], phrase=phrase, **about)
                for phrase in self.spotter.grammar.tags
            ]
            info.wake.append(WakeProgram("fewvox", description="Wake words", models=models, **about))
        return info


@dataclass(frozen=True)
class Setup:
    """The arguments of `serve` that say what to listen for."""

    model: SpeechModel
    sources: Sources
    sentences: Sequence[PathLike] = ()
    published: bool = True
    words: PathLike | Sequence[str] | None = None
    grammar: Grammar | PathLike | None = None
    wake_words: Grammar | PathLike | Sequence[str] | None = None
    enrol: Examples | None = None
    locale: str | None = None
    threshold: float | None = None
    sensitivity: float = SENSITIVITY
    endpoints: Endpoints | None = None
    encoding: str = "utf-8"

    def load(self) -> Services:
        if bool(self.sentences) + (self.words is not None) + (self.grammar is not None) > 1:
            raise InputError("Give only one of `sentences=`, `words=` and `grammar=`.")
        pronouncer = pronouncer_for(self.model, self.enrol, self.encoding, self.sources, required=False)
        locale = self.locale or locale_of(pronouncer.language or "")
        if not locale:
            raise InputError("Say which language to serve, with `language=` or Home Assistant's code in `locale=`.")
        commands = self._read(self.words, "words", pronouncer) or self._read(self.grammar, "jsgf", pronouncer)
        if not commands and (self.sentences or self.published):
            options: dict[str, Any] = {"published": self.published, "encoding": self.encoding}
            commands = read_sentences(self.sentences, locale, pronouncer, **options)
        wake = self._read(self.wake_words, "words", pronouncer)
        if not (commands or wake):
            raise InputError("Say what to listen for, with `sentences=`, `words=`, `grammar=` or `wake_words=`.")
        if self.enrol:
            note_unused(self.enrol, filter(None, (commands, wake)))
        recognizer = Recognizer(self.model, commands, threshold=self.threshold) if commands else None
        spotter = KeywordSpotter(self.model, wake, sensitivity=self.sensitivity) if wake else None
        # Compiling the kernels would keep the first client waiting.
        tone = np.sin(np.arange(RATE_HZ))
        if recognizer:
            recognizer.recognize(tone, RATE_HZ)
        for listener in recognizer, spotter:
            if listener:
                list(listener.stream(RATE_HZ).listen([tone]))
        return Services(locale, recognizer, spotter, self.endpoints)

    def stamps(self) -> dict[Path, tuple[int, int, int]]:
        """What changes whenever one of the files does. A file that is missing has no stamp."""
        lists = (self.words, self.grammar, self.wake_words)
        paths = [*files_of(self.sources), *(path for path in lists if isinstance(path, str | os.PathLike))]
        for given in self.sentences:
            with suppress(InputError):
                paths += sentence_files([given])
        paths += walk(Path(self.enrol)) if isinstance(self.enrol, str | os.PathLike) else files_to_enrol(self.enrol)
        stamps = {}
        for path in map(Path, paths):
            with suppress(OSError):
                status = path.stat()
                stamps[path] = status.st_ino, status.st_size, status.st_mtime_ns
        return stamps

    def _read(
        self, given: Grammar | PathLike | Iterable[str] | None, form: Form, pronouncer: Pronouncer
    ) -> Grammar | None:
        if given is None or isinstance(given, Grammar):
            return given
        if not isinstance(given, str | os.PathLike):
            return Grammar.from_words(given, pronouncer)
        if Grammar.is_saved(given):
            return Grammar.load(given)
        return Grammar.read(given, form, pronouncer, encoding=self.encoding)
