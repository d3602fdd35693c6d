"""Tiny random models, and their paths counted one by one."""

from itertools import product

import numpy as np

from fewvox.hmm.graph import END, START, connect
from fewvox.hmm.scores import Scores, States, normalised

SIZES = (3, 2)


def random_states(random, count, scale=0.7):
    weights = normalised(random.random((count, sum(SIZES))), SIZES).astype(np.float32)
    return States(weights, random.uniform(0.2, 0.8, count), scale)


def random_scores(random, frames):
    prototypes = np.stack([random.permuted(np.tile(np.arange(3), (frames, 1)), axis=1)[:, :2], [[3, 4]] * frames], 1)
    values, pause = random.uniform(0.01, 1, prototypes.shape), random.normal(size=frames)
    return Scores(
        prototypes.astype(np.uint16), values.astype(np.float32), pause.astype(np.float32), *np.zeros((2, frames), "f")
    )


def log_outputs(states, scores):
    """(frames, states), from the definition."""
    mixed = (states.weights[:, scores.prototypes].astype(float) * scores.values).sum(-1)
    outputs = states.scale * np.log(mixed).sum(-1).T
    outputs[:, 0] += scores.pause
    return outputs


def random_graph(random, states=3):
    state = np.array([-1, -1, -1, -1, *random.integers(states, size=3)])
    rank = [0, 3, 1, 2]
    arcs = [
        (a, b)
        for a, b in product(range(7), repeat=2)
        if a != END and b != START and (max(a, b) > 3 or rank[a] < rank[b]) and random.random() < 0.45
    ]
    source, target = np.array([*arcs, (START, 4), (4, END)]).T
    label = np.where(random.random(len(source)) < 0.5, random.integers(4, size=len(source)), -1)
    return connect(state, np.arange(7), source, target, -random.random(len(source)), label, np.array([0, 1, 2, 2]))


def paths(graph, outputs, node=START, frame=0):
    """Every (score, emitting nodes with whether they looped, labels with frames) from entering `node` to the end."""
    if node == END:
        if frame == len(outputs):
            yield 0.0, (), ()
        return
    emits = graph.state[node] >= 0
    if emits and frame == len(outputs):
        return
    for arc in range(graph.first[node], graph.first[node + 1]):
        own = float(graph.log_weight[arc]) + (outputs[frame, graph.state[node]] if emits else 0)
        visit = ((node, graph.target[arc] == node),) if emits else ()
        label = ((graph.label[arc], frame + emits),) if graph.label[arc] >= 0 else ()
        for score, nodes, labels in paths(graph, outputs, graph.target[arc], frame + emits):
            yield own + score, visit + nodes, label + labels
