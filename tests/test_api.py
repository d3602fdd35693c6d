import dataclasses
import inspect
import pkgutil
import re
import typing
from pathlib import Path

import pytest

import fewvox
from fewvox.cli.console import with_flags
from tests.speech import COMMANDS, RATE, SAMPLES, said

ROOT = Path(__file__).parent.parent
PACKAGES = {module.name for module in pkgutil.iter_modules(fewvox.__path__)}
CLIP = SAMPLES / "commands" / "call-home.ogg"


def dotted_names(text):
    """Names such as `fewvox.cluster.Cluster`, `hmm.tree.grow` and `Grammar.save`, but not those of files."""
    for name in re.findall(r"`([A-Za-z_]\w*(?:\.\w+)+)[`(]|(?:from|import) (fewvox\.[\w.]+)", text):
        first, *rest = "".join(name).split(".")
        if first in {"fewvox", *PACKAGES, *fewvox.__all__} and not re.fullmatch(FILE_SUFFIXES, rest[-1]):
            yield ".".join([first, *rest] if first == "fewvox" else ["fewvox", first, *rest])


FILE_SUFFIXES = "html|fewvox|tsv|txt|wav|json|py|md"


def resolves(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        owner, _, field = name.rpartition(".")
        return resolves(owner) and field in getattr(pkgutil.resolve_name(owner), "__dataclass_fields__", ())
    return True


def test_every_dotted_name_in_the_docs_resolves():
    assert [resolves(name) for name in dotted_names("`hmm.tree.grow`, `hmm.tree.shrink`, `report.html`")] == [
        True,
        False,
    ]
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]
    names = {(page.name, name) for page in pages for name in dotted_names(page.read_text(encoding="utf-8"))}
    assert len(names) > 30
    assert sorted(pair for pair in names if not resolves(pair[1])) == []


def test_every_result_type_is_exported():
    def classes(hint):
        yield from (
            [hint] if dataclasses.is_dataclass(hint) else (c for part in typing.get_args(hint) for c in classes(part))
        )

    functions = [value for name in fewvox.__all__ if inspect.isfunction(value := getattr(fewvox, name))]
    results = {kind for function in functions for kind in classes(function.__annotations__["return"])}
    results |= {kind for r in results for field in dataclasses.fields(r) for kind in classes(field.type)}
    assert len(results) > 12
    assert {kind.__name__ for kind in results} <= set(fewvox.__all__)


def test_only_the_command_line_names_flags():
    package = Path(fewvox.__file__).parent
    library = [path for path in package.rglob("*.py") if path.parent.name != "cli" and path.name != "walkthrough.py"]
    assert [path.name for path in library if re.search(r"[ \"`]--[a-z]{2}", path.read_text(encoding="utf-8"))] == []
    message = "Use `save_grammar=`, `ipa=True`, `reject=False` or `model='classic'`, not `fewvox check`."
    assert with_flags(message) == "Use --save-grammar, --ipa, --no-reject or --model classic, not `fewvox check`."


def test_words_may_be_a_list_and_a_rate_a_float(english):
    ((_, heard),) = fewvox.recognize(CLIP, model=english, words=COMMANDS).results
    recognizer = fewvox.Recognizer(english, COMMANDS)
    assert heard.text == recognizer.recognize(said("call home"), float(RATE)).text == "call home"
    assert [heard.text for heard in recognizer.stream(float(RATE)).listen([said("call home")])] == ["call home"]
    assert len(fewvox.align_audio(said("call home"), float(RATE), "call home", model=english).words) == 2
    with pytest.raises(fewvox.InputError, match="whole number"):
        recognizer.recognize(said("call home"), 16000.5)


def test_a_bare_string_is_no_list_of_phrases(english):
    with pytest.raises(fewvox.InputError, match="A list of phrases is needed"):
        fewvox.Recognizer(english, "commands.txt")


@pytest.mark.parametrize("more", [{"words": COMMANDS}, {"phones": True}, {"language": "fr"}])
def test_arguments_that_contradict_a_grammar_are_refused(english, more):
    grammar = fewvox.Grammar.from_words(COMMANDS, fewvox.SpeechModel.load(english).pronouncer)
    with pytest.raises(fewvox.InputError, match=r"exactly one|Leave out `language=`"):
        fewvox.recognize(CLIP, model=english, grammar=grammar, **more)


def test_the_names_that_the_first_release_documented_are_where_they_were():
    names = ["network.read_word_list", "network.word_list", "network.word_loop"]
    names += ["grammar.read_grammar", "grammar.grammar_network", "language_model.read_language_model"]
    assert [name for name in names if not resolves(f"fewvox.text.{name}")] == []
