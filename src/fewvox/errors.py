"""The errors that fewvox raises on purpose. Each message names the cause and the remedy.

A message names an option by its Python keyword in backquotes, as `tier=`, `ipa=True` or `model='classic'`. The command
line shows those as its own flags.
"""

import importlib
from types import ModuleType


class FewvoxError(Exception):
    """Anything that the user can put right."""


class InputError(FewvoxError, ValueError):
    """A file, array or setting cannot be used."""


class SilenceError(InputError):
    """A recording holds only digital silence."""


class UntranscribedError(InputError):
    """A recording has no text."""


class LimitError(InputError):
    """An input is past one of the stated limits."""


class ModelError(InputError):
    """A model file is damaged, of the wrong kind or too new."""


class OverwriteError(InputError):
    """An output path holds a file that may not be replaced."""


class OutputError(FewvoxError, OSError):
    """A file could not be written. Whatever was at its path is unchanged."""


class SetupError(FewvoxError):
    """Something must be installed, downloaded or plugged in first."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(
            f"{purpose} needs the '{extra}' extra. In fewvox's source folder, run: pip install \".[{extra}]\""
        ) from error
