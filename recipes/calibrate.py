"""Fit the classifiers that turn a model's search scores into confidences.

    python -m recipes.calibrate classic | compact

Each utterance of the tuning speech is tried, clean and in a scene, on lists that have it, on lists that lack it, and
on lists whose entries are one word away from it. `large` has the classes of `compact`, and uses its classifiers.
"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel
from sklearn.neural_network import MLPClassifier

import fewvox
from fewvox.codebooks.normalisation import Normalisation
from fewvox.hmm.scores import Scores
from fewvox.language.acoustic.calibration import Calibration, Classifier
from fewvox.language.acoustic.graphs import phones_of
from fewvox.language.acoustic.model import BUILT_IN_FOLDER, SpeechModel
from fewvox.language.recognition.confidence import INNER_SPEECH, word_evidence
from fewvox.language.recognition.keywords import KeywordSearch
from fewvox.parallel import workers
from fewvox.text.ipa import phone_features
from fewvox.text.language_model import text_ngrams
from fewvox.text.pronunciation.words import Pronunciation, Word
from recipes import sources, tuning_speech
from recipes.scenes import Backgrounds
from recipes.tuning_speech import Language, in_random_scene

SHARES = {"listed": 0.45, "rivals": 0.38, "near miss": 0.11, "other": 0.04, "no speech": 0.02}
"""How often each kind of trial is taken to happen. With `rivals`, the list has the phrase and others one word away."""

# These languages are adapted to first, since most users' models are.
_ADAPTED = {"fa-cv": "fa", "hsb-cv": "hsb"}
_KEYWORD_LISTS, _KEYWORDS = 3, 20
# A wrong hit is left out if this percentage of its letters match a part of the text.
_ALIKE = 85
_LIST_SIZES = (8, 30, 120)
# The share of a list's phones that are made wrong.
_ACCENT = 0.07
_MISREAD_FRAMES = 10


class Heard(NamedTuple):
    text: str
    scores: Scores
    clean: bool


class Trial(NamedTuple):
    kind: str
    right: bool
    evidence: np.ndarray
    clean: bool
    language: str


def prepared(model: SpeechModel, language: Language, scenery: Backgrounds) -> tuple[SpeechModel, list[Heard]]:
    """The model for a language, and its scores of the speech and of some noises."""
    model = replace(model.for_language(language.pronouncer.espeak_language), pronouncer=language.pronouncer)
    random = np.random.default_rng(len(language.speech))
    if language.name in _ADAPTED:
        model = fewvox.adapt(sources.data_folder() / "sources" / _ADAPTED[language.name], model=model, jobs=1).model
    staged = [
        (said.text, in_random_scene(said.samples, scenery, random, clean=clean), clean)
        for said in language.speech
        for clean in (True, False)
    ]
    staged += [("", scenery.recorded_noise(random.integers(8000, 50000), random), False) for _ in language.speech[::6]]
    codebook = model.codebook
    frames = (codebook.front_end.frames(samples) for _, samples, _ in staged)
    scores = (Scores.joined(list(codebook.scorer(Normalisation()).run([each]))) for each in frames)
    return model, [Heard(text, each, clean) for (text, _, clean), each in zip(staged, scores, strict=True)]


def one_word_away(text: str, vocabulary: Sequence[str], random: np.random.Generator) -> str:
    words, other = text.split(), [vocabulary[random.integers(len(vocabulary))]]
    taken, given = [(0, other), (1, other), (1, [])][random.integers(3 if len(words) > 1 else 2)]
    at = random.integers(len(words) + 1 - taken)
    return " ".join(words[:at] + given + words[at + taken :])


def rivals_of(text: str, vocabulary: Sequence[str], random: np.random.Generator) -> list[str]:
    """What a grammar might also allow: one phrase for every second word, in which a word is changed to a like one."""
    words, rivals = text.split(), [one_word_away(text, vocabulary, random)]
    for at in random.permutation(len(words))[: (len(words) + 1) // 2]:
        alike = process.extract(words[at], sorted(set(vocabulary) - {words[at]}), scorer=Indel.distance, limit=4)
        rivals.append(" ".join([*words[:at], alike[random.integers(len(alike))][0], *words[at + 1 :]]))
    return rivals


def in_another_accent(grammar: fewvox.Grammar, random: np.random.Generator) -> fewvox.Grammar:
    """With a phone of some words dropped or changed to a similar one, as if the lexicon were of another accent."""
    phones = phones_of(grammar.words)
    features = np.array([phone_features(phone).ravel() for phone in phones])

    def changed(word: Word) -> Word:
        said = word.pronunciations[0].phones
        if random.random() > _ACCENT * len(said):
            return word
        at = random.integers(len(said))
        similar = np.argsort((features != features[phones.index(said[at])]).sum(1))[1:7]
        other = () if random.random() < 0.5 and 0 < at < len(said) - 1 else (phones[random.choice(similar)],)
        said = (*said[:at], *other, *said[at + 1 :])
        return replace(word, pronunciations=(Pronunciation(said, said, 0.0),))

    return replace(grammar, words=tuple(map(changed, grammar.words)))


def sentence_trials(model: SpeechModel, heard: Sequence[Heard], name: str) -> Iterator[Trial]:
    random = np.random.default_rng(len(heard))
    texts = random.permutation(sorted({each.text for each in heard} - {""})).tolist()
    vocabulary, noises = " ".join(texts).split(), [each for each in heard if not each.text]
    sizes = np.cumsum(np.resize(_LIST_SIZES, len(texts)))
    groups = [group.tolist() for group in np.split(np.array(texts), sizes[sizes < len(texts) - 1])]
    for number, group in enumerate(groups):
        near = [one_word_away(text, vocabulary, random) for text in group]
        nearer = [rival for text in group for rival in rivals_of(text, vocabulary, random)]
        others = [text for text in groups[number - 1] if text not in group]
        said = [each for each in heard if each.text in group]
        sentences = [each for each in said if len(each.text.split()) > 2]
        for kind, entries, tried in (
            ("listed", group, said),
            ("rivals", group + nearer, said),
            ("near miss", near, said),
            # A sentence has more ways to be one word off.
            ("near miss", [one_word_away(each.text, vocabulary, random) for each in sentences], sentences),
            ("other", others, said),
            ("no speech", group, noises[number :: len(groups)]),
        ):
            if not entries:
                continue
            grammar = fewvox.Grammar.from_words(dict.fromkeys(entries), model.pronouncer)
            # Among close rivals, a changed phone would turn the right entry into a wrong one.
            recognizer = fewvox.Recognizer(model, grammar if kind == "rivals" else in_another_accent(grammar, random))
            for each in tried:
                readings, frames = recognizer.search_whole([each.scores], len(each.scores))
                if readings and (each.text in entries) == (kind in ("listed", "rivals")):
                    right, evidence = readings[0].text == each.text, recognizer.evidence(readings, frames)
                    # Speech in the midst of the right words, with nobody else to be heard, is a misreading.
                    if not (right and each.clean and evidence[INNER_SPEECH] > np.log1p(_MISREAD_FRAMES)):
                        yield Trial(kind, right, evidence, each.clean, name)


def word_trials(model: SpeechModel, heard: Sequence[Heard], name: str) -> Iterator[Trial]:
    """With a bigram of two thirds of the sentences, and with a loop of phones."""
    sentences = [each for each in heard if len(each.text.split()) > 3]
    if not (texts := sorted({each.text for each in sentences})):
        return
    network = text_ngrams("\n".join(text for number, text in enumerate(texts, 1) if number % 3), 2).network()
    for grammar in fewvox.Grammar.from_network(network, model.pronouncer, "lm"), fewvox.Grammar.phones(model):
        recognizer = fewvox.Recognizer(model, grammar)
        for each in sentences[:61] if grammar.form == "lm" else sentences[:15] * bool(model.phone_bigrams):
            words = model.pronouncer.transcribe(each.text)
            truth = (
                each.text.split() if grammar.form == "lm" else [p for w in words for p in w.pronunciations[0].phones]
            )
            readings, frames = recognizer.search_whole([each.scores], len(each.scores))
            for best in readings[:1]:
                blocks = Indel.opcodes(best.labels, truth).as_matching_blocks()
                right = {block.a + step for block in blocks for step in range(block.size)}
                for index, evidence in enumerate(word_evidence(best.path, frames)):
                    yield Trial("word", index in right, evidence, each.clean, name)


def keyword_trials(model: SpeechModel, heard: Sequence[Heard], name: str) -> Iterator[Trial]:
    """Words and pairs of words, drawn as often as they are said, are looked for in all the language's speech."""
    random, sentences = np.random.default_rng(len(heard)), [each.text.split() for each in heard]
    said = [" ".join(words[at : at + size]) for words in sentences for size in (1, 1, 1, 2) for at in range(len(words))]
    drawn = dict.fromkeys(text for text in random.permutation(said).tolist() if 4 <= len(text) <= 14)
    for number in range(_KEYWORD_LISTS):
        grammar = fewvox.Grammar.from_words(list(drawn)[number::_KEYWORD_LISTS][:_KEYWORDS], model.pronouncer)
        spotter = fewvox.KeywordSpotter(model, in_another_accent(grammar, random))
        for each in heard:
            search = KeywordSearch(spotter, live=False)
            for hit, evidence in *search.candidates(each.scores), *search.candidates(None):
                right = f" {hit.text} " in f" {each.text} "
                # These texts are full of words that sound nearly the same, such as "message" and "messages".
                if right or fuzz.partial_ratio(hit.text, each.text.center(len(hit.text))) < _ALIKE:
                    yield Trial("keyword", right, evidence, each.clean, name)


