"""From analysed speech to a model: match the frames, fit the method, and measure the speakers."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from fewvox import progress
from fewvox.arrays import Floats, Ints
from fewvox.dsp.blocks import FRAME_RATE
from fewvox.parallel import ordered_map
from fewvox.regression import fit_joint_density
from fewvox.voice.adaptation import fit_decoder, own_frames
from fewvox.voice.converter import EDGE_KNOTS, Speakers
from fewvox.voice.decoder import Decoder
from fewvox.voice.encoder import built_in
from fewvox.voice.features import ORDER
from fewvox.voice.mappings import AnyMapping, FrameMapping, TrajectoryMapping
from fewvox.voice.matching import match_unpaired
from fewvox.voice.methods import Settings, fit_hierarchical, fit_published
from fewvox.voice.model import VoiceMethod, VoiceModel
from fewvox.voice.pairing import Matches, align_pairs, match_pairs
from fewvox.voice.speaker_check import trait_moments
from fewvox.voice.speech import AnalysedSpeech


@dataclass(frozen=True)
class TrainingSet:
    """Both speakers' utterances. If `paired`, the two lists match sentence by sentence. There may be no sources."""

    sources: Sequence[AnalysedSpeech]
    targets: Sequence[AnalysedSpeech]
    paired: bool


def fit_voice(
    data: TrainingSet, method: VoiceMethod, settings: Settings, executor: Executor
) -> tuple[VoiceModel, Matches, Floats, tuple[float, ...]]:
    """The model, the rows that it was fitted to, their held-out predictions, and λ."""
    if data.paired:
        pairs = list(zip(data.sources, data.targets, strict=True))
        paths = align_pairs(pairs, executor)
        matches = match_pairs(pairs, paths)
    else:
        matches = match_unpaired(data.sources, data.targets, executor) if data.sources else own_frames(data.targets)
    mean = matches.targets.mean(0, dtype=np.float64).astype(np.float32)
    log_pitch = np.array([_log_pitch(data.sources or data.targets), _log_pitch(data.targets)])
    mapping: AnyMapping
    live: FrameMapping | Decoder | None
    encoder, strengths = None, tuple[float, ...]()
    progress.report("Fitting", 0, 1)
    if method == "auto":
        own = own_frames(data.targets)
        mapping, held_out = fit_decoder(own, matches if data.sources else None, log_pitch, mean, settings.seed)
        live, encoder = mapping, built_in()[0]
    elif method == "jdgmm":
        (mapping, held_out), live = _fit_joint(data, paths, matches, mean, settings, executor), None
    else:
        if method == "bmplr-h":
            frames = np.vstack([u.frames.cepstra[u.spoken, 1:] for u in data.targets])
            mapping, live, regression = fit_hierarchical(matches, mean, frames, settings, executor)
        else:
            mapping, regression = fit_published(method, matches, mean, settings)
            live = mapping
        assert regression.held_out is not None
        held_out, strengths = regression.held_out, regression.strengths
    source_traits = trait_moments([u.traits for u in data.sources]) if data.sources else None
    speakers = Speakers(log_pitch, mean, _edge(data.targets), source_traits)
    source_seconds, target_seconds = (
        sum(len(u.frames) for u in side) / FRAME_RATE for side in (data.sources, data.targets)
    )
    model = VoiceModel(method, speakers, mapping, live, data.paired, source_seconds, target_seconds, encoder)
    return model, matches, held_out + mean, strengths


def _fit_joint(
    data: TrainingSet,
    paths: Sequence[tuple[Ints, Ints]],
    matches: Matches,
    mean: Floats,
    settings: Settings,
    executor: Executor,
) -> tuple[TrajectoryMapping, Floats]:
    """The baseline, and each row as predicted by a copy trained on the other half of the rows."""
    sources = [u.described[:, :ORDER] for u in data.sources]
    targets = [u.described[:, :ORDER] - mean[:ORDER] for u in data.targets]
    rows = np.split(np.arange(len(matches.utterances)), np.cumsum(np.bincount(matches.utterances))[:-1])
    kept = [(i[:: matches.step], j[:: matches.step]) for i, j in paths]
    halves = matches.utterances % 2 if len(paths) > 1 else 2 * rows[0] // len(rows[0])

    def fit(without: int) -> TrajectoryMapping:
        chosen = [
            (x, y, (i[use], j[use]))
            for x, y, (i, j), r in zip(sources, targets, kept, rows, strict=True)
            if (use := halves[r] != without).any()
        ]
        xs, ys, ways = zip(*chosen, strict=True)
        return TrajectoryMapping(fit_joint_density(xs, ys, settings.components, paths=ways, seed=settings.seed))

    *copies, whole = ordered_map(executor, fit, (0, 1, -1))
    first, second = (np.vstack([m.predict(x, i, 1) for x, (i, _) in zip(sources, kept, strict=True)]) for m in copies)
    return whole, np.where(halves[:, None], second, first)


def _log_pitch(utterances: Sequence[AnalysedSpeech]) -> tuple[float, float]:
    """The mean and deviation, the latter from percentiles so that creak and octave errors do not widen it."""
    logs = np.log(np.concatenate([u.voiced_hz for u in utterances]), dtype=np.float64)
    low, high = np.percentile(logs, [16, 84])
    return float(logs.mean()), max(float(high - low) / 2, 0.01)


def _edge(utterances: Sequence[AnalysedSpeech]) -> Floats:
    edges = [u.frames.upper[u.spoken, :EDGE_KNOTS] for u in utterances if u.frames.upper.shape[1] >= EDGE_KNOTS]
    return np.asarray(np.vstack(edges).mean(0) if edges else np.zeros(EDGE_KNOTS), np.float32)
