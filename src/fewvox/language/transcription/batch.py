"""Drafting transcripts of files, folders and arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from numpy.typing import ArrayLike

from fewvox import audio, progress
from fewvox.arrays import Floats
from fewvox.dsp.filterbank import RATE_HZ
from fewvox.errors import InputError, SilenceError
from fewvox.files import PathLike, check_encoding
from fewvox.formats.corpora.undrafted import find_undrafted
from fewvox.formats.drafts.output import SUFFIXES, DraftFile, check_format, check_outputs, draft_path
from fewvox.formats.drafts.vacancies import Vacancies
from fewvox.formats.records import Alignment, Interval, Utterance
from fewvox.formats.reports import alignment_report_path, mark_outdated
from fewvox.language.acoustic.clips import Clip, analyse, analyse_samples, batches, processes_for
from fewvox.language.acoustic.detection import SpeechDetector
from fewvox.language.acoustic.model import ModelLike, SpeechModel, as_model
from fewvox.language.transcription.planning import drafted, plan
from fewvox.language.transcription.segmenting import WINDOW_FRAMES, Activity, detect
from fewvox.language.transcription.transcriber import LONGEST_SECONDS, Transcriber
from fewvox.language.transcription.waveform import Waveform, samples_of
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs, in_groups, ordered_map, workers
from fewvox.workspace import scratch_folder, workspace

# Short recordings are read together up to this length, and their samples then deleted, so that little disk is needed.
_GROUP_SECONDS = 1800.0
# A task has about this much speech: little, so that all cores finish together.
_TASK_FRAMES = 500


@dataclass(frozen=True)
class TranscriptionResult:
    drafts: tuple[Alignment, ...]
    """The utterances drafted in this run, in order. Each has its text in `utterance`, and has words but no phones."""
    outcomes: tuple[Outcome, ...]
    """One for each recording."""
    files: tuple[Path, ...] = ()

    @property
    def summary(self) -> str:
        minutes = sum((d.utterance.end or 0.0) - d.utterance.start for d in self.drafts) / 60
        confidence = sum(draft.confidence for draft in self.drafts) / max(1, len(self.drafts))
        count = f"{len(self.drafts)} utterance" + "s" * (len(self.drafts) != 1)
        return f"Drafted {count} in {minutes:.1f} minutes of speech, with a mean confidence of {confidence:.0%}."

    def __repr__(self) -> str:
        return f"<TranscriptionResult: {len(self.drafts)} utterances; {tally(self.outcomes)}>"


@dataclass(frozen=True)
class _Recording:
    file: DraftFile
    vacancies: Vacancies
    seconds: float


def transcribe(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    model: ModelLike,
    format: str | None = None,
    lm: PathLike | None = None,
    tier: str | Sequence[str] | None = None,
    encoder: PathLike | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
    jobs: Jobs = None,
) -> TranscriptionResult:
    """Draft a transcript of each recording, and write it under `output`. Corrections that are there already stay.

    inputs: recordings, folders, or ELAN and Praat files whose empty segments are to be filled.
    model: from `adapt(transcribe=True)`.
    format: eaf, textgrid, json, srt, vtt or txt. By default that of the file being filled, or else eaf.
    lm: more text of the language.
    tier: the tiers to fill; `*` is a wildcard. For a recording with no annotation, the name of its tier.
    overwrite: also replace files that fewvox did not write, and edited drafts in formats other than ELAN's and Praat's.
    """
    check_format(format)
    check_encoding(encoding)
    if output is not None and Path(output).exists() and not Path(output).is_dir():
        raise InputError(f"The output {output} is a file. Give a folder.")
    transcriber = Transcriber(loaded := as_model(model, encoder), lm=lm, encoding=encoding)
    found = find_undrafted(inputs, SUFFIXES[format.lower()] if format else "")
    tiers, outcomes = [tier] if isinstance(tier, str) else list(tier or ()), list(found.problems)
    recordings = []
    for utterance in found.utterances:
        try:
            path = None if output is None else draft_path(utterance, output, format)
            file = DraftFile(utterance, path, tiers, encoding, overwrite)
            recordings.append(_Recording(file, file.vacancies(), audio.probe(utterance.audio).seconds))
        except InputError as error:
            outcomes.append(Outcome(utterance.name, "failed", str(error)))
    named = [path for path in (model, lm) if path and not isinstance(path, SpeechModel)]
    check_outputs([recording.file for recording in recordings], [*found.files, *named], overwrite=overwrite)
    if output is not None and recordings:
        mark_outdated(alignment_report_path(output))
    drafts, files = list[Alignment](), []
    with workers(
        jobs, processes_for(loaded.codebook, [recording.file.recording for recording in recordings])
    ) as executor:
        for recording, own in _drafted(transcriber, recordings, executor):
            name = recording.file.recording.name
            try:
                if isinstance(own, InputError):
                    raise own
                written, notes = recording.file.write([draft for draft in own if draft.words], recording.seconds)
            except (InputError, OSError) as error:
                outcomes.append(Outcome(name, "failed", str(error)))
                continue
            drafts += written
            files += [recording.file.path] if recording.file.path else []
            outcomes.append(Outcome(name, "done", " ".join([*_lacking(recording.vacancies, own), *notes])))
    return TranscriptionResult(tuple(drafts), tuple(outcomes), tuple(files))


def transcribe_audio(
    samples: ArrayLike,
    rate: float,
    *,
    model: ModelLike,
    lm: PathLike | None = None,
    encoder: PathLike | None = None,
    encoding: str = "utf-8",
    jobs: Jobs = None,
) -> tuple[Alignment, ...]:
    """The utterances of one recording that is in memory, each with its text, words and confidence."""
    transcriber = Transcriber(as_model(model, encoder), lm=lm, encoding=encoding)
    try:
        mono = audio.from_array(samples, rate, RATE_HZ)
    except SilenceError:
        return ()
    file = DraftFile(Utterance("audio", Path(), "", ""), None)
    with workspace(jobs) as (executor, folder):
        clip = analyse_samples(file.recording, _blocks(mono), folder / "audio", Waveform())
        decode, find = partial(_decode_clips, transcriber), partial(detect, SpeechDetector(near_only=False))
        (drafts,) = _drafts_of([clip], [file.vacancies()], find, decode, executor, lambda _: None)
    return tuple(draft for draft in drafts if draft.words)


def _blocks(samples: Floats) -> Iterator[Floats]:
    return (samples[at : at + 10 * RATE_HZ] for at in range(0, len(samples), 10 * RATE_HZ))


def _lacking(vacancies: Vacancies, drafts: Sequence[Alignment]) -> list[str]:
    if empty := [draft.utterance for draft in drafts if not draft.words]:
        return [f"No words were heard in {len(empty)} of its segments, the first at {empty[0].start:.2f} s."]
    return [] if drafts else ["It has no speech left to draft." if vacancies.taken else "No speech was found in it."]


def _drafted(
    transcriber: Transcriber, recordings: Sequence[_Recording], executor: Executor
) -> Iterator[tuple[_Recording, list[Alignment] | InputError]]:
    """Each recording as soon as it is done, with its drafts or the reason why it cannot be read."""
    # A cluster is sent each of these once, with its model.
    decode, find = partial(_decode_clips, transcriber), partial(detect, SpeechDetector(near_only=False))
    total, done = sum(recording.seconds for recording in recordings), 0.0
    progress.report("Transcribing", 0, total)
    for group in in_groups(recordings, lambda recording: recording.seconds, _GROUP_SECONDS):
        with scratch_folder() as folder:
            with progress.watch(None):
                whole = [recording.file.recording for recording in group]
                analysed = analyse(whole, folder, executor, Waveform(), silence_fails=False)
            read = [(clip, r.vacancies) for clip, r in zip(analysed, group, strict=True) if isinstance(clip, Clip)]
            advance = partial(_advance, done, sum(recording.seconds for recording in group), total)
            drafts = _drafts_of([clip for clip, _ in read], [own for _, own in read], find, decode, executor, advance)
            for recording, clip in zip(group, analysed, strict=True):
                if isinstance(clip, Clip):
                    yield replace(recording, seconds=clip.seconds), next(drafts)
                else:
                    yield recording, [] if clip.status == "done" else InputError(clip.reason)
                done += recording.seconds
        progress.report("Transcribing", done, total)


def _advance(before: float, seconds: float, total: float, share: float) -> None:
    progress.report("Transcribing", before + share * seconds, total)


def _drafts_of(
    clips: Sequence[Clip],
    vacancies: Sequence[Vacancies],
    find: Callable[[tuple[Clip, int]], Activity],
    decode: Callable[[Sequence[Clip]], list[list[Interval]]],
    executor: Executor,
    advance: Callable[[float], None],
) -> Iterator[list[Alignment]]:
    """The drafts of each clip, with those that got no words. advance: is told the share of the work that is done."""
    windows = [[(clip, first) for first in range(0, clip.frames, WINDOW_FRAMES)] for clip in clips]
    detected = ordered_map(executor, find, chain.from_iterable(windows))
    activities = (Activity.joined(list(islice(detected, len(own)))) for own in windows)
    plans = [plan(free, activity, LONGEST_SECONDS) for free, activity in zip(vacancies, activities, strict=True)]
    pieces = (clip.part(*piece, ()) for clip, own in zip(clips, plans, strict=True) for t in own for piece in t.pieces)
    groups = batches(pieces, _TASK_FRAMES)

    def decoded() -> Iterator[list[Interval]]:
        for count, words in enumerate(ordered_map(executor, decode, groups), 1):
            advance(count / len(groups))
            yield from words

    words = decoded()
    for clip, tasks in zip(clips, plans, strict=True):
        yield [drafted(task, list(islice(words, len(task.pieces))), clip.utterance) for task in tasks]


def _decode_clips(transcriber: Transcriber, clips: Sequence[Clip]) -> list[list[Interval]]:
    return [transcriber.words(transcriber.front_end.frames(samples_of(clip))) for clip in clips]
