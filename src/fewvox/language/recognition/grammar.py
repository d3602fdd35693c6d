"""What a recognizer listens for, with every word's pronunciation worked out."""

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from fewvox import store
from fewvox.arrays import Floats, Ints
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.recognition.numerals import as_written
from fewvox.language.sources import NO_PRONUNCIATIONS
from fewvox.text.grammar import grammar_network, read_grammar
from fewvox.text.grammars.ngram import END
from fewvox.text.grammars.reserved import AS_WRITTEN, WILDCARD
from fewvox.text.ipa import normalise_phone
from fewvox.text.kneser_ney import estimate_bigrams
from fewvox.text.language_model import read_language_model
from fewvox.text.limits import MAX_GRAMMAR_ARCS, check_limit
from fewvox.text.network import Arc, WordNetwork, each_arc, read_word_list, word_list, word_loop
from fewvox.text.pronunciation import Pronouncer, Pronunciation, Word
from fewvox.text.tokens import has_words

KIND = "grammar"
Form: TypeAlias = Literal["words", "jsgf", "lm", "phones"]

# For a model that has seen no adaptation text: phones that between them come near most of the world's.
COMMON_PHONES = tuple(
    "i ɪ e ɛ æ a ɑ ɔ o u ə y ø ɯ p t k b d ɡ m n ŋ ɲ f v θ ð s z ʃ ʒ x h ʁ ts tʃ dʒ l r ɾ ɹ j w".split()
)

WILDCARD_WORD = Word("*", (), False)
"""With no pronunciation, it is searched as unknown speech."""

_NO_NUMBER = "there is no known way to say this number"
_Branch: TypeAlias = tuple[int, int, float]


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    """An automaton over pronounced words. It suits any model, and once saved it needs no lexicon and no eSpeak NG."""

    form: Form
    words: tuple[Word, ...]
    tags: tuple[str, ...]
    """JSGF tags, and those of `text.grammars.reserved`; or, for a word list, its entries as written."""
    arcs: Ints
    """(arcs, 4): source, target, word and tag, as in `Arc`."""
    log_weight: Floats
    final_log_weight: Floats
    """(nodes,), -inf where a path may not end."""
    left_out: tuple[str, ...] = ()
    """Words of a language model that have no pronunciation."""
    language: str | None = None
    """The eSpeak NG code of the pronunciations, by which a model's branch is chosen."""

    @classmethod
    def from_words(cls, entries: Iterable[str], pronouncer: Pronouncer) -> Self:
        """Exactly one of these words or phrases."""
        if isinstance(entries, str | bytes | os.PathLike):
            raise InputError(
                f"A list of phrases is needed, not {entries!r}. Put one phrase in brackets, or read a file with "
                "`Grammar.read`."
            )
        return cls.from_network(word_list(entries), pronouncer, "words")

    @classmethod
    def from_jsgf(cls, text: str, pronouncer: Pronouncer) -> Self:
        """The sentences of the JSGF grammar with this text."""
        return cls.from_network(grammar_network(text), pronouncer, "jsgf")

    @classmethod
    def read(
        cls, path: PathLike, form: Form, pronouncer: Pronouncer, *, order: int = 3, encoding: str = "utf-8"
    ) -> Self:
        """A word list, a JSGF grammar, or a language model: ARPA, or plain text to count n-grams of `order` in."""
        if form == "words":
            network = read_word_list(path, encoding)
        elif form == "jsgf":
            network = read_grammar(path, encoding)
        else:
            network = read_language_model(path, encoding, order=order, split=pronouncer.split)
        return cls.from_network(network, pronouncer, form)

    @classmethod
    def phones(cls, model: SpeechModel, *, bigram: bool = True) -> Self:
        """Any phones of the model's adaptation text, weighted by their bigram there."""
        if model.phone_bigrams and bigram:
            network = estimate_bigrams(model.phone_bigrams).network()
        else:
            network = word_loop(sorted({phone for _, phone in model.phone_bigrams} - {END}) or COMMON_PHONES)
        words = tuple(Word(phone, (Pronunciation((phone,), (phone,), 0.0),), False) for phone in network.words)
        arcs = np.column_stack([network.source, network.target, network.word, network.tag])
        return cls("phones", words, (), arcs, network.log_weight, network.final_log_weight)

    @classmethod
    def from_network(cls, network: WordNetwork, pronouncer: Pronouncer, form: Form) -> Self:
        """Pronounce a network's words. Phrases become chains of words, which share their beginnings."""
        if not pronouncer:
            raise InputError(NO_PRONUNCIATIONS)
        if form == "jsgf":  # A quoted phrase is one arc until now, however often it is used.
            lengths = np.array([*(len(phrase.removeprefix(AS_WRITTEN).split()) for phrase in network.words), 0])
            check_limit(int(lengths[network.word].sum()), MAX_GRAMMAR_ARCS, "words once it is expanded", "The grammar")
        phrases = [pronounce(phrase, pronouncer) for phrase in network.words]
        unknown = dict.fromkeys(w.label for phrase in phrases for w in phrase if is_unknown(w))
        if unknown and (form != "lm" or len(unknown) >= len(phrases)):
            listed = "".join(f"\n  {label}: {pronouncer.why_unknown(label) or _NO_NUMBER}" for label in unknown)
            raise InputError(f"These words have no pronunciation. Add them to a `lexicon=`, or remove them:{listed}")
        words: dict[Word, int] = {}
        numbered = [
            None if any(w.label in unknown for w in phrase) else [words.setdefault(w, len(words)) for w in phrase]
            for phrase in phrases
        ]
        arcs = _chains(network, numbered, entry_tags=form == "words")
        final = np.full(max(network.node_count, int(arcs[:, :2].max()) + 1), -np.inf, np.float32)
        final[: network.node_count] = network.final_log_weight
        tags = network.words if form == "words" else network.tags
        table = arcs[:, :4].astype(np.int32)
        return cls(form, tuple(words), tags, table, arcs[:, 4], final, tuple(unknown), pronouncer.espeak_language)

    @property
    def closed(self) -> bool:
        """Whether speech can be outside it. A language model or a loop of phones has some answer to any speech."""
        return self.form in ("words", "jsgf")

    def __repr__(self) -> str:
        return f"<Grammar: {self.form}, {len(self.words)} words, {len(self.arcs)} arcs>"

    def describe(self) -> dict[str, Any]:
        """What `fewvox info` prints."""
        held = "every word and tag, and the orders of words that it allows: its sentences can be read back"
        return {"kind": KIND, "form": self.form, "words": len(self.words), "arcs": len(self.arcs), "user_data": held}

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        words = [[w.label, [[" ".join(v.phones), v.log_probability] for v in w.pronunciations]] for w in self.words]
        ends = np.flatnonzero(np.isfinite(self.final_log_weight))
        arrays = {
            "arcs": self.arcs,
            "log_weight": self.log_weight,
            "ends": ends,
            "end_weight": self.final_log_weight[ends],
        }
        settings = {"form": self.form, "words": words, "tags": self.tags, "language": self.language}
        store.save(path, store.Stored(KIND, settings, arrays), overwrite=overwrite)

    @staticmethod
    def is_saved(path: PathLike) -> bool:
        """Whether a file starts as safetensors does: with a length, whose last bytes are zero, and a brace."""
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return file.read(9)[4:] == b"\0\0\0\0{"

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with store.opened(path, KIND) as stored:
            words = tuple(_stored_word(*word) for word in stored.settings["words"])
            tags = tuple(map(str, stored.settings["tags"]))
            arcs = stored.array("arcs", (None, 4), np.int32, (-1, 2**31 - 1))
            nodes = int(arcs[:, :2].max()) + 1
            if stored.settings["form"] not in get_args(Form) or nodes > 2 * len(arcs) or arcs[:, :2].min() < 0:
                raise ValueError("its nodes or its form are wrong")
            if arcs[:, 2].max() >= len(words) or arcs[:, 3].max() >= len(tags):
                raise ValueError("an arc has no word or tag")
            final, ends = np.full(nodes, -np.inf), stored.array("ends", (None,), np.int64, (0, nodes - 1))
            final[ends] = stored.array("end_weight", ends.shape, np.float64, (-1e6, 1e6))
            log_weight = stored.array("log_weight", (len(arcs),), np.float64, (-1e6, 1e6))
            language = str(stored.settings.get("language") or "") or None
            return cls(stored.settings["form"], words, tags, arcs, log_weight, final, language=language)


