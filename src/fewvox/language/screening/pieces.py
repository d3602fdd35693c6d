"""Aligning a short clip, or a piece of a long one, to its transcript and judging the fit.

The plain alignment stands unless some stretch fits badly. Then the search may leave gaps for speech that the transcript
lacks, and the clip is scored again in case some of its speech was taken for background.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

import numpy as np

from fewvox import progress
from fewvox.arrays import Bools, Floats
from fewvox.codebooks.normalisation import DECIBEL
from fewvox.codebooks.pauses import loud_frames
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.formats.annotations.stretches import overlaps
from fewvox.formats.records import Span
from fewvox.hmm.scores import Scores
from fewvox.language.acoustic.clips import Clip, batches
from fewvox.language.acoustic.corrected import fixed_segmentation, is_fixed
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.viterbi import Segmentation, guided_scores, viterbi_align
from fewvox.language.screening.fit import GAP_COST, TranscriptFit
from fewvox.parallel import ordered_map

# A shorter gap is a breath or a slip of the tongue, and is not worth a mark.
_LEAST_GAP_FRAMES = 20
# Given gaps, any words find some place. So they must then fit this well.
_LEAST_FIT_WITH_GAPS = 0.0
# Scoring a clip again doubles its cost, so it needs a reason: a gap, a doubt, or one of these. They are loud frames
# taken for background, a long phone, a weak stretch, and a word far under the loudest. Chosen on Slovenian interviews.
_IGNORED_FRAMES, _HELD_FRAMES, _WEAK_NATS, _QUIET_WORD = 20, 50, 36.0, 18 * DECIBEL
# Inside a sentence, short words are often that quiet. There they must last this long in all.
_QUIET_FRAMES = 20
# The new scores are used if they gain this many nats more.
_FOREGROUND_COST = 20.0
# They are also used if this share of the words' time is held sounds, whose own scores say little about their phones.
_SUNG_SHARE = 0.4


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
    misfit: Span | None
    """Where the doubt applies, in seconds of the recording."""
    gaps: tuple[Span, ...]
    """Speech that the transcript lacks, in seconds of the recording."""
    runs: tuple[tuple[int, int, slice], ...]
    """If there are gaps, the stretches that are well clear of them: each one's first frame, its end and its words."""
    speech_seconds: float
    gap_seconds: float
    """How much of that speech is in the gaps."""

    @property
    def summed_confidence(self) -> float:
        """Over the phones of its words."""
        return float(self.scored.confidences @ (self.scored.segmentation.words >= 0)) if self.scored else 0.0

    def trusted(self) -> list[Clip]:
        """What of the clip may be trained on."""
        if self.doubt:
            return []
        runs = [self.clip.part(first, stop, self.clip.words[words]) for first, stop, words in self.runs]
        return runs if self.gaps else [self.clip]


def judge(acoustic: AcousticModel, pieces: Sequence[Clip], executor: Executor, stage: str) -> Iterator[ScreenedClip]:
    """Each piece's verdict, as soon as it is ready."""
    groups = batches(pieces)
    judged = chain.from_iterable(
        progress.track(ordered_map(executor, partial(_judge, acoustic), groups), stage, len(groups))
    )
    # A clip that comes back from another process brings its own copy of a long transcript, which is not kept.
    return (
        replace(verdict, clip=replace(piece, foreground=verdict.clip.foreground))
        for piece, verdict in zip(pieces, judged, strict=True)
    )


def _judge(acoustic: AcousticModel, clips: Iterable[Clip]) -> list[ScreenedClip]:
    return [_verdict(acoustic, clip) for clip in clips]


def _verdict(acoustic: AcousticModel, clip: Clip) -> ScreenedClip:
    """Kept phones are screened too: the transcript like any other, and then their own times."""
    front_end, utterance, whole = acoustic.model.codebook.front_end, clip.utterance, (clip.start, clip.end)
    features = clip.features()
    scores = guided_scores(acoustic, clip, quiet=front_end.faint(features))
    fit, energy = _best_fit(acoustic, clip, scores), front_end.energies(features)
    if fit and front_end.has_background and _may_have_ignored_speech(acoustic, energy, scores, fit):
        others = guided_scores(acoustic, clip.foregrounded())
        other, loud = _foreground_fit(acoustic, clip, others), loud_frames(energy)
        if other and (other.nats(loud) > fit.nats(loud) + _FOREGROUND_COST or _is_sung(acoustic, clip, other)):
            clip, scores, fit = clip.foregrounded(), others, other
    doubt, misfit = _doubt(clip, fit)
    gaps = [gap for gap in fit.segmentation.gaps if gap.stop - gap.start >= _LEAST_GAP_FRAMES] if fit else []
    runs = _runs(fit.segmentation, [gap.mark.word for gap in gaps]) if fit and gaps else ()
    speech, lacking = (int(fit.segmentation.speech().sum()), fit.segmentation.gap_frames) if fit else (clip.frames, 0)
    if is_fixed(clip):
        fit = TranscriptFit.of(acoustic, fixed_segmentation(acoustic, clip, scores), scores)
        edited = sum(overlaps(utterance.edits, word.start, word.end) for word in utterance.words)
        # Whoever has corrected most of the words has listened to them, and knows better than the model.
        if utterance.corrected and 2 * edited >= len(utterance.words):
            doubt, misfit, gaps = "", None, []
        elif not doubt and fit.is_misplaced:
            misfit = whole
            doubt = (
                "The times that it already had do not fit the recording. Clear its words and phones to align it afresh."
            )
    scored = ScoredSegmentation(fit.segmentation, fit.confidences(), scores.pause > 0) if fit else None
    spans, seconds = tuple(clip.span(g.start, g.stop) for g in gaps), FRAME_SECONDS * lacking * bool(gaps)
    return ScreenedClip(clip, scored, doubt, misfit, spans, runs, FRAME_SECONDS * speech, seconds)


