import pytest

from fewvox.text.numbers import spell_number, spell_ordinal, spell_year


@pytest.mark.parametrize(
    ("number", "language", "forms"),
    [
        (21, "es", ("veintiuno", "veintiún", "veintiuna")),
        (101, "en_US", ("one hundred one", "one hundred and one")),
        (70, "fr-be", ("septante",)),
        (16, "pt-br", ("dezesseis",)),
        (16, "pt", ("dezasseis",)),
        (200, "nb", ("to hundre",)),
        (21, "cmn", ("二十一",)),
        (-3, "de", ("minus drei",)),
        (3, "xx", ()),
        (10**15, "en", ()),
    ],
)
def test_cardinals(number, language, forms):
    assert spell_number(number, language) == forms


def test_ordinals_and_years():
    assert spell_ordinal(21, "en-us") == ("twenty-first",)
    assert spell_year(1984, "de") == ("neunzehnhundertvierundachtzig",)
