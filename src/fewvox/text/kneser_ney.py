"""Interpolated Kneser-Ney smoothing (Kneser and Ney 1995; Chen and Goodman 1998), with one discount for each order."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from fewvox.arrays import Bools, Ints
from fewvox.errors import InputError
from fewvox.text.grammars.ngram import BEGIN, END, NgramModel
from fewvox.text.limits import MAX_NGRAM_ORDER, MAX_NGRAMS, MAX_TEXT_WORDS, check_limit

# Ney's estimate reaches 0 or 1 on tiny or repetitive texts, which would forbid new sentences or forget the seen ones.
DISCOUNT_RANGE = (0.1, 0.9)


class _Level(NamedTuple):
    """The distinct n-grams of one order. `history` and `suffix` index the level below."""

    history: Ints
    word: Ints
    suffix: Ints
    occurrences: Ints
    opens_sentence: Bools


def _unigrams(occurrences: Ints) -> _Level:
    words, nothing = np.arange(len(occurrences)), np.zeros(len(occurrences), int)
    return _Level(nothing, words, nothing, occurrences, words == 0)


def _count(tokens: Ints, size: int, order: int, repeats: Ints | None = None) -> list[_Level]:
    """`tokens` holds all sentences, each from its start mark, which is word 0. repeats: how often each token counts."""

    def tally(values: Ints, at: Ints, length: int = 0) -> Ints:
        return np.bincount(values, None if repeats is None else repeats[at], length).astype(int, copy=False)

    levels = [_unigrams(tally(tokens[tokens > 0], tokens > 0, size))]
    ending_at = tokens
    for _ in range(1, order):
        at = 1 + np.flatnonzero((tokens[1:] > 0) & (ending_at[:-1] >= 0))
        keys, inverse = np.unique(ending_at[at - 1] * size + tokens[at], return_inverse=True)
        history, word = np.divmod(keys, size)
        suffix = np.empty(len(keys), int)
        suffix[inverse] = ending_at[at]
        levels.append(_Level(history, word, suffix, tally(inverse, at), levels[-1].opens_sentence[history]))
        check_limit(sum(len(level.word) for level in levels), MAX_NGRAMS, "n-grams", "The text")
        ending_at = np.full(len(tokens), -1)
        ending_at[at] = inverse
    return levels


def _discount(counts: Ints) -> float:
    once, twice = int(np.sum(counts == 1)), int(np.sum(counts == 2))
    return float(np.clip(once / max(once + 2 * twice, 1), *DISCOUNT_RANGE))


def estimate_ngrams(
    sentences: Iterable[Sequence[str]], order: int = 2, *, vocabulary: Iterable[str] = ()
) -> NgramModel:
    """A smoothed model of any token sequences. Tokens in `vocabulary` are possible even if they never occur."""
    if not 1 <= order <= MAX_NGRAM_ORDER:
        raise InputError(f"The order of an n-gram model must be from 1 to {MAX_NGRAM_ORDER}, not {order}.")
    index = {token: i for i, token in enumerate(dict.fromkeys((BEGIN, END, *vocabulary)))}
    tokens: list[int] = []
    for sentence in sentences:
        if spoken := [index.setdefault(token, len(index)) for token in sentence if token not in (BEGIN, END)]:
            tokens += [0, *spoken, 1]
            check_limit(len(tokens), MAX_TEXT_WORDS, "words", "The text")
    if not tokens:
        raise InputError("An n-gram model needs at least one sentence.")
    return _smoothed(tuple(index), _count(np.array(tokens), len(index), order))


def estimate_from_counts(counts: Mapping[tuple[int, ...], int], size: int, order: int) -> NgramModel:
    """As if each sequence were a sentence, so many times. Tokens are from 2 to size - 1, and 0 and 1 are the marks."""
    tokens = np.fromiter(chain.from_iterable((0, *sequence, 1) for sequence in counts), int)
    repeats = np.repeat(list(counts.values()), [len(sequence) + 2 for sequence in counts])
    return _smoothed((BEGIN, END, *map(str, range(2, size))), _count(tokens, size, order, repeats))


def count_bigrams(sentences: Iterable[Sequence[str]]) -> dict[tuple[str, str], int]:
    """How often each token follows each other one, or a sentence's start. Sorted, so the text's order is not kept."""
    counts = Counter(pair for sentence in sentences if sentence for pair in pairwise((BEGIN, *sentence, END)))
    return dict(sorted(counts.items()))


def estimate_bigrams(counts: Mapping[tuple[str, str], int]) -> NgramModel:
    """The bigram model of the sentences that `count_bigrams` counted."""
    index = {token: i for i, token in enumerate(dict.fromkeys((BEGIN, END, *chain.from_iterable(counts))))}
    history, word, count = np.array(sorted((index[a], index[b], count) for (a, b), count in counts.items())).T
    unigrams = _unigrams(np.bincount(word, count, len(index)).astype(int))
    return _smoothed(tuple(index), [unigrams, _Level(history, word, word, count, history == 0)])


def _smoothed(vocabulary: tuple[str, ...], levels: Sequence[_Level]) -> NgramModel:
    size = len(vocabulary)
    keys, probabilities, backoffs, starts = [np.array([-1])], [np.array([1 / (size - 1)])], [], [0, 1]
    for level, longer in zip(levels, [*levels[1:], None], strict=True):
        counts = level.occurrences
        if longer is not None:  # Count the different words before an n-gram, where any can stand there.
            counts = np.where(level.opens_sentence, counts, np.bincount(longer.suffix, minlength=len(counts)))
        discount, below = _discount(counts), probabilities[-1]
        totals = np.bincount(level.history, counts, len(below))
        freed = discount * np.bincount(level.history, counts > 0, len(below))
        backoff = np.divide(freed, totals, out=np.ones(len(below)), where=totals > 0)
        kept = np.maximum(counts - discount, 0) / totals[level.history]
        probabilities.append(kept + backoff[level.history] * below[level.suffix])
        backoffs.append(backoff)
        keys.append((starts[-2] + level.history) * size + level.word)
        starts.append(starts[-1] + len(counts))
    log_probabilities = np.log(np.concatenate(probabilities))
    log_probabilities[:2] = 0, -np.inf
    log_backoffs = np.log(np.concatenate([*backoffs, np.ones(len(probabilities[-1]))]))
    log_backoffs[0] = 0
    return NgramModel(vocabulary, tuple(starts[2:]), np.concatenate(keys), log_probabilities, log_backoffs)
