"""Common Voice's layout: a table of clips beside a folder of them."""

from pathlib import Path

from fewvox.errors import InputError
from fewvox.formats.names import is_inside, without_suffix
from fewvox.formats.records import Corpus, Utterance
from fewvox.formats.tables import read_table
from fewvox.outcomes import Outcome


def find_table(folder: Path) -> Path | None:
    """The table of a release: `validated.tsv` for read speech, or `ss-corpus-LANGUAGE.tsv` for spontaneous speech."""
    tables = [folder / "validated.tsv", *sorted(folder.glob("ss-corpus-*.tsv"))]
    found = [table for table in tables if table.is_file()]
    if len(found) > 1:
        raise InputError(f"{folder} has the tables {', '.join(table.name for table in found)}. Give one of them.")
    return found[0] if found else None


def read_common_voice(table: Path, encoding: str = "utf-8", *, need_text: bool = True) -> Corpus:
    """The clips that `table` lists, in its order."""
    utterances: dict[str, Utterance] = {}
    rows, problems = read_table(table, ("path", "sentence") if need_text else ("path",), encoding)
    folder = "audios" if (table.parent / "audios").is_dir() and not (table.parent / "clips").is_dir() else "clips"
    for line, row in rows:
        cell, text = row["path"].replace("\\", "/"), row.get("sentence", "")
        where = f"line {line} of {table}"
        if not is_inside(cell):
            reason = f"The path '{cell}' is not a file inside the corpus. Give the clip's name in the folder {folder}."
            problems.append(Outcome(where, "failed", reason))
            continue
        # The first releases leave the suffix out.
        places = f"{folder}/{cell}", cell, f"{folder}/{cell}.mp3"
        place = next((place for place in places if (table.parent / place).is_file()), None)
        name = without_suffix(place or places[0])
        if place is None:
            reason = f"There is no file at {table.parent / places[0]}. Add it, or remove {where}."
        elif name in utterances:
            reason = f"A clip of this name is listed earlier. Remove {where}."
        elif need_text and not text:
            reason = f"It has no sentence. Add one on {where}."
        else:
            utterances[name] = Utterance(name, table.parent / place, text, row.get("client_id") or name)
            continue
        problems.append(Outcome(name, "failed", reason))
    found = tuple(utterances.values())
    return Corpus(found, tuple(problems), (table, *(utterance.audio for utterance in found)))
