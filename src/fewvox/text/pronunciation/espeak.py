"""eSpeak NG, started on first use.

It runs in a child process, because some words crash it. Its state is global, so one lock guards every request.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import regex

from fewvox.errors import InputError, SetupError
from fewvox.text.symbols import is_ipa, is_vowel, normalise_phone, parse_phone

# Where a phoneme has no IPA name, eSpeak NG writes its ASCII name or a part of it. Applied in order.
_REPAIRS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[ˈˌ\d]|(?<=[^ˈˌ])ɜ$", ""),  # Stress and tones; tone 3 comes out as ɜ.
        (r"^r\.", "ɽ"), (r"ts\.", "ʈʂ"), (r"s\.", "ʂ"), (r"z\.", "ʐ"), (r"t\.", "ʈ"), (r"d\.", "ɖ"), (r"n\.", "ɳ"),
        (r"l\.", "ɭ"), (r"(?<=[ptksɕʂʃ])h$", "ʰ"), (r"(?<=[ptkqsʃ])`", "ʼ"), (r"(?<=[tdksnl])\^", "ʲ"),
        (r"(?<=[lmnrŋ])#", "\u0325"), (r"\[", "\u032a"), ('"', "\u0308"), ("~", "\u0303"), (";", "ʲ"), (r"nɡ$", "ŋ"),
        ("^sx$", "ɧ"), (r"\?", "ʔ"), (r"[-+^`#!.*/%&=<>,\]|]", ""),
    ]
]  # fmt: skip
_ASCII_NAMES = str.maketrans("ABCDEFGHIJKLMNOQRSTUVWXYZ@Φ", "ɑβçðɛfɢħɪɟɬɫɱŋɔɣrʃθʊʌœχøʒəɸ")
# Some voices write an IPA letter for a sound that it does not stand for. Left so, one phone would be two sounds.
_INDIC_AFFRICATES = {"c": "tʃ", "ɟ": "dʒ"}
_MISNAMED = {
    language: str.maketrans(letters)
    for language, letters in {
        "ru": {"y": "ɨ", "ɭ": "l"}, "uz": {"y": "ɨ"}, "vi": {"y": "ɯ"}, "pt-br": {"y": "ɪ", "æ": "ɐ"}, "ta": {"ʉ": "ɯ"},
        "et": {"ɵ": "ɤ"}, "de": {"r": "ʁ", "ɾ": "ʁ", "ɜ": "ɐ"},
        **dict.fromkeys(("hi", "pa", "as", "or"), _INDIC_AFFRICATES),
    }.items()
}  # fmt: skip
_SWITCH = regex.compile(r"\([^()]*\)")
# The regions and variants for which another voice is nearer than the language's usual one.
_REGIONAL = {
    voice: set(subtags.split())
    for voice, subtags in {
        ("zh", "yue"): "hk mo",
        ("zh", "cmn-latn-pinyin"): "latn pinyin",
        ("es", "es-419"): "ar bo bz cl co cr cu do ec gt hn ic ni pa pe pr py sv us uy ve 003 005 013 019 029",
        ("en", "en-us"): "ca ph pr",
        ("en", "en-029"): "ag bb bs bz dm gd gy jm kn lc tt vc",
        ("ca", "ca-va"): "valencia",
    }.items()
}


class _Worker:
    """The child process, started again after a crash."""

    def __init__(self) -> None:
        self.forget()
        atexit.register(self._stop)

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._languages: list[str] = []

    def languages(self) -> list[str]:
        with self._lock:
            self._running()
            return self._languages

    def ask(self, fields: Sequence[str]) -> list[str] | None:
        """The fields of the answer, or None if the child died."""
        request = "\t".join(" ".join(field.split()) for field in fields).encode(errors="replace") + b"\n"
        with self._lock:
            process, answer = self._running(), None
            assert process.stdin
            try:
                with suppress(OSError):
                    process.stdin.write(request)
                    process.stdin.flush()
                    answer = _read_fields(process)
            finally:
                if answer is None:  # Also after Ctrl-C, which would leave an answer in the pipe.
                    self._stop()
            return answer

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            import espeakng_loader

            script = Path(__file__).with_name("espeak_worker.py")
            paths = espeakng_loader.get_library_path(), espeakng_loader.get_data_path()
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", script, *paths],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._languages = _read_fields(process) or []
            self._process = process
            if not self._languages:
                self._stop()
                raise SetupError("eSpeak NG does not start. Reinstall espeakng-loader, or use `lexicon=` or `rules=`.")
        return self._process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _read_fields(process: subprocess.Popen[bytes]) -> list[str] | None:
    assert process.stdout
    line = process.stdout.readline().decode(errors="ignore")
    return list(filter(None, line[:-1].split("\t"))) if line.endswith("\n") else None


_WORKER = _Worker()
if hasattr(os, "register_at_fork"):  # A forked process must not share its parent's pipes.
    os.register_at_fork(after_in_child=_WORKER.forget)


def _voices_for(tag: str) -> list[str]:
    """The voices that may serve a lower-case language tag, the most specific first."""
    language, *subtags = parts = regex.split("[.@]", tag)[0].split("-")
    if subtags and len(subtags[0]) == 3 and subtags[0].isalpha():  # As in zh-yue: a language of its own.
        return [tag, *_voices_for("-".join(subtags[:4]))]
    regional = [voice for (of, voice), regions in _REGIONAL.items() if of == language and regions & set(subtags)]
    shortened = ["-".join(parts[:length]) for length in range(len(parts), 1, -1)]
    return [*shortened, *regional, *(f"{language}-{subtag}" for subtag in subtags), language]


@cache
def find_language(code: str) -> str:
    """eSpeak NG's name for a code such as `fr`, `en_US` or `sv-SE`."""
    name = code.strip().lower().replace("_", "-")
    known = _WORKER.languages()
    for candidate in _voices_for(name):
        # A few voices are listed but come without their dictionary, and say nothing.
        if candidate in known and any(map(str.strip, _WORKER.ask([candidate, "a", "1"]) or ())):
            return candidate
    others = sorted({other for other in known if "-" not in other} - {name})
    raise InputError(
        f"eSpeak NG has no language '{code}'. Use `lexicon=`, `rules=` or `ipa=True`, or one of: {' '.join(others)}"
    )


