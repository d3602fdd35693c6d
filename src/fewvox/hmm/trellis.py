"""Forward-backward, on the same graphs as the search."""

import math
from dataclasses import dataclass

import numpy as np

from fewvox.arrays import Floats, Ints
from fewvox.hmm.graph import END, START, Graph
from fewvox.jit import kernel

_CELL = np.dtype([("frame", "u4"), ("node", "u4"), ("weight", "f8"), ("stay", "f8")], align=True)
# Probabilities are not kept as logs, and a wider beam would let products of them underflow.
_WIDEST_BEAM = 300.0


@dataclass(frozen=True, eq=False)
class Occupancy:
    """The posterior of being in a node at a frame, for each pair where it is not negligible, in order of frame."""

    frame: Ints
    node: Ints
    weight: Floats
    stay: Floats
    """The posterior of being there and taking the self-loop."""
    log_output: Floats
    """The node's scaled log score for that frame."""
    log_likelihood: float
    """-inf if no path fits."""

    def likeliest(self, values: Ints, frames: int) -> Ints:
        """For each frame, the value of its likeliest entry. values: one for each entry."""
        order, chosen = np.argsort(self.weight, kind="stable"), np.zeros(frames, np.int64)
        chosen[self.frame[order]] = values[order]
        return chosen


def forward_backward(graph: Graph, outputs: Floats, *, beam: float = np.inf, least: float = 1e-4) -> Occupancy:
    """Sum over the paths that stay within `beam` nats of the best. Posteriors under `least` are left out.

    outputs: (frames, graph.states), log densities.
    """
    room, narrowness = 64 * (len(outputs) + 1), math.exp(-min(beam, _WIDEST_BEAM))
    arrays = graph.column, graph.first, graph.target, np.exp(graph.log_weight, dtype=np.float64)
    while True:
        cells = np.empty(room, _CELL)
        count, log_likelihood = _forward(*arrays, graph.depth, graph.remaining, outputs, narrowness, START, END, cells)
        if count >= 0:
            break
        room *= 4
    _backward(*arrays, cells[:count])
    kept = cells[:count].compress(cells["weight"][:count] > least)
    frame, node, weight, stay = (kept[name].copy() for name in _CELL.names or ())
    return Occupancy(frame, node, weight, stay, outputs[frame, graph.column[node]], log_likelihood)


@kernel
def _forward(
    column: Ints, first: Ints, target: Ints, probability: Floats, depth: Ints, remaining: Ints, outputs: Floats,
    narrowness: float, start: int, end: int, cells: Ints,
) -> tuple[int, float]:  # fmt: skip
    """Fill `cells` in the order visited, and count them (-1: no room).

    A cell's `weight` is the scaled probability of entering it, and `stay` holds its scaled output density for now.
    """
    frames, nodes = len(outputs), len(column)
    mass, reached, queued = np.zeros(nodes), np.zeros(nodes, np.uint32), np.full(nodes, -1, np.int32)
    queues, output = np.full(nodes, -1, np.int32), np.zeros(nodes)
    mass[start], queues[0] = 1.0, start
    count, done, arrivals, waiting, log_likelihood = 0, 0, 0, 1, 0.0
    for frame in range(frames + 1):
        # Pass on the last frame's cells, and then the empty nodes that they reach, shallowest first.
        level = 0
        while done < count or waiting:
            if done == count:
                while queues[level] < 0:
                    level += 1
                node, queues[level] = queues[level], queued[queues[level]]
                waiting -= 1
                if count == len(cells):
                    return -1, 0.0
                cell = cells[count]
                cell["frame"], cell["node"], cell["weight"], cell["stay"] = frame, node, mass[node], 1.0
                mass[node] = 0.0
                count += 1
                if node == end and frame == frames:
                    return count, log_likelihood + math.log(cell["weight"])
            cell = cells[done]
            done += 1
            for arc in range(first[cell["node"]], first[cell["node"] + 1]):
                node, passed = target[arc], cell["weight"] * cell["stay"] * probability[arc]
                if remaining[node] > frames - frame or passed < 1e-280:
                    continue
                if not mass[node]:
                    if column[node] < 0:
                        queued[node], queues[depth[node]] = queues[depth[node]], node
                        waiting += 1
                    else:
                        reached[arrivals] = node
                        arrivals += 1
                mass[node] += passed
        if not arrivals:
            break

        if count + arrivals > len(cells):
            return -1, 0.0
        best, most = -np.inf, 0.0
        for index in range(arrivals):
            output[index] = outputs[frame, column[reached[index]]]
            best = max(best, output[index])
        for index in range(arrivals):
            output[index] = math.exp(output[index] - best)
            most = max(most, output[index] * mass[reached[index]])
        log_likelihood += best + math.log(most)
        for index in range(arrivals):
            node, cell = reached[index], cells[count]
            cell["frame"], cell["node"], cell["weight"], cell["stay"] = frame, node, mass[node], output[index] / most
            count += mass[node] * cell["stay"] >= narrowness
            mass[node] = 0.0
        arrivals = 0
    return 0, -np.inf


@kernel
def _backward(column: Ints, first: Ints, target: Ints, probability: Floats, cells: Ints) -> None:
    """Turn the cells into posteriors. Those of empty nodes get the weight -1."""
    # β of entering each node, valid at the frame in `known`; one row for even frames and one for odd.
    beta, known = np.zeros((2, len(column))), np.full((2, len(column)), -1)
    for index in range(len(cells) - 1, -1, -1):
        cell = cells[index]
        frame, node = cell["frame"], cell["node"]
        then = frame + (column[node] >= 0)
        onward, looping = 1 / cell["weight"] if index == len(cells) - 1 else 0.0, 0.0
        for arc in range(first[node], first[node + 1]):
            if known[then & 1, target[arc]] == then:
                share = cell["stay"] * probability[arc] * beta[then & 1, target[arc]]
                onward += share
                looping += share if target[arc] == node else 0.0
        beta[frame & 1, node], known[frame & 1, node] = onward, frame
        cell["stay"] = cell["weight"] * looping
        cell["weight"] = cell["weight"] * onward if column[node] >= 0 else -1.0
