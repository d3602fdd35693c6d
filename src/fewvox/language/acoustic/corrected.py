"""Training on phone boundaries that someone has corrected, which are taken as fixed."""

import numpy as np

from fewvox.arrays import Ints
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.hmm.scores import SILENCE, SPECIAL, UNKNOWN
from fewvox.language.acoustic.clips import Clip
from fewvox.language.acoustic.graphs import AcousticModel
from fewvox.language.acoustic.viterbi import chain_units
from fewvox.text.symbols import is_ipa, normalise_phone


def is_fixed(clip: Clip) -> bool:
    return clip.utterance.corrected and bool(clip.utterance.phones)


def fixed_phones(clip: Clip) -> list[str]:
    """The IPA of each corrected interval, or "" where its label is neither the lexicon's nor IPA."""
    variants = (variant for word in clip.words for variant in word.pronunciations)
    known = {label: phone for variant in variants for label, phone in zip(variant.labels, variant.phones, strict=True)}
    labels = (interval.label.strip() for interval in clip.utterance.phones)
    return [
        known.get(label) or (normalise_phone(label) if label != "spn" and is_ipa(label) else "") for label in labels
    ]


def fixed_units(acoustic: AcousticModel, clip: Clip) -> Ints:
    """The unit of every frame. A phone's frames are shared evenly among its states."""
    numbers = [SPECIAL + acoustic.phones.index(phone) if phone else UNKNOWN for phone in fixed_phones(clip)]
    interval = np.full(clip.frames, -1)
    for index, phone in enumerate(clip.utterance.phones):
        first, stop = (max(0, round((time - clip.start) / FRAME_SECONDS)) for time in (phone.start, phone.end))
        interval[first:stop] = index
    starts = np.flatnonzero(np.diff(interval, prepend=-2))
    units, segments = chain_units(acoustic, np.array([*numbers, SILENCE])[interval[starts]])
    lengths, counts = np.diff(starts, append=clip.frames), np.bincount(segments)
    segment = np.repeat(np.arange(len(starts)), lengths)
    through = (np.arange(clip.frames) - starts[segment] + 0.5) / lengths[segment]
    return np.asarray(units[(np.cumsum(counts) - counts)[segment] + (through * counts[segment]).astype(int)])