class Reading(NamedTuple):
    words: list[tuple[str, ...]]  # eSpeak NG may join or part the words of the text.
    in_english: bool  # Whether it switched to English for some of them.

    @property
    def phones(self) -> tuple[str, ...]:
        return tuple(phone for word in self.words for phone in word)


def speak(texts: Sequence[str], language: str) -> list[Reading]:
    """The phones of each text. Raises InputError if one of them crashes eSpeak NG."""
    outputs = _WORKER.ask([find_language(language), *texts])
    if not outputs:
        raise InputError(f"eSpeak NG ({language}) crashes on it")
    return [_reading(output, find_language(language)) for output in outputs]


@lru_cache(maxsize=2**14)
def vowel_stresses(word: str, language: str) -> tuple[int, ...]:
    """The stress of each vowel of a word said alone: 1 primary, 2 secondary, 0 none."""
    phones, stresses = list[str](), list[int]()
    for name in (
        _SWITCH.sub("_", " ".join(_WORKER.ask([find_language(language), word]) or ())).replace("_", " ").split()
    ):
        stress = 1 if "ˈ" in name else 2 if "ˌ" in name else 0
        for phone in _phones(name):
            phones.append(phone)
            stresses.append(stress)
            stress *= not is_vowel(phone)
    renamed = _renamed(tuple(phones), find_language(language))
    return tuple(stress for phone, stress in zip(renamed, stresses, strict=True) if is_vowel(phone))


def _reading(output: str, language: str) -> Reading:
    plain = _SWITCH.sub("_", output) if "(" in output else output
    words = (tuple([phone for name in word.split("_") for phone in _phones(name)]) for word in plain.split())
    return Reading([_renamed(word, language) for word in words if word], "(en)" in output)


def _renamed(phones: tuple[str, ...], language: str) -> tuple[str, ...]:
    if language not in _MISNAMED:
        return phones
    phones = tuple(normalise_phone(phone.translate(_MISNAMED[language])) for phone in phones)
    if language != "de":
        return phones
    # German r is a vowel unless one follows it.
    return tuple("ɐ" if a == "ʁ" and not (b and is_vowel(b)) else a for a, b in pairwise((*phones, "")))


@lru_cache(maxsize=2**14)
def _phones(phoneme: str) -> tuple[str, ...]:
    """One of eSpeak NG's phonemes as phones. Units such as `ɑːɹ`, `ja` and `aɪə` are parted, as in other languages."""
    for pattern, replacement in _REPAIRS:
        phoneme = pattern.sub(replacement, phoneme)
    phoneme = phoneme.translate(_ASCII_NAMES)
    if not is_ipa(phoneme):
        return ()
    before, segments = parse_phone(phoneme)
    groups: list[list[str]] = []
    for letter, marks in segments:
        if groups and len(groups[-1]) < 2 and is_vowel(groups[-1][0]) == is_vowel(letter):
            groups[-1].append(letter + marks)
        else:
            groups.append([before * (not groups) + letter + marks])
    return tuple(normalise_phone("".join(group)) for group in groups)
