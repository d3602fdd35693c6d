"""A plain search through a word network, as the tests' oracle."""

import graphlib
import math
from collections import defaultdict

import numpy as np

from fewvox.text.grammars.reserved import RULE


def sentences(network, longest):
    """Every sentence of up to `longest` words, with the log weight and tags of its best path."""
    leaving = defaultdict(list)
    for source, *arc in zip(network.source, network.target, network.word, network.tag, network.log_weight, strict=True):
        leaving[source].append(arc)
    best, found, stack = {}, {}, [(0, (), 0.0, ())]
    while stack:
        node, words, weight, tags = stack.pop()
        if len(words) > longest or weight <= best.get((node, words), -math.inf):
            continue
        best[node, words] = weight
        if (total := weight + float(network.final_log_weight[node])) > found.get(words, (-math.inf,))[0]:
            found[words] = (total, tuple(tag for tag in tags if not tag.startswith(RULE)))
        for target, word, tag, log_weight in leaving[node]:
            said, tagged = network.words[word : word + 1], network.tags[tag : tag + 1]
            stack.append((target, words + said, weight + float(log_weight), tags + tagged))
    return found


def check_sound(network):
    """What WordNetwork promises: no empty cycle, nothing unreachable or dead, and no unused word."""
    empty = graphlib.TopologicalSorter()
    for source, target in zip(network.source[network.word < 0], network.target[network.word < 0], strict=True):
        empty.add(target, source)
    empty.prepare()
    for reached, tails, heads in [
        (np.arange(network.node_count) == 0, network.source, network.target),
        (network.final_log_weight > -np.inf, network.target, network.source),
    ]:
        while not reached[heads[reached[tails]]].all():
            reached[heads[reached[tails]]] = True
        assert reached.all()
    assert set(network.word) - {-1} == set(range(len(network.words)))
    assert set(network.tag) - {-1} == set(range(len(network.tags)))
    assert np.isfinite(network.log_weight).all()
    assert (np.diff(network.source) >= 0).all()
