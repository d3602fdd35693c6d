from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid as praatio

from fewvox.errors import InputError
from fewvox.formats.annotations.textgrid import parse_textgrid, read_textgrid, render_textgrid
from fewvox.formats.records import Annotation, Interval, Tier
from tests.formats.samples import TEXTGRID

labels = st.text(st.characters(codec="utf-8", exclude_characters="\r") | st.sampled_from('"!\n 1<'), max_size=8)


@given(st.lists(st.floats(0, 36000), min_size=2, max_size=8, unique=True), st.data())
def test_tiers_round_trip(times, data):
    times = sorted(round(time, 20) if time > 1e-3 else 0.0 for time in times)
    times = sorted({*times, 36001.0})
    intervals = Tier(data.draw(labels), tuple(Interval(a, b, data.draw(labels)) for a, b in pairwise(times)))
    points = Tier(intervals.name, tuple(Interval(time, time, data.draw(labels)) for time in times), points=True)
    annotation = Annotation((intervals, points), times[0], times[-1])
    assert parse_textgrid(render_textgrid(annotation)) == annotation


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 5)), max_size=8))
def test_any_intervals_tile_the_file_and_keep_their_labels(spans):
    intervals = tuple(Interval(start, start + length, f"w{n}") for n, (start, length) in enumerate(sorted(spans)))
    (tier,) = parse_textgrid(render_textgrid(Annotation((Tier("t", intervals),), 0, 25))).tiers
    assert (tier.intervals[0].start, tier.intervals[-1].end) == (0, 25)
    assert all(a.start < a.end == b.start for a, b in pairwise(tier.intervals))
    assert " ".join(i.label for i in tier.intervals).split() == [i.label for i in intervals]


@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_another_program_s_files_are_read(tmp_path, form, encoding):
    grid = praatio.Textgrid()
    grid.addTier(praatio.IntervalTier("A", [(0.5, 1.0, 'say "ʃ" = 3')], 0, 2))
    grid.addTier(praatio.PointTier("P", [(0.7, "H")], 0, 2))
    path = tmp_path / "a.TextGrid"
    grid.save(str(path), form, includeBlankSpaces=True)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    speech, points = read_textgrid(path).tiers
    assert speech.intervals == (Interval(0, 0.5, ""), Interval(0.5, 1, 'say "ʃ" = 3'), Interval(1, 2, ""))
    assert points == Tier("P", (Interval(0.7, 0.7, "H"),), points=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ooTextFile", "ooBinaryFile", "Save as text file"),
        ("<exists> 5", "<exists> 6", "ends too soon"),
        ("<exists> 5", "<exists> 4", "more tiers"),
        ("<exists> 5", "<exists> 99999999999", "too large"),
        ("1 2 ", "1,0 2 ", "line 8: 1,0 is not a number"),
        ("1 2 ", "1 0.5 ", "backwards"),
        ('"si no"', '"si "no"', "line"),
    ],
)
def test_a_fault_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_textgrid(TEXTGRID.replace(old, new))
