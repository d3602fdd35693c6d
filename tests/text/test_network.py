import math

import pytest

from fewvox.errors import InputError, LimitError
from fewvox.text.limits import MAX_WORD_LIST_ENTRIES
from fewvox.text.network import read_word_list, word_list, word_loop
from tests.text.paths import check_sound, sentences


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_word_list_keeps_each_line_as_written(tmp_path, encoding):
    (tmp_path / "w").write_bytes("L’eau, s.v.p.!\r\n\r\n  Stop\t\t\r\n,,\r\nStop\r\ngo\thome".encode(encoding))
    network = read_word_list(tmp_path / "w")
    check_sound(network)
    assert network.words == ("L’eau, s.v.p.!", "Stop", "go home")
    assert sentences(network, 2) == {(word,): (pytest.approx(-math.log(3)), ()) for word in network.words}


def test_a_loop_takes_any_words_but_not_none():
    network = word_loop("aba")
    check_sound(network)
    assert {"".join(words) for words in sentences(network, 2)} == {"a", "b", "aa", "ab", "ba", "bb"}


def test_empty_and_oversized_lists_are_refused():
    with pytest.raises(InputError, match="no words"):
        word_list(["", " "])
    with pytest.raises(LimitError, match="Line 2"):
        word_list(["a", "b" * 5000])
    with pytest.raises(LimitError, match="4,000,000 characters"):
        word_list(f"{number} {'word ' * 190}" for number in range(5000))
    assert len(word_list(map(str, range(MAX_WORD_LIST_ENTRIES))).words) == MAX_WORD_LIST_ENTRIES
    with pytest.raises(LimitError):
        word_list(map(str, range(MAX_WORD_LIST_ENTRIES + 1)))
