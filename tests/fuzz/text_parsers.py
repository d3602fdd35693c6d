"""Fuzz one of the text parsers by hand: `python -m tests.fuzz.text_parsers lexicon 600`.

A parser may return a result or raise InputError. Anything else is a fault, and Hypothesis prints its smallest case.
"""

import argparse
import io
import json
import logging
import time
import zipfile
from contextlib import suppress

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fewvox.errors import InputError
from fewvox.text.grammars.arpa import parse_arpa
from fewvox.text.grammars.jsgf_network import grammar_network
from fewvox.text.grammars.network import word_list
from fewvox.text.ipa import normalise_phone, phone_features, split_ipa
from fewvox.text.language_model import text_ngrams
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.pronunciation.epitran import EpitranMap, parse_rewrites
from fewvox.text.pronunciation.lexicon import parse_lexicon
from fewvox.text.pronunciation.rule_tables import parse_rules
from fewvox.text.spreadsheets import sheet_as_text
from tests.text.workbooks import ODS, XLSX

KEYWORDS = r"sil word ipa 0.5 1e999 nan -99 AH0 <s> </s> <NULL> <VOID> public import \end\ \2-grams: ;;;"
KEYWORDS += " NULL ::v:: -> 99999999"
PIECES = [
    *" \t\n\0\x0b\x1c\x85\u00a0\u200d\u0301\u0361\u0327,;:#\"'’/\\|*+=-_.()[]<>{}012aceʃʰˈ˥AжΣ中",
    *KEYWORDS.split(),
]
SCRAPS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=4).map("".join)
SLOW_SECONDS = 5.0
PROBE = "cat, l'eau a-ch ça [x] 12"


