"""Fuzzing the readers of lexicons, spelling rules, grammars, templates and language models."""

import gzip
import json
import string
import zipfile
from functools import partial

import numpy as np
import yaml

from fewvox.errors import InputError
from fewvox.language.recognition.grammar import Grammar
from fewvox.server.sentences import read_sentences
from fewvox.text.grammar import grammar_network
from fewvox.text.grammars.arpa import parse_arpa
from fewvox.text.ipa import normalise_phone, phone_features, split_ipa
from fewvox.text.language_model import read_ngrams, text_ngrams
from fewvox.text.network import word_list
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.pronunciation.epitran import EpitranMap, parse_rewrites
from fewvox.text.pronunciation.lexicon import parse_lexicon, read_lexicon
from fewvox.text.pronunciation.rule_tables import parse_rules
from fewvox.text.pronunciation.storage import from_settings, to_settings
from tests.fuzz.mutations import mutate, mutate_bytes, mutate_data, mutate_xml
from tests.text.workbooks import ODS, XLSX

PROBE = "cat, l'eau a-ch ça [x] 12"


def use_pronouncer(pronouncer, text=PROBE):
    words = pronouncer.transcribe(text)
    for word in words:
        assert word.noise or bool(word.pronunciations) != bool(pronouncer.why_unknown(word.label))
        for variant in word.pronunciations:
            assert len(variant.phones) == len(variant.labels) > 0
            assert all(phone_features(phone).any() for phone in variant.phones)
    assert all(variant.phones for variants in pronouncer.lexicon.values() for variant in variants)
    settings = json.loads(json.dumps(to_settings(pronouncer)))
    try:
        assert from_settings(settings).transcribe(text) == words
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


def use_jsgf(text):
    use_network(network := grammar_network(text))
    if len(network.words) < 100:
        Grammar.from_network(network, LETTERS, "jsgf")


def use_rewrites(text):
    rewrites = parse_rewrites(text)
    use_pronouncer(Pronouncer(rules=EpitranMap({"c": "kə", "a": "a", "t": "t"}, rewrites[:1], rewrites[1:])))


def use_rules(text):
    use_pronouncer(Pronouncer(rules=parse_rules(text)))


def use_conventions(text, language):
    use_pronouncer(Pronouncer(parse_lexicon("中\ta\n中文\tb a\ncat\tk a t\n"), language=language), text)


LANGUAGES = "en-us", "de", "fr", "ru", "sw", "zh", "ja"
CONVENTIONS = "c- cat s-so mhm (laughs) ((a)) xxx a=b $5.50 €1,000 mil 5:30 Uhr 3. 2e 1984 10-15 5 000 0.5% 中文中は"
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
JSGF += '\npublic <t> = (-2..4,2) {n=} [b {on=true}] <WILDCARD> {x=} (1 .. 3){y="a"};'
TEMPLATES = """language: en
skip_words: [ace]
expansion_rules: {the: "[the|a] {name:it}"}
intents:
  Set:
    data:
      - sentences: ["set[s] <the> (to;at) {level}[ ]%", "{1..5,2:n} <own> {any}"]
        slots: {domain: light}
        requires_context: {domain: light, area: {slot: true}}
        excludes_context: {kind: [cat]}
        expansion_rules: {own: tea}
        response: done
lists:
  name: {values: [cat, {in: "(a|the) lamp", out: 1, context: {domain: light}, metadata: {a: 1}}]}
  level: {range: {from: 0, to: 4, step: 2, fractions: halves, multiplier: 2, type: percentage}}
  any: {wildcard: true}
"""
_LOADED = yaml.safe_load(TEMPLATES)
LETTERS = Pronouncer(rules=parse_rules("".join(f"{x}\ta\n" for x in string.ascii_lowercase + "%")), language="en-us")
PARSERS = {
    "arpa": (ARPA, lambda text: use_ngrams(parse_arpa(text))),
    "ipa": ("ˈt͡ʃaːi̯.ⁿda˥ k'ẽ", use_ipa),
    "jsgf": (JSGF, use_jsgf),
    "lexicon": (LEXICON, lambda text: use_pronouncer(Pronouncer(parse_lexicon(text)))),
    "conventions": (CONVENTIONS, lambda text: use_conventions(text, LANGUAGES[len(text) % len(LANGUAGES)])),
    "epitran": (EPITRAN, use_rules),
    "profile": (PROFILE, use_rules),
    "rewrites": (REWRITES, use_rewrites),
    "rules": (RULES, use_rules),
    "sentences": ("a b a\nb, A.\n", lambda text: use_ngrams(text_ngrams(text))),
    "transcript": (PROBE, lambda text: use_pronouncer(Pronouncer(ipa=len(text) % 2 == 0, language="fr"), text)),
    "words": ("yes\nno thanks\n", lambda text: use_network(word_list(text.splitlines()))),
    "xsampa": ('cat k_h { t\neau "o:\nun 9~\n', lambda text: use_pronouncer(Pronouncer(parse_lexicon(text)))),
}


def parser(sample, use, rng, folder):
    (folder / "input").write_text(text := mutate(sample, rng), "utf-8")
    use(text)


def settings(rng, _):
    rules = parse_rules(rng.choice([RULES, PROFILE]))
    rules = rng.choice([rules, EpitranMap({"c": "kə", "a": "a", "t": "t"}, *[parse_rewrites(REWRITES)] * 2)])
    stored = json.loads(json.dumps(to_settings(Pronouncer(parse_lexicon(LEXICON), rules))))
    from_settings(mutate_data(stored, rng)).transcribe(PROBE)


def workbook(rng, folder):
    members, path = rng.choice([XLSX, ODS]), folder / "lexicon"
    changed = rng.choice([*members, list(members)[-1], None])
    with zipfile.ZipFile(path, "w", rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])) as book:
        for name, content in members.items():
            book.writestr(
                zipfile.ZipInfo(name), mutate_xml(content, rng) if name == changed else content, book.compression
            )
    path.write_bytes(path.read_bytes() if changed else mutate_bytes(path.read_bytes(), rng))
    use_pronouncer(Pronouncer(read_lexicon(path)))


def templates(rng, folder):
    text = rng.choice([lambda: mutate(TEMPLATES, rng), lambda: yaml.safe_dump(mutate_data(_LOADED, rng))])()
    (path := folder / "sentences.yaml").write_text(text, "utf-8")
    assert np.isfinite(read_sentences([path], "en", LETTERS, published=False).log_weight).all()


def gzipped(rng, folder):
    (path := folder / "model.gz").write_bytes(mutate_bytes(gzip.compress(ARPA.encode(), mtime=0), rng))
    use_ngrams(read_ngrams(path))


TARGETS = {name: partial(parser, *pair) for name, pair in PARSERS.items()}
TARGETS |= {"gzip": gzipped, "settings": settings, "templates": templates, "workbook": workbook}
