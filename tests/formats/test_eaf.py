from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewvox.errors import InputError
from fewvox.formats.annotations.eaf import Eaf
from fewvox.formats.annotations.eaf_editing import set_tiers
from fewvox.formats.records import Interval, Tier
from tests.formats.samples import EAF

AUDIO = Path("talk.wav")


def tiers(text):
    return {tier.name: tier.intervals for tier in Eaf.parse(text.encode()).annotation(AUDIO).tiers}


def test_offsets_unset_slots_and_references_give_the_recording_s_times():
    assert tiers(EAF) == {
        "English": (Interval(0.5, 1.5, "good day"),),
        "A": (Interval(0.5, 1.5, "bon día"), Interval(2.5, 3.5, "a < b")),
        "parts": (Interval(0.5, 1.0, "bon"), Interval(1.0, 1.5, "día")),
    }


def test_symbolic_subdivisions_share_their_parent_in_their_own_order():
    later = (
        '<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a6" ANNOTATION_REF="a1" PREVIOUS_ANNOTATION="a5">'
        "<ANNOTATION_VALUE>sir</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )
    found = tiers(EAF.replace('TIER_ID="English">', 'TIER_ID="English">' + later))
    assert found["English"] == (Interval(0.5, 1.0, "good day"), Interval(1.0, 1.5, "sir"))


@given(st.lists(st.text(st.characters(categories=["L", "M", "P", "S"]), min_size=1), max_size=5))
def test_a_new_tier_round_trips_and_changes_no_other(labels):
    intervals = tuple(Interval(1.0 + n, 1.25 + n, label) for n, label in enumerate(labels))
    document = Eaf.parse(EAF.encode())
    set_tiers(document, [*document.annotation(AUDIO).tiers, Tier("<new>", intervals)], AUDIO)
    assert tiers(document.render()) == tiers(EAF) | {"<new>": intervals}
    ids = [value for e in document.root.iter() for key, value in e.items() if key in ("TIME_SLOT_ID", "ANNOTATION_ID")]
    assert len(ids) == len(set(ids))
    order = ["HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "CONSTRAINT"]
    assert [child.tag for child in document.root] == sorted((child.tag for child in document.root), key=order.index)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<ANNOTATION_DOCUMENT ", '<!DOCTYPE a [<!ENTITY e "word">]><ANNOTATION_DOCUMENT ', "DOCTYPE"),
        ("</ANNOTATION_DOCUMENT>", "", "well-formed"),
        ('TIME_SLOT_REF2="ts5"', 'TIME_SLOT_REF2="ts9"', "ts9"),
        ('ANNOTATION_REF="a1"', 'ANNOTATION_REF="a5"', "a5"),
        ('PARTICIPANT="first"', 'PARENT_REF="English"', "circle"),
        ('"3000"', '"3.0"', "milliseconds"),
        ('"3000"', '"1500"', "ends before"),
        ("good day", "<a>" * 50 + "</a>" * 50, "deep"),
    ],
)
def test_a_fault_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        tiers(EAF.replace(old, new))
