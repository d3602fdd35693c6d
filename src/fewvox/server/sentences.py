"""Reading Home Assistant's sentences: the published ones, and a user's YAML files."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import home_assistant_intents
import yaml
from hassil.intents import Intents
from hassil.parser import ParseError
from hassil.util import merge_dict

from fewvox.errors import InputError, LimitError
from fewvox.files import PathLike, walk
from fewvox.language.recognition.grammar import Grammar, is_unknown, pronounce
from fewvox.server.templates import template_network
from fewvox.text.limits import MAX_GRAMMAR_BYTES, MAX_GRAMMAR_TOKENS, check_limit, composed, read_limited
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.tokens import word_keys

_SUFFIXES = (".yaml", ".yml")
_SECTIONS = {"intents", "lists", "expansion_rules", "skip_words", "responses", "settings"}
# The names that Home Assistant has for some of eSpeak NG's languages.
_LOCALES = {"cmn": "zh-CN", "yue": "zh-HK"}


def locale_of(language: str) -> str:
    """Home Assistant's code for a language, such as `en` for `en-us` and `pt-BR` for `pt-br`."""
    code = language.lower().replace("_", "-")
    known = {name.lower(): name for name in home_assistant_intents.get_languages()} | _LOCALES
    base = code.partition("-")[0]
    return known.get(code) or known.get(base, base)


def has_published(locale: str) -> bool:
    return locale in home_assistant_intents.get_languages()


def sentence_files(paths: Iterable[PathLike]) -> list[Path]:
    """The files among `paths`, and the YAML files in its folders."""
    files = []
    for path in map(Path, paths):
        found = [file for file in walk(path) if file.suffix.lower() in _SUFFIXES] if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no .yaml file of sentences.")
        files += found
    return list(dict.fromkeys(files))


def read_sentences(
    paths: Sequence[PathLike], locale: str, pronouncer: Pronouncer, *, published: bool = True, encoding: str = "utf-8"
) -> Grammar:
    """The grammar of these files and folders, merged into the published sentences as Home Assistant merges them."""
    if published and not has_published(locale):
        raise InputError(
            f"Home Assistant publishes no sentences for '{locale}'. Name its language with `locale=`, or give your own "
            "`sentences=` with `published=False`."
        )
    merged = {"language": locale, "intents": {}} | ((published and home_assistant_intents.get_intents(locale)) or {})
    own_words = set[str]()
    for path in sentence_files(paths):
        text = composed(read_limited(path, MAX_GRAMMAR_BYTES, encoding), path)
        own_words.update(word_keys(text.translate(str.maketrans("[]{}<>", "      "))))
        _merge(merged, text, path, locale)

    def can_say(phrase: str) -> bool:
        # The user's own unknown words stay in, for the grammar to refuse with the reason for each.
        unknown = [word.label for word in pronounce(phrase, pronouncer) if is_unknown(word)]
        return own_words.issuperset(key for label in unknown for key in word_keys(label))

    try:
        network, left_out = template_network(Intents.from_dict(merged), can_say)
    except LimitError as error:
        hint = " If the published sentences are too many, give your own `sentences=` with `published=False`."
        raise LimitError(f"{error}{hint * published}") from error
    note = logging.getLogger("fewvox").warning
    if left_out.lists:
        note("note: sentences with these lists are left out until you give values: %s", _listed(left_out.lists))
    if left_out.words:
        note("note: sentences with these words are left out, for want of a pronunciation: %s", _listed(left_out.words))
    return Grammar.from_network(network, pronouncer, "jsgf")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def _merge(merged: dict[str, Any], text: str, path: Path, locale: str) -> None:
    """Add one file. It is parsed alone first, so that a fault is reported with the file's name."""
    try:
        content = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        place = f", line {mark.line + 1}," if (mark := getattr(error, "problem_mark", None)) else ""
        raise InputError(f"{path}{place} is not YAML: {getattr(error, 'problem', error)}.") from error
    if not isinstance(content, dict) or not content.keys() & _SECTIONS:
        raise InputError(f"{path} has no sentences. It needs a section such as 'intents:' or 'lists:'.")
    if unknown := content.keys() - _SECTIONS - {"language"}:
        raise InputError(f"{path} has the unknown section '{min(map(str, unknown))}'. Check its name and indentation.")
    if locale_of(str(language := content.pop("language", locale))) != locale_of(locale):
        raise InputError(f"{path} is for the language '{language}', not '{locale}'. Leave it out, or pass `locale=`.")
    content = _unshared(content, path)
    try:
        _check(content, path)
        merge_dict(merged, content)
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, AssertionError, ValueError, OverflowError, ParseError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error) or "a template is malformed"
        raise InputError(f"{path} is not laid out as Home Assistant's custom sentences are: {fault}.") from error


def _check(content: dict[str, Any], path: Path) -> None:
    blocks = [block for intent in content.get("intents", {}).values() for block in intent["data"]]
    lists = [each for part in (content, *blocks) for each in part.get("lists", {}).values()]
    texts = [content.get("skip_words", []), *(block["sentences"] for block in blocks)]
    for values in (*texts, *(each["values"] for each in lists if "values" in each)):
        if not isinstance(values, list):
            raise InputError(f"{path}: {values!r} must be a list. Put each item on a line that starts with '- '.")
        for value in values:
            if not isinstance(said := value.get("in", value) if isinstance(value, dict) else value, str):
                raise InputError(f"{path}: YAML reads one item as {said!r}, which is not text. Put it in quotes.")
    items = [value for each in lists for value in each.get("values", ()) if isinstance(value, dict)]
    contexts = [part.get(key, {}) for part in blocks for key in ("slots", "requires_context", "excludes_context")]
    for pairs in (*contexts, *(item.get("context") or {} for item in items)):
        if not isinstance(pairs, dict):
            raise InputError(f"{path}: slots and contexts are pairs, such as {{domain: light}}, and not {pairs!r}.")
    for intent in Intents.from_dict({"language": "", "intents": {}} | content).intents.values():
        for block in intent.data:
            block.sentences  # noqa: B018  (they are parsed on first use)


def _unshared(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """A copy with YAML's aliases written out, since merging changes what it is given. Aliases can multiply."""
    count = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal count
        check_limit(count := count + 1, MAX_GRAMMAR_TOKENS, "values", path)
        check_limit(depth, 20, "levels of nesting", path)
        if isinstance(value, dict):
            return {str(key): copy(item, depth + 1) for key, item in value.items()}
        return [copy(item, depth + 1) for item in value] if isinstance(value, list) else value

    return dict(copy(content, 0))