def pronounce(phrase: str, pronouncer: Pronouncer) -> tuple[Word, ...]:
    """The words of one of a network's phrases."""
    if phrase.startswith(AS_WRITTEN):
        return tuple(
            as_written(word, pronouncer) for word in phrase.removeprefix(AS_WRITTEN).split() if has_words(word)
        )
    return (WILDCARD_WORD,) if phrase == WILDCARD else pronouncer.transcribe(phrase)


def is_unknown(word: Word) -> bool:
    return not (word.pronunciations or word.noise or word == WILDCARD_WORD)


def _chains(network: WordNetwork, phrases: Sequence[list[int] | None], *, entry_tags: bool) -> Floats:
    """A row for each `Arc`. A phrase that is None is left out."""
    columns = network.source, network.target, network.word, network.word if entry_tags else network.tag
    only_word = np.array([*(words[0] if words and len(words) == 1 else -1 for words in phrases), -1])[network.word]
    plain, inner = (only_word >= 0) | (network.word < 0), dict[_Branch, int]()
    chains = array("d")
    for arc in each_arc(*(column[~plain] for column in (*columns, network.log_weight))):
        if (words := phrases[arc.word]) is not None:
            chains.extend(chain.from_iterable(_chain(arc, words, inner, network.node_count)))
    table = np.column_stack([*columns[:2], only_word, columns[3], network.log_weight])
    return np.concatenate([table[plain], np.reshape(chains, (-1, 5))])


def _chain(arc: Arc, words: Sequence[int], inner: dict[_Branch, int], first_node: int) -> Iterator[Arc]:
    """`arc` as these words in a row. `inner` holds the nodes made so far, which are numbered from `first_node`."""
    source, log_weight = arc.source, arc.log_weight
    for word in words[:-1]:
        if (key := (source, word, log_weight)) not in inner:
            inner[key] = first_node + len(inner)
            yield Arc(source, inner[key], word, -1, log_weight)
        source, log_weight = inner[key], 0.0
    yield Arc(source, arc.target, words[-1] if words else -1, arc.tag, log_weight)


def _stored_word(label: str, variants: list[tuple[str, float]]) -> Word:
    spelled = [(tuple(map(normalise_phone, phones.split())), float(weight)) for phones, weight in variants]
    if not all(phones and -1e6 < weight <= 0 for phones, weight in spelled):
        raise ValueError("a word has a wrong pronunciation")
    if label == WILDCARD_WORD.label and not spelled:
        return WILDCARD_WORD
    return Word(str(label), tuple(Pronunciation(phones, phones, weight) for phones, weight in spelled), not spelled)
