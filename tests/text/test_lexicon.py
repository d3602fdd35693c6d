import math
import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewvox.errors import InputError, LimitError
from fewvox.text.pronunciation import lexicon, plain_lines
from fewvox.text.pronunciation.lexicon import parse_lexicon, read_lexicon, render_lexicon
from fewvox.text.pronunciation.words import Pronunciation, Word
from fewvox.text.symbols import marked_affricates, split_ipa


def phones(text):
    return {word: [" ".join(v.phones) for v in variants] for word, variants in parse_lexicon(text).items()}


@pytest.mark.parametrize(
    "text",
    [
        "ship\tʃ ɪ p\nlive\tl ɪ v\nlive\tl aɪ v\n",
        ";;; comment\nSHIP  SH IH1 P # a boat\nLIVE  L IH1 V\nLIVE(2)  L AY1 V",
        "ship sh ih p\nlive l ih v\nlive l ay v",
        "ship S I p\n\nlive l I v\nlive l aI v",
        "ship\tʃ ɪ p\nlive\t0.3\t0.1\t1.0\t1.5\tl aɪ v\nlive\t1\tl ɪ v",
        "ship 1 ʃ ɪ p\nlive 1.0 l ɪ v\nlive 0.5 l aɪ v",
        'Word,Pronunciation\n"ship","ʃ ɪ p"\n,\nlive, l ɪ v\nlive,l aɪ v,\n',
        "My words;;\n;;\nIPA;gloss;word\nʃ ɪ p;boat;ship\nl ɪ v;be;live\nl aɪ v;now;live",
        "sep=;\nmot;prononciation;probabilité\nship;ʃ ɪ p;\nlive;l aɪ v;0,5\nlive;l ɪ v;1",
        "ship\tʃ\tɪ\tp\nlive\t/ˈ l ɪ v/\nlive l aɪ v",
    ],
)
def test_layouts_and_alphabets(text):
    assert phones(text) == {"ship": ["ʃ ɪ p"], "live": ["l ɪ v", "l aɪ v"]}


def test_a_digit_phone_is_not_a_probability():
    assert phones("eux\t2\neuse 2 z\nun\t9~\ny 1 r\\\ndeux\t0.5\td 2") == {
        "eux": ["ø"], "euse": ["ø z"], "un": ["œ̃"], "y": ["ɨ ɹ"], "deux": ["d ø"]
    }  # fmt: skip


def test_probabilities_are_relative_to_the_best():
    best, other = parse_lexicon("a\t0.1\tə\nA\t0.4\teɪ")["a"]
    assert (best.phones, best.log_probability, other.log_probability) == (("eɪ",), 0, pytest.approx(math.log(0.25)))


def test_labels_keep_the_users_symbols():
    (variant,) = parse_lexicon("w\tk' k’ a: a˥ t͡ʃ ai g ɡ ɬ")["w"]
    assert variant.phones == ("kʼ", "kʼ", "aː", "a", "tʃ", "ai", "ɡ", "ɡ", "ɬ")
    assert variant.labels == ("k'", "k’", "a:", "a˥", "t͡ʃ", "ai", "g", "ɡ", "ɬ")
    assert phones("w\tk' a:") == {"w": ["kʼ aː"]}


def test_pronunciations_without_spaces_are_split():
    assert phones("cat\t/ˈkæt/\nat\tæt") == {"cat": ["k æ t"], "at": ["æ t"]}
    assert phones('chip\t"tSIp\nin\tIn') == {"chip": ["tʃ ɪ p"], "in": ["ɪ n"]}
    assert phones("eye\taj\nmy\tm aj\ncat\tkæt") == {"eye": ["aj"], "my": ["m aj"], "cat": ["k æ t"]}


def test_reserved_symbols_make_noise_words():
    assert phones("<unk>\tspn\n!sil\tsil\na\ta") == {"<unk>": [], "!sil": [], "a": ["a"]}


