"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Cores to use.  [default: all]")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that you made or edited yourself.")]
Seed = Annotated[int, Option(min=0, help="Seed for everything random.")]
Encoding = Annotated[str, Option(metavar="NAME", help="Encoding of text files that are not UTF-8 or UTF-16.")]
Language = Annotated[str | None, Option(metavar="CODE", help="Pronounce words with this eSpeak NG language.")]
Lexicon = Annotated[Path | None, Option(metavar="FILE", help="A word and its phones on each line. Wins over the rest.")]
Rules = Annotated[Path | None, Option(metavar="FILE", help="A table from spelling to IPA.")]
Ipa = Annotated[bool, Option("--ipa", help="The text is already IPA.")]
Enrol = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Recordings that stand in for spellings, as FOLDER/WORD/1.wav. Wins over the rest."),
]
Corpus = Annotated[
    Path,
    Argument(
        metavar="CORPUS",
        help="A folder of recordings with .txt, .lab, .docx, subtitle, TextGrid or ELAN transcripts; "
        "a Common Voice or Kaldi folder; or one recording.",
    ),
]
Tier = Annotated[
    list[str] | None, Option(metavar="NAME", help="A transcript tier of TextGrid or ELAN files. Repeatable.")
]
Channel = Annotated[
    list[str] | None,
    Option(
        metavar="[TIER=]CHANNEL",
        help="left, right, mix or a number from 0, for one tier or for all. Repeatable. By default it is found.",
    ),
]
Model = Annotated[
    str, Option("--model", "-m", metavar="MODEL", help="A model file, or a built-in model: compact, large or classic.")
]
Encoder = Annotated[
    Path | None, Option(metavar="FOLDER", help="Where the large model's encoder is, if it cannot be downloaded.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]


def by_tier(channels: list[str] | None) -> dict[str, str]:
    """The values of `Channel`, as the library takes them."""
    from fewvox.language.screening.channels import EVERY_TIER

    return {name or EVERY_TIER: side for name, _, side in (given.rpartition("=") for given in channels or ())}
