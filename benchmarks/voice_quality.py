"""Measure voice conversion on real speech, with judges that share no code with fewvox.

    FEWVOX_DATA=... python -m benchmarks.voice_quality [TABLE...]

It needs pyworld, pysptk, resemblyzer, transformers, jiwer and distillmos, and downloads wav2vec2-base-960h once.
"""

import argparse
import os
import re
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

import jiwer
import numpy as np
import pysptk
import pyworld
import resemblyzer
import soundfile
import torch
from librosa.sequence import dtw
from scipy.signal import fftconvolve
from transformers import AutoModelForCTC, AutoProcessor

from fewvox.dsp.analysis import analyze
from fewvox.dsp.synthesis import synthesize
from fewvox.voice.model import VOICE_METHODS, VoiceModel
from fewvox.voice.stream import VoiceStream
from fewvox.voice.training import train_voice
from recipes.scenes import Backgrounds, active_level

RATE = 16000
LISTENER = "facebook/wav2vec2-base-960h"


@dataclass(frozen=True)
class Trial:
    source: str
    target: str
    method: str = "auto"
    sentences: int = 10
    use: str = "pairs"  # or live, low latency, target only; the live ones also train on the target only
    scene: str = "clean"  # or noise, room


TABLES = {
    "baselines": [
        Trial("slt", "bdl", "unconverted", 0),
        Trial("slt", "bdl", "unconverted", 0, scene="room"),
        Trial("bdl", "bdl", "vocoder", 0),
        Trial("bdl", "bdl", "world", 0),
    ],
    "pairs": [Trial(*voices) for voices in (("slt", "bdl"), ("bdl", "slt"), ("sf2", "tm2"), ("sm2", "tf2"))],
    "anyone": [
        *(Trial("slt", "bdl", sentences=count, use="target only") for count in (1, 24)),
        *(Trial("slt", "bdl", sentences=24, use=use) for use in ("live", "low latency")),
        *(Trial("slt", "bdl", sentences=24, use="target only", scene=scene) for scene in ("noise", "room")),
    ],
    "methods": [Trial("slt", "bdl", method) for method in VOICE_METHODS if method != "auto"],
}


def voices() -> Path:
    return Path(os.environ["FEWVOX_DATA"]) / "voices"


def paths(speaker: str, part: str) -> list[Path]:
    return sorted((voices() / speaker / part).iterdir())


def recordings(speaker: str, part: str) -> list[np.ndarray]:
    return [soundfile.read(path, dtype="float32")[0] for path in paths(speaker, part)]


def outputs(trial: Trial) -> list[np.ndarray]:
    """The source's test sentences as this trial renders them."""
    inputs = [staged(x, trial.scene, np.random.default_rng(n)) for n, x in enumerate(recordings(trial.source, "test"))]
    if trial.method == "unconverted":
        return inputs
    if trial.method == "vocoder":
        return [synthesize(analyze(x, RATE), RATE)[: len(x)] for x in inputs]
    if trial.method == "world":
        return [pyworld.synthesize(*pyworld.wav2world(x.astype(float), RATE), RATE) for x in inputs]
    source = trial.source if trial.use == "pairs" else None
    model = trained(source, trial.target, trial.method, trial.sentences)
    if trial.use in ("pairs", "target only"):
        return [model.convert(x, RATE) for x in inputs]
    streams = (VoiceStream(model, RATE, low_latency=trial.use == "low latency") for _ in inputs)
    return [np.r_[s.push(x), s.finish()][s.delay_samples :] for s, x in zip(streams, inputs, strict=True)]


@cache
def trained(source: str | None, target: str, method: str, sentences: int) -> VoiceModel:
    recorded = (speaker and paths(speaker, "train")[:sentences] for speaker in (source, target))
    return train_voice(*recorded, method=method).model


@cache
def backgrounds() -> Backgrounds:
    return Backgrounds([], "testing")


