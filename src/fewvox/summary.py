"""What a model file holds."""

from typing import Any

from fewvox import store
from fewvox.codebooks.normalisation import Normalisation
from fewvox.errors import ModelError
from fewvox.files import PathLike
from fewvox.language.acoustic.model import BUILT_IN, SpeechModel
from fewvox.language.recognition.grammar import Grammar
from fewvox.voice.model import VoiceModel

_KINDS: dict[str, type[SpeechModel | VoiceModel | Grammar | Normalisation]] = {
    "speech": SpeechModel,
    "voice": VoiceModel,
    "grammar": Grammar,
    "speaker": Normalisation,
}


def info(model: PathLike) -> dict[str, Any]:
    """Check any file that fewvox saved, and describe it. Built-in models go by name."""
    if model in BUILT_IN:
        return SpeechModel.load(model).describe()
    with store.opened(model) as stored:
        kind = _KINDS.get(stored.kind)
    if kind is None:
        raise ModelError(f"{model} holds a kind of model that this fewvox does not know. Upgrade fewvox.")
    return kind.load(model).describe()
