import itertools
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewvox.errors import InputError, LimitError
from fewvox.text.grammar import grammar_network, read_grammar
from fewvox.text.grammars import automaton
from tests.text.paths import check_sound, sentences


def language(text, longest=3, **options):
    network = grammar_network(text, **options)
    check_sound(network)
    return {" ".join(words): result for words, result in sentences(network, longest).items()}


def wrapped(children):
    pairs = st.tuples(children, children)
    return st.one_of(
        pairs.map(lambda p: (f"({p[0][0]} {p[1][0]})", f"(?:{p[0][1]}{p[1][1]})")),
        pairs.map(lambda p: (f"({p[0][0]} | {p[1][0]})", f"(?:{p[0][1]}|{p[1][1]})")),
        children.map(lambda c: (f"[{c[0]}]", f"(?:{c[1]})?")),
        children.map(lambda c: (f"({c[0]})*", f"(?:{c[1]})*")),
        children.map(lambda c: (f"({c[0]})+", f"(?:{c[1]})+")),
        children.map(lambda c: (f"({c[0]} {{t}})", c[1])),
    )


LEAVES = [("a", "a"), ("b", "b"), ('"c"', "c"), ("<NULL>", "(?:)"), ("<VOID>", "(?!)"), ("<r>", "(?:a*b)")]
EXPANSIONS = st.recursive(st.sampled_from(LEAVES), wrapped, max_leaves=6)


@settings(max_examples=200)
@given(EXPANSIONS, EXPANSIONS)
def test_a_grammar_accepts_exactly_the_language_of_its_regular_expression(loop, last):
    found = language(f"<r> = a <r> | b; public <s> = {loop[0]} <s> | {last[0]} | c c c c;", 4)
    pattern = re.compile(f"(?:{loop[1]})*(?:{last[1]}|cccc)")
    candidates = (words for n in range(5) for words in itertools.product("abc", repeat=n))
    assert set(found) == {" ".join(words) for words in candidates if pattern.fullmatch("".join(words))}


def test_a_loop_does_not_leak_into_its_neighbour():
    found = language("<n> = one; public <s> = (<n>+ metres) | hello;")
    assert set(found) == {"hello", "one metres", "one one metres"}


def test_repeats_bind_tighter_than_tags_sequences_and_choices():
    found = language("public <s> = a b+ {t} | c;")
    assert {words: tags for words, (_, tags) in found.items()} == {"a b": ("t",), "a b b": ("t",), "c": ()}


def test_weights_become_probabilities():
    found = language("public <s> = /6/ a | /0/ never | /2.0e0f/ (/.25/ b | /0.75/ c [d]);")
    expected = {"a": 0.75, "b": 1 / 16, "c": 3 / 32, "c d": 3 / 32}
    assert {words: math.exp(weight) for words, (weight, _) in found.items()} == pytest.approx(expected)


def test_tags_survive_recursion_and_empty_loops():
    assert language("public <s> = a {x} <s> {more} | b {y\\}};")["a b"][1] == ("x", "more", "y}")
    assert language("public <s> = ([a {x}] [b {y}])* c;")["b a c"][1] == ("y", "x")


def test_mutual_right_recursion():
    assert set(language("public <s> = y <a> | z; <a> = x <a> | <s>;")) == {"z", "y z", "y x z", "y y z"}


def test_header_comments_quotes_and_qualified_names():
    text = """#JSGF V1.0 UTF-8 fr;
    /** A comment; with <marks>. */ grammar org.town; // and | another
    <city> = "New  York" | l'Haÿ-les-Roses | “a;b” ;
    public <go> = <town.city> , ;
    public <stop> = stop;"""
    assert set(language(text)) == {"New York", "l'Haÿ-les-Roses", "a;b", "stop"}
    assert set(language(text, rule="stop")) == {"stop"}


def test_imports_come_from_the_folder(tmp_path):
    (tmp_path / "polite.gram").write_text("grammar org.polite; <p> = please; public <ask> = <p> | kindly;")
    (tmp_path / "main.gram").write_text("import <org.polite.*>; public <s> = <ask> go | <polite.ask>;", "utf-16")
    assert len(sentences(read_grammar(tmp_path / "main.gram"), 2)) == 4
    (tmp_path / "main.gram").write_text("import <org.polite.p>; public <s> = <p>;")
    with pytest.raises(InputError, match="no public rule <p>"):
        read_grammar(tmp_path / "main.gram")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("public <s> = a\n<t> = b;", "line 2: expected ';'"),
        ("public <s> = (a;", r"expected '\)'"),
        ("public <s> = a | ;", "expected a word"),
        ("public <s> = a {open;", "no partner"),
        ("public <s> = a; /* open", "no partner"),
        ("\n\npublic <s> = <missing>;", "line 3: the rule <missing> is not defined"),
        ("public <s> = <s> a | b;", "right recursion"),
        ("public <s> = a <s> b | c;", "right recursion"),
        ("public <s> = (a <s>)+ | c;", "right recursion"),
        ("public <s> = /1/ a | b;", "every alternative"),
        ("public <s> = /-1/ a | /2/ b;", "not a weight"),
        ("public <s> = a; <s> = b;", "already defined"),
        ("<s> = a;", "no public rule"),
        ("public <s> = a <VOID>;", "no sentence"),
        ("public <s> = a <s>;", "no sentence"),
        ("import <../other.rule>; public <s> = a;", "Nothing is fetched"),
        ("import <other.rule>; public <s> = a;", "cannot import"),
        ("yes\nno\n", "expected a JSGF rule"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        grammar_network(text)


@pytest.mark.parametrize(
    "text",
    [
        "public <s> = " + "(" * 5000 + "a" + ")" * 5000 + ";",
        "public <s> = a" + "+" * 5000 + ";",
        "public <s> = " + "a" * 5000 + ";",
        "public " + "".join(f"<r{i}> = <r{i + 1}>;" for i in range(500)) + "<r500> = a;",
        "public " + "".join(f"<r{i}> = <r{i + 1}> <r{i + 1}>;" for i in range(60)) + "<r60> = <VOID>;",
        "public <s> = (" + "[a] " * 200 + ")*;",
    ],
    ids=["groups", "repeats", "word", "rules", "doubling", "empty loop"],
)
def test_limits(text, monkeypatch):
    monkeypatch.setattr(automaton, "MAX_GRAMMAR_ARCS", 5000)
    with pytest.raises(LimitError):
        grammar_network(text)