def _best_fit(acoustic: AcousticModel, clip: Clip, scores: Scores) -> TranscriptFit | None:
    """The plain alignment, or one with gaps if the words then fit well. None if the words do not fit in the time."""
    if not (segmentation := viterbi_align(acoustic, clip, scores)):
        return None
    plain = TranscriptFit.of(acoustic, segmentation, scores)
    if plain.weakest > GAP_COST and (gapped := viterbi_align(acoustic, clip, scores, GAP_COST)) and gapped.gaps:
        fit = TranscriptFit.of(acoustic, gapped, scores)
        if fit.fit > _LEAST_FIT_WITH_GAPS:
            return fit
    return plain


def _foreground_fit(acoustic: AcousticModel, clip: Clip, scores: Scores) -> TranscriptFit | None:
    """Held sounds are searched at their shortened length, or each would outvote the consonants around it."""
    kept = clip.foregrounded().searched_frames(acoustic.model.codebook)
    fit = _best_fit(acoustic, replace(clip, frames=len(kept)), scores[kept])
    return fit and fit.stretched(np.append(kept, clip.frames))


def _is_sung(acoustic: AcousticModel, clip: Clip, fit: TranscriptFit) -> bool:
    speech = fit.segmentation.speech()
    kept = speech[clip.foregrounded().searched_frames(acoustic.model.codebook)]
    return bool(kept.sum() < (1 - _SUNG_SHARE) * speech.sum()) and not fit.misfit()


def _may_have_ignored_speech(acoustic: AcousticModel, energy: Floats, scores: Scores, fit: TranscriptFit) -> bool:
    segmentation = fit.segmentation
    if segmentation.gaps or fit.weakest > _WEAK_NATS or fit.misfit():
        return True
    if np.diff(segmentation.edges)[segmentation.words >= 0].max(initial=0) >= _HELD_FRAMES:
        return True
    least = energy.max() - _QUIET_WORD
    quiet = [(stop - first) * (energy[first:stop].max() < least) for first, stop in segmentation.word_edges()]
    if sum(quiet) >= _QUIET_FRAMES or any(quiet[-1:]):
        return True
    speech, pause = acoustic.background.log_outputs(scores).T
    return bool((loud_frames(energy) & (pause > speech)).sum() >= _IGNORED_FRAMES)


def _doubt(clip: Clip, fit: TranscriptFit | None) -> tuple[str, Span | None]:
    """Why the transcript seems wrong, and where."""
    whole = clip.start, clip.end
    if not fit:
        said = f"{len(clip.words)} words" if len(clip.words) > 1 else "word"
        seconds = clip.frames * FRAME_SECONDS
        return f"Its {said} cannot be said in {seconds:.2f} s. Check the transcript and the audio.", whole
    if not (frames := fit.misfit()):
        return "", None
    if frames == (0, clip.frames):
        return "The transcript does not seem to be what is said. Check it against the recording.", whole
    span = start, end = clip.span(*frames)
    return f"The transcript does not fit from {start:.1f} to {end:.1f} s. Check it there for wrong words.", span


def _runs(segmentation: Segmentation, after_gaps: Sequence[int]) -> tuple[tuple[int, int, slice], ...]:
    """The stretches between gaps, less the word on each side of a gap, which may be what was mistyped."""
    edges, count = segmentation.word_edges(), len(segmentation.marks)
    ends, starts = np.append(0, edges[:, 1]).tolist(), np.append(edges[:, 0], segmentation.edges[-1]).tolist()
    words = ((a + 1, b - 1) for a, b in pairwise([-1, *after_gaps, count + 1]))
    return tuple((ends[first], starts[stop], slice(first, stop)) for first, stop in words if first < stop)
