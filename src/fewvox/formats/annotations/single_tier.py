"""A new TextGrid or ELAN file that holds one tier."""

from pathlib import Path

from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.eaf_editing import set_tiers
from fewvox.formats.annotations.eaf_links import relink
from fewvox.formats.annotations.textgrid import render_textgrid
from fewvox.formats.records import Annotation, Tier

SUFFIXES = {"textgrid": ".TextGrid", "eaf": ".eaf"}


def render_tier(tier: Tier, audio: Path, seconds: float, path: Path) -> str:
    """The text of the file at `path`, in the format of its suffix, for a recording of this length."""
    if path.suffix == SUFFIXES["textgrid"]:
        return render_textgrid(Annotation((tier,), 0.0, seconds))
    document = Eaf.blank()
    relink(document.header, audio, path.parent, path.parent)
    set_tiers(document, [tier], audio)
    return document.render()
