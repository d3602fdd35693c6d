"""Matching the frames of two speakers who said different things.

Each frame is paired with the other speaker's nearest, a line is fitted to the pairs, and the search is repeated from
its predictions (INCA: Erro, Moreno and Bonafonte 2010). Frames are compared with their context, which makes the
match phonetic, and the first search starts from the best warp of the frequency axis.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.outcomes import Outcome
from fewvox.parallel import ordered_map
from fewvox.regression import fit_regression
from fewvox.voice.encoder import Encoder
from fewvox.voice.features import ORDER
from fewvox.voice.pairing import FramePairs, Matches
from fewvox.voice.priors import vocal_tract_prior, vocal_tract_warps
from fewvox.voice.speech import AnalysedSpeech, Recording, analyze_recordings, nothing_usable

_MOST_FRAMES = 16_000  # of each speaker, spread over all the recordings. The search costs their product.
_WARP_FRAMES = 1000
_CHUNK = 256
# Chosen on directions that the docs do not report.
_ROUNDS = 5
_OFFSETS = (-6, 0, 6)
_CEPSTRA = 14
_LEVEL_WEIGHT, _QUIETEST_DB = 0.06, -35
_WHITENING = 0.3
_STRENGTH = 300.0


def read_unpaired(
    sources: Sequence[Recording], targets: Sequence[Recording], executor: Executor, encoder: Encoder | None
) -> tuple[list[AnalysedSpeech], list[AnalysedSpeech], list[Outcome]]:
    """Each speaker's usable utterances, and an outcome for every recording. There need be no sources."""
    sides = [analyze_recordings(side, executor, encoder) for side in (sources, targets)]
    outcomes = [r if isinstance(r, Outcome) else Outcome(r.recording.label) for side in sides for r in side]
    first, second = ([r for r in side if isinstance(r, AnalysedSpeech)] for side in sides)
    if not second or (sources and not first):
        raise nothing_usable(f"No {'source' if second else 'target'} recording can be trained on.", outcomes)
    return first, second, outcomes


@dataclass(frozen=True, eq=False)
class _Sample:
    """Some of a speaker's spoken frames, in order, each with its context."""

    utterances: Ints
    rows: Ints
    cepstra: Floats
    """(frames, offsets, ORDER), less the speaker's mean."""
    cues: Floats
    """Level and voicing, which need no conversion: (frames, offsets, 2)."""

    @classmethod
    def of(cls, side: Sequence[AnalysedSpeech]) -> "_Sample":
        step = -(-sum(len(u.spoken) for u in side) // _MOST_FRAMES)
        chosen, parts = [u.spoken[::step] for u in side], []
        for utterance, rows in zip(side, chosen, strict=True):
            around: Ints = np.clip(rows[:, None] + _OFFSETS, 0, len(utterance.frames) - 1)
            levels = _LEVEL_WEIGHT * np.maximum(utterance.levels_db[around], _QUIETEST_DB)
            parts.append(np.dstack((utterance.described[around, : ORDER + 1], levels)).astype(np.float32))
        joined = np.concatenate(parts)
        joined -= joined[:, len(_OFFSETS) // 2].mean(0)
        numbers = np.repeat(np.arange(len(side)), [len(rows) for rows in chosen])
        return cls(numbers, np.concatenate(chosen), joined[..., :ORDER], joined[..., ORDER:])

    @property
    def present(self) -> Floats:
        return self.cepstra[:, len(_OFFSETS) // 2]

    def keys(self, matrix: Floats, spread: Floats, step: int = 1) -> Floats:
        """What is searched: the cepstra through `matrix`, scaled to the deviations `spread`, and the cues."""
        moved = self.cepstra[::step] @ matrix[:, :_CEPSTRA].astype(np.float32)
        moved *= spread / (moved.std((0, 1)) + 1e-6)
        return np.dstack((moved, self.cues[::step])).reshape(len(moved), -1)


def match_unpaired(sources: Sequence[AnalysedSpeech], targets: Sequence[AnalysedSpeech], executor: Executor) -> Matches:
    source, target = _Sample.of(sources), _Sample.of(targets)
    deviations = target.present[:, :_CEPSTRA].std(0) + 1e-6
    spread = deviations ** (1 - _WHITENING)
    spread *= np.linalg.norm(deviations) / np.linalg.norm(spread)
    wanted = target.keys(np.eye(ORDER), spread)

    def mismatch(matrix: Floats) -> float:
        keys = source.keys(matrix, spread, 1 + len(source.rows) // _WARP_FRAMES)
        distances = _distances(keys, wanted[:: 1 + len(wanted) // _WARP_FRAMES])
        return float(distances.min(0).mean() + distances.min(1).mean())

    matrix = warp = min((warp[:, :ORDER] for warp in vocal_tract_warps()), key=mismatch)
    for _ in progress.track(range(_ROUNDS), "Matching frames", _ROUNDS):
        keys = source.keys(matrix, spread)
        # Searching both ways stops every frame from settling on the same few.
        first = np.r_[np.arange(len(keys)), _nearest(wanted, keys, executor)]
        second = np.r_[_nearest(keys, wanted, executor), np.arange(len(wanted))]
        prior = vocal_tract_prior(warp, ORDER)
        line = fit_regression(source.present[first], target.present[second], "blr", prior=prior, strength=_STRENGTH)
        matrix = line.coefficients[0, :, :-1].T

    order = np.argsort(first, kind="stable")
    first, second = first[order], second[order]
    cepstra = np.vstack([u.frames.cepstra[target.rows[target.utterances == n], 1:] for n, u in enumerate(targets)])
    bounds = pairwise(np.searchsorted(source.utterances[first], np.arange(len(sources) + 1)))
    return Matches(
        [
            FramePairs(u, source.rows[first[a:b]], cepstra[second[a:b]])
            for u, (a, b) in zip(sources, bounds, strict=True)
        ]
    )


def _distances(queries: Floats, keys: Floats) -> Floats:
    """Squared Euclidean, (queries, keys)."""
    return np.asarray((queries * queries).sum(1)[:, None] + (keys * keys).sum(1) - 2 * queries @ keys.T)


def _nearest(queries: Floats, keys: Floats, executor: Executor) -> Ints:
    # With the keys' lengths as one more column, the search is a single product.
    matrix = np.vstack((keys.T, -0.5 * (keys * keys).sum(1)))
    chunks = np.split(np.pad(queries, ((0, 0), (0, 1)), constant_values=1), range(_CHUNK, len(queries), _CHUNK))
    return np.concatenate(list(ordered_map(executor, lambda chunk: (chunk @ matrix).argmax(1), chunks)))
