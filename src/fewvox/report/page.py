"""What the reports share: one page that needs no network, and sound packed for it."""

import base64
import io
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

import numpy as np
import soundfile

from fewvox import outputs
from fewvox.arrays import Floats
from fewvox.files import PathLike
from fewvox.formats.reports import page_origin, timestamp


def write_page(path: PathLike, title: str, scripts: Sequence[str], data: object, *, overwrite: bool = False) -> None:
    """Write a page that `scripts` build from `data`. Users' text travels only as JSON, and is set only as text."""

    def asset(name: str) -> str:
        return (files("fewvox.report") / "assets" / name).read_text(encoding="utf-8")

    page = Template(asset("page.html")).substitute(
        title=title,
        written=timestamp(),
        style=asset("page.css"),
        data=to_json(data),
        script="\n".join(map(asset, ["page.js", *scripts])),
    )
    outputs.write(path, page, overwrite=overwrite, origin=page_origin)


def to_json(data: object) -> str:
    """JSON that nothing inside can turn into markup."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def pack_sound(samples: Floats, rate: int, *, comment: str = "") -> dict[str, object]:
    """Base64 FLAC at a comfortable level. Every browser decodes it, and unlike MP3 it shifts no time."""
    packed = io.BytesIO()
    with soundfile.SoundFile(packed, "w", rate, 1, "PCM_16", format="FLAC") as file:
        if comment:
            file.comment = comment
        file.write(samples * (0.8 / max(np.abs(samples).max(initial=0), 1e-4)))
    return {"flac": base64.b64encode(packed.getvalue()).decode("ascii"), "rate": rate}
