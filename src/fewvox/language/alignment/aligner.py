"""Forced alignment: the times of words and phones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Unpack

from numpy.typing import ArrayLike

from fewvox import audio
from fewvox.codebooks.normalisation import Normalisation
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.annotations.output import prepare_output, write_alignments
from fewvox.formats.corpus import read_corpus
from fewvox.formats.records import Alignment, Utterance, by_recording
from fewvox.formats.reports import alignment_report_path, mark_outdated
from fewvox.language.acoustic.clips import analyse_samples, processes_for
from fewvox.language.acoustic.model import DEFAULT, ModelLike, as_model
from fewvox.language.alignment.intervals import time_items
from fewvox.language.alignment.turns import divide_turns
from fewvox.language.screening.channels import ChannelLike, as_channels, check_tiers
from fewvox.language.screening.corpus import screen_clips, screen_corpus
from fewvox.language.screening.verdicts import ScreenedUtterance
from fewvox.language.sources import Sources, choose, files_of
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs
from fewvox.workspace import workspace

_CORRECTED = "Your corrections were kept. To align it afresh, clear its words and phones."
_IMPORTED = "It already had words and phones, which were kept and checked. To align it afresh, clear them."


@dataclass(frozen=True)
class AlignmentResult:
    alignments: tuple[Alignment, ...]
    outcomes: tuple[Outcome, ...]
    files: tuple[Path, ...]
    unknown_words: Mapping[str, str]
    """Words that were aligned as unknown speech, commonest first, each with the reason."""

    def __repr__(self) -> str:
        return f"<AlignmentResult: {tally(self.outcomes)}>"


def align(
    corpus: PathLike,
    output: PathLike | None = None,
    *,
    model: ModelLike = DEFAULT,
    encoder: PathLike | None = None,
    format: str = "textgrid",
    adapt: bool = True,
    tier: str | Sequence[str] | None = None,
    channel: ChannelLike = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
    jobs: Jobs = None,
    **sources: Unpack[Sources],
) -> AlignmentResult:
    """Align a corpus, or one recording with its transcript, and write a file for each recording under `output`.

    adapt: first adapt the model to this corpus, for this run only.
    tier: the transcript tiers of TextGrid and ELAN files.
    channel: `left`, `right`, `mix` or a number counted from 0, or a dict of those by tier. By default it is found.
    overwrite: also replace files that fewvox did not write. Corrections to earlier outputs are kept either way.
    """
    loaded, channels = as_model(model, encoder), as_channels(channel)
    pronouncer = choose(loaded, encoding, sources)
    found = read_corpus(corpus, tier=tier, encoding=encoding, ignore=files_of(sources), drafts=True)
    found = divide_turns(found, loaded, pronouncer, adapt=adapt, encoding=encoding, jobs=jobs, channels=channels)
    check_tiers(channels, found.utterances)
    given = by_recording(found.utterances)
    if output is not None:
        found = replace(found, files=(*found.files, *map(Path, files_of(sources))))
        found = prepare_output(found, output, format, encoding=encoding, overwrite=overwrite)
        mark_outdated(alignment_report_path(output))
    prepared = by_recording(found.utterances)
    alignments, files, outcomes = [], [], {}
    with workspace(jobs, processes_for(loaded.codebook, found.utterances)) as (executor, folder):
        speech = screen_corpus(found, loaded, pronouncer, folder, executor, adapt=adapt, fine=True, channels=channels)
        recordings: dict[str, list[ScreenedUtterance]] = {}
        for item in speech.items:
            outcomes[item] = item.outcome
            if item.outcome.status != "failed":
                recordings.setdefault(item.utterance.name, []).append(item)
        timed = time_items(speech.acoustic, list(chain.from_iterable(recordings.values())), executor)
        for name, items in recordings.items():
            alignments += (own := list(islice(timed, len(items))))
            outcomes |= {item: _noted(item.outcome, a.utterance) for item, a in zip(items, own, strict=True)}
            if output is None:
                continue
            try:
                read = given[name], prepared[name]
                files.append(write_alignments(own, output, format, encoding=encoding, overwrite=overwrite, read=read))
            except (InputError, OSError) as error:
                outcomes |= {item: Outcome(item.utterance.label, "failed", str(error)) for item in items}
    return AlignmentResult(
        tuple(alignments), (*speech.problems, *outcomes.values()), tuple(files), speech.unknown_words
    )


def _noted(outcome: Outcome, utterance: Utterance) -> Outcome:
    if not utterance.kept:
        return outcome
    note = "The other words keep their times." if utterance.stale else _CORRECTED if utterance.corrected else _IMPORTED
    return replace(outcome, reason=f"{outcome.reason} {note}".strip())


def align_audio(
    samples: ArrayLike,
    rate: float,
    text: str,
    *,
    model: ModelLike = DEFAULT,
    encoder: PathLike | None = None,
    jobs: Jobs = 1,
    **sources: Unpack[Sources],
) -> Alignment:
    """Align one recording that is in memory. Raises InputError if that cannot be done."""
    loaded = as_model(model, encoder)
    pronouncer, mono = choose(loaded, "utf-8", sources), audio.from_array(samples, rate, RATE_HZ)
    with workspace(jobs) as (executor, folder):
        utterance = Utterance("audio", Path(), text, "")
        clip = analyse_samples(utterance, [mono], folder / "audio", loaded.codebook.front_end, fine=True)
        clip = replace(
            clip, words=pronouncer.transcribe(text), normalisation=Normalisation.pooled([clip.normalisation])
        )
        speech = screen_clips([clip], loaded, pronouncer, executor, adapt=True)
        if speech.outcomes[0].status == "failed":
            raise InputError(speech.outcomes[0].reason)
        (alignment,) = time_items(speech.acoustic, speech.items, executor)
    return alignment
