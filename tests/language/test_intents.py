import json
import math
import shutil

import numpy as np
import pytest

import fewvox
from fewvox.language.recognition.endpoints import Endpoints
from fewvox.language.recognition.numerals import as_written
from fewvox.text.grammar import grammar_network
from fewvox.text.grammars.reserved import AS_WRITTEN, typed
from tests.speech import RATE, SAMPLES, hiss, said, sentence
from tests.text.paths import sentences

ENGLISH = fewvox.Pronouncer.create(language="en-us")
HOME = """
public <switch> = lights (on {on=true} | off {on=false});
public <volume> = volume (up {step=0.5} | down {step=-1}) {old};
public <open> = (open | close) {verb=} (the (door | window)) {what=};
public <play> = play <WILDCARD> {title=};
"""


def listener(text, **options):
    return fewvox.Recognizer("compact", fewvox.Grammar.from_jsgf(text, ENGLISH), **options)


@pytest.mark.parametrize(
    ("command", "rule", "slots"),
    [
        ("lights off", "switch", {"on": False}),
        ("volume up", "volume", {"step": 0.5}),
        ("volume down", "volume", {"step": -1}),
        ("close the window", "open", {"verb": "close", "what": "the window"}),
        ("good night", "", {}),
    ],
)
def test_a_result_has_its_rule_and_typed_slots(command, rule, slots):
    heard = listener(HOME).recognize(said(command), RATE)
    assert (heard.rule, repr(heard.slots)) == (rule, repr(slots))
    assert heard in {heard}


def test_slots_stay_among_the_tags_and_repeat_as_a_tuple():
    heard = listener("public <a> = ((lights | off) {word=})+ {done};").recognize(said("lights off"), RATE)
    assert (heard.tags, heard.slots) == (("word=", "word=", "done"), {"word": ("lights", "off")})


def test_values_are_typed_only_where_json_can_write_them_back():
    written = ["7", "007", '"7"', "1e999", "NaN", "null", "[1]", "on"]
    assert [typed(text) for text in written] == [7, "007", "7", "1e999", "NaN", "null", "[1]", "on"]


def test_slots_and_rules_decide_which_readings_compete():
    def confidence(text):
        return listener(text, threshold=0).recognize(said("good night"), RATE).confidence

    rivals = confidence("public <a> = good (night {x=1} | knight {x=2});")
    assert confidence("public <a> = good (night {x=1} | knight {x=1});") > rivals
    assert confidence("public <a> = good night {x=1}; public <b> = good night {x=2};") > rivals
    assert confidence("public <a> = good night {x=1}; public <b> = good knight {x=1};") == pytest.approx(rivals, 0.05)


@pytest.mark.parametrize(
    ("written", "numbers"),
    [("1..3", [1, 2, 3]), ("(1 .. 3)", [1, 2, 3]), ("-1..1", [-1, 0, 1]), ("0..11,5", [0, 5, 10]), ("٢..٣", [2, 3])],
)
def test_a_range_is_an_even_choice_of_its_numbers(written, numbers):
    found = sentences(grammar_network(f"public <a> = {written};"), 2)
    assert {words: weight for words, (weight, _) in found.items()} == {
        (f"{AS_WRITTEN}{number}",): pytest.approx(-math.log(len(numbers))) for number in numbers
    }


@pytest.mark.parametrize(
    "written", ["3..1", "1...3", "1…3", "1.5..3", "1..3,0", "1..3rd", "0..10000", "1..1" + "0" * 30]
)
def test_a_wrong_range_is_refused_with_its_line(written):
    with pytest.raises(fewvox.InputError, match=r"line 2.*range"):
        grammar_network(f"\npublic <a> = ({written});")


