"""Searching a grammar for one utterance."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewvox.hmm.demiphones import check_size
from fewvox.hmm.scores import SPECIAL
from fewvox.language.acoustic.graphs import AcousticModel, SearchGraph, phones_of
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.recognition.grammar import WILDCARD_WORD, Grammar
from fewvox.text.network import each_arc


@dataclass(frozen=True)
class SearchSettings:
    """How one form of grammar is searched."""

    weight: float
    """The power to which the grammar's probabilities are raised."""
    word_bonus: float
    beam: float
    max_active: int
    filler_cost: float = math.inf
    """A pause may hold any speech at this cost in nats a frame, so that a grammar need not explain talk around it."""
    least_alternatives: int = 1
    """A sentence's confidence needs its runner-up, which may follow homophones, or other wordings of the same tags."""
    skips_others: bool = False
    """Whether a pause gains from holding talk that is faint or distant."""


# Chosen on Slovenian, on held-out Amharic adaptation speech, and on English and Spanish telephone prompts.
SEARCH_SETTINGS = {
    "words": SearchSettings(1.0, 0.0, 60.0, 3000, 1.0, 3, True),
    "jsgf": SearchSettings(2.0, 0.0, 60.0, 3000, 1.0, 5, True),
    "lm": SearchSettings(4.0, 2.0, 45.0, 3000),
    "phones": SearchSettings(2.5, 4.0, 16.0, 2000),
}
# The self-loop's probability in every state of a phone. Chosen on five languages, in four scenes.
_STAY = 0.43


def search_settings(grammar: Grammar) -> SearchSettings:
    settings = SEARCH_SETTINGS[grammar.form]
    # A wildcard gains nothing from speech, so a pause that gains from faint speech would take its words from it.
    return replace(settings, skips_others=False) if WILDCARD_WORD in grammar.words else settings


def at_any_tempo(model: SpeechModel) -> SpeechModel:
    """Without the durations that it learned from sentences, since a command or a new speaker has another tempo."""
    stay = np.where(np.arange(len(model.states.stay)) < SPECIAL, model.states.stay, _STAY)
    return replace(model, states=replace(model.states, stay=stay))


def compile_grammar(model: SpeechModel, grammar: Grammar, tuning: SearchSettings) -> SearchGraph:
    # A language model's words share about half of their states. Building the graph to count them would take minutes.
    lengths = np.array([*(sum(len(variant.phones) for variant in word.pronunciations) for word in grammar.words), 0])
    check_size(model.tree.positions * int(lengths[grammar.arcs[:, 2]].sum()))
    log_weight = tuning.weight * grammar.log_weight + tuning.word_bonus * (grammar.arcs[:, 2] >= 0)
    ends = np.flatnonzero(np.isfinite(grammar.final_log_weight))
    finals = dict(zip(ends.tolist(), (tuning.weight * grammar.final_log_weight[ends]).tolist(), strict=True))
    acoustic = AcousticModel(model if grammar.form == "phones" else at_any_tempo(model), phones_of(grammar.words))
    return acoustic.network(each_arc(*grammar.arcs.T, log_weight), finals, grammar.words, mark_phones=grammar.closed)
