"""The keywords that say where pronunciations come from, which every function for a language takes."""

from typing import TYPE_CHECKING, TypedDict

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.pronunciation import Pronouncer

if TYPE_CHECKING:
    from fewvox.language.acoustic.model import ModelLike

NO_PRONUNCIATIONS = "Say how words are pronounced, with `language=`, `lexicon=`, `rules=` or `ipa=True`."


class Sources(TypedDict, total=False):
    """A lexicon wins where it has the word, and the others fill its gaps."""

    language: str | None
    """An eSpeak NG language code."""
    lexicon: PathLike | None
    rules: PathLike | None
    """A table from spelling to IPA."""
    ipa: bool
    """The text is IPA."""


def choose(model: "ModelLike | None", encoding: str, sources: Sources, *, required: bool = True) -> Pronouncer:
    """A pronouncer that tries the `sources` given, and then those that `model` remembers."""
    pronouncer = Pronouncer.create(**sources, encoding=encoding)
    if model is not None:
        # It loads Numba, which `check` and `score` can often do without.
        from fewvox.language.acoustic.model import as_model

        pronouncer = pronouncer.over(as_model(model).pronouncer)
    if required and not pronouncer:
        raise InputError(NO_PRONUNCIATIONS)
    return pronouncer


def files_of(sources: Sources) -> list[PathLike]:
    return [path for path in (sources.get("lexicon"), sources.get("rules")) if path]
