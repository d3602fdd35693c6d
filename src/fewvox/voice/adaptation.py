"""Adapting the average speaker's decoder to the target, from their own frames and any that were matched with them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.dsp.blocks import FRAME_RATE, fft_size
from fewvox.voice.decoder import APERIODICITY_WEIGHT, CEPSTRUM_WEIGHTS, Decoder, decoder_inputs
from fewvox.voice.encoder import built_in
from fewvox.voice.features import ORDER, OUTPUTS, describe_encoded
from fewvox.voice.pairing import FramePairs, Matches
from fewvox.voice.priors import best_warp
from fewvox.voice.speech import AnalysedSpeech

_Rows: TypeAlias = tuple[Floats, Floats, Ints]

# The constants were chosen by similarity and word errors together; docs/voice-results.md says on what.
_ROWS_PER_STEP_ALONE, _ROWS_PER_STEP_WITH_SOURCE, _MOST_STEPS = 6, 12, 3000
_NOISE = 0.25
# The skip connection keeps words clear, and lets some of the speaker's own voice through. The network needs it less
# the more of the target it has heard, and matched frames teach it to cancel what comes through of the source.
_SKIP_SECONDS, _SKIP_SHARES, _SKIP_SHARE_WITH_SOURCE = (10, 60), (0.6, 0.2), 0.7
_SKIP_FADE = 12, 24  # The finer cepstra say more of the speaker than of the words.
# With no source, the stretch is measured on the target's own predictions. Others' vary less, so it is raised.
_STRETCH_POWER_ALONE, _MOST_STRETCH = 1.1, 3.0
_ECHO_STEP, _ECHO_SECONDS = 2, 120  # Half of the frames of the first two minutes are heard in rooms too.
_CHECK_SHARE = 4  # The copies that measure distortion get one step in this many.


def own_frames(targets: Sequence[AnalysedSpeech]) -> Matches:
    """Each of the target's spoken frames, matched with itself."""
    return Matches([FramePairs(u, u.spoken, u.frames.cepstra[u.spoken, 1:]) for u in targets])


