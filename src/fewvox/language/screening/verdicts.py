"""The verdict on each utterance: how it ended, which stretches to check, and whether to train on it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from fewvox.codebooks.pauses import loud_stretches
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.formats.annotations.doubts import MISFIT, OTHER_SOUND, UNTRANSCRIBED, unspoken
from fewvox.formats.annotations.stretches import union
from fewvox.formats.records import Interval, Span, Utterance
from fewvox.language.acoustic.clips import LONG_FRAMES, Clip
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.screening.long_audio import Cutting
from fewvox.language.screening.pieces import ScreenedClip, judge
from fewvox.outcomes import Outcome

# An utterance is not trusted at all once this share of its text, or of its speech, has been left out.
_MOST_LEFT_OUT = 0.25
# Even beside a single word, this much is let pass.
_SPARE_SECONDS = 0.4
# A long recording is doubtful if more of its words than this were not found.
_MOST_UNSPOKEN = 5
_LISTED = 10
_MARK_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class ScreenedUtterance:
    """An utterance that could be read."""

    utterance: Utterance
    parts: tuple[ScreenedClip, ...]
    outcome: Outcome
    doubts: tuple[Interval, ...]
    """The stretches to check. They may overlap."""
    is_trusted: bool
    """Whether the parts that fit may be trained on."""


def pieces_of(clips: Iterable[Clip], cuttings: Mapping[Clip, Cutting]) -> list[Clip]:
    return [piece for clip in clips for piece in (cuttings[clip].parts if clip in cuttings else (clip,))]


def screen(
    acoustic: AcousticModel, clips: Sequence[Clip], cuttings: Mapping[Clip, Cutting], executor: Executor
) -> tuple[ScreenedUtterance, ...]:
    """Judge the short clips, and the long ones by their `cuttings`."""
    judged = judge(acoustic, pieces_of(clips, cuttings), executor, "Checking transcripts")
    return tuple(
        _screened(clip, tuple(next(judged) for _ in pieces_of([clip], cuttings)), cuttings.get(clip)) for clip in clips
    )


def lacks_much(parts: Sequence[ScreenedClip], gap_seconds: float = 0.0) -> bool:
    """Whether so much of the speech has no fitting text that the transcript may be half of one, or another's.

    gap_seconds: untranscribed speech outside the parts.
    """
    lost = spoken = gap_seconds
    for part in parts:
        spoken += part.speech_seconds
        lost += part.speech_seconds if part.doubt else part.gap_seconds
    return lost > max(_MOST_LEFT_OUT * spoken, _SPARE_SECONDS)


def _screened(clip: Clip, parts: tuple[ScreenedClip, ...], cutting: Cutting | None) -> ScreenedUtterance:
    label, between, missing = clip.utterance.label, cutting.gaps if cutting else (), cutting.unspoken if cutting else ()
    gaps = union([*between, *(gap for part in parts for gap in part.gaps)])
    misfits, lost_words = [part.misfit for part in parts if part.misfit], sum(len(run.words) for run in missing)
    trusted = not lacks_much(parts, cutting.gap_seconds if cutting else 0.0)
    trusted = trusted and lost_words <= _MOST_LEFT_OUT * len(clip.words)
    notes = {
        "Untranscribed speech was left out at": _listed(gaps),
        "Text that was not heard was left out:": [
            f'words {run.words.start + 1}-{run.words.stop} ("{_quoted(clip, run.words)}")' for run in missing
        ],
        "The text fits badly at": _listed(misfits) if cutting else [],
    }
    reasons = [f"{lead} {', '.join(listed)}." for lead, listed in notes.items() if listed]
    if not parts:
        outcome = Outcome(label, "failed", "None of its transcript was found in it. Check that they belong together.")
    elif not cutting and parts[0].doubt:
        outcome = Outcome(label, "doubtful" if parts[0].scored else "failed", " ".join([parts[0].doubt, *reasons]))
    else:
        outcome = Outcome(label, "done" if trusted and lost_words <= _MOST_UNSPOKEN else "doubtful", " ".join(reasons))
    if note := clip.utterance.note:
        outcome = replace(outcome, reason=f"{outcome.reason} {note}".strip())
    doubts = [*(Interval(*gap, UNTRANSCRIBED) for gap in gaps), *(Interval(*misfit, MISFIT) for misfit in misfits)]
    doubts += (Interval(*_widened(run.span, clip), unspoken(_quoted(clip, run.words))) for run in missing)
    doubts += _other_sounds(clip, parts, gaps)
    return ScreenedUtterance(clip.utterance, parts, outcome, tuple(doubts), trusted)


def _other_sounds(clip: Clip, parts: Sequence[ScreenedClip], gaps: Sequence[Span]) -> Iterator[Interval]:
    """Music, laughter and the like, which were aligned as pauses and are about as loud as the words."""
    spoken = np.zeros(clip.frames, bool)
    for part in parts:
        if part.scored:
            spoken[part.clip.first :][: part.clip.frames] = part.scored.segmentation.speech()
    for gap in gaps:
        spoken[slice(*(round((time - clip.start) / FRAME_SECONDS) for time in gap))] = True
    energy = np.concatenate([clip.front_end.energies(piece.features()) for piece in clip.pieces(LONG_FRAMES)])
    return (Interval(*clip.span(first, stop), OTHER_SOUND) for first, stop in loud_stretches(energy, spoken))


def _widened(span: Span, clip: Clip) -> Span:
    """Long enough to be seen and clicked on."""
    more = max(0.0, _MARK_SECONDS - (span[1] - span[0])) / 2
    return max(clip.start, span[0] - more), min(clip.end, span[1] + more)


def _listed(spans: Iterable[Span]) -> list[str]:
    return [f"{start:.1f}-{end:.1f} s" for start, end in spans]


def _quoted(clip: Clip, words: range) -> str:
    return " ".join(clip.words[index].label for index in words[:_LISTED]) + (" ..." if len(words) > _LISTED else "")