def staged(samples: np.ndarray, scene: str, random: np.random.Generator) -> np.ndarray:
    """With recorded noise 20 dB down, or with echoes as strong as the direct sound that die by 60 dB in 0.6 s."""
    if scene == "noise":
        return samples + 0.1 * active_level(samples) * backgrounds().recorded_noise(len(samples), random)
    if scene == "room":
        echoes = random.normal(size=RATE * 6 // 10) * np.logspace(0, -3, RATE * 6 // 10)
        response = np.r_[1, np.zeros(RATE // 200), echoes / np.linalg.norm(echoes)] / np.sqrt(2)
        return fftconvolve(samples, response)[: len(samples)]
    return samples


def world_cepstra(samples: np.ndarray) -> np.ndarray:
    """(24, frames), without the frames more than 20 dB below the mean power."""
    signal = samples.astype(float)
    rough, times = pyworld.dio(signal, RATE)
    spectra = pyworld.cheaptrick(signal, pyworld.stonemask(signal, rough, times, RATE), times, RATE)
    return pysptk.sp2mc(spectra[spectra.mean(1) > 0.01 * spectra.mean()], order=24, alpha=0.42).T[1:]


def distortion_db(first: np.ndarray, second: np.ndarray) -> float:
    rows, columns = dtw(first, second)[1].T
    return float(np.mean(10 / np.log(10) * np.sqrt(2 * ((first[:, rows] - second[:, columns]) ** 2).sum(0))))


@cache
def judges():
    encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)
    return encoder, AutoProcessor.from_pretrained(LISTENER), AutoModelForCTC.from_pretrained(LISTENER).eval()


@cache
def opinion_model():
    # Distill-MOS imports torchaudio for its command line alone, so it need not be installed.
    sys.modules["torchaudio"] = ModuleType("torchaudio")
    import distillmos

    del sys.modules["torchaudio"]
    with redirect_stdout(sys.stderr):
        return distillmos.ConvTransformerSQAModel().eval()


@torch.inference_mode()
def naturalness(samples: np.ndarray) -> float:
    return float(opinion_model()(torch.from_numpy(samples)[None]))


def embedding(samples: np.ndarray) -> np.ndarray:
    return judges()[0].embed_utterance(resemblyzer.preprocess_wav(samples))


def words(text: str) -> str:
    return " ".join(re.findall(r"[a-z']+", text.lower()))


def heard(samples: np.ndarray) -> str:
    _, processor, listener = judges()
    with torch.inference_mode():
        logits = listener(**processor(samples, sampling_rate=RATE, return_tensors="pt")).logits
    return words(processor.decode(logits[0].argmax(1)))


@cache
def reference(speaker: str) -> tuple[list[np.ndarray], np.ndarray, list[str]]:
    """The speaker's test cepstra, voice print and texts. Where there are no prompts, the texts are what is heard."""
    prompts = dict(line.split("\t") for line in (voices() / "arctic-prompts.tsv").read_text().splitlines())
    test = recordings(speaker, "test")
    stems = [path.stem for path in paths(speaker, "test")]
    texts = [words(prompts[stem]) if stem in prompts else heard(x) for stem, x in zip(stems, test, strict=True)]
    voice_print = np.mean([embedding(x) for x in recordings(speaker, "train")[-24:]], 0)
    return [world_cepstra(x) for x in test], voice_print / np.linalg.norm(voice_print), texts


def measure(trial: Trial) -> tuple[float, float, float, float]:
    cepstra, voice_print, texts = reference(trial.target)
    sounds = [(np.rint(x * 32768) / 32768).astype(np.float32) for x in outputs(trial)]  # as a 16-bit file has them
    distortion = np.mean([distortion_db(world_cepstra(x), wanted) for x, wanted in zip(sounds, cepstra, strict=True)])
    similarity = np.mean([embedding(x) @ voice_print for x in sounds])
    opinion = np.mean([naturalness(x) for x in sounds])
    return float(opinion), float(distortion), float(similarity), 100 * jiwer.wer(texts, [heard(x) for x in sounds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)} (default: all)")
    names = parser.parse_args().tables or list(TABLES)
    if set(names) - set(TABLES) or "FEWVOX_DATA" not in os.environ:
        parser.error(f"set FEWVOX_DATA, and choose tables from {', '.join(TABLES)}")
    print("| Voices | Method | Sentences | Use | Naturalness | Distortion (dB) | Similarity | Word errors (%) |")
    print("|---" * 8 + "|")
    for trial in (trial for name in names for trial in TABLES[name]):
        opinion, distortion, similarity, errors = measure(trial)
        setting = f"{trial.source} to {trial.target} | {trial.method} | {trial.sentences} | {trial.use}, {trial.scene}"
        print(f"| {setting} | {opinion:.2f} | {distortion:.2f} | {similarity:.3f} | {errors:.1f} |", flush=True)


if __name__ == "__main__":
    main()
