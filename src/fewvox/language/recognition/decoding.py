"""Recognizing one utterance from its scores: the grammar's search, beside a free loop of phones to judge it by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fewvox.arrays import Floats
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.formats.records import Interval
from fewvox.hmm.demiphones import check_size
from fewvox.hmm.scores import SILENCE, Scores
from fewvox.hmm.search import Path
from fewvox.language.acoustic.graphs import PAUSE, PHONE_START, AcousticModel, SearchGraph, phones_of, word_spans
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.recognition.grammar import Grammar
from fewvox.text.grammars.network import each_arc


@dataclass(frozen=True)
class SearchSettings:
    """How one form of grammar is searched."""

    weight: float
    """The power to which the grammar's probabilities are raised."""
    word_bonus: float
    beam: float
    max_active: int


# Chosen on Slovenian, on held-out Amharic adaptation speech, and on English and Spanish telephone prompts.
SEARCH_SETTINGS = {
    "words": SearchSettings(1.0, 0.0, 60.0, 3000),
    "jsgf": SearchSettings(2.0, 0.0, 60.0, 3000),
    "lm": SearchSettings(4.0, 0.0, 45.0, 3000),
    "phones": SearchSettings(2.5, 4.0, 16.0, 2000),
}
_FREE = SearchSettings(0.5, 0.0, 12.0, 400)
# Fewer frames of speech than this in the free loop is a click or nothing.
LEAST_SPEECH_FRAMES = 8
# A runner-up further behind than this is as good as none.
_WIDEST_MARGIN = 30.0
_LONG_PHONE_FRAMES = 30


@dataclass(frozen=True)
class Hypothesis:
    text: str
    confidence: float
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recognition:
    """What was heard. It is false, and `text` is empty, where nothing matched."""

    text: str = ""
    confidence: float = 0.0
    """The chance that the best hypothesis is right; with a language model or phones, the mean chance of its words."""
    words: tuple[Interval, ...] = field(default=(), repr=False)
    tags: tuple[str, ...] = ()
    alternatives: tuple[Hypothesis, ...] = field(default=(), repr=False)
    """The n best, even if they were rejected."""

    def __bool__(self) -> bool:
        return bool(self.text)


def compile_grammar(model: SpeechModel, grammar: Grammar, tuning: SearchSettings) -> SearchGraph:
    # A language model's words share about half of their states. Building the graph to count them would take minutes.
    lengths = np.array([*(sum(len(variant.phones) for variant in word.pronunciations) for word in grammar.words), 0])
    check_size(model.tree.positions * int(lengths[grammar.arcs[:, 2]].sum()))
    log_weight = tuning.weight * grammar.log_weight + tuning.word_bonus * (grammar.arcs[:, 2] >= 0)
    ends = np.flatnonzero(np.isfinite(grammar.final_log_weight))
    finals = dict(zip(ends.tolist(), (tuning.weight * grammar.final_log_weight[ends]).tolist(), strict=True))
    acoustic = AcousticModel(model, phones_of(grammar.words))
    return acoustic.network(each_arc(*grammar.arcs.T, log_weight), finals, grammar.words, mark_phones=grammar.closed)


class PhoneLoop:
    """The best that any phones can do on the same frames. It also tells speech from pauses."""

    def __init__(self, compiled: SearchGraph) -> None:
        self._search, self._graph = compiled.search(None, _FREE.beam, _FREE.max_active), compiled.graph
        self.totals: list[float] = [0.0]
        """The best score after each number of frames."""
        self.speech_frames = self.pause_frames = 0
        """How many frames were speech, and how many have passed since the last of them."""

    @staticmethod
    def compile(model: SpeechModel) -> SearchGraph:
        return compile_grammar(model, Grammar.phones(model, bigram=False), _FREE)

    def advance(self, scores: Scores) -> None:
        totals, nodes = self._search.search.advance(self._search.densities.log_outputs(scores))
        self.totals += totals.tolist()
        speech = np.flatnonzero(self._graph.state[nodes] != SILENCE)
        self.speech_frames += len(speech)
        self.pause_frames = len(scores) - 1 - int(speech[-1]) if len(speech) else self.pause_frames + len(scores)


