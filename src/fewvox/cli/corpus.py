"""The commands that look at corpora and results: `check` and `score`."""

import unicodedata
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fewvox.cli import console, options

app = typer.Typer()

Remembered = Annotated[str | None, Option("--model", metavar="MODEL", help="Use the pronunciations that it remembers.")]

_SHOWN = 20


@app.command()
def check(
    corpus: Annotated[Path, Argument(help="A folder, a Common Voice table, a Kaldi folder or one recording.")],
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    model: Remembered = None,
    write_lexicon: Annotated[
        Path | None, Option("--write-lexicon", "-o", metavar="FILE", help="Write the corpus's lexicon, to correct.")
    ] = None,
    overwrite: options.Overwrite = False,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Find a corpus's faults before any long work.

    Reports minutes and speakers, unreadable and unpaired files, unknown words and symbols, and rare phones.
    """
    from fewvox.language.scoring import check as checking

    with console.progress_bars():
        result = checking.check(
            corpus,
            language=language,
            lexicon=lexicon,
            rules=rules,
            ipa=ipa,
            model=model,
            tier=tier,
            encoding=encoding,
            write_lexicon=write_lexicon,
            overwrite=overwrite,
            jobs=jobs,
        )
    if as_json:
        console.print_figures(asdict(result) | {"rare_phones": list(map(asdict, result.rare_phones))}, True)
        console.finish(result.outcomes)
    figures = {name: value for name, value in vars(result).items() if type(value) in (int, float)}
    lists = {"unknown_words": result.unknown_words, "unknown_symbols": result.unknown_symbols}
    lists["rare_phones"] = result.rare_phones
    if result.pronounced:
        figures |= {"phones": len(result.phones)} | {name: len(tallies) for name, tallies in lists.items()}
    console.print_figures(figures, False)
    for name, tallies in lists.items():
        if tallies:
            print(f"\n{name.replace('_', ' ')}")
        for tally in tallies[:_SHOWN]:
            note = console.with_flags(tally.note) if name == "unknown_words" else f"as in {tally.note}"
            code = f" ({unicodedata.name(tally.label, 'unnamed').lower()})" if name == "unknown_symbols" else ""
            print(f"{tally.count:7}  {tally.label}{code}: {note}")
        if len(tallies) > _SHOWN:
            print(f"         and {len(tallies) - _SHOWN} more; --json lists them all")
    if not result.pronounced:
        console.say("Words were not checked. To check them, add --language, --lexicon, --rules, --ipa or --model.")
    console.finish(result.outcomes)


@app.command()
def score(
    hypothesis: Annotated[Path, Argument(help="The table that recognize wrote, or the folder that align wrote.")],
    reference: Annotated[Path, Argument(help="A corpus or such a table, or a folder of TextGrid or ELAN files.")],
    phones: Annotated[bool, Option("--phones", help="The hypothesis is phones; pronounce the reference.")] = False,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    rules: options.Rules = None,
    ipa: options.Ipa = False,
    model: Remembered = None,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Count word, phone or boundary errors against a reference.

    Case and punctuation do not count. A reference with no hypothesis counts as errors, and is named.
    """
    from fewvox.language.scoring import score as scoring

    result = scoring.score(
        hypothesis,
        reference,
        phones=phones,
        language=language,
        lexicon=lexicon,
        rules=rules,
        ipa=ipa,
        model=model,
        tier=tier,
        encoding=encoding,
        seed=seed,
    )
    if not isinstance(result, scoring.TextScore):
        figures = {name: value for name, value in vars(result).items() if name != "outcomes"}
    else:
        errors = result.errors
        figures = {
            f"{result.unit}_error_percent": errors.percent,
            "interval_95_percent": [round(bound, 2) for bound in errors.interval_percent],
            "sentence_error_percent": errors.sentence_percent,
            "substitutions": errors.substitutions,
            "deletions": errors.deletions,
            "insertions": errors.insertions,
            f"{result.unit}s": errors.tokens,
            "sentences": errors.sentences,
        }
    console.print_figures(figures, as_json)
    console.finish(result.outcomes)