def test_every_bad_line_is_named():
    text = f"a\tɑ\nb\nc\tk Q\n\nd\t0.5\ne\tQ\n{'f' * 300}\tf\n\tg\nh\t{'h ' * 500}"
    with pytest.raises(InputError) as caught:
        parse_lexicon(text)
    for part in ["lines 2, 5: no phones", "lines 3, 6: 'Q' is not an IPA", "line 7: the word", "line 8: ", "line 9: "]:
        assert part in str(caught.value)


def test_a_slip_in_arpabet_is_not_read_as_xsampa():
    with pytest.raises(InputError, match="line 2: 'AHH' is not an ARPAbet"):
        parse_lexicon("cat K AE1 T\ncut K AHH T")


def test_encodings_and_size(tmp_path, monkeypatch):
    (tmp_path / "l").write_bytes("é\te\r\nçà\ts a\r".encode("cp1252"))
    with pytest.raises(InputError, match="`encoding=`"):
        read_lexicon(tmp_path / "l")
    assert list(read_lexicon(tmp_path / "l", "windows-1252")) == ["é", "çà"]
    monkeypatch.setattr(lexicon, "MAX_LEXICON_BYTES", 5)
    with pytest.raises(LimitError):
        read_lexicon(tmp_path / "l")


SYMBOLS = st.lists(st.sampled_from(["a", "tʃ", "aɪ", "kʼ", "ɔ̃", "aj"]), min_size=1, max_size=4).map(tuple)
LABELS = st.text("abé'1", min_size=1, max_size=5) | st.sampled_from(["word", "new york", "1,5"])


@given(st.dictionaries(LABELS, SYMBOLS, min_size=1))
def test_a_written_lexicon_reads_back(tmp_path_factory, entries):
    path = tmp_path_factory.getbasetemp() / "written.tsv"
    expected = {label: (Pronunciation(symbols, symbols, 0.0),) for label, symbols in entries.items()}
    words = [Word(label, variants, False) for label, variants in expected.items()]
    path.write_text(render_lexicon([*words, Word("zzz", (), False), Word("[noise]", (), True), *words]), "utf-8")
    assert read_lexicon(path) == expected
    assert ";;; zzz\t\n" in path.read_text("utf-8")


@pytest.mark.parametrize("text", ["a\t" + "ka" * 10_000, "".join(f"a\t{'k ' * n}a\n" for n in range(1, 99))], ids=len)
def test_long_lines_and_crowds_of_variants_are_refused(text):
    with pytest.raises(InputError, match="over the limit"):
        parse_lexicon(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,ipa\nship,ʃ,ɪ,p", "line 2: more cells"),
        ("word,probability,ipa\nship,inf,ʃ ɪ p", "line 2: 'inf' is not a probability"),
        ("k a f e\tcafé\nb o n\tbon", "phones before words"),
        ("a\tk" + "\u0301\u0323" * 200, "marks on one letter"),
    ],
    ids=["wide", "probability", "swapped", "marks"],
)
def test_tables_that_would_be_misread_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_lexicon(text)


def test_a_named_column_may_hold_counts_and_a_phrase_may_be_running_ipa():
    assert phones("word,ipa,weight\na,ə,2\na,eɪ,30") == {"a": ["eɪ", "ə"]}
    assert phones("new york\tnu jɔk\nnew\tnu\nyork\tjɔk")["new york"] == ["n u j ɔ k"]


def test_no_written_cell_is_a_formula_and_each_is_read_back():
    labels = ["+", "=de", "@", "'-a"]
    text = render_lexicon(Word(label, parse_lexicon("w\ta")["w"], False) for label in labels)
    assert all(line.startswith("'") for line in text.splitlines())
    assert sorted(parse_lexicon(text)) == sorted(labels)


def test_a_long_lexicon_is_read_as_a_short_one_is(caplog):
    tail = "b\t0.5\tb a\nb(2)\t1.0\tb i\nc\t0.9\t0.1\t1.0\t1.0\tk ʰ a\nd  d a\ne\tˈ e|i\nf\t?!\nn y\tn j\n"
    head = "".join(f"w{number}\ta b\n" for number in range(3000))
    long, short = parse_lexicon(head + tail), parse_lexicon(head[:700].rpartition("w")[0] + tail)
    assert {key: long[key] for key in short} == dict(short)
    assert len(long) == 3004
    assert "line 3006:" in caplog.text


