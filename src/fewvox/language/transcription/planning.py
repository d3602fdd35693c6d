"""Deciding which frames of a recording are decoded, and where their words go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.formats.annotations.transcripts import speaker_name
from fewvox.formats.drafts.documents import Segment
from fewvox.formats.drafts.vacancies import Vacancies
from fewvox.formats.records import Alignment, Interval, Utterance
from fewvox.language.transcription.segmenting import Activity, Frames

# An empty interval of a TextGrid that lasts longer than this is a part of the recording that nobody has segmented.
_UNSEGMENTED_SECONDS = 60.0


@dataclass(frozen=True)
class Task:
    segment: Segment
    pieces: tuple[Frames, ...]
    """The stretches that are decoded, one at a time."""


def plan(vacancies: Vacancies, activity: Activity, longest_seconds: float) -> list[Task]:
    """A task for each utterance to draft, in order of time."""
    total, longest = len(activity.speech), round(longest_seconds / FRAME_SECONDS)

    def frames(start: float, end: float) -> Frames:
        return min(total, max(0, round(start / FRAME_SECONDS))), min(total, max(0, round(end / FRAME_SECONDS)))

    def marked(segment: Segment) -> Task:
        first, stop = frames(segment.start, segment.end)
        if stop <= first:
            return Task(segment, ())
        first, stop = activity.with_margins(first, stop)
        return Task(
            segment, tuple(activity.utterances(first, stop, longest) if stop - first > longest else [(first, stop)])
        )

    rest = activity.without([frames(*span) for span in vacancies.taken])
    gaps = list(zip(vacancies.gaps, rest.spoken_in([frames(*gap[1:]) for gap in vacancies.gaps]), strict=True))
    wide = [gap for gap, spoken in gaps if spoken and gap.end - gap.start > _UNSEGMENTED_SECONDS]
    segments = [*vacancies.segments, *(gap for gap, spoken in gaps if spoken and gap not in wide)]
    tasks, taken = list(map(marked, segments)), [*vacancies.taken, *(segment[1:] for segment in segments)]
    if vacancies.is_unsegmented or wide:
        rest = activity.without([frames(*span) for span in taken])
        for start, end in _between(taken, total * FRAME_SECONDS):
            for first, stop in rest.utterances(*frames(start, end), longest):
                times = max(start, round(first * FRAME_SECONDS, 3)), min(end, round(stop * FRAME_SECONDS, 3))
                if vacancies.is_unsegmented or any(gap.start <= sum(times) / 2 < gap.end for gap in wide):
                    tasks.append(Task(Segment(vacancies.free_tier, *times), ((first, stop),)))
    return sorted(tasks, key=lambda task: task.segment[1:])


def _between(spans: Sequence[tuple[float, float]], seconds: float) -> list[tuple[float, float]]:
    gaps, at = [], 0.0
    for start, end in [*sorted(spans), (seconds, seconds)]:
        gaps += [(at, start)] if start > at else []
        at = max(at, end)
    return gaps


def drafted(task: Task, decoded: Sequence[Sequence[Interval]], recording: Utterance) -> Alignment:
    """The draft of a task, from the words of each of its pieces. There may be none."""
    tier, start, end = task.segment
    words = [
        replace(word, start=word.start + first * FRAME_SECONDS, end=word.end + first * FRAME_SECONDS)
        for (first, _), own in zip(task.pieces, decoded, strict=True)
        for word in own
    ]
    # Each word keeps a millisecond inside the segment, which is the least that ELAN can show.
    placed, at, step = [], start, min(0.001, (end - start) / max(1, len(words)))
    for index, word in enumerate(words):
        last = end - step * (len(words) - 1 - index)
        begin = min(max(at, round(word.start, 3)), last - step)
        at = min(max(begin + step, round(word.end, 3)), last)
        placed.append(Interval(round(begin, 6), round(at, 6), word.label, float(word.confidence)))
    text = " ".join(word.label for word in placed)
    confidence = sum(word.confidence * len(word.label) for word in placed) / max(1, len(text.replace(" ", "")))
    speaker = speaker_name(recording, tier)
    utterance = replace(recording, text=text, speaker=speaker, start=start, end=end, tier=tier, draft=True)
    return Alignment(utterance, tuple(placed), (), confidence)
