import pytest

from fewvox.errors import InputError, LimitError
from fewvox.text.pronunciation.rule_tables import parse_rules

TABLE = """letters,phones,left,right
a,a,,
e,e,,
é,ɛ,,
i,i,,
c,k,,
c,s,,e|i
ch,ʃ,,
h,,,
s,s,,
s,z,[aei],[aei]
x,k s,,
e,∅,,#
n,n,,
n,ŋ,,[c x]
#cn,n,,
a,ɑ,#ch,
"""


def said(rules, word):
    return [" ".join(variant.phones) for variant in rules.pronounce(word)]


@pytest.mark.parametrize(
    "text", [TABLE, TABLE.replace(",", "\t").partition("\n")[2], TABLE.replace(",", ";") + ";;;\n"]
)
@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("Caci", "k a s i"), ("hachis", "a ʃ i s"), ("chaise", "ʃ ɑ i z"), ("axe\u0301", "a k s ɛ"),
        ("cnacna", "n a k n a"), ("anca", "a ŋ k a"), ("case-sa", "k a z s a"),
    ],
)  # fmt: skip
def test_longest_match_then_context(text, word, phones):
    assert said(parse_rules(text), word) == [phones]


def test_repeated_rules_are_variants():
    assert said(parse_rules("a a\nr r\nr ɾ\nng ŋ g"), "rang") == ["r a ŋ ɡ", "ɾ a ŋ ɡ"]


def test_a_mark_may_have_its_own_rule():
    assert said(parse_rules("a\ta\n◌\u0301\t-\naa\ta:"), "áaa") == ["a aː"]


@pytest.mark.parametrize(("word", "message"), [("saq", "letter 'q'"), ("sà", "letter 'à'"), ("h", "silent")])
def test_what_is_missing_is_named(word, message):
    with pytest.raises(InputError, match=message):
        parse_rules(TABLE).pronounce(word)


def test_every_bad_line_is_named():
    with pytest.raises(InputError, match=r"(?s)line 2: 'Q'.*line 3: no phones.*line 4: the brackets"):
        parse_rules("a\tɑ\nb\tQ\nc\nd\td\t[a\n")
    with pytest.raises(LimitError):
        parse_rules("a\ta\n" * 20_000)
    with pytest.raises(LimitError, match="contexts"):
        parse_rules("".join(f"a\ta\t{i}\n" for i in range(600)))
