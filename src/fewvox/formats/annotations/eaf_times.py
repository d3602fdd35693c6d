"""The times that an ELAN file leaves unset, or gives only through a parent."""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from xml.etree.ElementTree import Element


def spread_evenly(slots: list[str], times: Mapping[str, float]) -> dict[str, float]:
    """A time for each of a run of slots: its own, or one evenly between its timed neighbours'."""
    spread: dict[str, float] = {}
    waiting, last = [], 0.0
    for slot in slots:
        waiting.append(slot)
        if slot in times:
            step = (times[slot] - last) / len(waiting)
            spread.update((name, last + step * count) for count, name in enumerate(waiting, 1))
            spread[slot] = times[slot]
            waiting, last = [], times[slot]
    return spread | dict.fromkeys(waiting, last)


def fill_chains(links: list[tuple[str, str]], times: dict[str, float]) -> None:
    """Time the unset slots of annotations that follow on from each other between two timed slots."""
    following = dict(links)
    for first in [slot for slot in following if slot in times]:
        chain = [first, following.pop(first)]
        while chain[-1] not in times and chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        if len(chain) > 2 and chain[-1] in times:
            times |= spread_evenly(chain, times)


def share_parents(children: list[Element], spans: dict[str, tuple[float, float]]) -> list[float]:
    """Give reference annotations equal shares of their parent's span, and return the times so guessed."""
    families: dict[str, dict[str, str | None]] = defaultdict(dict)
    for child in children:
        families[child.attrib["ANNOTATION_REF"]][child.attrib["ANNOTATION_ID"]] = child.get("PREVIOUS_ANNOTATION")
    guessed = []
    for parent, previous in families.items():
        following = {before: name for name, before in previous.items()}
        chain: list[str] = []
        while (name := following.pop(chain[-1] if chain else None, None)) is not None:
            chain.append(name)
        chain = chain if len(chain) == len(previous) else list(previous)
        start, end = spans[parent]
        edges = [start + (end - start) * count / len(chain) for count in range(len(chain))] + [end]
        spans |= dict(zip(chain, itertools.pairwise(edges), strict=True))
        guessed += edges[1:-1]
    return guessed
