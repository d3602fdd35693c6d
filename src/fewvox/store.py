"""The model file: arrays in safetensors, with a kind, a format version, a checksum and settings as JSON."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import DTypeLike, NDArray

from fewvox import outputs
from fewvox.errors import LimitError, ModelError
from fewvox.files import PathLike

FORMAT_VERSION = 2
MAX_FILE_BYTES = 2**31

# safetensors limits its header to 100 MB, which a large lexicon would pass. Longer settings go into this array.
_LONG_SETTINGS, _MAX_HEADER_SETTINGS_BYTES = "settings.json", 2**24
# Format 1 has no checksum. These arrays are nearly all of such a file, and training leaves no run of zeros in them.
_DENSE = (".weight", ".bias", ".log_weights", ".log_priors", ".coefficients", ".exemplars")
_ZERO_RUN = 8
_MOST_VARIANTS = 8


@dataclass(frozen=True)
class Stored:
    """What a model file holds. Read arrays through `array`, since the compiled kernels check no bounds."""

    kind: str
    settings: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

    def array(
        self, name: str, shape: tuple[int | None, ...], dtype: DTypeLike, within: tuple[float, float] | None = None
    ) -> NDArray[Any]:
        """A finite array of this shape (None: any length), with every value in the closed range `within`."""
        found = self.arrays[name]
        if found.ndim != len(shape) or any(want not in (None, n) for want, n in zip(shape, found.shape, strict=True)):
            raise ValueError(f"{name} has the shape {found.shape}")
        with np.errstate(over="ignore"):
            converted = found.astype(dtype, casting="same_kind")
        if not np.isfinite(converted).all():
            raise ValueError(f"{name} is not finite")
        exact = converted if converted.dtype.kind == "f" else found  # Integers wrap, and float16 is slow to compare.
        if within and found.size and not within[0] <= exact.min() <= exact.max() <= within[1]:
            raise ValueError(f"{name} is out of range")
        return converted

    def with_variants(self, variants: Mapping[str, "Stored"]) -> "Stored":
        """Other models beside this one. Only the arrays in which each differs from it are kept."""
        own = {
            f"{name}/{key}": array
            for name, variant in variants.items()
            for key, array in variant.arrays.items()
            if not np.array_equal(array, self.arrays.get(key, ()))
        }
        listed = {"variants": {name: variant.settings for name, variant in variants.items()}} if variants else {}
        return Stored(self.kind, {**self.settings, **listed}, {**self.arrays, **own})

    def variants(self) -> dict[str, "Stored"]:
        listed = self.settings.get("variants", {})
        if len(listed) > _MOST_VARIANTS or any("variants" in settings for settings in listed.values()):
            raise ValueError("it holds too many models")

        def arrays(name: str) -> dict[str, NDArray[Any]]:
            own = {key.removeprefix(f"{name}/"): a for key, a in self.arrays.items() if key.startswith(f"{name}/")}
            return {**self.arrays, **own}

        return {name: Stored(self.kind, settings, arrays(name)) for name, settings in listed.items()}


def save(path: PathLike, stored: Stored, *, overwrite: bool = False) -> None:
    # safetensors 0.8.0 scrambles arrays that are not C-contiguous.
    arrays = {name: np.asarray(array, order="C") for name, array in stored.arrays.items()}
    if len(settings := json.dumps(stored.settings, ensure_ascii=False).encode()) > _MAX_HEADER_SETTINGS_BYTES:
        arrays[_LONG_SETTINGS] = np.frombuffer(settings, np.uint8)
    header = {
        "version": FORMAT_VERSION,
        "checksum": outputs.BLANK_SEAL,
        "kind": stored.kind,
        "settings": None if _LONG_SETTINGS in arrays else stored.settings,
    }
    data = safetensors.numpy.save(arrays, {"fewvox": json.dumps(header, ensure_ascii=False)})
    outputs.write(path, data, overwrite=overwrite, origin=model_origin, sealed=True)


def model_origin(path: Path) -> outputs.Origin:
    """A model file is unedited if it opens, which checks its checksum. Any other file raises, so is the user's."""
    with opened(path):
        return "unedited"


@contextmanager
def opened(path: PathLike, kind: str | None = None) -> Iterator[Stored]:
    """Read a model of this kind. A missing or wrong value met inside the block is reported as damage to the file."""
    if not Path(path).is_file():
        raise ModelError(f"There is no model file at {path}.")
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise LimitError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB for a model.")
    try:
        with safetensors.safe_open(Path(path), "numpy") as file:
            if "fewvox" not in (file.metadata() or {}):
                raise ModelError(f"{path} is a safetensors file, but not a fewvox model.")
            header = json.loads(file.metadata()["fewvox"])
            if header["version"] > FORMAT_VERSION:
                raise ModelError(
                    f"{path} comes from a newer fewvox (format {header['version']}; this one reads up to "
                    f"{FORMAT_VERSION}). Upgrade fewvox."
                )
            if (header["version"] != 1 or "checksum" in header) and not outputs.seal_holds(path):
                raise ValueError("its checksum is wrong")
            if kind not in (None, header["kind"]):
                raise ModelError(f"{path} is a {header['kind']} model, but a {kind} model is needed here.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["version"] == 1:
            _refuse_zeroed(arrays)
        settings = json.loads(arrays.pop(_LONG_SETTINGS).tobytes()) if _LONG_SETTINGS in arrays else header["settings"]
        yield Stored(header["kind"], settings, arrays)
    except ModelError:
        raise
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path} is truncated, or is not a fewvox model. Copy or train it again.") from error
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ModelError(f"{path} is damaged ({error}). Copy or train it again.") from error


def _refuse_zeroed(arrays: Mapping[str, NDArray[Any]]) -> None:
    for name, array in arrays.items():
        if not name.endswith(_DENSE):
            continue
        # A layer that was never trained, or a component that no frame reached, is zero throughout.
        for part in array if array.ndim == 3 else [array]:
            zeros = np.flatnonzero(part.view(f"u{part.itemsize}") == 0)
            if len(zeros) < part.size and (zeros[_ZERO_RUN - 1 :] - zeros[: 1 - _ZERO_RUN] == _ZERO_RUN - 1).any():
                raise ValueError(f"part of {name} has been zeroed")
