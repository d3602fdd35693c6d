"""Finding the utterances in a TextGrid or ELAN file."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations
from pathlib import Path

from fewvox.errors import InputError, LimitError
from fewvox.formats.annotations.corrections import Pair, Stretch, other_tiers, pairs, spoken, tier_names
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.textgrid import read_textgrid
from fewvox.formats.records import Annotation, Interval, Tier, Utterance

MAX_SPEAKERS = 200

# Words in the names of tiers that comment on speech, including Toolbox's and FLEx's field markers.
_COMMENTARY = re.compile(
    r"(?<![^\W_])(notes?|comments?|translations?|traduction|traducción|gloss(es)?|morph(eme)?s?|syllables?|tones?"
    r"|phones?|phonemes?|gestures?|events?|segnum|gls)(?![^\W_])|^(ref|ft|ge|mb|ps|nt)(@|$)",
    re.IGNORECASE,
)
# How other aligners label silence.
_SILENCES = {"sil", "sp", "<eps>", "<sil>"}
_PAUSE_SECONDS = 1.0


def read_annotation(path: Path, audio: Path, encoding: str = "utf-8") -> Annotation:
    return Eaf.read(path).annotation(audio) if path.suffix.lower() == ".eaf" else read_textgrid(path, encoding)


def read_phones(path: Path, encoding: str = "utf-8") -> dict[str, tuple[Interval, ...]]:
    """The phone tiers of a file, without silences, by the NAME in `NAME - phones`."""
    found = {}
    for tier in read_annotation(path, path, encoding).tiers:
        if not tier.points and (match := re.fullmatch(r"(?is)(?:(.*) - )?phones?", tier.name)):
            found[match[1] or ""] = tuple(i for i in tier.intervals if i.label.strip() not in {"", *_SILENCES})
    if not found:
        raise InputError(f"{path} has no tier named 'phones' or 'NAME - phones'. Rename its phone tier.")
    return found


def utterances_in(annotation: Annotation, recording: Utterance, wanted: Sequence[str] = ()) -> list[Utterance]:
    """The utterances of an annotated recording.

    recording: the whole of it, with its annotation's path and any text from a plain transcript. That text wins unless
    tiers are `wanted`, by name or wildcard.
    """
    found, others = pairs(annotation), other_tiers(annotation)
    names = {tier.name for tier in annotation.tiers}
    loose = [name for name in found if name not in names]
    if recording.text and not wanted:
        name = loose[0] if len(loose) == 1 else "" if "" in found else _free_name("", names)
        if not others and not any(pair.corrections for pair in found.values()):
            recording = replace(recording, annotation=None)  # It is nothing but earlier output, and may be replaced.
        return [attach(replace(recording, tier=name), found.get(name))]

    folder = recording.name.rpartition("/")[0]
    transcripts = _wanted(annotation, wanted, recording) if wanted else _transcripts(others, found, recording)
    utterances = []
    for tier in transcripts:
        if own := [name for name in found if tier.name == tier_names(name)[0]]:
            utterances += _from_words(own[0], found[own[0]], recording)
            continue
        plain = "" in found and len(transcripts) == 1 and tier.name not in found
        name = "" if plain else tier.name if tier.name and tier.name in found else _free_name(tier.name or "1", names)
        if name not in found:
            names.update(tier_names(name))
        speaker = "/".join(filter(None, [folder, tier.speaker or tier.name])) or recording.speaker
        for line in spoken(tier):
            part = replace(recording, text=line.label, speaker=speaker, start=max(0, line.start), end=line.end)
            utterances.append(attach(replace(part, tier=name), found.get(name)))
    if not wanted:
        used = {utterance.tier for utterance in utterances}
        for name in loose:
            if name not in used and (name or not utterances):
                utterances += _from_words(name, found[name], recording)
    if not utterances:
        raise InputError(f"{recording.annotation} has no transcribed speech. {_choices(annotation.tiers)}")
    return sorted(utterances, key=lambda utterance: utterance.start)


def attach(utterance: Utterance, pair: Pair | None) -> Utterance:
    """`utterance` with what a pair of tiers holds for it."""
    if pair is None:
        return utterance
    held = pair.whole.within(utterance.start, utterance.end)
    phones = Stretch(phones=tuple(phone for phone in held.phones if phone.label not in _SILENCES))
    words = tuple(word for word in held.words if word.label not in _SILENCES or phones.within(word.start, word.end))
    corrected = bool(pair.corrections.within(utterance.start, utterance.end))
    return replace(utterance, words=words, phones=phones.phones, corrected=corrected)


def _transcripts(tiers: list[Tier], aligned: Collection[str], recording: Utterance) -> list[Tier]:
    """The tiers that are speakers: those aligned before, and independent ones that nothing marks as something else."""
    lines = {id(tier): spoken(tier) for tier in tiers}
    # A point lasts a millisecond in ELAN.
    tiers = [tier for tier in tiers if any(line.end - line.start > 0.0015 for line in lines[id(tier)])]
    if len(tiers) > MAX_SPEAKERS:
        raise LimitError(f"{recording.annotation} has over {MAX_SPEAKERS} tiers. Pick the transcript with `tier=`.")
    known = [tier for tier in tiers if tier.name and tier.name in aligned]
    new = [tier for tier in tiers if tier not in known and not tier.parent and not _COMMENTARY.search(tier.name)]
    new = [tier for tier in new if not any(_follows(lines[id(tier)], lines[id(other)]) for other in known)]
    if len(new) > 1:
        new = [tier for tier in new if not re.search(r"(?i)(^|- )words?$", tier.name)] or new
    for first, second in permutations(new, 2):
        if _follows(lines[id(second)], lines[id(first)]):
            raise InputError(
                f"In {recording.annotation}, the tiers '{first.name}' and '{second.name}' share their times, so they "
                f"are not two speakers. {_choices(new)}"
            )
    return known + new


def _follows(lines: Sequence[Interval], others: Sequence[Interval]) -> bool:
    """Whether `lines` repeat or divide some of `others`, as a translation or a tier of words does."""
    covered: dict[Interval, tuple[float, float]] = {}
    for line in lines:
        other = others[max(0, bisect_right(others, line.start + 1e-3, key=lambda other: other.start) - 1)]
        if line.start < other.start - 1e-3 or line.end > other.end + 1e-3:
            return False
        covered[other] = covered.get(other, (line.start,))[0], line.end
    filled = sum(start < other.start + 1e-3 and end > other.end - 1e-3 for other, (start, end) in covered.items())
    return 2 * filled > len(covered)


def _wanted(annotation: Annotation, patterns: Sequence[str], recording: Utterance) -> list[Tier]:
    others = other_tiers(annotation)
    tiers = [
        tier
        for tier in annotation.tiers
        if not tier.points
        and (tier.name in patterns or (any(fnmatchcase(tier.name, p) for p in patterns) and tier in others))
    ]
    if not tiers:
        asked = " or ".join(f"'{pattern}'" for pattern in patterns)
        raise InputError(f"{recording.annotation} has no interval tier {asked}. {_choices(annotation.tiers)}")
    return tiers


def _from_words(name: str, pair: Pair, recording: Utterance) -> list[Utterance]:
    """Utterances for word and phone tiers that have no transcript: the whole recording, or a speaker's turns."""
    whole = attach(replace(recording, tier=name), pair)
    if not whole.words:
        return []
    if not name or not pair.corrections:
        return [replace(whole, text=" ".join(word.label for word in whole.words))]
    turns: list[list[Interval]] = []
    for word in whole.words:
        if not turns or word.start - turns[-1][-1].end >= _PAUSE_SECONDS:
            turns.append([])
        turns[-1].append(word)
    speaker = "/".join(filter(None, [recording.name.rpartition("/")[0], name]))
    whole = replace(whole, speaker=speaker)
    return [
        attach(replace(whole, text=" ".join(w.label for w in turn), start=turn[0].start, end=turn[-1].end), pair)
        for turn in turns
    ]


def _free_name(name: str, taken: set[str]) -> str:
    """A NAME whose word and phone tiers would not take the name of a tier that is there."""
    candidate, count = name, 1
    while taken.intersection(tier_names(candidate)):
        count += 1
        candidate = f"{name} ({count})" if name else "fewvox" + "+" * (count - 2)
    return candidate


def _choices(tiers: Sequence[Tier]) -> str:
    names = ", ".join(f"'{tier.name}'" for tier in tiers if not tier.points and spoken(tier))
    return (
        f"Pick the transcript with `tier=`, from {names}." if names else "Add a tier with the text of each utterance."
    )
