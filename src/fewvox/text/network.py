"""What the recognizer can listen for: a weighted automaton over words."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fewvox.arrays import Bools, Floats, Ints
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.text.limits import (
    MAX_ENTRY_CHARACTERS,
    MAX_WORD_LIST_BYTES,
    MAX_WORD_LIST_CHARACTERS,
    MAX_WORD_LIST_ENTRIES,
    check_limit,
    read_limited,
)
from fewvox.text.tokens import has_words


class Arc(NamedTuple):
    source: int
    target: int
    word: int = -1
    """An index into the words, or -1 for an empty arc."""
    tag: int = -1
    """Anything that the caller wants back from the path, or -1."""
    log_weight: float = 0.0


def each_arc(*columns: Ints | Floats) -> Iterator[Arc]:
    """From an array for each field."""
    return map(Arc._make, zip(*(column.tolist() for column in columns), strict=True))


@dataclass(frozen=True, eq=False)
class WordNetwork:
    """Paths start at node 0. Every node lies on a path to a final node, and empty arcs form no cycle.

    The arc arrays have one length and are sorted by `source`. Indices are int32 and weights are float32 natural logs.
    """

    words: tuple[str, ...]  # Each is a word or a phrase as written, or one of `reserved`.
    tags: tuple[str, ...]
    node_count: int
    source: Ints
    target: Ints
    word: Ints  # Into `words`; -1 on an empty arc.
    tag: Ints  # Into `tags`; -1 for none. On an arc with a word, it follows the word.
    log_weight: Floats
    final_log_weight: Floats  # (nodes,); -inf where a path cannot end.


def _network(
    words: Sequence[str], tags: Sequence[str], arcs: Sequence[ArrayLike], log_weight: ArrayLike, final: ArrayLike
) -> WordNetwork:
    order = np.argsort(np.asarray(arcs[0]), kind="stable")
    source, target, word, tag = (np.asarray(column, np.int32)[order] for column in arcs)
    weights, finals = np.asarray(log_weight, np.float32)[order], np.array(final, np.float32)
    for array in (source, target, word, tag, weights, finals):
        array.flags.writeable = False
    return WordNetwork(tuple(words), tuple(tags), len(finals), source, target, word, tag, weights, finals)


def _reached(source: Ints, target: Ints, starts: Ints, node_count: int) -> Bools:
    from scipy.sparse import csgraph, csr_array

    ends = np.append(source, np.full(len(starts), node_count)), np.append(target, starts)
    graph = csr_array((np.ones(len(ends[0])), ends), shape=(node_count + 1, node_count + 1))
    reached = np.zeros(node_count + 1, bool)
    reached[csgraph.breadth_first_order(graph, node_count, return_predecessors=False)] = True
    return reached[:-1]


def _renumbered(names: Sequence[str], indices: Ints) -> tuple[list[str], Ints]:
    """The names in use, and the indices into them. -1 stays."""
    used = np.zeros(len(names) + 1, bool)
    used[indices] = True
    kept = [names[i] for i in np.flatnonzero(used[:-1]).tolist()]
    return kept, np.where(indices < 0, -1, np.cumsum(used)[indices] - 1)


def trimmed(
    words: Sequence[str], tags: Sequence[str], arcs: Sequence[Ints], log_weight: Floats, final: Floats, name: object
) -> WordNetwork:
    """The network of these arcs (source, target, word, tag), without whatever lies on no complete path."""
    source, target, word, tag = arcs
    alive = _reached(source, target, np.zeros(1, int), len(final))
    alive &= _reached(target, source, np.flatnonzero(final > -np.inf), len(final))
    kept = alive[source] & alive[target]
    words, word = _renumbered(words, word[kept])
    tags, tag = _renumbered(tags, tag[kept])
    if not words:
        raise InputError(f"{name} allows no sentence with a word in it.")
    number = np.cumsum(alive) - 1
    return _network(
        words, tags, (number[source[kept]], number[target[kept]], word, tag), log_weight[kept], final[alive]
    )


def _entries(lines: Iterable[str], name: object) -> list[str]:
    entries: dict[str, None] = {}
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ENTRY_CHARACTERS:
            check_limit(len(line), MAX_ENTRY_CHARACTERS, "characters", f"Line {number} of {name}")
        # A tab would break the table of results. A line of punctuation, such as a spreadsheet's empty row, is blank.
        if has_words(entry := " ".join(filter(None, line.replace("\ufeff", "").strip().split("\t")))):
            entries[entry] = None
            check_limit(len(entries), MAX_WORD_LIST_ENTRIES, "entries", name)
    if not entries:
        raise InputError(f"There are no words in {name}. Write one word or phrase on each line.")
    check_limit(sum(map(len, entries)), MAX_WORD_LIST_CHARACTERS, "characters", name)
    return list(entries)


def word_list(entries: Iterable[str], name: object = "the word list") -> WordNetwork:
    """Exactly one of these words or phrases, all equally likely. Repeated and blank entries are ignored."""
    words = _entries(entries, name)
    count = len(words)
    arcs = np.zeros(count), np.ones(count), np.arange(count), np.full(count, -1)
    return _network(words, (), arcs, np.full(count, -math.log(count)), [-math.inf, 0])


def read_word_list(path: PathLike, encoding: str = "utf-8") -> WordNetwork:
    """A file with one word or phrase on each line."""
    return word_list(read_limited(path, MAX_WORD_LIST_BYTES, encoding).splitlines(), path)


def word_loop(words: Iterable[str]) -> WordNetwork:
    """One or more of these tokens in any order, all equally likely."""
    distinct = list(dict.fromkeys(words))
    if not (count := len(distinct)):
        raise InputError("A word loop needs at least one word.")
    arcs = [0] * count + [1], [1] * count + [0], [*range(count), -1], [-1] * (count + 1)
    return _network(distinct, (), arcs, [-math.log(count)] * count + [0], [-math.inf, 0])
