"""Aligning each clip to its transcript and judging the fit, with the reason for any doubt."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from fewvox import progress
from fewvox.arrays import Bools, Floats
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.formats.annotations.stretches import overlaps
from fewvox.formats.records import Interval, Utterance
from fewvox.language.acoustic.clips import Clip, batches
from fewvox.language.acoustic.corrected import fixed_segmentation, is_fixed
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.viterbi import Segmentation, guided_scores, viterbi_align
from fewvox.language.screening.doubts import MISFIT, UNTRANSCRIBED
from fewvox.language.screening.fit import TranscriptFit
from fewvox.language.screening.long_audio import Cutting
from fewvox.outcomes import Outcome
from fewvox.parallel import ordered_map

# A long recording is doubtful as a whole once this share of its text, or of its length, has been left out.
_MOST_LEFT_OUT = 0.25
_LISTED = 10


@dataclass(frozen=True, eq=False)
class ScoredSegmentation:
    segmentation: Segmentation
    confidences: Floats
    """One for each segment."""
    quiet: Bools
    """One for each frame."""


@dataclass(frozen=True, eq=False)
class ScreenedClip:
    """A short clip, or a piece of a long one."""

    clip: Clip
    scored: ScoredSegmentation | None
    """The kept phones where there are any, and else the best path. None if the words do not fit in the time."""
    doubt: str


@dataclass(frozen=True, eq=False)
class ScreenedUtterance:
    """An utterance that could be read."""

    utterance: Utterance
    parts: tuple[ScreenedClip, ...]
    outcome: Outcome
    doubts: tuple[Interval, ...] = ()


def pieces_of(clips: Iterable[Clip], cuttings: Mapping[Clip, Cutting]) -> list[Clip]:
    return [piece for clip in clips for piece in (cuttings[clip].parts if clip in cuttings else (clip,))]


def judge(acoustic: AcousticModel, pieces: Sequence[Clip], executor: Executor, stage: str) -> list[ScreenedClip]:
    groups = batches(pieces)
    judged = chain.from_iterable(
        progress.track(ordered_map(executor, partial(_judge, acoustic), groups), stage, len(groups))
    )
    return [ScreenedClip(piece, *verdict) for piece, verdict in zip(pieces, judged, strict=True)]


def screen(
    acoustic: AcousticModel, clips: Sequence[Clip], cuttings: Mapping[Clip, Cutting], executor: Executor
) -> tuple[ScreenedUtterance, ...]:
    """Judge the short clips, and the long ones by their `cuttings`."""
    judged, items = iter(judge(acoustic, pieces_of(clips, cuttings), executor, "Checking transcripts")), []
    for clip in clips:
        parts = tuple(next(judged) for _ in pieces_of([clip], cuttings))
        outcome = _long_outcome(clip, parts, cuttings[clip]) if clip in cuttings else _short_outcome(parts[0])
        if note := clip.utterance.note:
            outcome = replace(outcome, reason=f"{outcome.reason} {note}".strip())
        doubts = [Interval(*gap, UNTRANSCRIBED) for gap in cuttings[clip].gaps] if clip in cuttings else []
        doubts += (Interval(p.clip.start, p.clip.end, MISFIT) for p in parts if p.doubt)
        items.append(ScreenedUtterance(clip.utterance, parts, outcome, tuple(doubts)))
    return tuple(items)


def _judge(acoustic: AcousticModel, clips: Iterable[Clip]) -> list[tuple[ScoredSegmentation | None, str]]:
    return [_verdict(acoustic, clip) for clip in clips]


def _verdict(acoustic: AcousticModel, clip: Clip) -> tuple[ScoredSegmentation | None, str]:
    """Kept phones are screened too: the transcript like any other, and then their own times."""
    scores, utterance = guided_scores(acoustic, clip), clip.utterance
    if segmentation := viterbi_align(acoustic, clip, scores):
        fit = TranscriptFit.of(acoustic, segmentation, scores)
        doubt = fit.doubt(clip.start)
    else:
        said = f"{len(clip.words)} words" if len(clip.words) > 1 else "word"
        seconds = clip.frames * FRAME_SECONDS
        fit, doubt = None, f"Its {said} cannot be said in {seconds:.2f} s. Check the transcript and the audio."
    if is_fixed(clip):
        fit = TranscriptFit.of(acoustic, fixed_segmentation(acoustic, clip, scores), scores)
        edited = sum(overlaps(utterance.edits, word.start, word.end) for word in utterance.words)
        # Whoever has corrected most of the words has listened to them, and knows better than the model.
        if utterance.corrected and 2 * edited >= len(utterance.words):
            doubt = ""
        elif not doubt and fit.is_misplaced:
            doubt = (
                "The times that it already had do not fit the recording. Clear its words and phones to align it afresh."
            )
    return ScoredSegmentation(fit.segmentation, fit.confidences(), scores.pause > 0) if fit else None, doubt


def _short_outcome(part: ScreenedClip) -> Outcome:
    if not part.doubt:
        return Outcome(part.clip.utterance.label)
    return Outcome(part.clip.utterance.label, "doubtful" if part.scored else "failed", part.doubt)


def _long_outcome(clip: Clip, parts: Sequence[ScreenedClip], cutting: Cutting) -> Outcome:
    if not parts:
        return Outcome(
            clip.utterance.label, "failed", "None of its transcript was found in it. Check that they belong together."
        )
    doubted = [part.clip for part in parts if part.doubt]
    notes = {
        "Untranscribed speech was left out at": [f"{start:.1f}-{end:.1f} s" for start, end in cutting.gaps],
        "Text that was not heard was left out:": [_quoted(clip, words) for words in cutting.unspoken],
        "The text fits badly at": [f"{c.start:.1f}-{c.start + c.frames * FRAME_SECONDS:.1f} s" for c in doubted],
    }
    lost_seconds = sum(end - start for start, end in cutting.gaps) + FRAME_SECONDS * sum(c.frames for c in doubted)
    lost = max(lost_seconds / clip.seconds, sum(map(len, cutting.unspoken)) / len(clip.words))
    reason = " ".join(f"{lead} {', '.join(listed)}." for lead, listed in notes.items() if listed)
    return Outcome(clip.utterance.label, "doubtful" if lost > _MOST_LEFT_OUT else "done", reason)


def _quoted(clip: Clip, words: range) -> str:
    text = " ".join(clip.words[index].label for index in words[:_LISTED]) + (" ..." if len(words) > _LISTED else "")
    return f'words {words.start + 1}-{words.stop} ("{text}")'
