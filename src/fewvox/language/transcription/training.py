"""Teaching a model a language's own spelling, from minutes of transcribed speech."""

import logging
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewvox.arrays import Ints
from fewvox.codebooks.neural import NeuralCodebook
from fewvox.errors import LimitError
from fewvox.language.acoustic.clips import Clip, minutes
from fewvox.language.acoustic.speller import MAX_LETTERS, Speller
from fewvox.language.error_rates import error_rate
from fewvox.language.transcription import ctc
from fewvox.language.transcription.decoding import Decoder
from fewvox.language.transcription.examples import SpellingExample, encode
from fewvox.language.transcription.fitting import TrainableSpeller, fit, shuffled
from fewvox.language.transcription.language_model import letter_model, spellable, vocabulary
from fewvox.language.transcription.letters import BLANK, SPACE, count_words, parts_of, spelled
from fewvox.outcomes import Outcome, nothing_to_train_on
from fewvox.parallel import local_map
from fewvox.text.pronunciation import Pronouncer

_RATE, _FIRST_RATE = 2.5e-3, 3e-2
# For ten minutes of speech. More speech gets fewer.
_EPOCHS = 30.0
_COPIES, _MINUTES_FOR_ONE_COPY = 2, 75
_FIRST_SHARE, _LAST_SHARE = 0.2, 0.1
_HELD_OUT_SHARE, _LEAST_HELD_OUT, _MOST_HELD_OUT = 0.1, 3, 80
# A transcript is doubted if a letter costs more than this many nats, and this many times the median.
_DOUBTED_COST, _DOUBTED_RATIO = 4.0, 2.0
# Each doubling of the speech left this share of the errors, on Mboshi from 10 to 50 minutes.
_DOUBLING = 0.87

_NO_WORDS = "Its transcript has no words. Write what is said."
_TOO_SHORT = "It is too short for its transcript. Check the text and the times."
_MISFIT = "The transcript does not seem to be what is said, so it was not learned from. Check it."


@dataclass(frozen=True)
class CharacterErrors:
    """In percent, with accents and spaces, on utterances that were held out."""

    percent: float
    interval_percent: tuple[float, float]
    """With 95% confidence."""
    with_twice_the_data: float
    """An estimate, from how the errors fell in Mboshi."""


@dataclass(frozen=True)
class Learned:
    speller: Speller
    clips: tuple[Clip, ...]
    """Those that it learned from."""
    refused: tuple[Outcome, ...]
    errors: CharacterErrors | None
    """None if there was too little speech to hold any out."""


def learn(
    codebook: NeuralCodebook,
    clips: Sequence[Clip],
    pronouncer: Pronouncer,
    more_words: Mapping[object, Mapping[str, int]],
    executor: Executor,
) -> Learned:
    """From clips whose utterances hold their text. more_words: counts of words, by the name of their source."""
    texts = {clip: spelled(clip.utterance.text) for clip in clips}
    letters = (BLANK, SPACE, *sorted({letter for text in texts.values() for letter in text} - {SPACE}))
    if len(letters) > MAX_LETTERS:
        raise LimitError(f"The transcripts use {len(letters):,} different letters; the limit is {MAX_LETTERS:,}.")
    number = {letter: index for index, letter in enumerate(letters)}
    numbered = {clip: np.array([number[letter] for letter in text], int) for clip, text in texts.items()}
    refused = {
        clip: Outcome(clip.utterance.label, "failed", why) for clip in clips if (why := _fault(clip, numbered[clip]))
    }
    if not (clips := [clip for clip in clips if clip not in refused]):
        raise nothing_to_train_on(refused.values())
    others = [spellable(counts, letters, name) for name, counts in more_words.items()]

    def words_of(examples: Iterable[SpellingExample]) -> dict[str, int]:
        return vocabulary([count_words(example.clip.utterance.text for example in examples), *others])

    scale = 10 / max(minutes(clips), 3)
    versions = encode(codebook, clips, _COPIES if minutes(clips) < _MINUTES_FOR_ONE_COPY else 1, executor)
    examples = [SpellingExample(clip, numbered[clip], own) for clip, own in zip(clips, versions, strict=True)]
    held_out, epochs = _held_out(examples), max(_EPOCHS * scale**0.35, 3)
    parts = [parts_of(letter) + _sounds_of(letter, pronouncer) for letter in letters]
    start = partial(TrainableSpeller.starting_from, codebook.network.trunk, codebook.letter_vectors, parts)
    trainable, costs = _fit_output_layer(
        start, letters, examples, held_out, _FIRST_SHARE * epochs * max(scale, 1), executor
    )
    most = max(_DOUBTED_COST, _DOUBTED_RATIO * float(np.median(list(costs.values()))))
    refused |= {e.clip: Outcome(e.clip.utterance.label, "doubtful", _MISFIT) for e in examples if costs[e] > most}
    examples = [example for example in examples if example.clip not in refused]
    kept, tested = ([example for example in examples if (example in held_out) == side] for side in (False, True))
    fit(trainable, shuffled(kept or examples, epochs), _RATE, executor, "Learning to transcribe")
    errors = _errors(trainable.speller(letters, words_of(kept)), tested, executor) if kept and tested else None
    if errors is None:
        logging.getLogger("fewvox").warning("note: With under 26 different sentences, no error rate is measured.")
    last = shuffled([*examples, *tested, *tested], _LAST_SHARE * epochs)
    fit(trainable, last, _RATE / 5, executor, "Learning the held-out speech")
    speller = trainable.speller(letters, words_of(examples))
    return Learned(speller, tuple(example.clip for example in examples), tuple(refused.values()), errors)


