import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewvox.pauses import cut_at_pauses


def test_the_cut_falls_in_the_longest_pause():
    assert list(cut_at_pauses([0, 2, 7, 9, 11], [1, 3, 8, 10, 12], 10)) == [(0, 2), (2, 5)]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 30)), max_size=40))
def test_the_ranges_cover_every_word_and_are_short_enough(steps):
    starts, ends = np.cumsum(steps).reshape(-1, 2).T.tolist()
    ranges = list(cut_at_pauses(starts, ends, 25))
    assert [index for pair in ranges for index in range(*pair)] == list(range(len(steps)))
    assert all(stop - first == 1 or ends[stop - 1] - starts[first] <= 25 for first, stop in ranges)
