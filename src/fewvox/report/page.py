"""What the reports share: one page that needs no network, and sound packed for it."""

import base64
import io
import json
import re
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
import soundfile

from fewvox import outputs
from fewvox.arrays import Floats
from fewvox.files import PathLike, read_text

_OUTLINE = re.compile(
    r'<!doctype html>\n<html lang="en">\n.{,20000}<noscript>This page needs JavaScript\.</noscript>\n</main>\n'
    r'<script type="application/json" id="data">[^<]*</script>\n.*</script>\n</body>\n</html>\n',
    re.DOTALL,
)


def write_page(path: PathLike, title: str, script: str, data: object, *, overwrite: bool = False) -> None:
    """Write a page that `script` builds from `data`. Users' text travels only as JSON, and is set only as text."""

    def asset(name: str) -> str:
        return (files("fewvox.report") / "assets" / name).read_text(encoding="utf-8")

    page = Template(asset("page.html")).substitute(
        title=title, style=asset("page.css"), data=to_json(data), script=asset("page.js") + asset(script)
    )
    outputs.write(path, page, overwrite=overwrite, origin=page_origin)


def page_origin(path: Path) -> outputs.Origin:
    """Judge a report that has no record by the outline of release 0.1.0's pages."""
    return "unsure" if _OUTLINE.fullmatch(read_text(path)) else "user"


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
