"""An ELAN file's links to its media.

They look like URLs, but ELAN writes and reads them as plain paths: `%20` is not a space. It tries the absolute link,
the file's own folder, the relative link, and then `../Media` and `../media` (`ElanFrame2.checkMedia`).
"""

import mimetypes
import os
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

_ATTRIBUTES = {"MEDIA_DESCRIPTOR": "MEDIA_URL", "LINKED_FILE_DESCRIPTOR": "LINK_URL"}
_REMOTE = re.compile(r"(?i)(?!file:)[a-z]{2,}:|(file:)?//(?!/)")


def file_names(media: Element) -> list[str]:
    """The name of a linked file as it is written, and with percent signs decoded, as some other programs mean them."""
    name = re.split(r"[/\\]", media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", ""))[-1]
    return [name, unquote(name)]


def relink(header: Element, audio: Path, old_folder: Path, new_folder: Path) -> None:
    """Keep links working in a file that moves between folders, and link `audio` if no media are linked."""
    for media in header:
        if key := _ATTRIBUTES.get(media.tag):
            _relink(media, key, audio, old_folder, new_folder)
    if header.find("MEDIA_DESCRIPTOR") is None:
        kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else mimetypes.guess_type(audio.name)[0]
        links = {"MEDIA_URL": _absolute(audio), "RELATIVE_MEDIA_URL": relative_link(audio, new_folder)}
        header.insert(0, Element("MEDIA_DESCRIPTOR", links, MIME_TYPE=kind or "audio/*"))


def relative_link(path: Path, folder: Path) -> str:
    if path.absolute().anchor != folder.absolute().anchor:  # On Windows, no relative path leads to another drive.
        return path.absolute().as_posix()
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


def linked_files(header: Element, folder: Path) -> list[Path]:
    """The media of a file in `folder` that are on this machine."""
    return [path for media in header.iter("MEDIA_DESCRIPTOR") if (path := _follow(media, "MEDIA_URL", folder)[0])]


def _follow(media: Element, key: str, folder: Path) -> tuple[Path | None, str]:
    """The file that a link leads to, and its relative form. An absolute link that needs decoding is repaired."""
    url, relative = (media.get(name, "").replace("\\", "/") for name in (key, f"RELATIVE_{key}"))
    absolute = "" if _REMOTE.match(url) else re.sub(r"^file:/*(?=/)|^file:", "", url)
    absolute = re.sub(r"^/(?=[A-Za-z]:)", "", absolute)
    relative, name = "" if _REMOTE.match(relative) else relative.removeprefix("file:/"), url.rpartition("/")[2]
    if absolute and not _is_file(absolute) and _is_file(unquote(absolute)):
        media.set(key, unquote(url))
    places = [place for place in (absolute, name, relative, f"../Media/{name}", f"../media/{name}") if place]
    paths = (os.path.normpath(folder / place) for place in (*places, *map(unquote, places)))
    return next((Path(path) for path in paths if _is_file(path)), None), relative


def _relink(media: Element, key: str, audio: Path, old_folder: Path, new_folder: Path) -> None:
    found, relative = _follow(media, key, old_folder)
    if found is None and audio.name in file_names(media):
        found = audio
    if found is None:
        if relative and old_folder != new_folder:  # The file may be on a disk that is not plugged in.
            media.set(f"RELATIVE_{key}", relative_link(old_folder / relative, new_folder))
    elif not (relative and _is_file(there := os.path.normpath(new_folder / relative)) and found.samefile(there)):
        media.set(f"RELATIVE_{key}", relative_link(found, new_folder))


def _absolute(path: Path) -> str:
    text = Path(os.path.normpath(path.absolute())).as_posix()
    return f"file:{text}" if text.startswith("//") else f"file:///{text.lstrip('/')}"


def _is_file(link: str) -> bool:
    return os.path.isfile(link)  # noqa: PTH113  Unlike Path.is_file, it takes a name that is too long as missing.