def test_prosodylabs_german_is_not_taken_for_xsampa():
    with pytest.raises(InputError, match="Prosodylab's German"):
        parse_lexicon("HAUS h B1 s\nEIS W1 s\nMANN m &1 n\n")


LAYOUTS = {
    "tabs": ("", "{w}\t{p}"),
    "weights": ("", "{w}\t0.5\t0.1\t1.0\t1.0\t{p}"),
    "semicolons": ("", "{w};{p}"),
    "running": ("", "{w}\t/ˈ{r}/"),
    "header": ("Words of the forest\ngloss,IPA,word,probability\n", '"one, two",{p},"{w}",0.5'),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_short_cut_takes_most_lines_of_each_layout_and_changes_nothing(layout, monkeypatch, caplog):
    (header, line), rng = LAYOUTS[layout], random.Random(0)
    sounds = [rng.choices(["k", "tʃ", "m"]) + rng.choices(["aː", "ẽ", "i", "t", "sʰ"], k=3) for _ in range(400)]
    lines = [line.format(w=f"W{n % 350}", p=" ".join(own), r="".join(own)) for n, own in enumerate(sounds)]
    lines[300:300] = [*header.splitlines()[1:], f"# {lines[0]}", lines[1].replace("one,", "a\n")]
    lines += [line.format(w="bad", p="k ?!", r="k?!")]
    text, taken, results = header + "\n".join(lines), [], []
    real = lexicon.take_plain_entries
    monkeypatch.setattr(lexicon, "take_plain_entries", lambda *given: taken.extend(real(*given)) or taken)
    for head in 1000, 100:
        caplog.clear()
        for module in lexicon, plain_lines:
            monkeypatch.setattr(module, "HEAD_LINES", head)
        results.append((dict(pickle.loads(pickle.dumps(parse_lexicon(text)))), caplog.text))
    assert len(taken) > 250
    assert results[0] == results[1]
    assert "?" in caplog.text


@given(st.text("aktsʃẽ\u0303\u0361ːʰⁿˈ.˥1'-ǃ", min_size=1, max_size=6))
def test_running_ipa_is_refused_at_once_or_read_as_it_is_alone(text):
    found = parse_lexicon(f"a\tˈkaːtʰ\nb\tt͡sẽ.ⁿta˥\nc\tk'a1\nw\t{text}")
    assert "w" not in found or found["w"][0].labels == split_ipa(text, marked_affricates(text))


@pytest.mark.parametrize(
    "text",
    [
        "kakabe wordlist\nship\tʃ ɪ p\nlive\tl ɪ v",
        "Kakabe Wordlist\nexported 2024-05-01\n\nship\tʃɪp\nlive\tlɪv",
        "Kakabe wordlist,,\nship,ʃ ɪ p,\nlive,l ɪ v,",
        "Kakabe wordlist, draft\nship,ʃ ɪ p\nlive,l ɪ v",
        "my lexicon\nship S I p\nlive l I v",
        "ship ʃ ɪ p\nlive\tl ɪ v",
    ],
)
def test_a_title_is_no_entry(text, caplog):
    assert phones(text) == {"ship": ["ʃ ɪ p"], "live": ["l ɪ v"]}
    assert ("line 1 of" in caplog.text) != text.startswith("ship")


@pytest.mark.parametrize(
    "text",
    ["IPA\nʃ ɪ p", "gloss\tIPA\nboat\tʃ ɪ p", "ID,ipa,gloss\n1,ʃ ɪ p,boat", "Mine\nipa;gloss\nʃ ɪ p;a"],
)
def test_a_table_with_no_column_of_words_is_refused(text):
    with pytest.raises(InputError, match="names no 'word' column"):
        parse_lexicon(text)


def test_a_row_with_only_a_gloss_is_named(caplog):
    assert phones("word,ipa,gloss\n,,boats\nship,ʃ ɪ p,\nlive,l ɪ v,") == {"ship": ["ʃ ɪ p"], "live": ["l ɪ v"]}
    assert "line 2: no word" in caplog.text
