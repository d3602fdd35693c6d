"""Expanding an automaton over phones into a graph of demiphone states."""

from dataclasses import dataclass

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.errors import LimitError
from fewvox.hmm.graph import END, START, Graph, connect, grouped
from fewvox.hmm.scores import SILENCE
from fewvox.hmm.twins import Arcs, merge_twins
from fewvox.jit import kernel

MAX_NODES = 60_000_000
_FIRST_JUNCTION = 2


@dataclass(frozen=True, eq=False)
class PhoneGraph:
    """A weighted automaton over phones that starts at node 0. Empty arcs form no cycle."""

    source: Ints
    target: Ints
    phone: Ints
    """-1 on an empty arc."""
    log_weight: Floats
    label: Ints
    """-1, or a number that the search reports with the frame where the arc's phone starts. An empty arc is passed in
    the middle of the phone before it."""
    final_log_weight: Floats
    """(nodes,), -inf where a path may not end."""
    identity: Ints
    """(labels,). Paths are different hypotheses if their labels' identities, zeros left out, differ."""


def check_size(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise LimitError(f"The search graph would pass the limit of {MAX_NODES:,} states. Use fewer words or n-grams.")


def expand(phones: PhoneGraph, table: Ints, stay: Floats, *, merge: bool = False) -> Graph:
    """Put each phone's demiphones in their context, across words and pauses. Silence precedes and follows all.

    table: (2, positions, phones, phones), the state of [side, position, phone, neighbour].  stay: (states,).
    merge: let chains share the nodes in which their states are alike. Every path keeps its score, but not its units.

    An empty node, a junction, stands in the middle of each phone that can reach a node of `phones`. An arc from there
    becomes a chain: the right demiphone of that phone, and the left one of the arc's own. Silence has no right one.
    """
    unit, arcs = _chains(phones, table.shape[1], table.shape[2])
    state = np.where(unit < 0, -1, table.ravel()[unit]).astype(np.int32)
    if merge:
        kept, arcs = merge_twins(state, arcs, table.shape[1])
        state, unit = state[kept], unit[kept]
    emitting = np.flatnonzero(state >= 0).astype(np.int32)
    loop, leave = np.log(stay).astype(np.float32), np.append(np.log1p(-stay), 0).astype(np.float32)
    loops = emitting, emitting, loop[state[emitting]], np.full(len(emitting), -1, np.int32)
    arcs.log_weight[:] += leave[state[arcs.source]]
    arcs = Arcs(*map(np.concatenate, zip(loops, arcs, strict=True)))
    return connect(state, unit, *arcs, phones.identity)


def _chains(phones: PhoneGraph, positions: int, count: int) -> tuple[Ints, Arcs]:
    """Each node's unit, or -1 for an empty one, and the arcs that are not self-loops."""
    # Ending is one more arc, toward a silence that takes no frames.
    finals = np.flatnonzero(np.isfinite(phones.final_log_weight))
    first, order = grouped(np.append(phones.source, finals).astype(np.int32), len(phones.final_log_weight))
    target, phone, label = (
        np.append(arcs, np.full(len(finals), ending)).astype(np.int32)[order]
        for arcs, ending in ((phones.target, -1), (phones.phone, SILENCE), (phones.label, -1))
    )
    log_weight = np.append(phones.log_weight, phones.final_log_weight[finals]).astype(np.float32)[order]
    junctions = np.sort(_junctions(first, target, phone, *grouped(phone + 1, count + 1), SILENCE))
    first_junction = np.searchsorted(junctions, count * np.arange(len(first)))
    chains = int(np.diff(first)[junctions // count].sum())
    check_size(2 * positions * chains)
    # The room is for the longest chains. What is left over is never touched, and so costs no memory.
    unit = np.empty(_FIRST_JUNCTION + len(junctions) + 2 * positions * chains, np.int32)
    arcs = Arcs(*(np.empty(1 + (2 * positions + 1) * chains, dtype) for dtype in ("i4", "i4", "f4", "i4")))
    nodes, made = _lay_chains(
        junctions,
        first_junction,
        first,
        target,
        phone,
        log_weight,
        label,
        positions,
        count,
        (START, END, SILENCE),
        unit,
        *arcs,
    )
    return unit[:nodes], Arcs(*(column[:made] for column in arcs))


@kernel
def _junctions(first: Ints, target: Ints, phone: Ints, first_with: Ints, by_phone: Ints, silence: int) -> Ints:
    """node·phones + phone, for each phone that can be the last before a node. Silence is the last before node 0.

    first_with, by_phone: the arcs grouped by their phone plus one.
    """
    count, total = len(first_with) - 2, 1
    found, last = np.zeros(2 * len(first), np.int64), np.full(len(first), -1, np.int32)
    last[0], done = silence, 0
    for spoken in range(count):
        index = first_with[spoken + 1]
        # Start from the arcs that have this phone, and go on along empty arcs.
        while index < first_with[spoken + 2] or done < total:
            if done < total:
                start, stop, wanted = first[found[done] // count], first[found[done] // count + 1], -1
                done += 1
            else:
                start, stop, wanted = by_phone[index], by_phone[index] + 1, spoken
                index += 1
            for arc in range(start, stop):
                if phone[arc] == wanted and target[arc] >= 0 and last[target[arc]] != spoken:
                    if total == len(found):
                        found = np.concatenate((found, found))
                    last[target[arc]], found[total] = spoken, target[arc] * count + spoken
                    total += 1
    return found[:total]


@kernel
def _lay_chains(
    junctions: Ints, first_junction: Ints, first: Ints, target: Ints, phone: Ints, log_weight: Floats, label: Ints,
    positions: int, count: int, specials: tuple[int, int, int], unit: Ints, tails: Ints, heads: Ints, weights: Floats,
    labels: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Fill `unit` and the four arrays of arcs, and count the nodes and the arcs."""
    start_node, end_node, silence = specials
    nodes, made = _FIRST_JUNCTION + len(junctions), 1
    for node in range(nodes):
        unit[node] = -1
    tails[0], heads[0], weights[0], labels[0] = start_node, _FIRST_JUNCTION, 0.0, -1
    for junction in range(len(junctions)):
        source, before = divmod(junctions[junction], count)
        for arc in range(first[source], first[source + 1]):
            after, ends = phone[arc], target[arc] < 0
            # The right demiphone's states are the steps from -positions, and the left one's those from 0.
            begin = -positions if after >= 0 and before != silence else 0
            stop = positions if after >= 0 and not ends else 0
            tail = _FIRST_JUNCTION + junction
            for step in range(begin, stop + 1):
                if step == stop:
                    reached = target[arc] * count + (before if after < 0 else after)
                    place = 0 if ends else first_junction[target[arc]]
                    while junctions[place] < reached:
                        place += 1
                    head = end_node if ends else _FIRST_JUNCTION + place
                elif step < 0:
                    head, unit[nodes] = nodes, ((2 * positions + step) * count + before) * count + after
                else:
                    head, unit[nodes] = nodes, (step * count + after) * count + before
                # Weights come as early as they can, to help pruning; labels come where their phone starts.
                tails[made], heads[made] = tail, head
                weights[made], labels[made] = log_weight[arc] if step == begin else 0.0, -1 if step else label[arc]
                tail, nodes, made = head, nodes + (step < stop), made + 1
    return nodes, made
