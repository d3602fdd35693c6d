"""Knowing fewvox's HTML reports on disk, and marking one whose results a later run is replacing."""

import logging
import re
from datetime import datetime
from pathlib import Path

from fewvox import outputs
from fewvox.errors import FewvoxError
from fewvox.files import PathLike, read_text

_OUTLINE = re.compile(
    r'<!doctype html>\n<html lang="en">\n.{,20000}<noscript>This page needs JavaScript\.</noscript>\n</main>\n'
    r'<script type="application/json" id="data">[^<]*</script>\n.*</script>\n</body>\n</html>\n',
    re.DOTALL,
)
_HEADING = re.compile(r"<h1>(?:Alignment|Transcription|Voice training) report</h1>\n?")
# Its style is its own, since the page may be from any release.
_BANNER = '<p role="alert" style="padding: 0.6rem 0.9rem; border-radius: 6px; color: #fff; background: #b3261e">'


def alignment_report_path(folder: PathLike) -> Path:
    return Path(folder, "report.html")


def voice_report_path(model: PathLike) -> Path:
    return Path(f"{model}.html")


def page_origin(path: Path) -> outputs.Origin:
    """Judge a report that has no record by the outline of release 0.1.0's pages."""
    return "unsure" if _OUTLINE.fullmatch(read_text(path)) else "user"


def timestamp() -> str:
    """The local date and time, as reports show them."""
    return datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")


def mark_outdated(path: Path) -> None:
    """If there is a report at `path`, make it say that it is out of date. One that may not be changed is named."""
    try:
        page = read_text(path) if path.is_file() else ""
    except FewvoxError:
        return
    if _BANNER in page or not (heading := _HEADING.search(page)):
        return
    notice = f"Out of date: fewvox was run again on {timestamp()}, and this page shows the results from before that."
    try:
        outputs.write(
            path, f"{page[: heading.end()]}{_BANNER}{notice}</p>\n{page[heading.end() :]}", origin=page_origin
        )
    except FewvoxError:
        logging.getLogger("fewvox").warning("note: %s is from an earlier run, and is now out of date.", path)
