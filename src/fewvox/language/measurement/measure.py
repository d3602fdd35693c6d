"""`measure`: the duration, intensity, pitch and formants of every phone of a corpus."""

import logging
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Unpack

import numpy as np

from fewvox import outputs, progress
from fewvox.arrays import Floats
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.annotations.stretches import Stretch, middle
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Alignment, Corpus, Interval, Utterance
from fewvox.language.acoustic.model import DEFAULT, ModelLike, SpeechModel, as_model
from fewvox.language.alignment.intervals import UNKNOWN_PHONE, time_items
from fewvox.language.alignment.turns import divide_turns
from fewvox.language.measurement.acoustics import Prosody, measure_prosody
from fewvox.language.measurement.aligned import Doubts, on_their_channels, with_phones
from fewvox.language.measurement.ceilings import formants_by_voice
from fewvox.language.measurement.labels import Context, describe
from fewvox.language.measurement.table import PhoneMeasurement, check_table, write_table
from fewvox.language.screening.channels import ChannelLike, Channels, as_channels, check_tiers
from fewvox.language.screening.corpus import ScreenedCorpus, screen_corpus
from fewvox.language.sources import NO_PRONUNCIATIONS, Sources, choose, files_of
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs, ordered_map
from fewvox.text.pronunciation import Pronouncer
from fewvox.workspace import workspace

_LOWEST_CEILING_HZ, _HIGHEST_CEILING_HZ = 3000, 10000
_NO_PHONES = f"Name the folder that an aligner wrote with `aligned=`, or have it aligned here. {NO_PRONUNCIATIONS}"
_STALE = "Its transcript differs from its aligned words, which were measured as they are. Align it again."
_NO_RECORDINGS = "note: If this is an aligner's output, give the corpus instead, and name this folder with `aligned=`."


@dataclass(frozen=True)
class MeasurementResult:
    phones: tuple[PhoneMeasurement, ...]
    """By recording, and then in order of time."""
    outcomes: tuple[Outcome, ...]
    unknown_words: Mapping[str, str]
    """Words that this run aligned as unknown speech, commonest first, each with the reason."""

    def __repr__(self) -> str:
        return f"<MeasurementResult: {len(self.phones)} phones; {tally(self.outcomes)}>"


class _Timed(NamedTuple):
    alignment: Alignment
    """Its utterance has its words and phones too."""
    outcome: Outcome


def measure(
    corpus: PathLike,
    output: PathLike | None = None,
    *,
    aligned: PathLike | None = None,
    ceiling: float | None = None,
    model: ModelLike = DEFAULT,
    encoder: PathLike | None = None,
    tier: str | Sequence[str] | None = None,
    channel: ChannelLike = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
    jobs: Jobs = None,
    **sources: Unpack[Sources],
) -> MeasurementResult:
    """Measure every phone of a corpus or of `align`'s output folder, and write the table `output` if that is given.

    An utterance with no phones yet is aligned first, if `sources` or `model` say how its words are pronounced.
    aligned: the folder in which fewvox or the Montreal Forced Aligner wrote this corpus's alignments.
    ceiling: one formant ceiling in hertz for everyone. By default each voice gets its own.
    channel: `left`, `right`, `mix` or a number counted from 0, or a dict of those by tier. By default it is found.
    overwrite: replace a file at `output` that fewvox did not write, or that was edited since.
    """
    if ceiling is not None and not _LOWEST_CEILING_HZ <= ceiling <= _HIGHEST_CEILING_HZ:
        raise InputError(f"`ceiling=` must be between {_LOWEST_CEILING_HZ} and {_HIGHEST_CEILING_HZ} Hz.")
    loaded, channels = as_model(model, encoder), as_channels(channel)
    pronouncer = choose(loaded, encoding, sources, required=False)
    read = read_corpus(corpus, tier=tier, encoding=encoding, ignore=files_of(sources), drafts=True)
    found, doubts = with_phones(read, aligned, encoding)
    if output is not None:
        model_files = [] if isinstance(model, SpeechModel) else [model]
        check_table(output, [*found.files, *files_of(sources), *model_files], overwrite=overwrite)
    if not read.utterances and aligned is None:
        logging.getLogger("fewvox").warning(_NO_RECORDINGS)
    if not (pronouncer or found.problems or any(u.phones or u.note for u in found.utterances)):
        raise InputError(f"{aligned or corpus} has no tiers of words and phones for these recordings. {_NO_PHONES}")
    ready, unaligned = list[Utterance](), list[Utterance]()
    for utterance in found.utterances:
        if not pronouncer or (utterance.phones and not utterance.stale):
            ready.append(utterance)
        else:
            unaligned.append(utterance if utterance.phones else replace(utterance, corrected=False, imported=False))
    waiting = divide_turns(
        Corpus(tuple(unaligned)), loaded, pronouncer, adapt=True, encoding=encoding, jobs=jobs, channels=channels
    )
    check_tiers(channels, [*ready, *waiting.utterances])
    unknown_words: Mapping[str, str] = {}
    with workspace(jobs) as (executor, folder):
        results = [*found.problems, *_as_they_stand(ready, doubts, channels, executor)]
        if unaligned:
            speech = screen_corpus(waiting, loaded, pronouncer, folder, executor, fine=True, channels=channels)
            results += _newly_aligned(speech, executor)
            unknown_words = speech.unknown_words
        timed, outcomes = [r for r in results if isinstance(r, _Timed)], [r for r in results if isinstance(r, Outcome)]
        usable = []
        prosodies = ordered_map(executor, _prosody, [alignment.utterance for alignment, _ in timed])
        for (alignment, outcome), prosody in zip(
            timed, progress.track(prosodies, "Measuring", len(timed)), strict=True
        ):
            if isinstance(prosody, Outcome):
                outcomes.append(prosody)
            else:
                outcomes.append(outcome)
                usable.append((alignment, prosody))
        rows = sorted(_rows(usable, pronouncer, ceiling, executor), key=lambda row: (row.path, row.start))
    if output is not None and rows:
        outputs.deliver(output, partial(write_table, rows, overwrite=overwrite))
    return MeasurementResult(tuple(rows), tuple(outcomes), unknown_words)


