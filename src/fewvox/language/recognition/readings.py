"""What a path through a grammar says: its words, tags, rule and slots."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from fewvox.formats.records import Interval
from fewvox.hmm.search import Path
from fewvox.language.acoustic.graphs import Mark
from fewvox.language.recognition.grammar import WILDCARD_WORD, Grammar
from fewvox.language.recognition.results import Slots, SlotValue
from fewvox.text.grammars.reserved import CAPTURE, RULE, Value, as_slot, typed


class Reading(NamedTuple):
    """What a path says."""

    path: Path
    text: str
    labels: list[str]
    """One for each word on the path. A wildcard with pauses inside it is several words."""
    tags: tuple[str, ...]
    meaning: object
    """Readings that agree in this do not compete: the rule, the numbers, the slots, and the other tags, each with the
    word before it. Where there are no tags, it is the text."""
    rule: str = ""
    slots: tuple[tuple[str, Value | slice], ...] = ()
    """A slot that holds a wildcard has the place of its words among `labels`."""

    def slot_values(self, words: Sequence[Interval]) -> Slots:
        """words: one for each label."""
        values = defaultdict[str, list[SlotValue]](list)
        for name, value in self.slots:
            if isinstance(value, slice):
                first, last = words[value.start], words[value.stop - 1]
                values[name].append(Interval(first.start, last.end, _written(self.labels[value]), first.confidence))
            else:
                values[name].append(value)
        return {name: found[0] if len(found) == 1 else tuple(found) for name, found in values.items()}


def read(path: Path, marks: Iterable[Mark], grammar: Grammar) -> Reading:
    labels, tags = list[str](), list[str]()
    rule, opened, slots, meant = "", list[int](), list[tuple[str, Value | slice]](), list[tuple[str, str]]()
    for mark in marks:
        if mark.word >= 0:
            labels.append(grammar.words[mark.word].label)
        if mark.tag < 0:
            continue
        if (tag := grammar.tags[mark.tag]) == CAPTURE:
            opened.append(len(labels))
        elif tag.startswith(RULE):
            rule = tag.removeprefix(RULE)
        else:
            tags.append(tag)
            if not (slot := as_slot(tag)):
                meant.append(("".join(labels[-1:]), tag))
            elif slot[1]:
                slots.append((slot[0], typed(slot[1])))
            elif opened and (said := labels[(first := opened.pop()) :]):
                value = slice(first, len(labels)) if WILDCARD_WORD.label in said else typed(" ".join(said))
                slots.append((slot[0], value))
    if grammar.form == "words":
        return Reading(path, "".join(tags), labels, (), "".join(tags))
    text = _written(labels)
    if not tags:
        return Reading(path, text, labels, (), text, rule)
    values = [(name, _written(labels[value]) if isinstance(value, slice) else value) for name, value in slots]
    numbers = [label for label in labels if label.lstrip("-").isdigit()]
    meaning = rule, numbers, sorted(values, key=lambda slot: slot[0]), sorted(meant)
    return Reading(path, text, labels, tuple(tags), meaning, rule, tuple(slots))


def _written(labels: Sequence[str]) -> str:
    """Wildcards in a row are written as one."""
    return " ".join(label for before, label in pairwise(["", *labels]) if not before == label == WILDCARD_WORD.label)
