"""What a language model is read from: an ARPA model or plain text, gzipped or not."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from fewvox.errors import InputError
from fewvox.files import PathLike, decode
from fewvox.text.grammars.arpa import is_arpa, parse_arpa
from fewvox.text.grammars.ngram import NgramModel
from fewvox.text.kneser_ney import estimate_ngrams
from fewvox.text.limits import MAX_LANGUAGE_MODEL_BYTES, MAX_TEXT_WORDS, check_limit, read_limited, unix_lines
from fewvox.text.network import WordNetwork
from fewvox.text.tokens import has_words, is_noise, split_words, word_key

Splitter = Callable[[str], list[str]]

# How ELAN and other XML files, TextGrids, RTF, subtitles and grammars start. Their markup would pass for words.
_MARKUP = re.compile(
    r'\s*(?:<\?xml|<ANNOTATION_DOCUMENT|(?i:<!doctype|<html|#JSGF)|File type = "ooTextFile|\{\\rtf|WEBVTT'
    r"|[0-9]+\s+[0-9:]{7,8}[,.][0-9]+ -->)"
)


def text_ngrams(text: str, order: int = 3, *, split: Splitter = split_words, name: object = "The text") -> NgramModel:
    """A model of a text with one sentence on each line. Each word takes its most frequent spelling."""
    check_limit(text.count(" ") + text.count("\n"), MAX_TEXT_WORDS, "words", name)
    sentences = [split(line) for line in text.splitlines()]
    spellings: dict[str, str] = {}
    counts = Counter(chain.from_iterable(sentences)).most_common()
    tokens = {word: spellings.setdefault(word_key(word), word) for word, _ in counts if not is_noise(word)}
    if not tokens:
        raise InputError(f"{name} has no words. Give an ARPA model, or text with one sentence on each line.")
    return estimate_ngrams(([tokens[word] for word in sentence if word in tokens] for sentence in sentences), order)


def read_ngrams(
    path: PathLike, encoding: str = "utf-8", *, order: int = 3, split: Splitter = split_words
) -> NgramModel:
    """An ARPA file's model, or one of this `order` estimated from plain text. Pass a `Pronouncer.split` as `split`."""
    text = read_unzipped(path, encoding)
    if is_arpa(text) or "\n\\1-grams:" in text:
        return parse_arpa(text, path)
    return text_ngrams(text, order, split=split, name=path)


def read_language_model(
    path: PathLike, encoding: str = "utf-8", *, order: int = 3, split: Splitter = split_words
) -> WordNetwork:
    """The network of `read_ngrams`, without tokens that nobody says: <unk> and punctuation."""
    return read_ngrams(path, encoding, order=order, split=split).network(has_words, path)


def read_unzipped(path: PathLike, encoding: str) -> str:
    """Raises InputError for a document or an annotation, whose text is not plain."""
    if _starts_with(Path(path), b"PK\x03\x04") or _MARKUP.match(text := _unzipped(path, encoding)):
        raise InputError(f"{path} is not plain text. Save its sentences as a text file, one on each line.")
    return text


def _unzipped(path: PathLike, encoding: str) -> str:
    if not _starts_with(Path(path), b"\x1f\x8b"):
        return read_limited(path, MAX_LANGUAGE_MODEL_BYTES, encoding)
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_LANGUAGE_MODEL_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Copy it again.") from error
    check_limit(len(data), MAX_LANGUAGE_MODEL_BYTES, "bytes once unpacked", path)
    return unix_lines(decode(data, path, encoding))


def _starts_with(path: Path, signature: bytes) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(signature)) == signature
    except OSError:  # The text reader says what is wrong.
        return False