def _as_they_stand(
    utterances: Sequence[Utterance], doubts: Doubts, channels: Channels, executor: Executor
) -> Iterator[_Timed | Outcome]:
    for utterance in on_their_channels(utterances, channels, executor):
        if not utterance.phones:
            yield Outcome(utterance.label, "failed", f"{utterance.note or 'It has no phones.'} {_NO_PHONES}")
            continue
        doubt, marked = _STALE if utterance.stale else "", doubts.get((utterance.name, utterance.tier), ())
        outcome = Outcome(utterance.label, "doubtful" if doubt else "done", doubt or utterance.note)
        yield _Timed(Alignment(utterance, utterance.words, utterance.phones, 1.0, doubt, marked), outcome)


def _newly_aligned(speech: ScreenedCorpus, executor: Executor) -> Iterator[_Timed | Outcome]:
    yield from (outcome for outcome in speech.outcomes if outcome.status == "failed")
    items = [item for item in speech.items if item.outcome.status != "failed"]
    for item, alignment in zip(items, time_items(speech.acoustic, items, executor), strict=True):
        utterance = replace(alignment.utterance, words=alignment.words, phones=alignment.phones)
        yield _Timed(replace(alignment, utterance=utterance), item.outcome)


def _prosody(utterance: Utterance) -> Prosody | Outcome:
    try:
        return measure_prosody(utterance)
    except InputError as error:
        return Outcome(utterance.label, "failed", str(error))


def _contexts(alignments: Sequence[Alignment], pronouncer: Pronouncer) -> list[list[Context]]:
    """Those of each alignment's phones. A neighbour may lie in the same speaker's next utterance."""
    tiers, found = defaultdict(list), {}
    for alignment in alignments:
        tiers[alignment.utterance.name, alignment.utterance.tier].append(Stretch(alignment.words, alignment.phones))
    for key, stretches in tiers.items():
        whole = Stretch.joined(stretches)
        found[key] = dict(zip(whole.phones, describe(whole.words, whole.phones, pronouncer), strict=True))
    return [[found[a.utterance.name, a.utterance.tier][phone] for phone in a.phones] for a in alignments]


def _rows(
    measured: Sequence[tuple[Alignment, Prosody]], pronouncer: Pronouncer, ceiling: float | None, executor: Executor
) -> Iterator[PhoneMeasurement]:
    alignments, pitches_hz = [alignment for alignment, _ in measured], [prosody.pitch_hz for _, prosody in measured]
    contexts = _contexts(alignments, pronouncer)
    vowels = [np.array([context.vowel is not False for context in own], bool) for own in contexts]
    formants = formants_by_voice([a.utterance for a in alignments], pitches_hz, vowels, ceiling, executor)
    for (alignment, prosody), own, (ceiling_hz, formants_hz) in zip(measured, contexts, formants, strict=True):
        values = np.column_stack((prosody.intensity_db, prosody.pitch_hz, formants_hz))
        for phone, context, numbers in zip(alignment.phones, own, values, strict=True):
            yield _row(alignment, phone, context, numbers, ceiling_hz)


def _row(
    alignment: Alignment, phone: Interval, context: Context, values: Floats, ceiling_hz: float
) -> PhoneMeasurement:
    """values: intensity, pitch and three formants."""
    intensity, pitch, f1, f2, f3 = (None if math.isnan(value) else value for value in values.tolist())
    if intensity is None or phone.label == UNKNOWN_PHONE or not (context.vowel or pitch):
        f1 = f2 = f3 = None
    utterance, word = alignment.utterance, context.word
    return PhoneMeasurement(
        utterance.name, utterance.speaker,
        word.label.strip() if word else "", word.start if word else None, word.end if word else None,
        phone.label.strip(), context.previous_phone, context.next_phone, context.vowel, context.stress, context.tone,
        phone.start, phone.end, phone.end - phone.start,
        intensity, pitch, f1, f2, f3, ceiling_hz,
        utterance.corrected, _doubt(alignment, middle(phone)),
    )  # fmt: skip


def _doubt(alignment: Alignment, time: float) -> str:
    """What is marked at this time, or else that the words are not the transcript's."""
    at = bisect_right(alignment.doubts, time, key=lambda doubt: doubt.start)
    if at and time <= alignment.doubts[at - 1].end:
        return alignment.doubts[at - 1].label
    return _STALE if alignment.doubt == _STALE else ""
