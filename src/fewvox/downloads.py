"""Fetching parts of a pretrained encoder from Hugging Face, and the cache folder that keeps them.

The hub's own client fetches only whole files, and starts again after an interruption.
"""

import hashlib
import http.client
import logging
import os
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import filelock
import platformdirs

from fewvox import progress
from fewvox.errors import ModelError, SetupError
from fewvox.files import writing_to
from fewvox.outputs import digest

_BLOCK_BYTES = 2**20
_TIMEOUT_SECONDS = 60


def cache_folder() -> Path:
    """Everything in it can be fetched or worked out again."""
    return Path(os.environ.get("FEWVOX_CACHE") or platformdirs.user_cache_dir("fewvox"))


class Part(NamedTuple):
    """A range of a file's bytes."""

    start: int
    stop: int
    sha256: str


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str
    name: str = "model.safetensors"

    @property
    def page(self) -> str:
        return f"https://huggingface.co/{self.repository}"

    def local(self, folder: Path | None) -> Path | None:
        """The whole file in this folder or, with no folder, in the hub's cache if another program has put it there."""
        if folder is None:
            from huggingface_hub import try_to_load_from_cache

            cached = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
            return Path(cached) if isinstance(cached, str) else None
        if not (folder / self.name).is_file():
            raise SetupError(f"{folder} has no {self.name}. Copy it there from {self.page}.")
        return folder / self.name

    def read(self, file: Path, part: Part) -> bytes:
        """A part of a local copy of the whole file."""
        with file.open("rb") as whole:
            whole.seek(part.start)
            data = whole.read(part.stop - part.start)
        if hashlib.sha256(data).hexdigest() != part.sha256:
            raise ModelError(
                f"{file} is not the encoder that this model was trained on. Copy it again from {self.page}."
            )
        return data

    def download(self, part: Part, path: Path, done: int, total: int) -> None:
        """Fetch a part to `path`. What has arrived is kept for the next try.

        done, total: the bytes before this part and in all, for reporting progress.
        """
        if not done:
            logging.getLogger("fewvox").info("Downloading %d MB from %s, once.", total // 10**6, self.page)
        draft = path.with_suffix(".draft")
        with writing_to(path), filelock.FileLock(path.with_suffix(".lock")):
            if path.exists():  # Another process has fetched it meanwhile.
                return
            with draft.open("ab") as file:
                while file.tell() < part.stop - part.start:
                    for block in self._blocks(part.start + file.tell(), part.stop):
                        file.write(block)
                        progress.report("Downloading the encoder (MB)", (done + file.tell()) / 1e6, total / 1e6)
            if digest(draft) != part.sha256:
                draft.unlink()
                raise self._failure("its checksum is wrong")
            draft.replace(path)

    def _blocks(self, start: int, stop: int) -> Iterator[bytes]:
        """At least one, and all of them unless the connection is closed early."""
        from huggingface_hub import constants, hf_hub_url

        if constants.HF_HUB_OFFLINE:
            raise self._failure("HF_HUB_OFFLINE is set")
        url = hf_hub_url(self.repository, self.name, revision=self.revision)
        request = urllib.request.Request(url, headers={"Range": f"bytes={start}-{stop - 1}"})
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                if response.status != http.client.PARTIAL_CONTENT:
                    raise self._failure("the server does not send parts of files")
                if not (block := response.read1(_BLOCK_BYTES)):
                    raise self._failure("the connection was closed")
                while block:
                    yield block
                    block = response.read1(_BLOCK_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise self._failure(str(getattr(error, "reason", error))) from error

    def _failure(self, reason: str) -> SetupError:
        return SetupError(
            f"The encoder could not be downloaded ({reason}). Run the command again to go on from where it stopped; or "
            f"copy {self.name} from {self.page} into a folder and pass it as `encoder=`; or use `model='compact'`, "
            "which needs no download."
        )
