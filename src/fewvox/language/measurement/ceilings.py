"""Choosing each voice's formant ceiling: the frequency below which it has five formants."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor

import numpy as np

from fewvox import progress
from fewvox.arrays import Bools, Floats
from fewvox.formats.records import Utterance
from fewvox.language.measurement.acoustics import measure_formants
from fewvox.parallel import ordered_map

# Praat's manual gives 5,000 Hz for a man, 5,500 Hz for a woman and 8,000 Hz for a young child. The step between the
# last two, and the pitches, were chosen on speakers of speechocean762, Common Voice and Emo-DB.
_MAN_HZ, _WOMAN_HZ, _LEAST_WOMANS_PITCH_HZ = 5000.0, 5500.0, 160.0
_CHILDREN = ((6500.0, 220.0), (8000.0, 260.0))  # a ceiling, and the least pitch for which it is tried
# A child's ceiling must narrow the formants to this share of their width. Adults can speak at a child's pitch too.
_NARROWER = 0.8
# A folder may hold several people. A recording this far from its speaker's pitch is taken for another voice.
_OTHER_VOICE_SEMITONES = 5.0


def formants_by_voice(
    utterances: Sequence[Utterance],
    pitches_hz: Sequence[Floats],
    vowels: Sequence[Bools],
    ceiling_hz: float | None,
    executor: Executor,
) -> list[tuple[float, Floats]]:
    """For each utterance, its voice's ceiling (or else the one given), and its phones' formants: (phones, 3)."""
    voices = _voices(utterances, pitches_hz)
    tried = [[ceiling_hz] if ceiling_hz else _candidates(_median(pitches_hz[i] for i in voice)) for voice in voices]
    tasks = [(utterances[index], ceilings) for voice, ceilings in zip(voices, tried, strict=True) for index in voice]
    measured = iter(progress.track(ordered_map(executor, _measure, tasks), "Measuring formants", len(tasks)))
    chosen: dict[int, tuple[float, Floats]] = {}
    for voice, ceilings in zip(voices, tried, strict=True):
        found = {index: next(measured) for index in voice}
        # Too low a ceiling makes up a formant, and too high a one merges two. Either gives a wide bandwidth.
        widths_hz = [_median(found[i][n, vowels[i], 3:].max(1) for i in voice) for n in range(len(ceilings))]
        best = min(range(len(ceilings)), key=lambda n: widths_hz[n] / _NARROWER**n)
        chosen |= {index: (ceilings[best], found[index][best, :, :3]) for index in voice}
    return [chosen[index] for index in range(len(utterances))]


def _candidates(pitch_hz: float) -> list[float]:
    """The ceilings that a voice of this median pitch may have, lowest first. With no pitch, it is Praat's standard."""
    adult = _MAN_HZ if pitch_hz < _LEAST_WOMANS_PITCH_HZ else _WOMAN_HZ
    return [adult, *(ceiling for ceiling, least_hz in _CHILDREN if pitch_hz >= least_hz)]


def _measure(task: tuple[Utterance, Sequence[float]]) -> Floats:
    return measure_formants(*task)


def _voices(utterances: Sequence[Utterance], pitches_hz: Sequence[Floats]) -> list[list[int]]:
    """The indices of the utterances, grouped by voice."""
    voices = []
    for speaker in _grouped((utterance.speaker, index) for index, utterance in enumerate(utterances)):
        usual_hz, usual = _median(pitches_hz[index] for index in speaker), []
        for recording in _grouped((utterances[index].name, index) for index in speaker):
            own_hz = _median(pitches_hz[index] for index in recording)
            if abs(12 * math.log2(own_hz / usual_hz)) > _OTHER_VOICE_SEMITONES:
                voices.append(recording)
            else:
                usual += recording
        voices += [usual] if usual else []
    return voices


def _grouped(pairs: Iterable[tuple[str, int]]) -> Iterable[list[int]]:
    groups = defaultdict(list)
    for key, index in pairs:
        groups[key].append(index)
    return groups.values()


def _median(parts: Iterable[Floats]) -> float:
    """Of the values that are not NaN."""
    values = np.concatenate(list(parts))
    return math.nan if np.isnan(values).all() else float(np.nanmedian(values))