def sentence_evidence(paths: Sequence[Path], free: Floats) -> Floats:
    """What the chance that paths[0] is right depends on. free: the free loop's totals (frames + 1,)."""
    best = paths[0]
    timed = best.labels <= PHONE_START
    edges = np.concatenate([[0], best.frames[timed], [len(free) - 1]])
    deficits = np.diff(free[edges] - np.concatenate([[0], best.scores[timed], [best.score]]))
    spoken = np.append(False, best.labels[timed] != PAUSE)
    lengths = np.diff(edges)[spoken] if spoken.any() else np.ones(1)
    rates = deficits[spoken] / lengths if spoken.any() else np.zeros(1)
    margin = min(best.score - paths[1].score, _WIDEST_MARGIN) if len(paths) > 1 else _WIDEST_MARGIN
    return np.array(
        [
            1,
            deficits.sum() / lengths.sum(),  # Other words were said,
            np.convolve(rates, np.ones(3) / 3).max(),  # or a few of these phones were not,
            math.log1p(max(deficits[~spoken].max(), 0)),  # or something more was,
            max(math.log(lengths.max() / _LONG_PHONE_FRAMES), 0),  # or it is a steady sound and no speech,
            math.log1p(margin),  # or another entry fits nearly as well.
            math.log(lengths.sum()),
        ]
    )


def word_evidence(path: Path, free: Floats) -> Floats:
    """The same for each word of a path: (words, 3)."""
    spans = word_spans(path, len(free) - 1)
    return np.reshape([(1, (free[b] - free[a] - score) / (b - a), math.log(b - a)) for a, b, score in spans], (-1, 3))


def _chance(evidence: Floats, weights: Sequence[float]) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(evidence @ np.array(weights) / 2))


def interpret(
    model: SpeechModel,
    grammar: Grammar,
    compiled: SearchGraph,
    paths: Sequence[Path],
    free: Floats,
    start: float,
    *,
    forced: bool,
) -> Recognition:
    """The words, times and confidences of the paths that ended, best first. The first frame is at `start` seconds.

    forced: take it for granted that what was said is in the grammar.
    """
    readings: dict[tuple[str, tuple[str, ...]], tuple[Path, list[str]]] = {}
    for path in paths:
        marks = compiled.marks_on(path)
        labels = [grammar.words[mark.word].label for mark in marks if mark.word >= 0]
        tags = tuple(grammar.tags[mark.tag] for mark in marks if mark.tag >= 0)
        readings.setdefault(
            ("".join(tags), ()) if grammar.form == "words" else (" ".join(labels), tags), (path, labels)
        )
    if not readings:
        return Recognition()
    (best, labels), distinct = next(iter(readings.values())), [path for path, _ in readings.values()]
    if grammar.closed:
        weights = model.calibration.forced if forced else model.calibration.sentence
        confidence = float(_chance(sentence_evidence(distinct, free), weights))
        chances = np.full(len(labels), confidence)
    else:
        chances = _chance(word_evidence(best, free), model.calibration.word)
        confidence = float(chances.mean()) if len(chances) else 0.0
    words = tuple(
        Interval(round(start + a * FRAME_SECONDS, 6), round(start + b * FRAME_SECONDS, 6), label, float(chance))
        for (a, b, _), label, chance in zip(word_spans(best, len(free) - 1), labels, chances, strict=True)
    )
    # The runners-up share what doubt there is, in proportion to their scores.
    odds = np.exp((np.array([path.score for path in distinct]) - best.score) / 3)
    shares = np.minimum(odds * confidence, odds * (1 - confidence) / max(odds[1:].sum(), 1e-300))
    shares[0] = confidence
    ranked = tuple(Hypothesis(text, float(share), tags) for (text, tags), share in zip(readings, shares, strict=True))
    return Recognition(ranked[0].text, confidence, words, ranked[0].tags, ranked)