def test_numbers_are_said_in_every_form_of_the_language_unless_the_lexicon_has_them(tmp_path):
    def phones(words):
        return sum((word.pronunciations[0].phones for word in words), ())

    spanish = fewvox.Pronouncer.create(language="es")
    for digits, spelled in ("21", "veintiuno"), ("21", "veintiuna"), ("-2", "menos dos"), ("2.5", "dos coma cinco"):
        assert phones(spanish.transcribe(spelled)) in [v.phones for v in as_written(digits, spanish).pronunciations]
    (tmp_path / "lexicon.tsv").write_text("1\tu n\n", encoding="utf-8")
    listed = fewvox.Pronouncer.create(lexicon=tmp_path / "lexicon.tsv")
    assert phones([as_written("1", listed)]) == ("u", "n")
    with pytest.raises(fewvox.InputError, match=r"(?s)no pronunciation.*\n  2: .*\n  3: "):
        fewvox.Grammar.from_jsgf("public <a> = 1..3;", listed)


def test_a_number_of_a_range_is_heard_as_digits(data, tmp_path):
    case = shutil.copytree(data.parent / "cases" / "commands" / "range", tmp_path / "range")
    ((_, heard),) = fewvox.recognize(case / "a.flac", grammar=case / "g.gram", language="en-us").results
    assert heard.text == "the ship should be in within a week or 10 days"
    named = (case / "g.gram").read_text().replace("(1..20)", "(1..20) {days=}")
    assert listener(named).recognize(fewvox.audio.read(case / "a.flac", RATE), RATE).slots == {"days": 10}


@pytest.mark.parametrize("streamed", [False, True])
def test_a_wildcard_gives_its_span_and_its_length_costs_no_confidence(streamed):
    recognizer = listener("public <a> = call home <WILDCARD> {message=} good night;")
    before, after, confidences = np.append(hiss(0.5), said("call home")), np.append(said("good night"), hiss(1)), []
    for middle in said("open the door"), np.concatenate([sentence(11)[0], sentence(12)[0]]):
        samples = np.concatenate([before, middle, after])
        if streamed:
            (heard,) = filter(None, recognizer.stream(RATE, endpoints=Endpoints(pause=1.5)).listen([samples]))
        else:
            heard = recognizer.recognize(samples, RATE)
        span = heard.slots["message"]
        assert (heard.text, heard.words[2]) == ("call home * good night", span)
        assert (span.start, span.end) == pytest.approx((len(before) / RATE, len([*before, *middle]) / RATE), abs=0.35)
        confidences.append(heard.confidence)
    assert confidences[1] > confidences[0] - 0.05


def test_a_wildcard_does_not_excuse_the_words_around_it():
    recognizer = listener("public <a> = remind me to <WILDCARD> | <WILDCARD> in the kitchen;")
    assert not any(recognizer.recognize(sentence(number)[0], RATE) for number in (11, 12, 13))
    anything = listener("public <a> = <WILDCARD>;")
    assert [anything.recognize(samples, RATE).text for samples in (sentence(11)[0], hiss(2))] == ["*", ""]


def test_a_grammars_own_rule_of_that_name_wins():
    assert set(sentences(grammar_network("<WILDCARD> = x; public <a> = <WILDCARD>;"), 2)) == {("x",)}


def test_a_saved_grammar_keeps_rules_slots_and_wildcards(tmp_path, command):
    fewvox.Grammar.from_jsgf(HOME, ENGLISH).save(tmp_path / "home.fewvox")
    clip = SAMPLES / "commands" / "play-some-music.ogg"
    heard = json.loads(command("recognize", clip, "--grammar", tmp_path / "home.fewvox", "--json")[1])
    assert (heard["text"], heard["rule"], heard["slots"]) == ("play *", "play", {"title": heard["words"][1]})
    assert heard["alternatives"][0]["slots"] == heard["slots"]


def test_a_long_quoted_phrase_counts_toward_the_limit_each_time_it_is_used():
    rules = f'<a> = "{"go " * 300}"; <b> = {"<a> " * 60}; public <c> = {"<b> " * 60};'
    with pytest.raises(fewvox.LimitError, match="1,000,000 words"):
        fewvox.Grammar.from_jsgf(rules, fewvox.Pronouncer(ipa=True))