def fitted(trials: Sequence[Trial], units: int) -> Classifier:
    """The mean log odds of a few small networks, which is one wider network."""
    evidence, kinds = np.array([trial.evidence for trial in trials]), np.array([trial.kind for trial in trials])
    weights = np.array([SHARES.get(kind, 1) / np.mean(kinds == kind) for kind in kinds])
    mean, deviation = evidence.mean(0), evidence.std(0) + 1e-9
    networks = [
        MLPClassifier([units], "tanh", solver="lbfgs", alpha=5, max_iter=400, tol=1e-4, random_state=seed).fit(
            (evidence - mean) / deviation, [trial.right for trial in trials], weights / weights.mean()
        )
        for seed in range(3)
    ]
    slopes = np.hstack([network.coefs_[0] for network in networks]) / deviation[:, None]
    biases = np.hstack([network.intercepts_[0] for network in networks]) - mean @ slopes
    output = np.append([network.coefs_[1] for network in networks], sum(network.intercepts_[1] for network in networks))
    return Classifier(np.vstack([slopes, biases]), output / len(networks))


def calibration(trials: Sequence[Trial]) -> Calibration:
    return Calibration(
        fitted([trial for trial in trials if trial.kind in SHARES], 8),
        fitted([trial for trial in trials if trial.kind in ("listed", "rivals")], 4),
        fitted([trial for trial in trials if trial.kind == "word"], 3),
        fitted([trial for trial in trials if trial.kind == "keyword"], 5),
    )


def all_trials(model: SpeechModel, executor: Executor) -> list[Trial]:
    def of_language(scenery: Backgrounds, language: Language) -> list[Trial]:
        ready = *prepared(model, language, scenery), language.name
        return [*sentence_trials(*ready), *word_trials(*ready), *keyword_trials(*ready)]

    found = executor.map(partial(of_language, tuning_speech.backgrounds()), tuning_speech.languages())
    return list(chain.from_iterable(found))


if __name__ == "__main__":
    model = SpeechModel.load(sys.argv[1])
    with workers() as executor:
        trials = all_trials(model, executor)
    fits = calibration(trials)
    branches = {language: replace(branch, calibration=fits) for language, branch in model.branches.items()}
    replace(model, calibration=fits, branches=branches).save(BUILT_IN_FOLDER / f"{sys.argv[1]}.fewvox")