def _fault(clip: Clip, letters: Ints) -> str:
    return _NO_WORDS if not len(letters) else _TOO_SHORT if 2 * ctc.least_steps(letters) > clip.frames else ""


def _sounds_of(letter: str, pronouncer: Pronouncer) -> list[str]:
    """With a spelling table, letters that sound alike share more parts."""
    if not pronouncer.rules or not letter.strip():
        return []
    variants = (variant for word in pronouncer.transcribe(letter) for variant in word.pronunciations[:1])
    return list(dict.fromkeys(f"sound {phone}" for variant in variants for phone in variant.phones))


def _held_out(examples: Sequence[SpellingExample]) -> set[SpellingExample]:
    """Whole sentences, with all their repetitions. Mostly the same ones are held out after the corpus has grown."""
    texts = sorted({example.letters.tobytes(): example for example in examples}.values(), key=_rank)
    count = min(round(_HELD_OUT_SHARE * len(texts)), _MOST_HELD_OUT)
    chosen = {example.letters.tobytes() for example in texts[: count * (count >= _LEAST_HELD_OUT)]}
    return {example for example in examples if example.letters.tobytes() in chosen}


def _rank(example: SpellingExample) -> int:
    return zlib.crc32(example.clip.utterance.text.encode(errors="replace"))


def _fit_output_layer(
    start: Callable[[], TrainableSpeller],
    letters: tuple[str, ...],
    examples: Sequence[SpellingExample],
    held_out: set[SpellingExample],
    epochs: float,
    executor: Executor,
) -> tuple[TrainableSpeller, dict[SpellingExample, float]]:
    """A speller of which only the output layer is trained, and what each transcript costs, in nats a letter.

    Two copies are trained on half of the examples each, and score the other half. Their mean is returned.
    """
    trainables, costs, kept = (
        (start(), start()),
        dict[SpellingExample, float](),
        [example for example in examples if example not in held_out],
    )
    halves = kept[::2], kept[1::2] or kept
    for trainable, own, others in zip(trainables, halves, ([*halves[1], *held_out], halves[0]), strict=True):
        fit(trainable, shuffled(own, epochs), _FIRST_RATE, executor, "Learning the letters", frozen=True)
        costs |= dict(
            zip(others, local_map(executor, partial(_cost, trainable.speller(letters, {})), others), strict=True)
        )
    for first, second in zip(trainables[0].values[:2], trainables[1].values[:2], strict=True):
        first[:] = (first + second) / 2
    return trainables[0], costs


def _cost(speller: Speller, example: SpellingExample) -> float:
    graph = ctc.letter_graph(example.letters, len(speller.letters))
    return -ctc.occupy(graph, speller.log_probabilities(example.steps())).log_likelihood / len(example.letters)


def _errors(speller: Speller, examples: Sequence[SpellingExample], executor: Executor) -> CharacterErrors:
    decode = Decoder(letter_model(speller.words, speller.letters))
    written = local_map(executor, lambda example: decode(speller.log_probabilities(example.steps())), examples)
    rate = error_rate((own.tolist(), example.letters.tolist()) for own, example in zip(written, examples, strict=True))
    return CharacterErrors(rate.percent, rate.interval_percent, _DOUBLING * rate.percent)
