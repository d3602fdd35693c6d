"""`score`, and scoring recognition against transcripts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.corpora import common_voice
from fewvox.formats.corpora.folders import ANNOTATED
from fewvox.formats.corpus import read_corpus
from fewvox.formats.results import Transcript, match_paths, read_results, unmatched
from fewvox.formats.tables import MissingColumnsError
from fewvox.language.error_rates import ErrorRate, error_rate
from fewvox.language.scoring.boundaries import BoundaryScore, score_boundaries
from fewvox.language.sources import Sources, choose, files_of
from fewvox.outcomes import Outcome, tally
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.symbols import phone_key
from fewvox.text.tokens import spelled_dotless, word_keys

if TYPE_CHECKING:
    from fewvox.language.acoustic.model import ModelLike


@dataclass(frozen=True)
class TextScore:
    unit: str
    """`word` or `phone`."""
    errors: ErrorRate
    outcomes: tuple[Outcome, ...]

    def __repr__(self) -> str:
        return f"<TextScore: {self.errors.percent:.1f}% {self.unit} errors; {tally(self.outcomes)}>"


def score(
    hypothesis: PathLike,
    reference: PathLike,
    *,
    phones: bool = False,
    model: "ModelLike | None" = None,
    tier: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
    **sources: Unpack[Sources],
) -> TextScore | BoundaryScore:
    """Score `recognize`'s table against a corpus or another such table, or `align`'s output against annotations.

    With `phones`, the hypothesis is spaced phones, and each reference word takes its first pronunciation.
    """
    hypothesis, reference = Path(hypothesis), Path(reference)
    for path in hypothesis, reference:
        if not path.exists():
            raise InputError(f"There is no file or folder at {path}. Check the path.")
    if hypothesis.is_dir() or hypothesis.suffix.lower() in ANNOTATED:
        return score_boundaries(hypothesis, reference, encoding=encoding)
    pronouncer = choose(model, encoding, sources, required=False)
    if phones and not pronouncer:
        raise InputError(
            "`phones=True` needs the reference's pronunciations. Add `language=`, `lexicon=`, `rules=` or `ipa=True`."
        )
    references, problems = _references(reference, tier, encoding, [hypothesis, *files_of(sources)])
    return _score_text(read_results(hypothesis), references, problems, pronouncer, phones, seed)


def _references(
    path: Path, tier: str | Sequence[str] | None, encoding: str, ignore: Sequence[PathLike]
) -> tuple[list[Transcript], tuple[Outcome, ...]]:
    """Tables are read directly, since scoring needs none of their audio."""
    table = common_voice.find_table(path) or path
    if table.is_file() and table.suffix.lower() in (".tsv", ".txt", ""):
        try:
            return read_results(table, encoding, column="sentence"), ()
        except MissingColumnsError:
            return read_results(table, encoding), ()
    corpus = read_corpus(path, tier=tier, encoding=encoding, ignore=ignore)
    return [Transcript(utterance.cell, utterance.text) for utterance in corpus.utterances], corpus.problems


def _score_text(
    hypotheses: Sequence[Transcript],
    references: Sequence[Transcript],
    problems: Sequence[Outcome],
    pronouncer: Pronouncer,
    phones: bool,
    seed: int,
) -> TextScore:
    paths = [hypothesis.path for hypothesis in hypotheses]
    matches = match_paths(paths, [reference.path for reference in references])
    if all(match is None for match in matches):
        cause = f" {problems[0].name}: {problems[0].reason}" if problems and not references else ""
        raise InputError(f"No path in the hypothesis names a recording of the reference. Check the two.{cause}")
    pairs, outcomes = [], list(problems)
    spellings = [word for transcript in chain(hypotheses, references) for word in transcript.text.split()]
    keys = partial(word_keys, dotless=pronouncer.dotless or spelled_dotless(spellings))
    for reference, match in zip(references, matches, strict=True):
        heard = "" if match is None else hypotheses[match].text
        if not phones:
            pairs.append((keys(heard), keys(reference.text)))
        else:
            words = [word for word in pronouncer.transcribe(reference.text) if not word.noise]
            if unknown := [word.label for word in words if not word.pronunciations]:
                reason = f"It was left out, since '{unknown[0]}' has no pronunciation. Add it to a lexicon."
                outcomes.append(Outcome(reference.path, "failed", reason))
                continue
            truth = [phone for word in words for phone in word.pronunciations[0].phones]
            pairs.append(([phone_key(symbol) for symbol in heard.split()], truth))
        reason = "It has no hypothesis, so all of it counts as deleted." if match is None else ""
        outcomes.append(Outcome(reference.path, "doubtful" if reason else "done", reason))
    if not pairs:
        raise InputError(f"No sentence could be scored. {outcomes[-1].name}: {outcomes[-1].reason}")
    unit = "phone" if phones else "word"
    return TextScore(unit, error_rate(pairs, seed=seed), (*outcomes, *unmatched(paths, matches)))
