"""Looking a corpus over before any long work."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from fewvox import audio, outputs, progress
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Utterance
from fewvox.language.rare_phones import RARE_BELOW
from fewvox.language.sources import Sources, choose, files_of
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs, ordered_map, workers
from fewvox.text.pronunciation import Pronouncer, Word
from fewvox.text.pronunciation.lexicon import render_lexicon
from fewvox.text.tokens import word_key

if TYPE_CHECKING:
    from fewvox.language.acoustic.model import ModelLike

# Fast speech has about 20 phones a second.
_MAX_PHONES_A_SECOND = 35
_BATCH_FILES = 8


@dataclass(frozen=True)
class Tally:
    """Something that occurs `count` times in the corpus, and a reason or an example."""

    label: str
    count: int
    note: str = ""


@dataclass(frozen=True)
class CheckResult:
    """What the usable utterances hold. Tallies come most frequent first."""

    recordings: int
    utterances: int
    minutes: float
    speakers: int
    corrected_utterances: int
    words: int
    distinct_words: int
    pronounced: bool
    """Whether any source of pronunciations was given. If not, the tallies are empty."""
    phones: tuple[Tally, ...]
    unknown_words: tuple[Tally, ...]
    unknown_symbols: tuple[Tally, ...]
    outcomes: tuple[Outcome, ...]

    @property
    def rare_phones(self) -> tuple[Tally, ...]:
        return tuple(phone for phone in self.phones if phone.count < RARE_BELOW)

    def __repr__(self) -> str:
        unknown = f"{len(self.unknown_words)} unknown words" if self.pronounced else "words not checked"
        return f"<CheckResult: {self.minutes:.1f} minutes, {self.speakers} speakers, {unknown}; {tally(self.outcomes)}>"


def check(
    corpus: PathLike,
    *,
    model: "ModelLike | None" = None,
    tier: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    write_lexicon: PathLike | None = None,
    overwrite: bool = False,
    jobs: Jobs = None,
    **sources: Unpack[Sources],
) -> CheckResult:
    """Read and pronounce a corpus as `align` would, decoding all of its speech.

    write_lexicon: a file for the pronunciations that `align` would use, with the unknown words to fill in.
    overwrite: replace that file even if it holds corrections.
    """
    pronouncer = choose(model, encoding, sources, required=False)
    found = read_corpus(corpus, tier=tier, encoding=encoding, ignore=[*files_of(sources), write_lexicon], drafts=True)
    if write_lexicon is not None:
        remembered = [model] if isinstance(model, str | Path) else []
        outputs.check([write_lexicon], [*found.files, *files_of(sources), *remembered], overwrite=overwrite)
    batches = [found.utterances[at : at + _BATCH_FILES] for at in range(0, len(found.utterances), _BATCH_FILES)]
    outcomes, usable, seconds = list(found.problems), [], 0.0
    counts: Counter[Word] = Counter()
    with workers(jobs) as executor:
        measured = chain.from_iterable(ordered_map(executor, _measure, batches))
        lengths = progress.track(measured, "Reading audio", len(found.utterances))
        for length, utterance in zip(lengths, found.utterances, strict=True):
            words = pronouncer.transcribe(utterance.text)
            outcomes.append(length if isinstance(length, Outcome) else _judge(utterance, words, length, pronouncer))
            if not isinstance(length, Outcome) and outcomes[-1].status != "failed":
                usable.append(utterance)
                seconds += length
                counts.update(word for word in words if not word.noise)
    if write_lexicon is not None and usable:
        outputs.write(write_lexicon, render_lexicon(counts), overwrite=overwrite)
    known = {word: count for word, count in counts.items() if word.pronunciations}
    unknown = {word: count for word, count in counts.items() if pronouncer and not word.pronunciations}
    spellings = {word_key(word.label): word.label for word in reversed(unknown)}
    letters = {letter for word in known for letter in word_key(word.label)}
    strange = {s for s in set().union(*spellings) - letters if pronouncer.why_unknown(s)}
    return CheckResult(
        recordings=len({utterance.name for utterance in usable}),
        utterances=len(usable),
        minutes=seconds / 60,
        speakers=len({utterance.speaker for utterance in usable}),
        corrected_utterances=sum(utterance.corrected for utterance in usable),
        words=counts.total(),
        distinct_words=len({word_key(word.label) for word in counts}),
        pronounced=bool(pronouncer),
        phones=_tally((p, n, word.label) for word, n in known.items() for p in word.pronunciations[0].phones),
        unknown_words=_tally(
            (spellings[word_key(word.label)], n, pronouncer.why_unknown(word.label)) for word, n in unknown.items()
        ),
        unknown_symbols=_tally(
            (s, n, word.label) for word, n in unknown.items() for s in word_key(word.label) if s in strange
        ),
        outcomes=tuple(outcomes),
    )


def _measure(utterances: Sequence[Utterance]) -> list[float | Outcome]:
    """The seconds of each utterance, or why it cannot be read."""
    lengths: list[float | Outcome] = []
    for utterance in utterances:
        try:
            blocks = audio.blocks(utterance.audio, start=utterance.start, end=utterance.end, channel=utterance.channel)
            lengths.append(sum(map(len, blocks)) / audio.probe(utterance.audio).rate)
        except InputError as error:
            lengths.append(Outcome(utterance.label, "failed", str(error)))
    return lengths


def _judge(utterance: Utterance, words: Sequence[Word], seconds: float, pronouncer: Pronouncer) -> Outcome:
    if not words:
        return Outcome(utterance.label, "failed", "Its transcript has no words. Type what the recording says.")
    phones = sum(min((len(variant.phones) for variant in word.pronunciations), default=1) for word in words)
    if phones > _MAX_PHONES_A_SECOND * seconds:
        reason = f"Its {len(words)} words cannot be said in {seconds:.2f} s. Check the transcript and the times."
        return Outcome(utterance.label, "failed", reason)
    if pronouncer and not any(word.pronunciations or word.noise for word in words):
        return Outcome(utterance.label, "doubtful", "None of its words has a pronunciation. Add them to a lexicon.")
    return Outcome(utterance.label)


def _tally(items: Iterable[tuple[str, int, str]]) -> tuple[Tally, ...]:
    """Sum (label, count, note) by label, keeping the first note."""
    counts: Counter[str] = Counter()
    notes: dict[str, str] = {}
    for label, count, note in items:
        counts[label] += count
        notes.setdefault(label, note)
    return tuple(Tally(label, count, notes[label]) for label, count in counts.most_common())