@st.composite
def mutations(draw, sample):
    text = draw(st.sampled_from([sample, sample, ""]))
    for _ in range(draw(st.integers(1, 5))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(SCRAPS) + text[at + draw(st.integers(0, 4)) :]
    return text


def use_pronouncer(pronouncer, text=PROBE):
    words = pronouncer.transcribe(text)
    for word in words:
        assert word.noise or bool(word.pronunciations) != bool(pronouncer.why_unknown(word.label))
        for variant in word.pronunciations:
            assert len(variant.phones) == len(variant.labels) > 0
            assert all(phone_features(phone).any() for phone in variant.phones)
    settings = json.loads(json.dumps(pronouncer.to_settings()))
    try:
        assert Pronouncer.from_settings(settings).transcribe(text) == words
    except InputError as error:
        raise AssertionError("What was saved does not load.") from error


def use_network(network):
    assert np.isfinite(network.log_weight).all()
    assert 0 <= network.target.min() <= network.target.max() < network.node_count
    assert network.word.max() == len(network.words) - 1


def use_ngrams(model):
    assert model.log_probability("a b a") < np.inf
    use_network(model.network())


def use_ipa(text):
    for symbol in split_ipa(text):
        phone = normalise_phone(symbol)
        assert normalise_phone(phone) == phone
        assert phone_features(symbol).any()


def use_settings(text):
    with suppress(json.JSONDecodeError):
        Pronouncer.from_settings(json.loads(text)).transcribe(PROBE)


def use_workbook(members, changed, text):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        for name, content in (members | {changed: text}).items():
            book.writestr(name, content.encode(errors="replace"))
    parse_lexicon(sheet_as_text(file, 10_000))


def use_rewrites(text):
    rewrites = parse_rewrites(text)
    use_pronouncer(Pronouncer(rules=EpitranMap({"c": "kə", "a": "a", "t": "t"}, rewrites[:1], rewrites[1:])))


def use_rules(text):
    use_pronouncer(Pronouncer(rules=parse_rules(text)))


def use_conventions(text, language):
    use_pronouncer(Pronouncer(parse_lexicon("中\ta\n中文\tb a\ncat\tk a t\n"), language=language), text)


LANGUAGES = "en-us", "de", "fr", "ru", "sw", "zh", "ja"
CONVENTIONS = "c- cat s-so mhm (laughs) ((a)) xxx a=b $5.50 €1,000 mil 5:30 Uhr 3. 2e 1984 10-15 5 000 0.5% 中文中は"
SHEET = "xl/worksheets/sheet1.xml"
EPITRAN = "Orth,Phon\nc,kə\na,a\nt,t͡s\nch,ː\nl',l˥\ne,<ons>e\nu,\n"
PROFILE = "Grapheme\tIPA\n^c\tk\nc\ts|z\nC\tq\na\tá/a\nt$\tt s\nh\tʰ\n-\tNULL\nl\tl\ne\te\n"
REWRITES = "::v:: = a|ə\n% note\nc -> t / # _ (::v::)\nə -> 0 / _ a{1,}\n(?P<sw1>a)(?P<sw2>t) -> 0 / _ #\n"
LEXICON = "cat\tk æ t\ncat(2)\t0.5\tk' a:\nl'\tl\neau\t/o/\n<unk>\tspn\nça\ts a ː|s (ə) a\n"
RULES = "letters,ipa,left,right\na,a,,\nc,s,#,[ae]|i\nc,k,,\nt,t s,,\nch,-,,\n"
ARPA = (
    "\\data\\\nngram 1=4\nngram 2=2\nngram 3=1\n\\1-grams:\n-99 <s> -1\n-1 </s>\n-1 a 0.2\n-1 b\n"
    "\\2-grams:\n-1 <s> a -1\n-1 a b\n\\3-grams:\n-1 <s> a b\n\\end\\\n"
)
JSGF = '#JSGF V1.0; grammar g; <n> = /2/ a | /1/ "b c" {t}; public <s> = ([<n>]+ d)* <s> | <g.n>; // e'
STORED = json.dumps(Pronouncer(parse_lexicon(LEXICON), parse_rules(RULES)).to_settings())
PARSERS = {
    "arpa": (ARPA, lambda text: use_ngrams(parse_arpa(text))),
    "ipa": ("ˈt͡ʃaːi̯.ⁿda˥ k'ẽ", use_ipa),
    "jsgf": (JSGF, lambda text: use_network(grammar_network(text))),
    "lexicon": (LEXICON, lambda text: use_pronouncer(Pronouncer(parse_lexicon(text)))),
    "conventions": (CONVENTIONS, lambda text: use_conventions(text, LANGUAGES[len(text) % len(LANGUAGES)])),
    "epitran": (EPITRAN, use_rules),
    "ods": (ODS["content.xml"], lambda text: use_workbook(ODS, "content.xml", text)),
    "profile": (PROFILE, use_rules),
    "rewrites": (REWRITES, use_rewrites),
    "rules": (RULES, use_rules),
    "xlsx": (XLSX[SHEET], lambda text: use_workbook(XLSX, SHEET, text)),
    "sentences": ("a b a\nb, A.\n", lambda text: use_ngrams(text_ngrams(text))),
    "settings": (STORED, use_settings),
    "transcript": (PROBE, lambda text: use_pronouncer(Pronouncer(ipa=len(text) % 2 == 0, language="fr"), text)),
    "words": ("yes\nno thanks\n", lambda text: use_network(word_list(text.splitlines()))),
    "xsampa": ('cat k_h { t\neau "o:\nun 9~\n', lambda text: use_pronouncer(Pronouncer(parse_lexicon(text)))),
}


def fuzz(name, seconds):
    sample, parse = PARSERS[name]
    tried = 0

    @settings(max_examples=500, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(mutations(sample))
    def attempt(text):
        nonlocal tried
        tried += 1
        started = time.process_time()
        with suppress(InputError):
            parse(text)
        assert time.process_time() - started < SLOW_SECONDS, "too slow"

    end = time.process_time() + seconds
    while time.process_time() < end:
        attempt()
    print(f"{name}: no fault in {tried} inputs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=PARSERS)
    parser.add_argument("seconds", type=float, help="CPU seconds")
    arguments = parser.parse_args()
    logging.disable()
    fuzz(arguments.parser, arguments.seconds)
