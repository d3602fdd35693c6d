"""Training a voice from recordings."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from fewvox import outputs, store
from fewvox.arrays import Floats
from fewvox.dsp.cepstrum import DECIBELS
from fewvox.errors import InputError, LimitError
from fewvox.files import PathLike
from fewvox.formats.reports import mark_outdated, voice_report_path
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs, workers
from fewvox.regression import Prior, Strength
from fewvox.voice.encoder import built_in
from fewvox.voice.features import ORDER
from fewvox.voice.fitting import TrainingSet, fit_voice
from fewvox.voice.mappings import MAX_COMPONENTS
from fewvox.voice.matching import read_unpaired
from fewvox.voice.methods import Settings
from fewvox.voice.model import VOICE_METHODS, VoiceMethod, VoiceModel
from fewvox.voice.pairing import read_pairs
from fewvox.voice.speech import Recordings, list_recordings

_DEFAULT_COMPONENTS = {"bmplr-h": 32, "jdgmm": 4}
_PAPER_COMPONENTS = 10
_EXAMPLE_SECONDS = 15


@dataclass(frozen=True)
class PairFit:
    """One source recording's distortion from the target in dB: as it is, and as mapped without its own frames."""

    name: str
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class VoiceExample:
    """Samples to compare by ear. If `held_out`, the model that converted them was trained without them."""

    name: str
    rate: int
    source: Floats
    converted: Floats
    target: Floats
    held_out: bool


@dataclass(frozen=True, eq=False)
class VoiceTrainingResult:
    model: VoiceModel
    outcomes: tuple[Outcome, ...]
    distortion_before: float
    """Mel-cepstral distortion between the matched frames in dB or, with no source, of the target from its own mean."""
    distortion_after: float
    """Distortion of the mapping's predictions from the target in dB, cross-validated by sentence."""
    strengths: tuple[float, ...]
    """λ: none without a prior; for `bmplr-h`, the shared line's and then the components'."""
    pairs: tuple[PairFit, ...]
    examples: tuple[VoiceExample, ...]

    def __repr__(self) -> str:
        figures = f"{self.distortion_before:.2f} to {self.distortion_after:.2f} dB"
        return f"<VoiceTrainingResult: {self.model.method}, {figures}; {tally(self.outcomes)}>"


def train_voice(
    source: Recordings | None = None,
    target: Recordings | None = None,
    output: PathLike | None = None,
    *,
    method: VoiceMethod = "auto",
    components: int | None = None,
    unpaired: bool = False,
    prior: Prior | None = None,
    strength: Strength | None = None,
    examples: int = 0,
    rate: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    jobs: Jobs = None,
) -> VoiceTrainingResult:
    """Learn the target's voice, and save the model at `output` if that is given.

    source, target: folders or files, paired by name; or arrays sampled at `rate`, paired by position or key.
        If only one is given it is the target, which is all that `auto` needs.
    unpaired: the speakers said different things.
    components, prior, strength: the mixture's size, and your own prior and λ. docs/voice.md gives the shapes.
        With any of these, `auto` means `bmplr-h`.
    examples: how many recordings to convert for a report. The first is the one with the most distortion.
    overwrite: replace a file at `output` that is not a fewvox model.
    """
    if method not in VOICE_METHODS:
        raise InputError(f"Unknown method '{method}'. Choose from {', '.join(VOICE_METHODS)}.")
    if target is None:
        source, target = None, source
    if target is None:
        raise InputError("No target recordings were given.")
    if method == "auto" and not (components is None and prior is None and strength is None):
        method = "bmplr-h"
    if source is None and method != "auto":
        raise InputError(
            "Only auto, with no mixture size or prior, learns from the target alone. Give a source speaker too."
        )
    if components is None:
        components = _DEFAULT_COMPONENTS.get(method, _PAPER_COMPONENTS)
    if not 1 <= components <= MAX_COMPONENTS:
        raise LimitError(f"The number of components must be between 1 and {MAX_COMPONENTS}.")
    if (prior is not None or strength is not None) and method not in ("blr", "bmplr-s", "bmplr-m", "bmplr-h"):
        raise InputError(f"{method} has no prior. Choose blr, bmplr-s, bmplr-m or bmplr-h.")
    if unpaired and method == "jdgmm":
        raise InputError("jdgmm needs paired sentences. Choose another method for `unpaired=True`.")
    sources = [] if source is None else list_recordings(source, rate, "source")
    targets, encoder = list_recordings(target, rate, "target"), built_in()[0] if method == "auto" else None
    if output is not None:
        inputs = [r.content for r in sources + targets if isinstance(r.content, Path)]
        outputs.check([output], inputs, overwrite=overwrite, origin=store.model_origin)
    settings = Settings(components, prior, strength, seed)
    with workers(jobs) as executor:
        if unpaired or not sources:
            first, second, outcomes = read_unpaired(sources, targets, executor, encoder)
            data = TrainingSet(first, second, paired=False)
        else:
            pairs, outcomes = read_pairs(sources, targets, executor, encoder)
            data = TrainingSet([s for s, _ in pairs], [t for _, t in pairs], paired=True)
        model, matches, held_out, strengths = fit_voice(data, method, settings, executor)
        before, after = (
            DECIBELS * np.linalg.norm((cepstra - matches.targets)[:, :ORDER], axis=1)
            for cepstra in (matches.sources if sources else matches.targets.mean(0), held_out)
        )
        means = (np.bincount(matches.utterances, each) / np.bincount(matches.utterances) for each in (before, after))
        fits = tuple(
            PairFit(p.source.recording.name, float(b), float(a)) for p, b, a in zip(matches.parts, *means, strict=True)
        )
        shown = _examples(data, model, fits, examples, settings, executor)
    if output is not None:
        outputs.deliver(output, partial(model.save, overwrite=overwrite))
        mark_outdated(voice_report_path(output))
    return VoiceTrainingResult(
        model, tuple(outcomes), float(before.mean()), float(after.mean()), strengths, fits, shown
    )


def _examples(
    data: TrainingSet, model: VoiceModel, fits: Sequence[PairFit], count: int, settings: Settings, executor: Executor
) -> tuple[VoiceExample, ...]:
    """Convert recordings spaced evenly from the worst to the best, with a second model that was not fitted to them."""
    spoken = data.sources or data.targets
    available = min(len(spoken), len(data.targets))
    count = min(count, max(1, available // 3))
    if count < 1:
        return ()
    worst_first = sorted(range(len(fits)), key=lambda index: -fits[index].after)
    sources = [worst_first[round(rank)] for rank in np.linspace(0, len(fits) - 1, count)]
    targets = sources if data.paired or not data.sources else range(len(data.targets))[-count:]
    if held_out := available > count:
        rest = TrainingSet(
            [speech for index, speech in enumerate(data.sources) if index not in sources],
            [speech for index, speech in enumerate(data.targets) if index not in targets],
            data.paired,
        )
        model = fit_voice(rest, model.method, settings, executor)[0]
    examples = []
    for source, target in ((spoken[i], data.targets[j]) for i, j in zip(sources, targets, strict=True)):
        first, second = (u.recording.read(source.rate, _EXAMPLE_SECONDS) for u in (source, target))
        converted = model.convert(first, source.rate)
        examples.append(VoiceExample(source.recording.name, source.rate, first, converted, second, held_out))
    return tuple(examples)
