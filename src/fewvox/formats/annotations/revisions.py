"""Bringing kept words up to date with a transcript that has changed."""

import glob
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from rapidfuzz.distance import Indel

from fewvox.formats.annotations.stretches import Stretch, overlaps, spans_of
from fewvox.formats.records import Alignment, Interval, Utterance
from fewvox.text.tokens import is_noise, split_words, word_key, word_keys

_LISTED = 5
# New words take room from their neighbours rather than shrink to under this share of their fresh length.
_LEAST_ROOM = 0.5
# A shorter gap between a new word and a kept one is closed.
_NEAR_SECONDS = 0.1
# What other aligners put in place of a word that they do not know.
_PLACEHOLDERS = {"<unk>", "[bracketed]", "spn"}


class _Change(NamedTuple):
    """Indices of old words, and of the new ones that take their place."""

    old: range
    new: range


def text_changes(utterance: Utterance) -> str:
    """How the transcript has changed from the utterance's kept words, for a message. Empty if it has not."""

    def quoted(labels: Sequence[str]) -> str:
        return '"' + " ".join(labels[: 2 * _LISTED]) + (' ..."' if len(labels) > 2 * _LISTED else '"')

    said, described = split_words(utterance.text), []
    changes = _changes(utterance, said)
    for old, new in changes[:_LISTED]:
        before, after = quoted([utterance.words[i].label for i in old]), quoted([said[i] for i in new])
        described.append(
            f"{before} is now {after}" if old and new else f"{after} is new" if new else f"{before} is gone"
        )
    return ", ".join(described) + (f", and {len(changes) - _LISTED} more" if len(changes) > _LISTED else "")


def with_kept(fresh: Alignment) -> Alignment:
    """The utterance's kept words and phones, with those of `fresh` only where the transcript has changed."""
    utterance = fresh.utterance
    if not utterance.kept:
        return fresh
    if not utterance.stale:
        return replace(fresh, words=utterance.words, phones=utterance.phones)
    said, old, new = (
        split_words(utterance.text),
        Stretch(utterance.words, utterance.phones),
        Stretch(fresh.words, fresh.phones),
    )
    to_fresh = _diff(_keys(said), _keys([word.label for word in new.words]))
    changes = [
        _Change(change.old, range(_follow(to_fresh, change.new.start), _follow(to_fresh, change.new.stop)))
        for change in _changes(utterance, said)
    ]
    gone, added = [], []
    for change in _widened(changes, utterance, new.words):
        gone += [_with_phones(old, change.old)]
        if change.new:
            added.append(
                _fitted(_with_phones(new, change.new), *_room(old.words, change.old), _extent(old.words, change.old))
            )
    kept = old.without(*gone)
    edits = spans_of(word for word in kept.words if overlaps(utterance.edits, word.start, word.end))
    if not kept.words or (utterance.corrected and not edits):
        return replace(fresh, utterance=replace(utterance, corrected=False, imported=False, edits=()))
    both = Stretch.joined([kept, Stretch.joined(added).clear_of(kept)])
    return replace(fresh, utterance=replace(utterance, edits=edits), words=both.words, phones=both.phones)


def _keys(labels: Sequence[str]) -> list[str]:
    return [word_key(label) if is_noise(label) else "".join(word_keys(label)) for label in labels]


def _diff(old: Sequence[str], new: Sequence[str]) -> list[_Change]:
    """The runs of words that differ."""
    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(key, len(numbers)) for key in keys] for keys in (old, new))
    changes, i, j = [], 0, 0
    for at, to, size in Indel.opcodes(a, b).as_matching_blocks():
        if (at, to) != (i, j):
            changes.append(_Change(range(i, at), range(j, to)))
        i, j = at + size, to + size
    return changes


def _follow(changes: Sequence[_Change], index: int) -> int:
    """Where the boundary before the old word `index` lies among the new words."""
    if not (count := bisect_right(changes, index, key=lambda change: change.old.start)):
        return index
    old, new = changes[count - 1]
    return new.stop + index - old.stop if index >= old.stop else min(new.start + index - old.start, new.stop)


