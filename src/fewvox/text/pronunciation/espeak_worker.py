"""The child process that holds eSpeak NG. Run as a script, it imports only the standard library.

Arguments: the shared library and its data folder. It first writes a line of language codes. Then, for each line of
a language and texts, it writes a line of their phonemes, or an empty line if the voice does not load. Fields are
parted by tabs.
"""

import ctypes
import os
import sys

_NO_AUDIO, _DO_NOT_EXIT, _UTF8 = 2, 0x8000, 1
_IPA_WITH_SEPARATOR = 2 | ord("_") << 8


class _Voice(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_void_p),
        ("identifier", ctypes.c_char_p),
        ("gender_age_variant", ctypes.c_ubyte * 4),
        ("score", ctypes.c_int),
        ("spare", ctypes.c_void_p),
    )


def _languages(library: ctypes.CDLL) -> list[bytes]:
    library.espeak_ListVoices.restype = ctypes.POINTER(ctypes.POINTER(_Voice))
    codes = []
    for voice in library.espeak_ListVoices(None):
        if not voice:
            break
        # A run of entries, each a priority byte and a C string, closed by a priority of zero.
        address = voice.contents.languages
        while ctypes.string_at(address, 1) != b"\0":
            codes.append(ctypes.string_at(address + 1))
            address += len(codes[-1]) + 2
    return codes


def _select(library: ctypes.CDLL, language: bytes) -> bool:
    code = ctypes.create_string_buffer(language)
    return not library.espeak_SetVoiceByProperties(ctypes.byref(_Voice(languages=ctypes.addressof(code))))


def _phonemes(library: ctypes.CDLL, text: bytes) -> bytes:
    buffer = ctypes.create_string_buffer(text)
    position = ctypes.c_void_p(ctypes.addressof(buffer))
    clauses = []
    while position.value:
        clauses.append(library.espeak_TextToPhonemes(ctypes.byref(position), _UTF8, _IPA_WITH_SEPARATOR) or b"")
    return b" ".join(b" ".join(clauses).split()) + b" "


def _answer(fields: list[bytes]) -> None:
    sys.stdout.buffer.write(b"\t".join(fields) + b"\n")
    sys.stdout.buffer.flush()


def main(library_path: str, data_path: str) -> None:
    library = ctypes.CDLL(library_path)
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    os.chdir(data_path)  # A path of 160 bytes or more would overflow a buffer in the library.
    if library.espeak_Initialize(_NO_AUDIO, 0, b".", _DO_NOT_EXIT) <= 0:
        return
    _answer(_languages(library))
    selected = None
    for request in sys.stdin.buffer:
        language, *texts = request.rstrip(b"\n").split(b"\t")
        if language != selected:
            selected = language if _select(library, language) else None
        _answer([_phonemes(library, text) for text in texts] if selected else [])


if __name__ == "__main__":
    main(*sys.argv[1:])
