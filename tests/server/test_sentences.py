import random
from collections import defaultdict

import hassil
import home_assistant_intents
import pytest
from hassil.sample import sample_intents
from hypothesis import given
from hypothesis import strategies as st

import fewvox
from fewvox.server.sentences import locale_of, read_sentences
from fewvox.server.templates import template_network
from fewvox.text.grammars.reserved import AS_WRITTEN, RULE
from tests.text.paths import check_sound, sentences

ENGLISH = fewvox.Pronouncer.create(language="en-us")


def intents_of(*templates, block=None, **sections):
    data = [{"sentences": list(templates), **(block or {})}]
    return hassil.Intents.from_dict({"language": "en", "intents": {"A": {"data": data}}, **sections})


def language(intents):
    network, _ = template_network(intents, lambda phrase: True)
    check_sound(network)
    return {" ".join(words).replace(AS_WRITTEN, ""): tags for words, (_, tags) in sentences(network, 30).items()}


def wrapped(children):
    forms = "{}{}", "{} {}", "({}|{})", "[{}]{}", "a ({};{}) b"
    return st.builds(str.format, st.sampled_from(forms), children, children)


@given(st.recursive(st.sampled_from(["a", "b", "<r>", "{l}"]), wrapped, max_leaves=5))
def test_a_template_allows_the_sentences_that_hassil_lists(template):
    intents = intents_of(template, lists={"l": {"values": ["x y", "z[z]"]}}, expansion_rules={"r": "c[ d]"})
    assert set(language(intents)) == {" ".join(text.split()) for _, text in sample_intents(intents)}


def test_lists_give_slots_and_names_keep_to_their_domain():
    names = [{"in": name, "out": name, "context": {"domain": name}} for name in ("light", "cover")]
    block = {"requires_context": {"domain": ["light"]}}
    intents = intents_of("{name} {1..2:level}[ ]%", "{1..1:n}%", block=block, lists={"name": {"values": names}})
    assert language(intents) == {
        "light 1 %": ('name="light"', "level=1"),
        "light 2 %": ('name="light"', "level=2"),
        "1%": ("n=1",),
    }


@pytest.mark.parametrize("locale", ["en", "ar", "cy"])
def test_hassil_understands_random_sentences_of_the_published_templates(locale):
    lists = {name: {"values": [f"my{name}"]} for name in ("area", "floor")}
    published = home_assistant_intents.get_intents(locale)
    intents = hassil.Intents.from_dict(published | {"lists": published["lists"] | lists, "skip_words": []})
    network, left_out = template_network(intents, lambda phrase: True)
    assert "name" in left_out.lists
    leaving, choose = defaultdict(list), random.Random(0).choice
    for source, *arc in zip(network.source, network.target, network.word, network.tag, strict=True):
        leaving[source].append(arc)
    context, empty = {"area": {"value": "x", "text": "x"}}, {"name": hassil.TextSlotList.from_strings([])}
    for _ in range(20):
        node, words, tags = 0, (), ()
        while leaving[node]:
            node, word, tag = choose(leaving[node])
            words, tags = words + network.words[word : word + 1], tags + network.tags[tag : tag + 1]
        text = " ".join(words).replace(AS_WRITTEN, "")
        results = hassil.recognize_all(text, intents, slot_lists=empty, intent_context=context)
        assert any(RULE + result.intent.name == tags[-1] for result in results), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [", r"a.yaml, line 1, is not YAML"),
        ("", "has no sentences"),
        ("lists: {}\nintent: {}", "unknown section 'intent'"),
        ("language: fr\nlists: {}", "is for the language 'fr'"),
        ("intents: {A: {}}", "'data' is missing"),
        ("intents: {A: {data: [{sentences: hello}]}}", "must be a list"),
        ("intents: {A: {data: [{sentences: ['(a']}]}}", "a.yaml is not laid out"),
        ("lists: {state: {values: [on]}}", "reads one item as True"),
        ("intents: {A: {data: [{sentences: [<x>]}]}}", "uses the rule <x>"),
        ("intents: {A: {data: [{sentences: [<x>]}]}}\nexpansion_rules: {x: a <x>}", "refers to itself"),
        ("intents: {A: {data: [{sentences: ['{x}']}]}}", "values for these lists: x"),
        ("intents: {A: {data: [{sentences: ['{0..99999999999:x}']}]}}", "limit of 10,000 numbers"),
        ("intents: {A: {data: [{sentences: [hello, ሰላም]}]}}", "(?s)no pronunciation.*ሰላም"),
        ("intents: {A: {data: [{sentences: [a], slots: light}]}}", "pairs, such as .* not 'light'"),
        ("intents: {A: {data: [{sentences: [a], excludes_context: [b]}]}}", "contexts are pairs"),
        ("lists: {name: {values: [{in: lamp, context: domain}]}}", "contexts are pairs"),
        ("lists: &a {x: *a}", "limit of 20 levels"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(fewvox.InputError, match=message):
        read_sentences([tmp_path], "en", ENGLISH, published=False)


def test_language_codes_become_home_assistants():
    assert [locale_of(code) for code in ("en-us", "pt-br", "pt", "cmn", "eo")] == ["en", "pt-BR", "pt", "zh-CN", "eo"]
