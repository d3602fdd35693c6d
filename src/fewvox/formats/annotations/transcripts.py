"""Choosing the tiers of an annotation that are transcripts, and making utterances of them."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations

from fewvox.errors import InputError, LimitError, UntranscribedError
from fewvox.formats.annotations.marks import drafted_tiers, untouched
from fewvox.formats.annotations.stretches import Stretch
from fewvox.formats.annotations.tiers import SILENCES, by_unique_name, other_tiers, pairs
from fewvox.formats.records import Annotation, Corpus, Interval, SkippedTier, Tier, Utterance, tier_names
from fewvox.text.tokens import has_words

MAX_SPEAKERS = 200

# Words in the names of tiers that comment on speech, and Toolbox's and FLEx's field markers.
_COMMENTARY = re.compile(
    r"(?<![^\W_])(notes?|comments?|translations?|traduction|traducción|gloss(es)?|morph(eme)?s?|syllables?|tones?"
    r"|phones?|phonemes?|gestures?|events?|errors?|gls)(?![^\W_])|^(ft|ge|mb|ps|nt)(@|$)",
    re.IGNORECASE,
)
_ID_NAME = re.compile(r"(?i)^(id|ref)(@|$)|(?<![^\W_])(segnum|(utt(erance)?|sent(ence)?|seg(ment)?)[ _-]?ids?)\b")
# An id is numbered with leading zeros, or after a separator: 078.001, story_12.
_ID_LABEL = re.compile(r"\S*(?<![\d:,])(?<!\d\.)0\d+[a-z]?|\S*[^\W\d][._-]\d+[a-z]?|\d+\.0\d\d+")
# The dependent tier that holds the text, where the independent one holds ids.
_TEXT_NAME = re.compile(r"(?i)(?<![^\W_])(tx|txt|text|transcription|transcript|orth)(?![^\W_])")
_WORD_NAME = re.compile(r"(?i)(^|- )words?$")
_TURN_PAUSE_SECONDS = 1.0


def utterances_in(annotation: Annotation, recording: Utterance, wanted: Sequence[str] = ()) -> Corpus:
    """The utterances of an annotated recording, and the tiers that gave none.

    recording: the whole of it, with its annotation's path and any text from a plain transcript. That text wins unless
    tiers are `wanted`, by name or wildcard.
    """
    aligned, others = pairs(annotation), other_tiers(annotation)
    names = {tier.name for tier in annotation.tiers}
    loose = [name for name in aligned if name not in names]
    if recording.text and not wanted:
        name = loose[0] if len(loose) == 1 else "" if "" in aligned else _free_name("", names)
        reason = "the text file of the same name is the transcript"
        skipped = tuple(SkippedTier(tier.name, reason, recording.name) for tier in others)
        return Corpus((replace(recording, tier=name),), skipped_tiers=skipped)

    if wanted:
        transcripts = _wanted(annotation, wanted, recording)
        reasons = {id(tier): "it was not asked for" for tier in others if tier not in transcripts}
    else:
        reasons = _reasons_to_skip(others, aligned, recording)
        transcripts = [tier for tier in others if id(tier) not in reasons]
    keys = {id(tier): key for key, tier in by_unique_name(annotation.tiers).items()}
    utterances = []
    for tier in transcripts:
        if own := [name for name in aligned if tier.name == tier_names(name)[0]]:
            utterances += _from_words(own[0], aligned[own[0]], recording)
            continue
        plain = "" in aligned and len(transcripts) == 1 and tier.name not in aligned
        name = "" if plain else tier.name if tier.name and tier.name in aligned else _free_name(tier.name or "1", names)
        if name not in aligned:
            names.update(tier_names(name))
        speaker = speaker_name(recording, tier.speaker or tier.name)
        like = replace(recording, speaker=speaker, tier=name, transcript_tier=keys[id(tier)])
        utterances += lines_of(tier, like, annotation.tiers)
    if not wanted:
        used = {utterance.tier for utterance in utterances}
        for name in loose:
            if name not in used and (name or not utterances):
                utterances += _from_words(name, aligned[name], recording)
    skipped = tuple(SkippedTier(tier.name, reasons[id(tier)], recording.name) for tier in others if id(tier) in reasons)
    if not utterances and drafted_tiers(annotation.tiers):  # No speech was found in the recording.
        return Corpus(())
    if not utterances:
        raise UntranscribedError(f"{recording.annotation} has no transcribed speech. {_choices(annotation.tiers)}")
    return Corpus(tuple(sorted(utterances, key=lambda utterance: utterance.start)), skipped_tiers=skipped)


def lines_of(tier: Tier, like: Utterance, tiers: Iterable[Tier]) -> list[Utterance]:
    """An utterance for each line of a transcript tier. tiers: all of the file's, whose marks say which are drafts."""
    lines = spoken(tier)
    drafts = {line for marks in drafted_tiers(tiers).values() for line in untouched(lines, marks.intervals)}
    return [replace(like, text=i.label, start=max(0, i.start), end=i.end, draft=i in drafts) for i in lines]