def _changes(utterance: Utterance, said: Sequence[str]) -> list[_Change]:
    """Where the kept words differ from the transcript, other than by relabelling or by how words are split."""
    labels = [word.label.strip() for word in utterance.words]
    if not labels:
        return []
    old, new = _keys(labels), _keys(said)
    changes = [c for c in _diff(old, new) if not _spelled_alike([old[i] for i in c.old], [new[i] for i in c.new])]
    if utterance.aligned_text is None:
        return changes
    # A word counts as 2i + 1, and the boundary before it as 2i, so that a deletion has a place too.
    retyped = {
        place
        for change in _diff(_keys(split_words(utterance.aligned_text)), new)
        for place in range(2 * change.new.start + 1, 2 * change.new.stop) or [2 * change.new.start]
    }
    return [c for c in changes if not retyped.isdisjoint(range(2 * c.new.start, 2 * c.new.stop + 1))]


def _spelled_alike(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether the same words were only split otherwise, as at an apostrophe, or were unknown to another aligner."""
    joiners = str.maketrans("", "", "'-" if max(len(old), len(new)) > 1 else "")
    pattern = "".join("?*" if key in _PLACEHOLDERS else glob.escape(key.translate(joiners)) for key in old)
    return fnmatchcase("".join(new).translate(joiners), pattern)


def _widened(changes: Sequence[_Change], utterance: Utterance, fresh: Sequence[Interval]) -> list[_Change]:
    """The changes, each with the neighbouring words that must be aligned afresh along with it.

    Those are neighbours that are known to be uncorrected, since they were fitted to the wrong word, and any that
    leave the new words no room.
    """
    words, widened = utterance.words, list[_Change]()

    def is_loose(index: int) -> bool:
        return utterance.corrected and not overlaps(utterance.edits, words[index].start, words[index].end)

    for number, (old, new) in enumerate(changes):
        before = widened[-1] if widened else _Change(range(0), range(0))
        after = (
            changes[number + 1] if number + 1 < len(changes) else _Change(range(len(words), 0), range(len(fresh), 0))
        )
        most_left = min(old.start - before.old.stop, new.start - before.new.stop)
        most_right = min(after.old.start - old.stop, after.new.start - new.stop)
        left, right = int(most_left > 0 and is_loose(old.start - 1)), int(most_right > 0 and is_loose(old.stop))
        while True:
            change = _Change(range(old.start - left, old.stop + right), range(new.start - left, new.stop + right))
            if not change.new:
                break
            (low, high), (start, end) = _room(words, change.old), _extent(fresh, change.new)
            if min(high, end) - max(low, start) >= _LEAST_ROOM * (end - start):
                break
            if left < most_left and (low - start >= end - high or right >= most_right):
                left += 1
            elif right < most_right:
                right += 1
            else:
                break
        if widened and change.old.start == before.old.stop:
            change = _Change(range(before.old.start, change.old.stop), range(before.new.start, change.new.stop))
            widened.pop()
        widened.append(change)
    return widened


def _extent(words: Sequence[Interval], run: range) -> tuple[float, float]:
    return (words[run.start].start, words[run.stop - 1].end) if run else (float("nan"), float("nan"))


def _room(words: Sequence[Interval], run: range) -> tuple[float, float]:
    """The time between the words on either side of a run."""
    return words[run.start - 1].end if run.start else 0.0, words[run.stop].start if run.stop < len(words) else float(
        "inf"
    )


def _with_phones(stretch: Stretch, run: range) -> Stretch:
    words = stretch.words[run.start : run.stop]
    return Stretch(words, stretch.within(*_extent(stretch.words, run)).phones if words else ())


def _fitted(stretch: Stretch, low: float, high: float, replaced: tuple[float, float]) -> Stretch:
    """`stretch`, scaled to lie between `low` and `high`, and to touch a neighbour that the `replaced` words touched."""
    start, end = stretch.words[0].start, stretch.words[-1].end
    new_start = low if start < low or (replaced[0] == low and start - low < _NEAR_SECONDS) else start
    new_end = high if end > high or (replaced[1] == high and high - end < _NEAR_SECONDS) else end
    if new_end <= new_start:
        new_start, new_end = low, min(high, low + end - start)

    def move(time: float) -> float:
        return new_end if time == end else new_start + (time - start) * (new_end - new_start) / (end - start)

    return Stretch(
        *(
            tuple(replace(i, start=move(i.start), end=move(i.end)) for i in tier)
            for tier in (stretch.words, stretch.phones)
        )
    )
