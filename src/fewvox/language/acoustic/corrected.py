"""Phone boundaries that are given, by a person or another aligner: training on them, and scoring them."""

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.hmm.scores import SILENCE, SPECIAL, UNKNOWN, Scores
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.viterbi import Segmentation, chain_units
from fewvox.text.symbols import is_ipa, normalise_phone


def is_fixed(clip: Clip) -> bool:
    """Whether the clip's kept phones can stand in for a search. Most of their labels must be understood."""
    utterance = clip.utterance
    return utterance.kept and not utterance.stale and 2 * sum(map(bool, fixed_phones(clip))) > len(utterance.phones)


def fixed_phones(clip: Clip) -> list[str]:
    """The IPA of each kept interval, or "" where its label is neither the lexicon's nor IPA."""
    variants = (variant for word in clip.words for variant in word.pronunciations)
    known = {label: phone for variant in variants for label, phone in zip(variant.labels, variant.phones, strict=True)}
    labels = (interval.label.strip() for interval in clip.utterance.phones)
    return [
        known.get(label) or (normalise_phone(label) if label != "spn" and is_ipa(label) else "") for label in labels
    ]


def fixed_units(acoustic: AcousticModel, clip: Clip) -> Ints:
    """The unit of every frame. A phone's frames are shared evenly among its states."""
    edges, phones = _segments(acoustic, clip)
    units, segments = chain_units(acoustic, phones)
    lengths, counts = np.diff(edges), np.bincount(segments)
    segment = np.repeat(np.arange(len(phones)), lengths)
    through = (np.arange(clip.frames) - edges[segment] + 0.5) / lengths[segment]
    return np.asarray(units[(np.cumsum(counts) - counts)[segment] + (through * counts[segment]).astype(int)])


def fixed_segmentation(acoustic: AcousticModel, clip: Clip, scores: Scores) -> Segmentation:
    """The kept phones, each scored by its best path through its own states. It says nothing of words."""
    edges, phones = _segments(acoustic, clip)
    units, segments = chain_units(acoustic, phones)
    states, model = acoustic.table.ravel()[units], acoustic.model.states
    distinct, columns = np.unique(states, return_inverse=True)
    outputs = model.densities(distinct).log_outputs(scores)
    outputs[:, distinct == SILENCE] -= scores.pause[:, None]
    stay, leave = np.log(model.stay[states]), np.log1p(-model.stay[states])
    totals = np.zeros(len(phones))
    for index, own in enumerate(np.split(np.arange(len(units)), np.flatnonzero(np.diff(segments)) + 1)):
        frames = outputs[edges[index] : edges[index + 1], columns[own]] + stay[own]
        totals[index] = _best_monotone_path(frames) + min(1, len(frames) / len(own)) * (leave - stay)[own].sum()
    return Segmentation(edges, phones, np.full(len(phones), -1), (), totals)


def _best_monotone_path(log_scores: Floats) -> float:
    """The best sum over (frames, states) that never goes back a state. It may skip, since a phone may be short."""
    best = np.zeros(len(log_scores) + 1)
    best[1:] = -np.inf
    for column in log_scores.T:
        sums = np.append(0, np.cumsum(column, dtype=float))
        best = sums + np.maximum.accumulate(best - sums)
    return float(best[-1])


def _segments(acoustic: AcousticModel, clip: Clip) -> tuple[Ints, Ints]:
    """The edges in frames, and the numbers, of the kept phones and of the pauses between them."""
    known = {phone: number for number, phone in enumerate(acoustic.phones, SPECIAL)}
    numbers = [known.get(phone, UNKNOWN) for phone in fixed_phones(clip)]
    interval = np.full(clip.frames, -1)
    for index, phone in enumerate(clip.utterance.phones):
        first, stop = (max(0, round((time - clip.start) / FRAME_SECONDS)) for time in (phone.start, phone.end))
        interval[first:stop] = index
    starts = np.flatnonzero(np.diff(interval, prepend=-2))
    return np.append(starts, clip.frames), np.array([*numbers, SILENCE])[interval[starts]]