def fit_decoder(
    own: Matches, matched: Matches | None, log_pitch: Floats, mean: Floats, seed: int
) -> tuple[Decoder, Floats]:
    """The decoder, and each row of `matched` (or else `own`) as predicted by a copy that had only the other half.

    log_pitch: the source's range, then the target's.  mean: the target's mean cepstra.
    """
    sets = [_rows(own, log_pitch[1], mean), _thinned(_rows(_in_rooms(own, seed), log_pitch[1], mean), _ECHO_STEP)]
    own_inputs, own_targets, _ = checked, _, checked_halves = sets[0]
    share = float(np.interp(len(own_inputs) / FRAME_RATE, _SKIP_SECONDS, _SKIP_SHARES))
    rows_per_step, power = _ROWS_PER_STEP_ALONE, _STRETCH_POWER_ALONE
    if matched:
        checked, wanted, checked_halves = _rows(matched, log_pitch[0], mean)
        wanted[:, OUTPUTS] = _aperiodicity_like(wanted[:, OUTPUTS], own_targets[:, OUTPUTS])
        sets.append(_thinned((checked, wanted, checked_halves), max(1, round(len(checked) / len(own_inputs)))))
        share, rows_per_step, power = _SKIP_SHARE_WITH_SOURCE, _ROWS_PER_STEP_WITH_SOURCE, 1.0
    inputs, targets, halves = map(np.concatenate, zip(*sets, strict=True))
    steps = min(len(own_inputs) // rows_per_step + 1, _MOST_STEPS)
    prior = _prior(own_inputs, own_targets, share)
    held_out = np.empty((len(checked), OUTPUTS), np.float32)
    for half in 0, 1:
        copy = prior.adapted(inputs[halves != half], targets[halves != half], steps // _CHECK_SHARE + 1, seed, _NOISE)
        held_out[checked_halves == half] = copy.outputs(checked[checked_halves == half])[:, :OUTPUTS]
    decoder = prior.adapted(inputs, targets, steps, seed, _NOISE)
    return _with_variance(decoder, checked, own_targets[:, :OUTPUTS].std(0), power), held_out


def _prior(inputs: Floats, targets: Floats, share: float) -> Decoder:
    """The average speaker, moved to the targets' mean, with `share` of the cepstra going by the skip connection.

    That connection warps the frequency axis to the target's vocal-tract length.
    """
    cepstra = inputs[:, :ORDER] / CEPSTRUM_WEIGHTS
    warp = best_warp(cepstra - cepstra.mean(0), targets - targets.mean(0))
    shares = np.interp(np.arange(OUTPUTS + 1), _SKIP_FADE, (share, 0))
    prior = built_in()[1].transformed(np.diag(1 - shares), np.zeros(OUTPUTS + 1)).with_skip(warp * shares[:OUTPUTS])
    return prior.transformed(np.eye(OUTPUTS + 1), targets.mean(0) - prior.outputs(inputs).mean(0))


def _thinned(rows: _Rows, step: int) -> _Rows:
    return rows[0][::step], rows[1][::step], rows[2][::step]


def _rows(matches: Matches, log_pitch: Floats, mean: Floats) -> _Rows:
    """Inputs, targets, and which half each row is in: halves are by sentence, unless there is only one."""
    inputs, noise = [], []
    for part in matches.parts:
        rows, encoded = part.rows[:: matches.step], part.source.encoded
        assert encoded is not None
        inputs.append(decoder_inputs(describe_encoded(encoded, log_pitch), rows))
        noise.append(APERIODICITY_WEIGHT * part.source.frames.aperiodicity[rows])
    targets, count = np.column_stack((matches.targets - mean, np.concatenate(noise))), len(matches.targets)
    return np.vstack(inputs), targets, matches.utterances % 2 if len(inputs) > 1 else 2 * np.arange(count) // count


def _in_rooms(own: Matches, seed: int) -> Matches:
    """The first of these frames again, as the encoder describes them through echoes."""
    random, parts, seconds = np.random.default_rng(seed), [], _ECHO_SECONDS
    for part in own.parts:
        rows = part.rows[part.rows < seconds * FRAME_RATE]
        if not len(rows):
            continue
        samples, length = part.source.recording.read(16000, seconds), int(random.uniform(0.2, 0.8) * 16000)
        echoes = random.standard_normal(length) * np.logspace(0, -3, length)
        response = np.r_[1, np.zeros(80), random.uniform(0.3, 1.2) * echoes / np.linalg.norm(echoes)]
        size = fft_size(len(samples) + len(response))
        heard = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples) + 160]
        encoded = built_in()[0].encode([heard.astype(np.float32)], 16000)
        parts.append(FramePairs(replace(part.source, encoded=encoded), rows, part.targets[: len(rows)]))
        seconds -= -(-len(samples) // 16000)
    return Matches(parts or own.parts)


def _aperiodicity_like(values: Floats, wanted: Floats) -> Floats:
    """The values, given the distribution of `wanted`."""
    return np.asarray(np.sort(wanted)[values.argsort(kind="stable").argsort() * len(wanted) // len(values)])


def _with_variance(decoder: Decoder, inputs: Floats, spread: Floats, power: float) -> Decoder:
    """Predictions vary less than speech does, which sounds muffled, so each cepstrum is stretched about its mean."""
    predicted = decoder.outputs(inputs)
    ratios = np.clip(spread / (predicted[:, :OUTPUTS].std(0) + 1e-9), 1, _MOST_STRETCH) ** power
    extra = np.diag(np.r_[ratios - 1, 0])
    return decoder.transformed(np.eye(OUTPUTS + 1) + extra, -predicted.mean(0) @ extra)
