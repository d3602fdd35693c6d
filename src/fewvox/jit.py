"""The one way that loops are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise. The flags left out would assume that no value is infinite, and log(0) is common here.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


@cache
def _announce() -> None:
    logging.getLogger("fewvox").info("Compiling for this machine. That may take a minute, and is kept for next time.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        """Numba requires both methods."""


event.register("numba:compile", _Announcer())


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache imports the whole compiler before it loads anything, though loading needs only the runtime.

    That saves a quarter of a second in every command and worker process.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except (AttributeError, TypeError, OSError):  # Another Numba may differ, and knows what to do about a bad file.
            return super().load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache on disk. Kernels check no bounds.

    Numba's cache notices changes to a kernel's own file only. So a kernel reads no constant and calls no kernel of
    another module, and takes such values as arguments.
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # Raised where no folder is writable; each process then compiles for itself.
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)
