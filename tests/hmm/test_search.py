import numpy as np
import pytest

from fewvox.hmm.graph import END, START, connect
from fewvox.hmm.search import Search
from tests.hmm.tiny import log_outputs, paths, random_graph, random_scores, random_states


@pytest.mark.parametrize("seed", range(25))
def test_the_n_best_are_those_of_all_paths(seed):
    random = np.random.default_rng(seed)
    graph, states, scores = random_graph(random), random_states(random, 3), random_scores(random, 1 + seed % 4)
    best = {}
    for score, _, labels in sorted(paths(graph, log_outputs(states, scores)), key=lambda path: -path[0]):
        best.setdefault(tuple(graph.identity[label] for label, _ in labels if label), (score, labels))
    search = Search(graph, alternatives=3)
    search.advance(log_outputs(states, scores)[:, graph.states])
    expected = list(best.values())[:3]
    assert [path.score for path in search.ended()] == pytest.approx([score for score, _ in expected], abs=1e-4)
    for path, (_, labels) in zip(search.ended()[:1], expected, strict=False):
        assert list(zip(path.labels, path.frames, strict=True)) == list(labels)


def chain(length, random):
    nodes = np.arange(2, length + 2)
    source, target = np.r_[START, nodes, nodes], np.r_[2, nodes, nodes[1:], END]
    label = np.r_[0, np.full(length, -1), np.arange(1, length + 1)]
    state = np.r_[-1, -1, random.integers(3, size=length)]
    return connect(state, state, source, target, np.zeros(len(source)), label, np.zeros(length + 1))


def test_a_long_search_in_blocks_matches_a_full_table():
    random = np.random.default_rng(0)
    graph, states, scores = chain(1500, random), random_states(random, 3), random_scores(random, 2500)
    table = np.r_[0.0, np.full(1499, -np.inf)]
    for frame, output in enumerate(log_outputs(states, scores)[:, graph.state[2:]]):
        table = (np.maximum(table, np.r_[-np.inf, table[:-1]]) if frame else table) + output
    search = Search(graph)
    for start in range(0, 2500, 37):
        search.advance(log_outputs(states, scores[start : start + 37]))
    (path,) = search.ended()
    assert path.score == pytest.approx(table[-1], abs=1e-2)
    visited = np.repeat(graph.state[2:], np.diff(path.frames))
    assert log_outputs(states, scores)[np.arange(2500), visited].sum() == pytest.approx(path.score, abs=1e-2)


def test_settled_history_is_released():
    random = np.random.default_rng(1)
    graph, states = chain(200_000, random), random_states(random, 3)
    search = Search(graph, beam=3, total_frames=400_000)
    search.advance(log_outputs(states, random_scores(random, 400_000)))
    assert list(search.ended()[0].labels) == list(range(200_001))
    assert search._counters[1] < len(search._events) <= 2**16


@pytest.mark.parametrize("frames", [50, 51, 200])
def test_the_narrowest_beam_still_ends_if_the_length_is_known(frames):
    random = np.random.default_rng(frames)
    graph, states = chain(50, random), random_states(random, 3)
    search = Search(graph, beam=0.01, max_active=1, total_frames=frames)
    search.advance(log_outputs(states, random_scores(random, frames)))
    assert search.ended()[0].frames[-1] == frames


def test_a_partial_result_is_the_best_path_so_far():
    graph = chain(20, np.random.default_rng(0))
    visited = np.repeat(np.arange(5), 3)
    search = Search(graph)
    search.advance(np.where(graph.state[2:][visited, None] == graph.states, 0.0, -5.0))
    path = search.partial()
    assert not search.ended()
    assert path.score == 0
    np.testing.assert_array_equal(
        graph.state[2:][path.labels[np.searchsorted(path.frames, np.arange(15), "right") - 1]], graph.state[2:][visited]
    )


def test_a_table_of_another_width_is_refused():
    with pytest.raises(ValueError, match="the graph has 3 states"):
        Search(chain(20, np.random.default_rng(0))).advance(np.zeros((4, 2)))