def speech_tiers(annotation: Annotation, recording: Utterance, wanted: Sequence[str] = ()) -> list[Tier]:
    """The tiers that are for transcripts, whether or not they have text yet."""
    if wanted:
        return _wanted(annotation, wanted, recording)
    ids = {tier.name for tier in id_tiers(annotation.tiers)}
    tiers = (tier for tier in other_tiers(annotation) if not (tier.points or _WORD_NAME.search(tier.name)))
    return [tier for tier in tiers if not _not_speech(tier, spoken(tier), ids)]


def id_tiers(tiers: Iterable[Tier]) -> list[Tier]:
    return [tier for tier in tiers if not tier.parent and _holds_ids(tier, spoken(tier))]


def spoken(tier: Tier) -> list[Interval]:
    """A tier's labelled intervals, joined where the time between two is only a guess."""
    runs: list[list[Interval]] = []
    for interval in tier.intervals:
        if runs and runs[-1][-1].end == interval.start and interval.start in tier.guessed:
            runs[-1].append(interval)
        else:
            runs.append([interval])
    joined = (Interval(run[0].start, run[-1].end, " ".join(" ".join(i.label for i in run).split())) for run in runs)
    silences = SILENCES if _WORD_NAME.search(tier.name) else {""}
    return [interval for interval in joined if interval.label not in silences]


def _reasons_to_skip(tiers: list[Tier], aligned: Collection[str], recording: Utterance) -> dict[int, str]:
    """Why tiers are not speakers, by their `id`. A tier that has its own word and phone tiers always is one."""
    lines = {id(tier): spoken(tier) for tier in tiers}
    if sum(map(bool, lines.values())) > MAX_SPEAKERS:
        raise LimitError(f"{recording.annotation} has over {MAX_SPEAKERS} tiers. Pick the transcript with `tier=`.")
    ids = {tier.name for tier in id_tiers(tiers)}
    reasons, known, new = {}, [], []
    for tier in tiers:
        # A point lasts a millisecond in ELAN.
        if not any(line.end - line.start > 0.0015 for line in lines[id(tier)]):
            reasons[id(tier)] = "it holds only points" if lines[id(tier)] else "it is empty"
        elif tier.name and tier.name in aligned and tier.name not in ids:
            known.append(tier)
        elif reason := _not_speech(tier, lines[id(tier)], ids):
            reasons[id(tier)] = reason
        else:
            new.append(tier)
    for tier in new:
        if other := next((other for other in known if follows(lines[id(tier)], lines[id(other)])), None):
            reasons[id(tier)] = f"it repeats or divides the intervals of '{other.name}'"
    new = [tier for tier in new if id(tier) not in reasons]
    if sentences := [tier for tier in new if not _WORD_NAME.search(tier.name)]:
        reasons |= {id(tier): "its name says that it holds single words" for tier in new if tier not in sentences}
        new = sentences
    for first, second in permutations(new, 2):
        if follows(lines[id(second)], lines[id(first)]):
            raise InputError(
                f"In {recording.annotation}, the tiers '{first.name}' and '{second.name}' share their times, so they "
                f"are not two speakers. {_choices(new)}"
            )
    return reasons


def _holds_ids(tier: Tier, lines: Sequence[Interval]) -> bool:
    numbered = sum(bool(_ID_LABEL.fullmatch(line.label)) for line in lines)
    return bool(_ID_NAME.search(tier.name)) or 2 * numbered > len(lines)


def _not_speech(tier: Tier, lines: Sequence[Interval], ids: Collection[str]) -> str:
    """What marks a tier as something other than a transcript, if anything does. ids: the tiers that hold ids."""
    if tier.name in ids:
        return "it holds ids"
    if tier.parent and not (tier.parent in ids and _TEXT_NAME.search(tier.name)):
        return f"it depends on '{tier.parent}'"
    if word := _COMMENTARY.search(tier.name):
        return f"'{word[0].rstrip('@')}' in its name marks it as commentary"
    if 2 * sum(has_words(line.label) for line in lines) < len(lines):
        return "most of its labels have no words"
    return ""


def follows(lines: Sequence[Interval], others: Sequence[Interval]) -> bool:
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


def _from_words(name: str, stretch: Stretch, recording: Utterance) -> list[Utterance]:
    """Utterances for word and phone tiers that have no transcript: the whole recording, or a speaker's turns."""
    recording = replace(recording, transcript_tier=tier_names(name)[0])
    if not name:
        return [replace(recording, text=" ".join(word.label for word in stretch.words))] if stretch.words else []
    turns: list[list[Interval]] = []
    for word in stretch.words:
        if not turns or word.start - turns[-1][-1].end >= _TURN_PAUSE_SECONDS:
            turns.append([])
        turns[-1].append(word)
    like = replace(recording, tier=name, speaker=speaker_name(recording, name))
    return [
        replace(like, text=" ".join(w.label for w in turn), start=turn[0].start, end=turn[-1].end) for turn in turns
    ]


def speaker_name(recording: Utterance, name: str) -> str:
    return "/".join(filter(None, [recording.name.rpartition("/")[0], name])) or recording.speaker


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
