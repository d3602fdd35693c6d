"""Finding the channel that holds each tier's speaker, in a recording with a microphone each.

Levels alone cannot tell, since one microphone may be turned up far above another. So a few of the tier's utterances are
aligned on each channel and on the mix, and levels only decide among those that fit alike.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from fewvox import audio
from fewvox.arrays import Floats
from fewvox.dsp.filterbank import FRAME_SECONDS
from fewvox.errors import InputError, SilenceError
from fewvox.formats.records import Utterance
from fewvox.language.acoustic.clips import LONG_FRAMES
from fewvox.parallel import ordered_map

ChannelLike: TypeAlias = int | str | Mapping[str, int | str] | None
Channels: TypeAlias = Mapping[str, int | None]
"""The channel of each tier for which the user has named one. None is the mix."""

EVERY_TIER = "*"
_NAMES = {"left": 0, "right": 1, "mix": None}
# Levels are measured in this many of a tier's utterances, in tenths of a second.
_MEASURED = 30
_LONGEST_SECONDS = LONG_FRAMES * FRAME_SECONDS
# Channels that stay this close during speech are one microphone, or a pair in one place.
_ALIKE_DB = 4.0
_SPEECH_RANGE_DB = 20.0
_MOST_TRIED = 3
# A channel fits as well as the best if it reaches this share of its confidence.
_AS_GOOD = 0.97


class _Sample(NamedTuple):
    """The utterances to try for one tier."""

    utterances: list[Utterance]
    levels_db: Floats
    """(channels,): how loud each is while the tier speaks, beside the loudest."""


def as_channels(channel: ChannelLike) -> Channels:
    """From one channel for all tiers, or one for each: a number counted from 0, `left`, `right` or `mix`."""
    channels = {}
    for tier, name in (channel if isinstance(channel, Mapping) else {EVERY_TIER: channel}).items():
        if (text := str(name).strip().lower()) in _NAMES or text.isdecimal():
            channels[tier] = _NAMES[text] if text in _NAMES else int(text)
        elif name is not None:
            raise InputError(f"'{name}' is not a channel. Give `channel=` left, right, mix or a number counted from 0.")
    return channels


def check_tiers(channels: Channels, utterances: Iterable[Utterance]) -> None:
    tiers = {name for utterance in utterances for name in (utterance.tier, utterance.transcript_tier) if name}
    if unknown := sorted(channels.keys() - tiers - {EVERY_TIER}):
        known = "It has " + (", ".join(f"'{tier}'" for tier in sorted(tiers)) or "none")
        raise InputError(f"`channel=` names '{unknown[0]}', which is no transcript tier of the corpus. {known}.")


def on_own_channels(
    utterances: Sequence[Utterance],
    given: Channels,
    confidences: Callable[[Sequence[Utterance]], Mapping[Utterance, float]],
    executor: Executor,
) -> list[Utterance]:
    """The utterances, each with its channel. One that is on no tier keeps the mix, unless a channel is `given`.

    confidences: aligns utterances, and sums the confidences of each one's phones.
    """
    chosen, tiers = dict[Utterance, int | None](), defaultdict(list)
    for u in utterances:
        if named := [name for name in (u.transcript_tier, u.tier, EVERY_TIER) if name in given]:
            chosen[u] = given[named[0]]
        elif u.channel is None and (u.tier or u.transcript_tier):
            tiers[u.audio, u.tier].append(u)
    measured = zip(tiers, ordered_map(executor, _sample, tiers.values()), strict=True)
    samples = {key: sample for key, sample in measured if sample}
    levels = defaultdict(list)
    for (path, _), sample in samples.items():
        levels[path].append(sample.levels_db)
    trials = {}
    for key, sample in samples.items():
        # What all the tiers of a recording share is the gain of its microphones.
        lead = sample.levels_db - (np.mean(levels[key[0]], 0) if len(levels[key[0]]) > 1 else 0)
        channels = [*np.argsort(-lead, kind="stable")[:_MOST_TRIED].tolist(), None]
        trials[key] = {channel: [_trial(u, channel) for u in sample.utterances] for channel in channels}
    fits = confidences([u for trial in trials.values() for own in trial.values() for u in own]) if trials else {}
    for key, trial in trials.items():
        table = np.array([[fits.get(u, 0.0) for u in own] for own in trial.values()]) + 1e-9
        shares = (table / table.max(0)).mean(1)
        chosen |= dict.fromkeys(tiers[key], list(trial)[int((shares >= _AS_GOOD * shares.max()).argmax())])
    return [replace(u, channel=chosen[u]) if u in chosen else u for u in utterances]


def _trial(utterance: Utterance, channel: int | None) -> Utterance:
    speaker = f"{utterance.speaker} {channel}"
    return replace(utterance, channel=channel, speaker=speaker, corrected=False, imported=False, stale=False)


def _sample(tier: Sequence[Utterance]) -> _Sample | None:
    """For each channel, the two utterances in which it leads most. None if the mix is as good as any channel.

    Those are where someone else talks over this speaker, and where the tier holds a second speaker if it does.
    """
    try:
        info = audio.probe(tier[0].audio)
    except InputError:  # Its utterances fail when they are read, and say why.
        return None
    if info.channels == 1:
        return None
    short = [u for u in tier if (u.end or info.seconds) - u.start <= _LONGEST_SECONDS] or tier[:1]
    measured = {}
    for utterance in short[:: -(-len(short) // _MEASURED)]:
        with suppress(InputError):
            measured[utterance] = _levels_db(utterance, info.channels, info.rate)
    if not measured or np.quantile(-np.concatenate(list(measured.values())).min(1), 0.9) < _ALIKE_DB:
        return None
    means, utterances = np.array([levels.mean(0) for levels in measured.values()]), list(measured)
    leading = np.unique(np.argsort(means.mean(1, keepdims=True) - means, 0)[:2])
    return _Sample([utterances[index] for index in leading], means.mean(0))


def _levels_db(utterance: Utterance, channels: int, rate: int) -> Floats:
    """(tenths of a second, channels): each channel's level beside the loudest, where that is loud."""
    end, powers = min(utterance.end or np.inf, utterance.start + _LONGEST_SECONDS), {}
    for channel in range(channels):
        with suppress(SilenceError):
            samples = audio.read(utterance.audio, None, start=utterance.start, end=end, channel=channel)
            powers[channel] = np.pad(samples, (0, -len(samples) % (rate // 10))).reshape(-1, rate // 10).var(1)
    levels = np.full((max(map(len, powers.values()), default=1), channels), -200.0)
    for channel, power in powers.items():
        levels[:, channel] = 10 * np.log10(power + 1e-20)
    loudest = levels.max(1, keepdims=True)
    return np.asarray((levels - loudest)[loudest[:, 0] >= loudest.max() - _SPEECH_RANGE_DB])
