"""The target languages, which no built-in model has learned from, and errors on them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from fewvox.formats.corpus import read_corpus
from fewvox.language.acoustic.clips import Clip, analyse, batches
from fewvox.language.acoustic.graphs import SearchGraph
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.error_rates import count_errors
from fewvox.language.recognition.decoding import SEARCH_SETTINGS, compile_grammar
from fewvox.language.recognition.grammar import Grammar
from fewvox.language.training.adaptation import said_phones
from fewvox.parallel import ordered_map
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.tokens import word_keys
from recipes.sources import data_folder

NAMES = {"fr": "French", "el": "Greek", "ar": "Arabic", "am": "Amharic", "sl": "Slovenian"}
IMAGES = Path(__file__).parent.parent / "docs" / "images"


def pronouncer(code: str) -> Pronouncer:
    lexicon = data_folder() / "targets" / code / "lexicon.tsv"
    return Pronouncer.create(lexicon=lexicon) if lexicon.exists() else Pronouncer.create(language=code)


def load(code: str, part: str, folder: Path, executor: Executor) -> list[Clip]:
    """The clips of a target's `adapt` or `test` part."""
    utterances = read_corpus(data_folder() / "targets" / code / part).utterances
    return analyse(utterances, folder, executor, pronounce=pronouncer(code).transcribe)


def word_list(code: str) -> Grammar:
    return Grammar.read(data_folder() / "targets" / code / "words.txt", "words", pronouncer(code))


def errors(model: SpeechModel, grammar: Grammar, clips: Sequence[Clip], executor: Executor) -> np.ndarray:
    """Each clip's (errors, tokens), in words or phones, as `recognize --no-reject` and `score` would count them."""
    compiled = compile_grammar(model, grammar, SEARCH_SETTINGS[grammar.form])
    counted = ordered_map(executor, partial(_errors, model, grammar, compiled), batches(clips))
    return np.array(list(chain.from_iterable(counted)))


def _errors(
    model: SpeechModel, grammar: Grammar, compiled: SearchGraph, clips: Sequence[Clip]
) -> list[tuple[int, int]]:
    tuning, counts = SEARCH_SETTINGS[grammar.form], []
    for clip in clips:
        search = compiled.search(clip.frames, tuning.beam, tuning.max_active)
        search.advance(clip.scores(model.codebook))
        marks = [mark for path in search.ended() for mark in compiled.marks_on(path)]
        heard = [grammar.words[mark.word].label for mark in marks if mark.word >= 0]
        if grammar.form == "phones":
            found = count_errors(heard, said_phones(clip))
        else:
            text = " ".join(grammar.tags[mark.tag] for mark in marks if mark.tag >= 0) or " ".join(heard)
            found = count_errors(word_keys(text), word_keys(clip.utterance.text))
        counts.append((found.total, found.tokens))
    return counts


def percent(counts: np.ndarray) -> tuple[float, float]:
    """The rate of (errors, tokens) rows, and half the width of its 95% interval from resampling the rows.

    Given the differences of two systems' errors, this is their paired comparison.
    """
    totals = counts[np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))].sum(1)
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975])
    return 100 * counts[:, 0].sum() / counts[:, 1].sum(), 50 * (high - low)


def table(heading: str, columns: Sequence[str], rows: dict[str, Sequence[str]]) -> str:
    lines = [[heading, *columns], ["---"] * (1 + len(columns)), *([name, *cells] for name, cells in rows.items())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"
