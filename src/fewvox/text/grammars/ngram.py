"""Back-off n-gram models, as a trie in arrays."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewvox.arrays import Bools, Floats, Ints
from fewvox.text.network import WordNetwork, trimmed

BEGIN, END, UNKNOWN = "<s>", "</s>", "<unk>"
ROOT = 0
# Log probabilities below this stand for "not estimated". In base 10, tools write -99 or -98.9999.
_UNESTIMATED = -98 * np.log(10)


def find_keys(keys: Ints, wanted: Ints) -> tuple[Ints, Bools]:
    """Where each wanted key is in the sorted `keys`, and whether it is there at all."""
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return at, keys[at] == wanted


@dataclass(frozen=True, eq=False)
class NgramModel:
    """Entry 0 is the empty n-gram. The others follow by order, and every word has a unigram.

    An entry's key is `history * len(vocabulary) + word`, where `history` is the entry of all but its last word. So the
    keys are sorted, and the unigram of word `w` is entry `w + 1`. Logs are natural.
    """

    vocabulary: tuple[str, ...]
    order_ends: tuple[int, ...]  # Entries of order n lie before order_ends[n - 1].
    keys: Ints
    log_probabilities: Floats
    log_backoffs: Floats

    @property
    def order(self) -> int:
        return len(self.order_ends)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.vocabulary)}

    @cached_property
    def suffixes(self) -> Ints:
        """For each entry, the longest shorter entry that it ends with."""
        size = len(self.vocabulary)
        suffixes = np.zeros(len(self.keys), np.int64)
        for start, end in zip(self.order_ends, self.order_ends[1:], strict=False):
            entries = np.arange(start, end)
            history, word = np.divmod(self.keys[entries], size)
            while len(entries):
                history = suffixes[history]
                suffixes[entries], found = find_keys(self.keys, history * size + word)
                entries, history, word = entries[~found], history[~found], word[~found]
        return suffixes

    def fill_by_backing_off(self) -> None:
        """Give each entry whose probability is NaN the one that it would have if it were not listed."""
        size = len(self.vocabulary)
        for start, end in zip(self.order_ends, self.order_ends[1:], strict=False):
            entries = start + np.flatnonzero(np.isnan(self.log_probabilities[start:end]))
            history, word = np.divmod(self.keys[entries], size)
            toll = np.zeros(len(entries))
            while len(entries):
                toll, history = toll + self.log_backoffs[history], self.suffixes[history]
                shorter, found = find_keys(self.keys, history * size + word)
                self.log_probabilities[entries[found]] = toll[found] + self.log_probabilities[shorter[found]]
                entries, history, word, toll = entries[~found], history[~found], word[~found], toll[~found]

    def log_probability(self, sentence: Iterable[str] | str) -> float:
        """The exact natural log probability of these tokens between the marks of a sentence's start and end.

        A string is split at white space. A token outside the vocabulary counts as <unk>, or is impossible without it.
        """
        tokens = sentence.split() if isinstance(sentence, str) else list(sentence)
        unknown = self._index.get(UNKNOWN, self._index.get(UNKNOWN.upper()))
        history, total = self._index.get(BEGIN, -1) + 1, 0.0
        for token in tokens + [END] * (END in self._index):
            if (word := self._index.get(token, unknown)) is None:
                return -np.inf
            while True:
                entry, found = find_keys(self.keys, np.array(history * len(self.vocabulary) + word))
                if found:
                    break
                total += self.log_backoffs[history]
                history = int(self.suffixes[history])
            total += float(self.log_probabilities[entry])
            history = int(entry)
        return float(total)

    def network(self, keep: Callable[[str], bool] | None = None, name: object = "The language model") -> WordNetwork:
        """One node for each history, with back-off as empty arcs. `keep` may leave words out; <unk> always is.

        A search may back off although the longer n-gram exists, so its best path can score above `log_probability`.
        """
        history, word = np.divmod(self.keys, len(self.vocabulary))
        start = self._index.get(BEGIN, -1) + 1
        is_node = np.zeros(len(self.keys), bool)
        is_node[history[1:]] = is_node[start] = True
        # An entry that nothing continues needs no node: arcs pay its back-off and go straight on to its suffix.
        arrival, toll = np.arange(len(self.keys)), np.zeros(len(self.keys))
        for first, end in zip((1, *self.order_ends), self.order_ends, strict=False):
            passed = first + np.flatnonzero(~is_node[first:end])
            arrival[passed] = arrival[self.suffixes[passed]]
            toll[passed] = toll[self.suffixes[passed]] + self.log_backoffs[passed]
        node = np.cumsum(is_node) - 1
        node[[ROOT, start]] = node[[start, ROOT]]

        marks = (BEGIN, END, UNKNOWN, UNKNOWN.upper())
        spoken = np.array([token not in marks and (keep is None or keep(token)) for token in self.vocabulary])
        said = 1 + np.flatnonzero(spoken[word[1:]])
        backed = 1 + np.flatnonzero(is_node[1:])
        onto = np.append(said, self.suffixes[backed])
        log_weight = np.append(self.log_probabilities[said], self.log_backoffs[backed]) + toll[onto]
        source, target = node[np.append(history[said], backed)], node[arrival[onto]]
        label = np.append(word[said], np.full(len(backed), -1))

        final = np.full(is_node.sum(), -np.inf if END in self._index else 0.0)
        endings = 1 + np.flatnonzero(word[1:] == self._index.get(END, -1))
        estimated = endings[self.log_probabilities[endings] > _UNESTIMATED]
        final[node[history[estimated]]] = self.log_probabilities[estimated]
        if final[node[ROOT]] == -np.inf:  # Speech may stop anywhere, at the cost of the least likely ending listed.
            final[node[ROOT]] = self.log_probabilities[estimated].min(initial=0.0)
        possible = log_weight > -np.inf
        arcs = [column[possible] for column in (source, target, label, np.full(len(label), -1))]
        return trimmed(self.vocabulary, (), arcs, log_weight[possible], final, name)
